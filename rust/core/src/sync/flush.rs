//! When a wait must end with a synchronizing call; see [`Mark::flush_if_reached`]. Making that call
//! every time would add a sixth to a launch with its wait.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::device::Device;
use crate::device::PerDevice;
use crate::driver::Outcome;
use crate::lock::Mutex;
use crate::stream::Stream;
use crate::stream::stream_ref::StreamRef;
use crate::sync::mark::Mark;

/// The list of streams is weeded when it has a multiple of this many.
const WEEDING_STEP: usize = 64;

/// The frees of pool memory on one stream that no synchronizing call has followed yet.
#[derive(Default)]
pub(crate) struct Frees {
    is_listed: AtomicBool,
    /// A pool's buffer was freed there since the last wait for it began.
    are_unflushed: AtomicBool,
}

/// What one device's waits must flush: the output of `printf`, and frees of pool memory.
#[derive(Default)]
pub(crate) struct Flushing {
    /// Some kernel that was loaded can print.
    prints: AtomicBool,
    has_frees: AtomicBool,

    /// The streams that have had frees. A fence does not flush those; only a mark on each does.
    streams: Mutex<Vec<StreamRef>>,
}

impl Flushing {
    #[inline(always)]
    pub(crate) fn of(device: &Device) -> &'static Self {
        static ALL: PerDevice<Flushing> = PerDevice::new();
        ALL.of(device)
    }

    pub(crate) fn expect_printing(&self) {
        self.prints.store(true, Relaxed);
    }

    pub(crate) fn prints(&self) -> bool {
        self.prints.load(Relaxed)
    }

    /// For a wait that does not know its stream.
    pub(crate) fn may_be_needed(&self) -> bool {
        self.prints() || self.has_frees.load(Relaxed)
    }

    pub(crate) fn is_needed(&self, frees: &Frees) -> bool {
        frees.are_unflushed.load(Relaxed) || self.prints()
    }

    /// Returns whether this wait must end with a synchronizing call, and clears the stream's flag.
    #[inline]
    pub(crate) fn take(&self, frees: &Frees) -> bool {
        (frees.are_unflushed.load(Relaxed) && frees.are_unflushed.swap(false, Relaxed))
            || self.prints()
    }

    /// The device's context is current.
    #[inline]
    pub(crate) fn record_free(&self, stream: &Arc<Stream>) {
        stream.frees().are_unflushed.store(true, Relaxed);
        if !stream.frees().is_listed.load(Relaxed) {
            self.list(stream);
        }
    }

    #[cold]
    fn list(&self, stream: &Arc<Stream>) {
        if stream.frees().is_listed.swap(true, Relaxed) {
            return;
        }
        self.has_frees.store(true, Relaxed);
        let mut streams = self.streams.lock();
        streams.push(StreamRef::of(stream));
        let is_long = streams.len().is_multiple_of(WEEDING_STEP);
        drop(streams);
        if is_long {
            // A fault will show again in the next call.
            let _ = self.flush_finished(stream.device());
        }
    }

    /// Flushes the frees that have happened by now. The device's context is current.
    pub(crate) fn flush_finished(&self, device: &'static Device) -> Outcome {
        self.marks(device, |frees| frees.are_unflushed.load(Relaxed))?
            .iter()
            .try_for_each(|mark| mark.flush_if_reached().map(drop))
    }

    /// Marks each stream that has frees, for a wait that will flush them. The context is current.
    pub(crate) fn take_all(&self, device: &'static Device) -> Outcome<Vec<Arc<Mark>>> {
        self.marks(device, |frees| frees.are_unflushed.swap(false, Relaxed))
    }

    /// Also forgets the closed streams that have nothing left to flush.
    fn marks(
        &self,
        device: &'static Device,
        is_wanted: impl Fn(&Frees) -> bool,
    ) -> Outcome<Vec<Arc<Mark>>> {
        if !self.has_frees.load(Relaxed) {
            return Ok(Vec::new());
        }
        // The driver may block a record, so that is not done under the lock.
        let (streams, mut marks, mut spent) = (self.streams.lock().clone(), Vec::new(), Vec::new());
        for known in streams {
            let open = known.upgrade(device);
            if open.as_ref().is_some_and(|it| !is_wanted(it.frees())) {
                continue;
            }
            match known.mark(device)? {
                Some(mark) if open.is_some() || !mark.flush_if_reached()? => marks.push(mark),
                _ => spent.push(known),
            }
        }
        if !spent.is_empty() {
            self.streams.lock().retain(|it| !spent.contains(it));
        }
        Ok(marks)
    }
}
