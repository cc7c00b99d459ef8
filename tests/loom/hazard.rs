//! Runs the bridge's own hazard.rs under loom, which tries every interleaving and weak-memory outcome.

#[path = "../../rust/bridge/src/hazard.rs"]
mod hazard;

mod sync {
    pub use loom::sync::atomic::{AtomicI64, AtomicU8, AtomicUsize};

    #[derive(Default)]
    pub struct Mutex<T>(loom::sync::Mutex<T>);

    impl<T> Mutex<T> {
        pub fn lock(&self) -> loom::sync::MutexGuard<'_, T> {
            self.0.lock().unwrap()
        }
    }
}

use hazard::{HazardPointers, Protection};
use loom::cell::UnsafeCell;
use loom::sync::{Arc, RwLock};
use loom::thread;

/// Whether an object is alive. Loom fails if its release does not come after a use.
struct Life(UnsafeCell<bool>);

// SAFETY: loom checks each access to the cell.
unsafe impl Sync for Life {}

impl Life {
    fn is_alive(&self) -> bool {
        // SAFETY: as above.
        self.0.with(|alive| unsafe { *alive })
    }
}

struct Object(std::sync::Arc<Life>);

impl Drop for Object {
    fn drop(&mut self) {
        // SAFETY: as above.
        self.0.0.with_mut(|alive| unsafe { *alive = false });
    }
}

/// The handle table, with one thread that launches.
struct Table {
    slots: RwLock<Vec<Option<Arc<Object>>>>,
    pointers: HazardPointers<Arc<Object>>,
}

impl Table {
    fn launch(&self, handles: &[i64]) {
        let (mut protection, slots, mut used) =
            (Protection::new(&self.pointers), self.slots.read().unwrap(), vec![]);
        for &handle in handles {
            if let Some(object) = &slots[handle as usize] {
                protection.protect(handle, object);
                used.push(object.0.clone());
            }
        }
        drop(slots);
        assert!(used.iter().all(|life| life.is_alive()));
        // A launch that must note its uses again finds each object in the table, or else retired.
        let slots = self.slots.read().unwrap();
        let retired = protection.retired();
        let found = || slots.iter().flatten().chain(&retired);
        assert!(used.iter().all(|life| found().any(|it| std::sync::Arc::ptr_eq(&it.0, life))));
    }

    fn close(&self, handle: i64) {
        let mut slots = self.slots.write().unwrap();
        let object = slots[handle as usize].take().unwrap();
        self.pointers.retire(handle, &object);
        drop(slots);
    }
}

/// One thread makes the launches while each other closes its objects. All are closed in the end.
fn check(launches: &'static [&[i64]], closers: &'static [&[i64]]) {
    loom::model(move || {
        let life = |_| std::sync::Arc::new(Life(UnsafeCell::new(true)));
        let lives: Vec<_> = closers.concat().into_iter().map(life).collect();
        let slots =
            RwLock::new(lives.iter().map(|it| Some(Arc::new(Object(it.clone())))).collect());
        let table = std::sync::Arc::new(Table { slots, pointers: HazardPointers::default() });
        let start = |&handles: &&'static [i64]| {
            let table = table.clone();
            thread::spawn(move || handles.iter().for_each(|&handle| table.close(handle)))
        };
        let threads: Vec<_> = closers.iter().map(start).collect();
        launches.iter().for_each(|handles| table.launch(handles));
        threads.into_iter().for_each(|thread| thread.join().unwrap());
        assert!(lives.iter().all(|life| !life.is_alive()), "a reference was left behind");
    });
}

#[test]
fn two_closers_race_one_launch() {
    check(&[&[0, 1]], &[&[0], &[1]]);
}

#[test]
fn a_close_races_the_end_of_one_launch_and_the_start_of_the_next() {
    check(&[&[0], &[1]], &[&[0, 1]]);
    check(&[&[0, 1], &[0]], &[&[1, 0]]);
}

#[test]
fn a_launch_has_more_objects_than_places_for_them() {
    check(&[&[0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1]], &[&[1, 0]]);
}
