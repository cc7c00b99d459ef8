//! Pinned memory through which large host data travels in chunks.

use std::ffi::c_void;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::Result;
use crate::device::Device;
use crate::driver::{Raw, call};
use crate::memory::{Address, HostRange};
use crate::resource::{Owned, Resource};
use crate::stream::{NON_BLOCKING, Stream};

/// One chunk's worth of pinned memory, with its own stream so that it waits for no other work.
pub struct Slot {
    stream: Stream,
    memory: Raw<c_void>,
    capacity: usize,
    owned: Owned,
    /// The owner of the device memory that the queued copy touches.
    in_flight: Mutex<Option<Arc<dyn Resource>>>,
}

impl Resource for Slot {
    fn kind(&self) -> &'static str {
        "staging slot"
    }

    fn release(&mut self) -> Result<()> {
        self.stream.release().and(self.owned.release())
    }
}

impl Slot {
    pub fn create(device: &'static Device, capacity: usize) -> Result<Self> {
        let stream = Stream::create(device, NON_BLOCKING, 0)?;
        let attempt = format_args!("allocate {capacity} bytes of pinned memory for copies");
        // SAFETY: the driver writes one pointer.
        let memory =
            Raw(device.get(attempt, |out| unsafe { call!(cuMemHostAlloc(out, capacity, 0)) })?);
        // SAFETY: this runs once, and cuMemFreeHost waits for queued work.
        let destroy = move || unsafe { call!(cuMemFreeHost(memory.get())) };
        let owned = Owned::new(device, "free pinned memory", destroy);
        Ok(Self { stream, memory, capacity, owned, in_flight: Mutex::new(None) })
    }

    /// The slot's memory, valid until the slot is released.
    pub fn memory(&self) -> HostRange {
        // SAFETY: the allocation has this size.
        unsafe { HostRange::new(self.memory.0.cast(), self.capacity) }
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
