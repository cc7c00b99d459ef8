//! Hazard pointers: a launch uses objects without counting references to them, which would cost it
//! two atomic operations for each. Its thread publishes their handles instead.
//!
//! A close that races the launch scans what each thread has published. If it finds its handle, it
//! retires a counted reference to that thread, which drops it when the launch has ended. If the
//! launch ended first, the close drops the object itself.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use crate::sync::{AtomicI64, AtomicU8, AtomicUsize, Mutex};

type Handle = i64;

const IDLE: u8 = 0;
const BUSY: u8 = 1;
const HAS_RETIRED: u8 = 2;

/// The handles that one thread is using. It adds to that only under the table's read lock, and others look
/// only under the write lock.
#[repr(align(128))]
pub struct HazardPointers<Reference> {
    state: AtomicU8,
    count: AtomicUsize,
    handles: [AtomicI64; 14],
    retired: Mutex<Vec<Reference>>,
}

impl<Reference> Default for HazardPointers<Reference> {
    fn default() -> Self {
        Self {
            state: AtomicU8::new(IDLE),
            count: AtomicUsize::new(0),
            handles: Default::default(),
            retired: Mutex::default(),
        }
    }
}

impl<Reference: Clone> HazardPointers<Reference> {
    /// If the thread is using the object, leaves it a reference to drop when it is done.
    pub fn retire(&self, handle: Handle, resource: &Reference) {
        let published = || &self.handles[..self.count.load(Relaxed)];
        if self.state.load(Acquire) == IDLE
            || published().iter().all(|it| it.load(Relaxed) != handle)
        {
            return;
        }
        self.keep(resource);
    }

    #[cold]
    fn drop_retired(&self) {
        // A last reference may call the driver, so they are dropped outside the lock.
        let retired = std::mem::take(&mut *self.retired.lock());
        drop(retired);
    }

    #[cold]
    fn keep(&self, resource: &Reference) {
        // The lock makes a thread that ends its call just now wait for the reference.
        let mut retired = self.retired.lock();
        let mark = |state| (state != IDLE).then_some(HAS_RETIRED);
        if self.state.fetch_update(AcqRel, Acquire, mark).is_ok() {
            retired.push(resource.clone());
        }
    }
}

/// Clears the thread's hazard pointers when one call ends. The call publishes all of them under one
/// hold of the table's read lock.
pub struct Protection<'a, Reference: Clone> {
    pointers: &'a HazardPointers<Reference>,
    count: usize,
}

impl<'a, Reference: Clone> Protection<'a, Reference> {
    #[inline(always)]
    pub fn new(pointers: &'a HazardPointers<Reference>) -> Self {
        Self { pointers, count: 0 }
    }

    /// The protected objects that have been closed. The caller holds the table's read lock.
    pub fn retired(&self) -> Vec<Reference> {
        self.pointers.retired.lock().clone()
    }

    /// Keeps the object alive until this is dropped. The caller holds the table's read lock.
    #[inline(always)]
    pub fn protect(&mut self, handle: Handle, resource: &Reference) {
        let Some(place) = self.pointers.handles.get(self.count) else {
            return self.pointers.keep(resource);
        };
        place.store(handle, Relaxed);
        self.count += 1;
        self.pointers.count.store(self.count, Relaxed);
        self.pointers.state.store(BUSY, Relaxed);
    }
}

impl<Reference: Clone> Drop for Protection<'_, Reference> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.pointers.state.swap(IDLE, AcqRel) == HAS_RETIRED {
            self.pointers.drop_retired();
        }
    }
}
