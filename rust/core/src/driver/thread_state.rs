//! Whether a thread is in a callback or in a capture, where some calls must be refused. Only this
//! module knows it: Java asks `running_capture`.

use std::cell::Cell;
use std::fmt::Display;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::driver::error_code;
use crate::error::{Error, Failure, Result};

/// The number by which whoever began a capture knows it. It is not 0.
pub type CaptureId = i64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ThreadState {
    Ordinary,
    /// On the driver's thread, where a CUDA call may deadlock instead of failing.
    InCallback,
    /// In the body of a capture, where a call that acts now would leave no trace in the graph.
    Capturing(CaptureId),
}

thread_local! {
    static STATE: Cell<ThreadState> = const { Cell::new(ThreadState::Ordinary) };
}

/// How many threads are in a callback or a capture. While it is 0, a launch is spared the thread-local lookup.
static RESTRICTED: AtomicUsize = AtomicUsize::new(0);

impl ThreadState {
    #[inline(always)]
    pub(crate) fn current() -> Self {
        if RESTRICTED.load(Relaxed) == 0 { Self::Ordinary } else { Self::look_up() }
    }

    /// Inlined, the lookup would be moved in front of the test that spares it.
    #[cold]
    #[inline(never)]
    fn look_up() -> Self {
        STATE.get()
    }

    /// Keeps this thread in this state while `work` runs.
    pub(crate) fn during<T>(self, work: impl FnOnce() -> T) -> T {
        RESTRICTED.fetch_add(1, Relaxed);
        let before = STATE.replace(self);
        scopeguard::defer! {
            STATE.set(before);
            RESTRICTED.fetch_sub(1, Relaxed);
        }
        work()
    }
}

/// The capture whose body this thread is running.
#[inline(always)]
pub fn running_capture() -> Option<CaptureId> {
    match ThreadState::current() {
        ThreadState::Capturing(id) => Some(id),
        _ => None,
    }
}

/// `attempt` completes "Could not".
#[inline(always)]
pub(crate) fn refuse_in_capture(attempt: &dyn Display) -> Result<()> {
    running_capture().map_or(Ok(()), |_| Err(not_capturable(attempt)))
}

/// `attempt` completes "Could not".
#[inline(always)]
pub(crate) fn refuse_in_callback(attempt: &dyn Display) -> Result<()> {
    if ThreadState::current() == ThreadState::InCallback {
        Err(in_callback(attempt))
    } else {
        Ok(())
    }
}

#[cold]
fn not_capturable(attempt: &dyn Display) -> Error {
    Error::State(format!(
        "Could not {attempt}: it cannot be captured. A capture takes only work that is queued on \
         its own streams, and never waits. Make this call before or after the capture"
    ))
}

#[cold]
fn in_callback(attempt: &dyn Display) -> Error {
    let message = format!(
        "Could not {attempt}: a stream callback must not call CUDA. To call CUDA after a stream's \
         work, use CudaStream.whenDone"
    );
    Failure::new(error_code::NOT_PERMITTED, message).into()
}
