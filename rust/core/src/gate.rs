//! Captures and device-wide waits, which exclude each other.

use parking_lot::{Condvar, Mutex};

use crate::role::{Afterwards, Role};

/// Keeps a device's captures and its device-wide waits apart. Of all the calls that other threads
/// make, only cuCtxSynchronize ruins a relaxed capture.
///
/// A capture never queues behind a wait that has not begun, so captures may wait for each other.
#[derive(Default)]
pub(crate) struct Gate {
    inside: Mutex<Inside>,
    left: Condvar,
}

#[derive(Default)]
struct Inside {
    captures: usize,
    waits: usize,
}

impl Gate {
    pub(crate) fn capturing<T>(&self, capture: impl FnOnce() -> T) -> T {
        let mut inside = self.inside.lock();
        inside.captures += 1;
        self.left.wait_while(&mut inside, |inside| inside.waits > 0);
        drop(inside);

        let _leave = Afterwards(|| {
            self.inside.lock().captures -= 1;
            self.left.notify_all();
        });
        Role::Capture.play(capture)
    }

    pub(crate) fn waiting<T>(&self, wait: impl FnOnce() -> T) -> T {
        let mut inside = self.inside.lock();
        self.left.wait_while(&mut inside, |inside| inside.captures > 0);
        inside.waits += 1;
        drop(inside);
        let _leave = Afterwards(|| {
            self.inside.lock().waits -= 1;
            self.left.notify_all();
        });
        wait()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;
    use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
    use std::thread::{scope, yield_now};

    use super::*;

    #[test]
    fn captures_overlap_each_other_but_no_wait() {
        let (gate, both, captures) = (Gate::default(), Barrier::new(2), AtomicI32::new(0));
        let capture = || {
            captures.fetch_add(1, SeqCst);
            both.wait();
            assert!(Role::Capture.forbids(&"wait").is_err());
            captures.fetch_sub(1, SeqCst);
        };
        let wait = || {
            yield_now();
            assert_eq!(captures.load(SeqCst), 0);
            assert!(Role::Capture.forbids(&"wait").is_ok());
        };
        scope(|scope| {
            for _ in 0..2 {
                scope.spawn(|| (0..500).for_each(|_| gate.capturing(capture)));
                scope.spawn(|| (0..500).for_each(|_| gate.waiting(wait)));
            }
        });
    }
}
