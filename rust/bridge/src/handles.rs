//! The table behind the numbers that Java holds. A number is a slot and that slot's generation, so
//! a stale one finds nothing. A call holds an `Arc` of what it uses, so `close` cannot overtake it.

use std::any::Any;
use std::sync::Arc;

use cudajvm_core::resource::{self, Resource};
use cudajvm_core::{Error, Result};
use parking_lot::{RwLock, RwLockReadGuard};

static TABLE: RwLock<Table> = RwLock::new(Table::new());

/// Positive. Zero stands for no object.
pub type Handle = i64;

pub struct Table {
    slots: Vec<Slot>,
    free: Vec<u32>,
}

struct Slot {
    generation: i32,
    resource: Option<Arc<dyn Resource>>,
}

impl Table {
    const fn new() -> Self {
        Self { slots: Vec::new(), free: Vec::new() }
    }

    fn insert(&mut self, resource: Arc<dyn Resource>) -> Handle {
        let index = self.free.pop().unwrap_or_else(|| {
            self.slots.push(Slot { generation: 1, resource: None });
            (self.slots.len() - 1) as u32
        });
        let slot = &mut self.slots[index as usize];
        slot.resource = Some(resource);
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
        slot.resource.take()
    }

    #[inline]
    fn find(&self, handle: Handle) -> Option<&Arc<dyn Resource>> {
        let slot = self.slots.get(handle as u32 as usize)?;
        slot.resource.as_ref().filter(|_| i64::from(slot.generation) == handle >> 32)
    }

    #[inline]
    pub fn hold(&self, handle: Handle) -> Result<Arc<dyn Resource>> {
        self.find(handle).cloned().ok_or_else(closed)
    }

    #[inline]
    pub fn get<T: Resource>(&self, handle: Handle) -> Result<Arc<T>> {
        let resource: Arc<dyn Any + Send + Sync> = self.hold(handle)?;
        resource.downcast().map_err(|_| Error::Argument("The handle is of another kind".into()))
    }

    /// The kind of each open object.
    pub fn kinds(&self) -> Vec<String> {
        self.slots.iter().filter_map(|slot| Some(slot.resource.as_ref()?.kind().into())).collect()
    }
}

#[cold]
fn closed() -> Error {
    Error::State("An object that this call needs is closed".into())
}

/// For lookups only: no driver call may run under the lock.
#[inline]
pub fn table() -> RwLockReadGuard<'static, Table> {
    TABLE.read()
}

pub fn open(resource: impl Resource) -> Handle {
    let resource = Arc::new(resource);
    TABLE.write().insert(resource)
}

/// Of racing callers one closes, and the others do nothing.
pub fn close(handle: Handle) -> Result<()> {
    let removed = TABLE.write().remove(handle);
    removed.map_or(Ok(()), resource::close)
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Thing<const KIND: u8>;

    impl<const KIND: u8> Resource for Thing<KIND> {
        fn kind(&self) -> &'static str {
            "thing"
        }

        fn release(&mut self) -> Result<()> {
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
        table.slots.push(Slot { generation: i32::MAX, resource: None });
        table.free.push(0);
        let last = table.insert(Arc::new(Thing::<0>));
        assert!(last > 0 && table.remove(last).is_some());
        assert_eq!(table.insert(Arc::new(Thing::<0>)) as u32, 1);
        assert!(table.hold(last).is_err());
    }

    #[test]
    fn only_the_last_owner_releases() {
        let alone = open(Thing::<0>);
        assert_eq!(close(alone).unwrap_err().to_string(), "released");
        assert!(close(alone).is_ok());
        let shared = open(Thing::<0>);
        let _user = table().hold(shared).unwrap();
        assert!(close(shared).is_ok());
    }
}
