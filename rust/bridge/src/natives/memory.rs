use std::sync::Arc;

use cudajvm_core::Result;
use cudajvm_core::device::Device;
use cudajvm_core::memory::host_range::HostRange;
use cudajvm_core::memory::pool::Pool;
use cudajvm_core::memory::staging::StagingSlot;
use cudajvm_core::memory::{Address, Buffer};
use cudajvm_core::release::resource::{Owner, User};
use cudajvm_core::stream::Stream;

use cudajvm_core::memory::transfer::{self, Fill, Source};
use cudajvm_core::sync::wait::Wait;

use crate::convert::{Longs, View};
use crate::entry::{Entry, entry};
use crate::handles::{self, Handle};

pub fn all() -> Vec<Entry> {
    vec![
        entry("bufferAllocate", |device: &'static Device, bytes: usize| {
            Buffer::allocate(device, bytes).map(handles::open)
        }),
        entry("bufferAddress", |buffer: Arc<Buffer>| -> Result<_> { Ok(buffer.address()) }),
        entry("memoryUpload", upload),
        entry("memoryDownload", download),
        entry("memoryCopy", copy),
        entry("memoryFill", fill),
        entry("memoryEarlierWork", |stream: Arc<Stream>, owner: Owner| {
            transfer::earlier_work(&stream, &owner)
        }),
        entry("memoryOtherUses", |stream: Arc<Stream>, owner: Owner| {
            transfer::other_uses(&stream, &owner)
        }),
        entry("memoryFollowOtherUses", |stream: Arc<Stream>, owner: Owner| {
            transfer::follow_other_uses(&stream, &owner)
        }),
        entry("memoryLeadOtherUses", |stream: Arc<Stream>, owner: Owner| {
            transfer::lead_other_uses(&stream, &owner)
        }),
        entry("memoryIsOnlyOn", |stream: Arc<Stream>, owner: Owner| -> Result<_> {
            Ok(owner.0.is_some_and(|it| it.is_only_on(&stream)))
        }),
        entry(
            "memoryQueueUpload",
            |stream: Arc<Stream>, owner: Owner, to: Address, pinned: usize, bytes: u32| {
                // SAFETY: as in `upload`.
                unsafe {
                    transfer::queue_upload(
                        &stream,
                        &owner,
                        to,
                        HostRange::new(pinned as *mut u8, bytes as usize),
                    )
                }
            },
        ),
        entry("memoryUseAnywhere", |device: &'static Device, owner: Owner| {
            owner.register_use(User::Anywhere(device))
        }),
        entry("memoryAllocation", |owner: Owner| owner.allocation()),
        entry("poolCreate", |device: &'static Device, is_shared: bool| {
            Pool::create(device, is_shared).map(handles::open)
        }),
        entry("poolAttribute", |pool: Arc<Pool>, which: u32| pool.attribute(which)),
        entry("poolSetAttribute", |pool: Arc<Pool>, which: u32, to: u64| {
            pool.set_attribute(which, to)
        }),
        entry("poolTrim", |pool: Arc<Pool>, keep: usize| pool.trim(keep)),
        entry("poolAllocate", allocate),
        entry("slotCreate", |device: &'static Device, bytes: u32| {
            StagingSlot::create(device, bytes as usize).map(handles::open)
        }),
        entry("slotMemory", |slot: Arc<StagingSlot>| -> Result<_> {
            // SAFETY: Java never closes a slot whose memory it still uses.
            Ok(unsafe { View::of(slot.memory()) })
        }),
        entry("slotAddress", |slot: Arc<StagingSlot>| -> Result<_> {
            Ok(slot.memory().start() as usize)
        }),
        entry("slotWriteThrough", |slot: Arc<StagingSlot>, from: u32, to: u32, bytes: u32| {
            slot.write_through(from as usize, to as usize, bytes as usize)
        }),
        entry(
            "slotUpload",
            |slot: Arc<StagingSlot>, owner: Owner, to: Address, at: u32, bytes: u32| {
                slot.upload(owner.0, to, at as usize, bytes as usize)
            },
        ),
        entry(
            "slotDownload",
            |slot: Arc<StagingSlot>, owner: Owner, from: Address, at: u32, bytes: u32| {
                slot.download(owner.0, from, at as usize, bytes as usize)
            },
        ),
        entry("slotFinish", |slot: Arc<StagingSlot>| slot.finish()),
    ]
}

fn allocate(pool: Handle, stream: Handle, bytes: usize, address: Longs) -> Result<Handle> {
    let table = handles::table();
    let (pool, stream) = (table.get::<Pool>(pool), table.get::<Stream>(stream));
    drop(table);
    let (pool, stream) = (pool?, stream?);
    let buffer = pool.allocate(&stream, bytes)?;
    address.set_first(buffer.address());
    Ok(handles::open(buffer))
}

fn upload(
    stream: Arc<Stream>,
    owner: Owner,
    to: Address,
    pinned: usize,
    bytes: u32,
) -> Result<Wait> {
    // SAFETY: Java got the address of pinned memory from an entry, and keeps it until the wait ends.
    unsafe {
        transfer::upload(&stream, &owner, to, HostRange::new(pinned as *mut u8, bytes as usize))
    }
}

fn download(
    stream: Arc<Stream>,
    owner: Owner,
    from: Address,
    pinned: usize,
    bytes: u32,
) -> Result<Wait> {
    // SAFETY: as in `upload`, and Java refuses a read-only target.
    unsafe {
        transfer::download(&stream, &owner, from, HostRange::new(pinned as *mut u8, bytes as usize))
    }
}

#[allow(clippy::too_many_arguments)]
fn copy(
    stream: Arc<Stream>,
    to_owner: Owner,
    to: Address,
    device: &'static Device,
    owner: Owner,
    address: Address,
    bytes: usize,
    wait: bool,
) -> Result<Wait> {
    transfer::copy(&stream, &to_owner, to, Source { device, owner, address }, bytes, wait)
}

fn fill(
    stream: Arc<Stream>,
    owner: Owner,
    address: Address,
    value: u32,
    width: u32,
    count: usize,
    stride: usize,
) -> Result<()> {
    transfer::fill(&stream, &owner, Fill { address, value, width, count, stride })
}
