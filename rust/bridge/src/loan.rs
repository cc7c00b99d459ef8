//! Using objects for one call without counting references, which would cost a launch two atomic
//! operations for each. The thread publishes their handles instead, and whoever closes one
//! meanwhile leaves it a share.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use crate::handles::Handle;
use crate::sync::{AtomicI64, AtomicU8, AtomicUsize, Mutex};

const IDLE: u8 = 0;
const BUSY: u8 = 1;
const LEFT_SHARES: u8 = 2;

/// What one thread has on loan. It adds to that only under the table's read lock, and others look
/// only under the write lock.
#[repr(align(128))]
pub struct Borrower<Share> {
    state: AtomicU8,
    count: AtomicUsize,
    handles: [AtomicI64; 14],
    shares: Mutex<Vec<Share>>,
}

impl<Share> Default for Borrower<Share> {
    fn default() -> Self {
        Self {
            state: AtomicU8::new(IDLE),
            count: AtomicUsize::new(0),
            handles: Default::default(),
            shares: Mutex::default(),
        }
    }
}

impl<Share: Clone> Borrower<Share> {
    /// If the thread is using the object, leaves it a share to drop when it is done.
    pub fn outlast(&self, handle: Handle, resource: &Share) {
        let lent = || &self.handles[..self.count.load(Relaxed)];
        if self.state.load(Acquire) == IDLE || lent().iter().all(|it| it.load(Relaxed) != handle) {
            return;
        }
        self.keep(resource);
    }

    #[cold]
    fn drop_shares(&self) {
        // A last share may call the driver, so they are dropped outside the lock.
        let shares = std::mem::take(&mut *self.shares.lock());
        drop(shares);
    }

    #[cold]
    fn keep(&self, resource: &Share) {
        // The lock makes a thread that ends its loan just now wait for the share.
        let mut shares = self.shares.lock();
        let mark = |state| (state != IDLE).then_some(LEFT_SHARES);
        if self.state.fetch_update(AcqRel, Acquire, mark).is_ok() {
            shares.push(resource.clone());
        }
    }
}

/// One call's loan. A thread has one at a time, and takes all of it under one hold of the lock.
pub struct Loan<'a, Share: Clone> {
    borrower: &'a Borrower<Share>,
    count: usize,
}

impl<'a, Share: Clone> Loan<'a, Share> {
    #[inline(always)]
    pub fn new(borrower: &'a Borrower<Share>) -> Self {
        Self { borrower, count: 0 }
    }

    /// Keeps the object alive until this is dropped. The caller holds the table's read lock.
    #[inline(always)]
    pub fn cover(&mut self, handle: Handle, resource: &Share) {
        let Some(place) = self.borrower.handles.get(self.count) else {
            return self.borrower.keep(resource);
        };
        place.store(handle, Relaxed);
        self.count += 1;
        self.borrower.count.store(self.count, Relaxed);
        self.borrower.state.store(BUSY, Relaxed);
    }
}

impl<Share: Clone> Drop for Loan<'_, Share> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.borrower.state.swap(IDLE, AcqRel) == LEFT_SHARES {
            self.borrower.drop_shares();
        }
    }
}
