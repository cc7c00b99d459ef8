//! Java's heap as pinned memory, so that the GPU reads and writes arrays where they lie.

use std::ops::Range;
use std::sync::OnceLock;

use parking_lot::Mutex;

use crate::Result;
use crate::device::Device;
use crate::driver::{Outcome, call, code, sys};
use crate::host_range::HostRange;
use crate::memory::Address;
use crate::stream::{NON_BLOCKING, Stream};
use crate::thread_state::refuse_in_capture;
use crate::wait::block_until;

/// More copies at once than this would gain nothing, and making many streams stalls the driver.
const MOST_STREAMS: usize = 16;

static HEAP: OnceLock<Range<usize>> = OnceLock::new();

/// The streams that no copy is using, and how many are in use.
static STREAMS: Mutex<(Vec<Stream>, usize)> = Mutex::new((Vec::new(), 0));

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
        // The copy of cudajvm in another class loader has been first.
        Err(error)
            if error.code() == Some(code::ALREADY_REGISTERED) && heap.is_pinned(device)? => {}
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
pub struct CopyStream(Option<Stream>);

impl Drop for CopyStream {
    fn drop(&mut self) {
        let (idle, lent) = &mut *STREAMS.lock();
        idle.extend(self.0.take());
        *lent -= 1;
    }
}

impl CopyStream {
    /// Gives nothing if too many are in use.
    #[inline]
    pub fn take(device: &'static Device) -> Result<Option<Self>> {
        let mut stream = {
            let (idle, lent) = &mut *STREAMS.lock();
            if *lent == MOST_STREAMS {
                return Ok(None);
            }
            *lent += 1;
            let place = idle.iter().rposition(|it| std::ptr::eq(it.device(), device));
            Self(place.map(|at| idle.swap_remove(at)))
        };
        if stream.0.is_none() {
            stream.0 = Some(Stream::create(device, NON_BLOCKING, 0)?);
        }
        Ok(Some(stream))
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
        self.run(|stream| unsafe {
            if is_upload {
                host.queue_upload(device_side, stream)
            } else {
                host.queue_download(device_side, stream)
            }
        })
    }

    /// Queues a copy, and waits here: the array cannot be held past the call that took it.
    #[inline]
    pub(crate) fn run(&self, queue: impl FnOnce(&Stream) -> Outcome) -> Result<()> {
        let stream = self.0.as_ref().expect("it is there until the drop");
        stream.device().run("copy between an array and the device", || {
            queue(stream)?;
            block_until(|| stream.query())
        })
    }
}
