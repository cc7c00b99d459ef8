use std::sync::Arc;

use cudajvm_core::Result;
use cudajvm_core::device::Device;
use cudajvm_core::memory::{self, Address, Buffer, HostRange};
use cudajvm_core::pinned::Pinned;
use cudajvm_core::staging::Slot;

use crate::convert::{AnyStream, DirectBuffer, Owner};
use crate::entry::{Entry, entry};
use crate::handles;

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
        entry("hostIsPinned", |device: &'static Device, host: HostRange| host.is_pinned(device)),
        entry("hostBytes", |buffer: DirectBuffer, width: u32| -> Result<_> {
            // SAFETY: `HostData` passes the buffer's own width, and keeps the buffer reachable.
            Ok(unsafe { buffer.memory(width as usize) })
        }),
        entry("pinnedAllocate", |device: &'static Device, bytes: usize| {
            Pinned::allocate(device, bytes).map(handles::open)
        }),
        // Java closes pinned memory only once no view of it is reachable.
        entry("pinnedMemory", |pinned: Arc<Pinned>| -> Result<_> { Ok(pinned.memory()) }),
        entry("slotCreate", |device: &'static Device, bytes: u32| {
            Slot::create(device, bytes as usize).map(handles::open)
        }),
        // Java never closes a slot whose memory it has asked for.
        entry("slotMemory", |slot: Arc<Slot>| -> Result<_> { Ok(slot.memory()) }),
        entry("slotUpload", |slot: Arc<Slot>, owner: Owner, to: Address, bytes: u32| {
            slot.upload(owner.0, to, bytes as usize)
        }),
        entry("slotDownload", |slot: Arc<Slot>, owner: Owner, from: Address, bytes: u32| {
            slot.download(owner.0, from, bytes as usize)
        }),
        entry("slotFinish", |slot: Arc<Slot>| slot.finish()),
    ]
}

fn upload(
    stream: AnyStream,
    _owner: Owner,
    to: Address,
    from: HostRange,
    offset: u32,
    bytes: u32,
) -> Result<()> {
    memory::upload(&stream, to, from.slice(offset as usize, bytes as usize)?)
}

fn download(
    stream: AnyStream,
    _owner: Owner,
    from: Address,
    to: HostRange,
    offset: u32,
    bytes: u32,
) -> Result<()> {
    memory::download(&stream, from, to.slice(offset as usize, bytes as usize)?)
}

fn copy(
    stream: AnyStream,
    _target_owner: Owner,
    to: Address,
    source: &'static Device,
    _source_owner: Owner,
    from: Address,
    bytes: usize,
) -> Result<()> {
    memory::copy(&stream, to, source, from, bytes)
}

fn fill(
    stream: AnyStream,
    _owner: Owner,
    to: Address,
    value: u64,
    width: u32,
    count: usize,
) -> Result<()> {
    memory::fill(&stream, to, value, width as usize, count)
}
