use std::sync::Arc;

use cudajvm_core::Result;
use cudajvm_core::device::Device;
use cudajvm_core::memory::{self, Address, Buffer, HostRange};
use cudajvm_core::pool::Pool;
use cudajvm_core::resource::User;
use cudajvm_core::staging::Slot;
use cudajvm_core::stream::{AnyStream, Stream};

use crate::convert::{Longs, Owner};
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
        entry("memorySynchronize", |stream: AnyStream, owner: Owner| {
            owner.note(User::Stream(&stream)).and_then(|()| stream.synchronize())
        }),
        entry("poolCreate", |device: &'static Device| Pool::create(device).map(handles::open)),
        entry("poolFigure", |pool: Arc<Pool>, which: u32| pool.figure(which)),
        entry("poolSetFigure", |pool: Arc<Pool>, which: u32, to: u64| pool.set_figure(which, to)),
        entry("poolTrim", |pool: Arc<Pool>, keep: usize| pool.trim(keep)),
        entry("poolAllocate", allocate),
        entry("slotCreate", |device: &'static Device, bytes: u32| {
            Slot::create(device, bytes as usize).map(handles::open)
        }),
        // Java never closes a slot whose memory it has asked for.
        entry("slotMemory", |slot: Arc<Slot>| -> Result<_> { Ok(slot.memory()) }),
        entry("slotAddress", |slot: Arc<Slot>| -> Result<_> { Ok(slot.memory().start() as usize) }),
        entry("slotWriteThrough", |slot: Arc<Slot>, from: u32, to: u32, bytes: u32| {
            slot.write_through(from as usize, to as usize, bytes as usize)
        }),
        entry("slotUpload", |slot: Arc<Slot>, owner: Owner, to: Address, at: u32, bytes: u32| {
            slot.upload(owner.0, to, at as usize, bytes as usize)
        }),
        entry(
            "slotDownload",
            |slot: Arc<Slot>, owner: Owner, from: Address, at: u32, bytes: u32| {
                slot.download(owner.0, from, at as usize, bytes as usize)
            },
        ),
        entry("slotFinish", |slot: Arc<Slot>| slot.finish()),
    ]
}

fn allocate(pool: Arc<Pool>, stream: AnyStream, bytes: usize, address: Longs) -> Result<Handle> {
    let buffer = pool.allocate(&stream, bytes)?;
    address.set_first(buffer.address());
    Ok(handles::open(buffer))
}

fn upload(stream: AnyStream, owner: Owner, to: Address, pinned: usize, bytes: u32) -> Result<()> {
    owner.note(User::Stream(&stream))?;
    // SAFETY: Java got the address from an entry, and keeps the memory alive during this call.
    memory::upload(&stream, to, unsafe { HostRange::new(pinned as *mut u8, bytes as usize) })
}

fn download(
    stream: AnyStream,
    owner: Owner,
    from: Address,
    pinned: usize,
    bytes: u32,
) -> Result<()> {
    owner.note(User::Stream(&stream))?;
    // SAFETY: as in `upload`, and Java refuses a read-only target.
    memory::download(&stream, from, unsafe { HostRange::new(pinned as *mut u8, bytes as usize) })
}

#[allow(clippy::too_many_arguments)]
fn copy(
    stream: AnyStream,
    target_owner: Owner,
    to: Address,
    source: &'static Device,
    source_owner: Owner,
    from: Address,
    bytes: usize,
    wait: bool,
) -> Result<()> {
    target_owner.note(User::Stream(&stream))?;
    if source.ordinal() == stream.device().ordinal() {
        source_owner.note(User::Stream(&stream))?;
    } else {
        source_owner.note(User::Stream(&AnyStream::Default(Stream::default_of(source))))?;
    }
    memory::copy(&stream, to, source, from, bytes, wait)
}

fn fill(
    stream: AnyStream,
    owner: Owner,
    to: Address,
    value: u64,
    width: u32,
    count: usize,
) -> Result<()> {
    owner.note(User::Stream(&stream))?;
    memory::fill(&stream, to, value, width as usize, count)
}
