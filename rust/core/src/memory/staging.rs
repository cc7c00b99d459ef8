//! Pinned memory through which large host data travels in chunks.

use std::sync::Arc;

use crate::Result;
use crate::device::Device;
use crate::lock::Mutex;
use crate::memory::Address;
use crate::memory::host_memory::HostMemory;
use crate::memory::host_range::HostRange;
use crate::release::resource::Resource;
use crate::stream::{NON_BLOCKING, Stream};
use crate::sync::wait::Wait;

/// One chunk's worth of pinned memory, with its own stream so that it waits for no other work.
pub struct StagingSlot {
    stream: Arc<Stream>,
    pinned: HostMemory,
    /// The owner of the device memory that the queued copy touches.
    in_flight: Mutex<Option<Arc<dyn Resource>>>,
}

impl Resource for StagingSlot {
    fn kind(&self) -> &'static str {
        "staging slot"
    }
}

impl StagingSlot {
    pub fn create(device: &'static Device, capacity: usize) -> Result<Self> {
        let stream = Stream::create(device, NON_BLOCKING, 0)?;
        let pinned = HostMemory::pinned(device, capacity, 0)?;
        pinned.lend();
        Ok(Self { stream, pinned, in_flight: Mutex::new(None) })
    }

    pub fn memory(&self) -> HostRange<'_> {
        self.pinned.memory()
    }

    /// Copies within the slot, past the processor's caches. The GPU reads lines that are dirty in a
    /// core's cache at a quarter of the link's rate.
    pub fn write_through(&self, from: usize, to: usize, bytes: usize) -> Result<()> {
        let (from, to) = (self.memory().slice(from, bytes)?, self.memory().slice(to, bytes)?);
        // SAFETY: both ranges were checked.
        unsafe { write_through(from.start(), to.start(), bytes) };
        Ok(())
    }

    /// Starts sending a range of the slot.
    pub fn upload(
        &self,
        owner: Option<Arc<dyn Resource>>,
        to: Address,
        offset: usize,
        bytes: usize,
    ) -> Result<()> {
        let chunk = self.memory().slice(offset, bytes)?;
        *self.in_flight.lock() = owner;
        // SAFETY: the slot's memory is freed only after queued work.
        let queue = || unsafe { chunk.queue_copy(to, true, &self.stream) };
        self.stream.device().run("copy to the device", queue)
    }

    /// Starts filling a range of the slot.
    pub fn download(
        &self,
        owner: Option<Arc<dyn Resource>>,
        from: Address,
        offset: usize,
        bytes: usize,
    ) -> Result<()> {
        let chunk = self.memory().slice(offset, bytes)?;
        *self.in_flight.lock() = owner;
        // SAFETY: the slot's memory is freed only after queued work.
        let queue = || unsafe { chunk.queue_copy(from, false, &self.stream) };
        self.stream.device().run("copy from the device", queue)
    }

    /// The wait for the copy that was started, if any.
    pub fn finish(self: Arc<Self>) -> Result<Wait> {
        let (owner, device) = (self.in_flight.lock().take(), self.pinned.device());

        Ok(Wait::on(device, "finish a copy", move || self.stream.query())?.holding(owner))
    }
}

/// # Safety
/// Both ranges are valid.
unsafe fn write_through(from: *const u8, to: *mut u8, bytes: usize) {
    // SAFETY: both ranges are valid.
    let done = unsafe { stream_blocks(from, to, bytes) };
    // SAFETY: this is the rest of both ranges.
    unsafe { std::ptr::copy(from.add(done), to.add(done), bytes - done) }
}

/// Writes what it can past the processor's caches, and gives the number of those bytes.
///
/// # Safety
/// Both ranges are valid.
#[cfg(target_arch = "x86_64")]
unsafe fn stream_blocks(from: *const u8, to: *mut u8, bytes: usize) -> usize {
    use std::arch::x86_64::{_mm_loadu_si128, _mm_sfence, _mm_stream_si128};
    let whole = if to.addr().is_multiple_of(16) { bytes - bytes % 16 } else { 0 };
    // SAFETY: each store is aligned and in range, and the fence orders them before all else.
    unsafe {
        for at in (0..whole).step_by(16) {
            _mm_stream_si128(to.add(at).cast(), _mm_loadu_si128(from.add(at).cast()));
        }
        _mm_sfence();
    }
    whole
}

#[cfg(not(target_arch = "x86_64"))]
unsafe fn stream_blocks(_: *const u8, _: *mut u8, _: usize) -> usize {
    0
}
