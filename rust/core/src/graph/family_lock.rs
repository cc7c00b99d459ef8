//! The lock around driver calls on a graph and its executables, apart from launches.
//!
//! A lock for each graph is not enough: clones and children share state, and using relatives at
//! once crashes. So all graphs with relatives (a clone, a parent or a child) share one lock. The rest
//! keep their own, because the driver blocks some of these calls for as long as any launch waits for
//! room in its queue.

use parking_lot::{ReentrantMutex, ReentrantMutexGuard};

use crate::lock::{Mutex, MutexGuard, Ranked, rank};

static RELATED_GRAPHS: ReentrantMutex<()> = ReentrantMutex::new(());

#[derive(Default)]
pub(super) struct FamilyLock {
    has_relatives: Mutex<bool, rank::Family>,
}

pub(super) enum FamilyGuard<'a> {
    Own { _guard: MutexGuard<'a, bool> },
    Shared { _guard: Ranked<ReentrantMutexGuard<'static, ()>> },
}

impl FamilyLock {
    /// From now on the shared lock is used. The caller holds no graph's lock.
    pub(super) fn relate(&self) {
        *self.has_relatives.lock() = true;
    }

    pub(super) fn lock(&self) -> FamilyGuard<'_> {
        let own = self.has_relatives.lock();
        if !*own {
            return FamilyGuard::Own { _guard: own };
        }
        drop(own);
        FamilyGuard::Shared { _guard: Ranked::take::<rank::Family>(|| RELATED_GRAPHS.lock()) }
    }
}
