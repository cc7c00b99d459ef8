//! Java's heap as pinned memory, so that the GPU reads and writes arrays where they lie.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use crate::Result;
use crate::device::Device;
use crate::driver::thread_state::refuse_in_capture;
use crate::driver::{Outcome, call, error_code, sys};
use crate::memory::Address;
use crate::memory::host_range::HostRange;
use crate::stream::{Stream, spare_stream};

static HEAP: OnceLock<Range<usize>> = OnceLock::new();

/// Registers the heap for all devices, and for good.
///
/// # Safety
/// The range keeps the very same pages until the process ends.
pub unsafe fn pin(device: &'static Device, heap: HostRange) -> Result<()> {
    let attempt = format!("pin the {} bytes of Java's heap", heap.size());
    refuse_in_capture(&attempt)?;
    // SAFETY: the range stays mapped and writable.
    let register = || unsafe {
        call!(cuMemHostRegister_v2(
            heap.start().cast(),
            heap.size(),
            sys::CU_MEMHOSTREGISTER_PORTABLE
        ))
    };
    match device.run(attempt, register) {
        // The copy of cudajvm in another class loader has pinned the heap already.
        Err(error)
            if error.code() == Some(error_code::ALREADY_REGISTERED)
                && heap.is_pinned(device)? => {}
        other => other?,
    }
    HEAP.get_or_init(|| heap.start().addr()..heap.start().addr() + heap.size());
    Ok(())
}

/// Whether this lies inside the pinned heap.
pub fn holds(range: HostRange) -> bool {
    let start = range.start().addr();
    HEAP.get().is_some_and(|heap| heap.start <= start && start + range.size() <= heap.end)
}

/// A stream that has no other work, so that an array is held for its own transfer alone.
pub struct CopyStream(Arc<Stream>);

impl CopyStream {
    /// Gives nothing if too many are in use.
    #[inline]
    pub fn take(device: &'static Device) -> Result<Option<Self>> {
        Ok(spare_stream::take(device)?.map(Self))
    }

    /// Blocks until the data has arrived.
    ///
    /// # Safety
    /// The device's memory is held, and the range stays where it is, until this returns.
    #[inline]
    pub unsafe fn copy(
        &self,
        device_side: Address,
        host: HostRange,
        is_upload: bool,
    ) -> Result<()> {
        // SAFETY: `run` makes the context current, and returns only when the copy has ended.
        self.run(|stream| unsafe { host.queue_copy(device_side, is_upload, stream) })
    }

    /// Queues a copy, and waits here: the array cannot be held past the call that took it.
    #[inline]
    pub(crate) fn run(&self, queue: impl FnOnce(&Stream) -> Outcome) -> Result<()> {
        spare_stream::run_on(&self.0, "copy between an array and the device", queue)
    }
}
