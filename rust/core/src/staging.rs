//! Pinned memory through which large host data travels in chunks.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::Result;
use crate::device::Device;
use crate::memory::{Address, HostRange};
use crate::pinned::Pinned;
use crate::resource::Resource;
use crate::stream::{NON_BLOCKING, Stream};

/// One chunk's worth of pinned memory, with its own stream so that it waits for no other work.
pub struct Slot {
    stream: Stream,
    pinned: Pinned,
    /// The owner of the device memory that the queued copy touches.
    in_flight: Mutex<Option<Arc<dyn Resource>>>,
}

impl Resource for Slot {
    fn kind(&self) -> &'static str {
        "staging slot"
    }

    fn release(&mut self) -> Result<()> {
        self.stream.release().and(self.pinned.release())
    }
}

impl Slot {
    pub fn create(device: &'static Device, capacity: usize) -> Result<Self> {
        let stream = Stream::create(device, NON_BLOCKING, 0)?;
        Ok(Self {
            stream,
            pinned: Pinned::allocate(device, capacity)?,
            in_flight: Mutex::new(None),
        })
    }

    /// The slot's memory, valid until the slot is released.
    pub fn memory(&self) -> HostRange {
        self.pinned.memory()
    }

    /// Starts sending the slot's first `bytes`.
    pub fn upload(
        &self,
        owner: Option<Arc<dyn Resource>>,
        to: Address,
        bytes: usize,
    ) -> Result<()> {
        let chunk = self.memory().slice(0, bytes)?;
        *self.in_flight.lock() = owner;
        // SAFETY: the slot's memory is freed only after queued work.
        let queue = || unsafe { chunk.queue_upload(to, &self.stream) };
        self.stream.device().run("copy to the device", queue)
    }

    /// Starts filling the slot's first `bytes`.
    pub fn download(
        &self,
        owner: Option<Arc<dyn Resource>>,
        from: Address,
        bytes: usize,
    ) -> Result<()> {
        let chunk = self.memory().slice(0, bytes)?;
        *self.in_flight.lock() = owner;
        // SAFETY: the slot's memory is freed only after queued work.
        let queue = || unsafe { chunk.queue_download(from, &self.stream) };
        self.stream.device().run("copy from the device", queue)
    }

    /// Waits for the copy that was started, if any.
    pub fn finish(&self) -> Result<()> {
        let _owner = self.in_flight.lock().take();
        self.stream.synchronize()
    }
}
