//! The table behind the numbers that Java holds. A number is a slot and that slot's generation, so
//! a stale one finds nothing. A call holds an `Arc` of what it uses, or a hazard
//! pointer to it, so `close` cannot overtake it.

use std::any::{Any, TypeId};
use std::cell::OnceCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};

use cudajvm_core::lock::{Ranked, rank};
use cudajvm_core::release::resource::{self, Owner, Resource, User};
use cudajvm_core::stream::Stream;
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
    tracks_uses: bool,
    /// Closing need not scan the hazard pointers unless this is set.
    was_protected: AtomicBool,
    /// The first stream whose launch has registered its use, which need not do so again; or 0.
    registered: AtomicI64,
}

impl Entry {
    #[inline(always)]
    fn is_registered(&self, stream: Handle) -> bool {
        !self.tracks_uses | (self.registered.load(Ordering::Acquire) == stream)
    }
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
        let (class, tracks_uses) = ((&*resource as &dyn Any).type_id(), resource.tracks_uses());
        let (was_protected, registered) = Default::default();
        slot.entry = Some(Entry { resource, class, tracks_uses, was_protected, registered });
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

    /// Keeps an object alive for as long as the protection lasts. Tells whether this stream may use it
    /// without [`register_use`].
    #[inline(always)]
    pub fn protect(
        &self,
        handle: Handle,
        stream: Handle,
        protection: &mut Protection,
    ) -> Result<bool> {
        Ok(self.protect_entry(handle, protection)?.is_registered(stream))
    }

    /// Protects an object as `protect` does, but always gives the pointer of its `Arc`.
    #[inline(always)]
    pub fn protect_as<T: Resource>(
        &self,
        handle: Handle,
        protection: &mut Protection,
    ) -> Result<*const T> {
        let entry = self.protect_entry(handle, protection)?;
        let is_right = entry.class == TypeId::of::<T>();
        is_right.then(|| Arc::as_ptr(&entry.resource).cast()).ok_or_else(of_another_kind)
    }

    /// The kind of each open object.
    pub fn kinds(&self) -> Vec<String> {
        self.slots
            .iter()
            .filter_map(|slot| Some(slot.entry.as_ref()?.resource.kind().into()))
            .collect()
    }
}

/// Tells an object that a stream is about to use it.
pub fn register_use(handle: Handle, stream: &Arc<Stream>, stream_handle: Handle) -> Result<()> {
    let resource = match table().find(handle).ok_or_else(|| missing(handle))? {
        entry if entry.is_registered(stream_handle) => return Ok(()),
        entry => entry.resource.clone(),
    };
    resource.register_use(User::Stream(stream))?;
    // Later streams leave the entry alone, since threads that took turns writing it would slow each other.
    if let Some(entry) = table().find(handle)
        && entry.registered.load(Ordering::Relaxed) == 0
    {
        entry.registered.store(stream_handle, Ordering::Release);
    }
    Ok(())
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
    removed.map_or(Ok(Wait::OVER), resource::close)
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
        with_protection(
            || (),
            |protection| assert!(table().protect(returned, 0, protection).is_ok()),
        );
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
