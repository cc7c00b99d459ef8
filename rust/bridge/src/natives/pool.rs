use std::sync::Arc;

use cudajvm_core::Result;
use cudajvm_core::device::Device;
use cudajvm_core::memory::pool::Pool;
use cudajvm_core::stream::Stream;

use crate::convert::Longs;
use crate::entry::{Entry, entry};
use crate::handles::{self, Handle};

pub fn all() -> Vec<Entry> {
    vec![
        entry("poolCreate", |device: &'static Device, is_shared: bool| {
            Pool::create(device, is_shared).map(|it| handles::open_shared(it))
        }),
        entry("poolAttribute", |pool: Arc<Pool>, which: u32| pool.attribute(which)),
        entry("poolSetAttribute", |pool: Arc<Pool>, which: u32, to: u64| {
            pool.set_attribute(which, to)
        }),
        entry("poolBudget", |pool: Arc<Pool>| -> Result<_> { Ok(pool.budget()) }),
        entry("poolSetBudget", |pool: Arc<Pool>, bytes: usize| -> Result<()> {
            pool.set_budget(bytes);
            Ok(())
        }),
        entry("poolTrim", |pool: Arc<Pool>, keep: usize| pool.trim(keep)),
        entry("poolAllocate", allocate),
    ]
}

fn allocate(
    pool: Handle,
    stream: Handle,
    bytes: usize,
    guard: u32,

    address: Longs,
) -> Result<Handle> {
    let table = handles::table();
    let (pool, stream) = (table.get::<Pool>(pool), table.get::<Stream>(stream));
    drop(table);
    let (pool, stream) = (pool?, stream?);
    let Some(buffer) = pool.allocate(&stream, bytes, guard as usize)? else {
        return Ok(0);
    };
    address.set_first(buffer.address());
    Ok(handles::open(buffer))
}
