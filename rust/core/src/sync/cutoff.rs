//! Lets threads poll a stream or an event itself, and still wait only for what it stood for when
//! they began: whoever queues more work first records an event for them, so that they do not wait
//! for the new work.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, OnceLock, Weak};

use crate::driver::Outcome;
use crate::lock::{Mutex, rank};
use crate::sync::mark::Mark;

#[derive(Default)]
pub(crate) struct Cutoffs {
    is_wanted: AtomicBool,
    /// Where the mark will go for all who began to wait since work was last queued.
    next: Mutex<Weak<OnceLock<Mark>>, rank::Cutoff>,
}

pub(crate) struct Cutoff(Arc<OnceLock<Mark>>);

impl Cutoffs {
    pub(crate) fn watch(&self) -> Cutoff {
        let mut next = self.next.lock();
        let cell = next.upgrade().unwrap_or_default();
        *next = Arc::downgrade(&cell);
        self.is_wanted.store(true, SeqCst);
        Cutoff(cell)
    }

    #[inline(always)]
    pub(crate) fn is_wanted(&self) -> bool {
        self.is_wanted.load(SeqCst)
    }

    /// Called before more work is queued, or the event is recorded again.
    #[inline(always)]
    pub(crate) fn take_if_wanted(&self, mark: impl FnOnce() -> Outcome<Mark>) -> Outcome {
        if self.is_wanted() { self.take(mark) } else { Ok(()) }
    }

    #[cold]
    fn take(&self, mark: impl FnOnce() -> Outcome<Mark>) -> Outcome {
        let mut next = self.next.lock();
        if let Some(cell) = next.upgrade() {
            // The flag is still set, so no other thread queues work before the mark is made.
            drop(cell.set(mark()?));
        }
        *next = Weak::new();
        self.is_wanted.store(false, SeqCst);
        Ok(())
    }
}

impl Cutoff {
    /// Asks the mark if one was left, and otherwise the object itself.
    pub(crate) fn is_reached(&self, query: impl FnOnce() -> Outcome<bool>) -> Outcome<bool> {
        // An answer counts only if no new work was queued before it, so the mark is looked for afterwards.
        let answer = self.0.get().map_or_else(query, |_| Ok(false));
        self.0.get().map_or(answer, Mark::flush_if_reached)
    }
}
