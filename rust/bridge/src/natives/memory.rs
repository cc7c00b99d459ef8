use std::sync::Arc;

use cudajvm_core::Result;
use cudajvm_core::device::Device;
use cudajvm_core::host_range::HostRange;
use cudajvm_core::memory::{self, Address, Buffer};
use cudajvm_core::pool::Pool;
use cudajvm_core::resource::User;
use cudajvm_core::staging::Slot;
use cudajvm_core::stream::{AnyStream, Stream};

use cudajvm_core::wait::Wait;

use crate::convert::{Longs, Owner, View};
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
        entry("memoryEarlierWork", |stream: AnyStream, owner: Owner| {
            owner.note(User::Stream(&stream))?;
            stream.earlier_work("wait for the work before a copy or a fill")
        }),
        entry("memoryAllocation", |owner: Owner| {
            owner.0.map_or(Ok(Wait::OVER), |it| it.allocation())
        }),
        entry("poolCreate", |device: &'static Device| Pool::create(device).map(handles::open)),
        entry("poolFigure", |pool: Arc<Pool>, which: u32| pool.figure(which)),
        entry("poolSetFigure", |pool: Arc<Pool>, which: u32, to: u64| pool.set_figure(which, to)),
        entry("poolTrim", |pool: Arc<Pool>, keep: usize| pool.trim(keep)),
        entry("poolAllocate", allocate),
        entry("slotCreate", |device: &'static Device, bytes: u32| {
            Slot::create(device, bytes as usize).map(handles::open)
        }),
        entry("slotMemory", |slot: Arc<Slot>| -> Result<_> {
            // SAFETY: Java never closes a slot whose memory it still uses.
            Ok(unsafe { View::of(slot.memory()) })
        }),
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

fn upload(stream: AnyStream, owner: Owner, to: Address, pinned: usize, bytes: u32) -> Result<Wait> {
    owner.note(User::Stream(&stream))?;
    // SAFETY: Java got the address of pinned memory from an entry, and keeps it until the wait ends.
    unsafe { memory::upload(&stream, to, HostRange::new(pinned as *mut u8, bytes as usize)) }
}

fn download(
    stream: AnyStream,
    owner: Owner,
    from: Address,
    pinned: usize,
    bytes: u32,
) -> Result<Wait> {
    owner.note(User::Stream(&stream))?;
    // SAFETY: as in `upload`, and Java refuses a read-only target.
    unsafe { memory::download(&stream, from, HostRange::new(pinned as *mut u8, bytes as usize)) }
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
) -> Result<Wait> {
    target_owner.note(User::Stream(&stream))?;
    if source.ordinal() == stream.device().ordinal() {
        source_owner.note(User::Stream(&stream))?;
        return memory::copy(&stream, to, from, bytes, wait);
    }
    let home = AnyStream::Default(Stream::default_of(source));
    source_owner.note(User::Stream(&home))?;
    stream.follow(&home)?;
    // The source's release does not wait for this device, so it is held until the copy is done.
    Ok(memory::copy(&stream, to, from, bytes, true)?.holding(source_owner.0))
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
