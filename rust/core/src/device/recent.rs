//! Which kernels a device was given last, for the message of a fault.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::lock::Mutex;

const LISTED: usize = 4;

/// The list is weeded when it has a multiple of this many.
const WEEDING_STEP: usize = 256;

/// A kernel or a graph. It outlives its module for as long as it is among the last.
pub(crate) struct Launchable {
    name: String,
    /// The clock at its last launch, or 0.
    time: AtomicU64,
}

#[derive(Default)]
pub(crate) struct Recent {
    clock: AtomicU64,
    all: Mutex<Vec<Arc<Launchable>>>,
}

impl Recent {
    pub(crate) fn enrol(&self, name: &str) -> Arc<Launchable> {
        let launchable = Arc::new(Launchable { name: name.into(), time: 0.into() });
        let mut all = self.all.lock();
        if all.len().is_multiple_of(WEEDING_STEP) {
            let oldest_listed = latest(&all).last().map_or(u64::MAX, |it| it.0);
            all.retain(|it| Arc::strong_count(it) > 1 || it.time.load(Relaxed) >= oldest_listed);
        }
        all.push(launchable.clone());
        launchable
    }

    /// It takes no lock, and no locked instruction. So racing launches may get the same time.
    #[inline(always)]
    pub(crate) fn record(&self, launched: &Launchable) {
        let now = self.clock.load(Relaxed);
        if launched.time.load(Relaxed) != now + 1 {
            self.clock.store(now + 1, Relaxed);
            launched.time.store(now + 2, Relaxed);
        }
    }

    /// The latest comes first.
    pub(crate) fn names(&self) -> Vec<String> {
        latest(&self.all.lock()).into_iter().map(|it| it.1.name.clone()).collect()
    }
}

fn latest(all: &[Arc<Launchable>]) -> Vec<(u64, &Launchable)> {
    let mut timed: Vec<_> = all.iter().map(|it| (it.time.load(Relaxed), &**it)).collect();
    timed.retain(|it| it.0 != 0);
    timed.sort_by_key(|it| std::cmp::Reverse(it.0));
    timed.truncate(LISTED);
    timed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_few_are_listed_once_each_and_outlive_their_modules() {
        let recent = Recent::default();
        let names = ["a", "b", "c", "d", "e", "never"];
        let kernels = names.map(|it| recent.enrol(it));
        [0, 1, 2, 3, 1, 4, 4].into_iter().for_each(|at| recent.record(&kernels[at]));
        drop(kernels);
        (0..1000).for_each(|_| drop(recent.enrol("later")));
        assert_eq!(recent.names(), ["e", "b", "d", "c"]);
        assert!(recent.all.lock().len() <= WEEDING_STEP);
    }
}
