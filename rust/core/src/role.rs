//! What a thread is in the middle of, and so must not do.

use std::cell::Cell;
use std::fmt::Display;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::driver::code;
use crate::error::{Error, Failure, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Free,
    /// On the driver's thread, where a CUDA call may deadlock instead of failing.
    Callback,
    /// In the body of a capture, where a call that acts now would leave no trace in the graph.
    Capture,
}

thread_local! {
    static ROLE: Cell<Role> = const { Cell::new(Role::Free) };
}

/// How many threads are not free. While it is 0, a launch is spared the thread-local lookup.
static BOUND: AtomicUsize = AtomicUsize::new(0);

/// Runs when dropped, and so after a panic too.
pub(crate) struct Afterwards<F: FnMut()>(pub F);

impl<F: FnMut()> Drop for Afterwards<F> {
    fn drop(&mut self) {
        self.0();
    }
}

impl Role {
    #[inline(always)]
    pub(crate) fn current() -> Self {
        if BOUND.load(Relaxed) == 0 { Self::Free } else { ROLE.get() }
    }

    pub(crate) fn play<T>(self, work: impl FnOnce() -> T) -> T {
        BOUND.fetch_add(1, Relaxed);
        let before = ROLE.replace(self);
        let _leave = Afterwards(|| {
            ROLE.set(before);
            BOUND.fetch_sub(1, Relaxed);
        });
        work()
    }

    /// Refuses a call if the thread has this role.
    #[inline(always)]
    pub(crate) fn forbids(self, attempt: &dyn Display) -> Result<()> {
        if Self::current() == self { Err(self.refusal(attempt)) } else { Ok(()) }
    }

    #[cold]
    fn refusal(self, attempt: &dyn Display) -> Error {
        if self == Self::Capture {
            return Error::State(format!(
                "Could not {attempt}: it cannot be captured. A capture takes only work that is \
                 queued on its own streams, and never waits"
            ));
        }
        let message = format!("Could not {attempt}: a stream callback must not call CUDA");
        Failure::new(code::NOT_PERMITTED, message).into()
    }
}
