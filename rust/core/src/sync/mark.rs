//! Events of our own, each recorded once to mark a point in the device's work.

use std::ptr::null_mut;

use crate::device::Device;
use crate::device::PerDevice;
use crate::driver::{self, Outcome, Raw, call, sys};
use crate::lock::Mutex;
use crate::sync::flush;

/// How many events are made at a time.
const EVENTS_AT_ONCE: usize = 32;

/// Events are reused and never destroyed: while any thread's launch waits for room in a full queue,
/// the driver blocks creating and destroying them, but not recording or querying.
static SPARE_EVENTS: PerDevice<Mutex<Vec<Raw<sys::CUevent_st>>>> = PerDevice::new();

/// All functions here need the device's context to be current.
pub(crate) struct Mark {
    device: &'static Device,
    event: Raw<sys::CUevent_st>,
}

impl Drop for Mark {
    fn drop(&mut self) {
        // A stream that waits for the event keeps waiting for this record, not for the next.
        SPARE_EVENTS.of(self.device).lock().push(self.event);
    }
}

impl Mark {
    /// Makes events ahead of need, unless there are some.
    pub(crate) fn reserve(device: &'static Device) -> Outcome {
        Self::unrecorded(device).map(drop)
    }

    #[inline]
    fn unrecorded(device: &'static Device) -> Outcome<Self> {
        loop {
            if let Some(event) = SPARE_EVENTS.of(device).lock().pop() {
                return Ok(Self { device, event });
            }
            for _ in 0..EVENTS_AT_ONCE {
                let (mut event, flags) = (null_mut(), sys::CUevent_flags::CU_EVENT_DISABLE_TIMING);
                // SAFETY: the driver writes one handle.
                unsafe { call!(cuEventCreate(&mut event, flags as u32)) }?;
                drop(Self { device, event: Raw(event) });
            }
        }
    }

    /// Marks all that work queued now on the stream would come after. For a blocking stream that
    /// includes the default stream's work, which cuStreamSynchronize would not wait for.
    ///
    /// # Safety
    /// The stream is alive, and belongs to the device.
    #[inline]
    pub(crate) unsafe fn of_stream(
        device: &'static Device,
        stream: sys::CUstream,
    ) -> Outcome<Self> {
        let mark = Self::unrecorded(device)?;
        // SAFETY: the event is never destroyed, and the caller keeps the stream alive.
        unsafe { call!(cuEventRecord(mark.event.0, stream)) }.map(|()| mark)
    }

    /// Marks all work of the context. It needs CUDA 12.5, and ruins any capture under way.
    pub(crate) fn of_context(device: &'static Device) -> Outcome<Self> {
        let mark = Self::unrecorded(device)?;
        // SAFETY: neither the context nor the event is ever destroyed.
        unsafe { call!(cuCtxRecordEvent(device.raw_context()?, mark.event.0)) }.map(|()| mark)
    }

    #[inline]
    pub(crate) fn is_reached(&self) -> Outcome<bool> {
        // SAFETY: the event is never destroyed.
        driver::is_done(unsafe { call!(cuEventQuery(self.event.0)) })
    }

    /// Like `is_reached`, and if so has the driver print what kernels have printed. A failed assert prints
    /// its message in the same way.
    #[inline]
    pub(crate) fn ends_wait(&self) -> Outcome<bool> {
        match self.is_reached() {
            Ok(reached) if !(reached && flush::is_needed(self.device)) => Ok(reached),
            _ => self.flush_if_reached(),
        }
    }

    /// Like `is_reached`, and if so has the driver do what it does only in a synchronizing call:
    /// print kernels' output, and count pools' frees as done. That takes 1.5 us.
    pub(crate) fn flush_if_reached(&self) -> Outcome<bool> {
        let reached = self.is_reached();
        if reached != Ok(false) {
            // SAFETY: the event is never destroyed.
            unsafe { call!(cuEventSynchronize(self.event.0)) }?;
        }
        reached
    }

    /// Puts the stream's later work behind the mark.
    ///
    /// # Safety
    /// The stream is alive, and it is the stream's context that is current.
    pub(crate) unsafe fn hold_back(&self, stream: sys::CUstream) -> Outcome {
        // SAFETY: the event is never destroyed, and the caller keeps the stream alive.
        unsafe { call!(cuStreamWaitEvent(stream, self.event.0, 0)) }
    }
}
