//! The table behind the numbers that Java holds. A number is a slot and that slot's generation, so
//! a stale one finds nothing. A call holds an `Arc` of what it uses, or a hazard
//! pointer to it, so `close` cannot overtake it.

use std::any::{Any, TypeId};
use std::cell::OnceCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use cudajvm_core::lock::{Ranked, rank};
use cudajvm_core::memory::allocation::Owner;
use cudajvm_core::release::resource::Resource;
use cudajvm_core::stream::Stream;
use cudajvm_core::stream::timeline::Epoch;
use cudajvm_core::sync::wait::Wait;
use cudajvm_core::{Error, Result};
use parking_lot::{RwLock, RwLockReadGuard, RwLockWriteGuard};

use crate::hazard;

type HazardPointers = hazard::HazardPointers<Arc<dyn Resource>>;
type Protection<'a> = hazard::Protection<'a, Arc<dyn Resource>>;

static TABLE: RwLock<Table> = RwLock::new(Table::new());

/// Positive. Zero stands for no object.
pub type Handle = i64;

/// Stands for the owner of a graph's allocation or condition. No slot has it, so only the entries
/// that make nodes accept it.
pub const INSIDE_GRAPH: Handle = u32::MAX as Handle;

pub struct Table {
    slots: Vec<Slot>,
    free: Vec<u32>,
    threads: Vec<Arc<HazardPointers>>,
}

#[derive(Default)]
struct Slot {
    generation: i32,
    entry: Option<Entry>,
}

/// An open object, and the facts about it that a launch reads without a virtual call.
struct Entry {
    resource: Arc<dyn Resource>,
    class: TypeId,
    /// Closing need not scan the hazard pointers unless this is set.
    was_protected: AtomicBool,
    /// The epoch whose launches are noted already as uses of the object's allocation; or 0.
    noted: AtomicU64,
}

impl Table {
    const fn new() -> Self {
        Self { slots: Vec::new(), free: Vec::new(), threads: Vec::new() }
    }

    fn insert(&mut self, resource: Arc<dyn Resource>) -> Handle {
        let index = self.free.pop().unwrap_or_else(|| {
            self.slots.push(Slot { generation: 1, ..Slot::default() });
            (self.slots.len() - 1) as u32
        });
        let slot = &mut self.slots[index as usize];
        let class = (&*resource as &dyn Any).type_id();
        let (was_protected, noted) = Default::default();
        slot.entry = Some(Entry { resource, class, was_protected, noted });
        i64::from(slot.generation) << 32 | i64::from(index)
    }

    fn remove(&mut self, handle: Handle) -> Option<Arc<dyn Resource>> {
        self.find(handle)?;
        let slot = &mut self.slots[handle as u32 as usize];
        // A slot whose generations have run out is retired, so no number is ever given twice.
        if let Some(next) = slot.generation.checked_add(1) {
            slot.generation = next;
            self.free.push(handle as u32);
        }
        let Entry { resource, was_protected, .. } = slot.entry.take()?;
        if was_protected.into_inner() {
            self.threads.iter().for_each(|pointers| pointers.retire(handle, &resource));
        }
        Some(resource)
    }

    #[inline(always)]
    fn find(&self, handle: Handle) -> Option<&Entry> {
        let slot = self.slots.get(handle as u32 as usize)?;
        slot.entry.as_ref().filter(|_| i64::from(slot.generation) == handle >> 32)
    }

    #[inline]
    pub fn hold(&self, handle: Handle) -> Result<Arc<dyn Resource>> {
        self.find(handle).map(|entry| entry.resource.clone()).ok_or_else(|| missing(handle))
    }

    #[inline]
    pub fn get<T: Resource>(&self, handle: Handle) -> Result<Arc<T>> {
        let resource: Arc<dyn Any + Send + Sync> = self.hold(handle)?;
        resource.downcast().map_err(|_| of_another_kind())
    }

    #[inline(always)]
    fn protect_entry(&self, handle: Handle, protection: &mut Protection) -> Result<&Entry> {
        let entry = self.find(handle).ok_or_else(|| missing(handle))?;
        if !entry.was_protected.load(Ordering::Relaxed) {
            entry.was_protected.store(true, Ordering::Relaxed);
        }
        protection.protect(handle, &entry.resource);
        Ok(entry)
    }

    /// Keeps an object alive for as long as the protection lasts. Gives the epoch whose launches need not
    /// call [`note_launch`] for it.
    #[inline(always)]
    pub fn protect(&self, handle: Handle, protection: &mut Protection) -> Result<Epoch> {
        Ok(self.protect_entry(handle, protection)?.noted.load(Ordering::Acquire))
    }

    /// As `protect`, and also gives the pointer of the object's `Arc`.
    #[inline(always)]
    pub fn protect_as<T: Resource>(
        &self,
        handle: Handle,
        protection: &mut Protection,
    ) -> Result<(*const T, Epoch)> {
        let entry = self.protect_entry(handle, protection)?;
        let found = (Arc::as_ptr(&entry.resource).cast(), entry.noted.load(Ordering::Acquire));
        (entry.class == TypeId::of::<T>()).then_some(found).ok_or_else(of_another_kind)
    }

    /// The kind of each open object.
    pub fn kinds(&self) -> Vec<String> {
        self.slots
            .iter()
            .filter_map(|slot| Some(slot.entry.as_ref()?.resource.kind().into()))
            .collect()
    }
}

/// Comes before a launch that uses these objects, and gives the epoch in which they are noted.
#[inline(never)]
pub fn note_launch(handles: impl Iterator<Item = Handle>, stream: &Stream) -> Result<Epoch> {
    if !stream.is_usable() {
        // The launch will be refused, and must leave no trace.
        return Ok(stream.epoch());
    }
    stream.end_old_epoch();
    let (epoch, table, mut unready) = (stream.epoch(), table(), Vec::new());
    for handle in handles {
        let entry = table.find(handle).ok_or_else(|| missing(handle))?;
        if entry.noted.load(Ordering::Acquire) == epoch {
            continue;
        } else if entry.resource.allocation().is_none_or(|it| it.try_note_launch(stream)) {
            entry.noted.store(epoch, Ordering::Release);
        } else {
            unready.push(Owner(Some(entry.resource.clone())));
        }
    }
    drop(table);
    unready.into_iter().try_for_each(|owner| owner.begin_use(stream).map(drop))?;
    Ok(epoch)
}

/// Comes after such a launch, if the epoch has ended meanwhile. The objects are still protected.
#[cold]
pub fn note_launch_again(
    handles: impl Iterator<Item = Handle>,
    stream: &Stream,
    protection: &Protection,
) {
    let table = table();
    let mut objects: Vec<_> = handles.filter_map(|handle| table.hold(handle).ok()).collect();
    objects.extend(protection.retired());
    drop(table);
    objects.iter().filter_map(|it| it.allocation()).for_each(|it| it.note_launch(stream));
}

#[cold]
fn missing(handle: Handle) -> Error {
    if handle == INSIDE_GRAPH {
        let message = "A graph's allocations and conditions can be used only by its nodes. To read such memory \
                       after a launch, see CudaExecutableGraph.getMemory";
        return Error::Argument(message.into());
    }
    Error::State("An object that this call needs is closed".into())
}

#[cold]
fn of_another_kind() -> Error {
    Error::Argument("cudajvm has a bug: a handle of another kind of object was passed".into())
}

/// Runs a call that may protect objects of the table. It must not start another. `prepare` runs
/// before a thread's first call.
#[inline(always)]
pub fn with_protection<T>(prepare: impl FnOnce(), call: impl FnOnce(&mut Protection) -> T) -> T {
    thread_local! {
        static POINTERS: OnceCell<Arc<HazardPointers>> = const { OnceCell::new() };
    }
    let first = || {
        prepare();
        enrol()
    };
    // SAFETY: the thread keeps its pointers until it ends, and it is here.
    call(&mut Protection::new(unsafe { &*POINTERS.with(|it| Arc::as_ptr(it.get_or_init(first))) }))
}

#[cold]
fn enrol() -> Arc<HazardPointers> {
    let (pointers, mut table) = (Arc::<HazardPointers>::default(), table_to_change());
    table.threads.retain(|of_live_thread| Arc::strong_count(of_live_thread) > 1);
    table.threads.push(pointers.clone());
    pointers
}

/// For lookups only: no driver call may run under the lock.
#[inline(always)]
pub fn table() -> Ranked<RwLockReadGuard<'static, Table>> {
    Ranked::take::<rank::HandleTable>(|| TABLE.read())
}

#[inline]
fn table_to_change() -> Ranked<RwLockWriteGuard<'static, Table>> {
    Ranked::take::<rank::HandleTable>(|| TABLE.write())
}

pub fn open(resource: impl Resource) -> Handle {
    open_shared(Arc::new(resource))
}

pub fn open_shared(resource: Arc<dyn Resource>) -> Handle {
    table_to_change().insert(resource)
}

/// 0 stands for another library's memory.
#[inline]
pub fn owner(handle: Handle) -> Result<Owner> {
    Ok(Owner((handle != 0).then(|| table().hold(handle)).transpose()?))
}

/// Another handle for the same object, which must be closed too.
pub fn share(handle: Handle) -> Result<Handle> {
    let mut table = table_to_change();
    let resource = table.hold(handle)?;
    Ok(table.insert(resource))
}

/// Of racing callers one closes, and the others do nothing.
pub fn close(handle: Handle) -> Result<Wait> {
    let removed = table_to_change().remove(handle);
    removed.map_or(Ok(Wait::OVER), Resource::close)
}

/// Closes an object that Java has lost, unless its address has left cudajvm. Returns whether it did.
pub fn forget(handle: Handle) -> bool {
    let object = table().hold(handle).ok();
    let is_private =
        object.as_ref().and_then(|it| it.allocation()).is_some_and(|it| it.is_private());
    is_private.then(|| discard(handle)).is_some()
}

/// Ends the handle, and keeps its object until the process ends.
pub fn keep_for_good(handle: Handle) {
    std::mem::forget(table_to_change().remove(handle));
}

/// Closes without waiting, and leaves the release and its error to the cleanup thread.
pub fn discard(handle: Handle) {
    let removed = table_to_change().remove(handle);
    drop(removed);
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Thing<const KIND: u8>;

    impl<const KIND: u8> Resource for Thing<KIND> {
        fn kind(&self) -> &'static str {
            "thing"
        }

        fn release(&mut self) -> Result<Wait> {
            Err(Error::State("released".into()))
        }
    }

    #[test]
    fn a_reused_slot_does_not_answer_to_its_old_number() {
        let mut table = Table::new();
        let old = table.insert(Arc::new(Thing::<0>));
        assert!(table.remove(old).is_some());
        let new = table.insert(Arc::new(Thing::<0>));
        assert_eq!(old as u32, new as u32);
        assert!(table.remove(old).is_none());
        for wrong in [old, 0, -1, new + 1, i64::MAX] {
            assert!(matches!(table.hold(wrong), Err(Error::State(_))));
        }
        assert!(table.get::<Thing<0>>(new).is_ok());
        assert!(matches!(table.get::<Thing<1>>(new), Err(Error::Argument(_))));
    }

    #[test]
    fn a_slot_retires_with_its_last_generation() {
        let mut table = Table::new();
        table.slots.push(Slot { generation: i32::MAX, ..Slot::default() });
        table.free.push(0);
        let last = table.insert(Arc::new(Thing::<0>));
        assert!(last > 0 && table.remove(last).is_some());
        assert_eq!(table.insert(Arc::new(Thing::<0>)) as u32, 1);
        assert!(table.hold(last).is_err());
    }

    #[test]
    fn closing_cannot_overtake_a_protected_use() {
        let handles: Vec<_> = (0..20).map(|_| open(Thing::<0>)).collect();
        let watch = |&handle| Arc::downgrade(&table().hold(handle).unwrap());
        let alive: Vec<_> = handles.iter().map(watch).collect();
        let (bystander, returned) = (open(Thing::<0>), open(Thing::<0>));
        with_protection(|| (), |protection| assert!(table().protect(returned, protection).is_ok()));
        with_protection(
            || (),
            |protection| {
                let table = table();
                assert!(
                    handles
                        .iter()
                        .all(|&handle| table.protect_as::<Thing<0>>(handle, protection).is_ok())
                );
                drop(table);
                assert!(handles.iter().all(|&handle| close(handle).is_ok()));
                assert!(alive.iter().all(|thing| thing.strong_count() == 1));
                assert!(close(bystander).is_err() && close(returned).is_err(), "both are released");
            },
        );
        assert!(alive.iter().all(|thing| thing.strong_count() == 0));
    }

    #[test]
    fn only_the_last_owner_releases() {
        let alone = open(Thing::<0>);
        assert_eq!(close(alone).err().unwrap().to_string(), "released");
        assert!(close(alone).is_ok());
        let shared = open(Thing::<0>);
        let _user = table().hold(shared).unwrap();
        assert!(close(shared).is_ok());
    }
}
