use std::sync::Arc;

use cudajvm_core::Result;
use cudajvm_core::device::Device;
use cudajvm_core::memory::allocation::Owner;
use cudajvm_core::memory::host_range::HostRange;
use cudajvm_core::memory::scratch::Scratch;
use cudajvm_core::memory::staging::StagingSlot;
use cudajvm_core::memory::transfer::{self, Fill, Source};
use cudajvm_core::memory::{Address, Buffer, order};
use cudajvm_core::stream::Stream;
use cudajvm_core::sync::wait::Wait;

use crate::convert::View;
use crate::entry::{Entry, entry};
use crate::handles;

type Gpu = &'static Device;

pub fn all() -> Vec<Entry> {
    vec![
        entry("bufferAllocate", |device: &'static Device, bytes: usize| {
            Buffer::allocate(device, bytes).map(handles::open)
        }),
        entry("bufferAddress", |buffer: Arc<Buffer>| -> Result<_> { Ok(buffer.address()) }),
        entry("memoryTransfer", transfer),
        entry("memoryCopy", copy),
        entry("memorySnapshot", |stream: Arc<Stream>, to_owner, to, owner, address, bytes| {
            let from = Source { device: stream.device(), owner, address };
            transfer::snapshot(stream, to_owner, to, from, bytes)
        }),
        entry("memoryFill", |stream, owner, address, value, width, count, stride, blocks| {
            Fill { address, value, width, count, stride }.run(stream, owner, blocks)
        }),
        entry("memoryClear", |stream, owner, address, count| {
            Fill { address, value: 0, width: 1, count, stride: 1 }.run_ahead(stream, owner)
        }),
        entry("memoryAllUses", order::all_uses),
        entry("memoryOtherUses", |stream: Arc<Stream>, owner: Owner, home: Gpu| {
            order::other_uses(&stream, &owner, home)
        }),
        entry("scratchMemory", |device: Gpu| {
            // SAFETY: the memory is never freed.
            Scratch::of(device).map(|it| unsafe { View::of(it.memory()) })
        }),
        entry("scratchTake", |device: Gpu, bytes: u32| {
            Scratch::of(device)?
                .take(bytes as usize)
                .map(|offset| offset.map_or(-1, |it| it as i32))
        }),
        entry("scratchGiveBack", |device: Gpu, offset: u32, bytes: u32| {
            Scratch::of(device).map(|it| it.give_back(offset as usize, bytes as usize))
        }),
        entry("scratchUpload", |stream: Arc<Stream>, owner, to, offset: u32, bytes: u32| {
            Scratch::of(stream.device())?.upload(stream, owner, to, offset as usize, bytes as usize)
        }),
        entry(
            "scratchTransfer",
            |stream: Arc<Stream>, owner, address, offset: u32, bytes: u32, is_upload| {
                let part = Scratch::of(stream.device())?
                    .memory()
                    .slice(offset as usize, bytes as usize)?;
                // SAFETY: the memory is pinned and writable for good.
                unsafe { transfer::copy_with_host(stream, owner, address, part, is_upload) }
            },
        ),
        entry("slotCreate", |device: &'static Device, bytes: u32| {
            StagingSlot::create(device, bytes as usize).map(handles::open)
        }),
        entry("slotMemory", |slot: Arc<StagingSlot>| -> Result<_> {
            // SAFETY: Java never closes a slot whose memory it still uses.
            Ok(unsafe { View::of(slot.memory()) })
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

fn transfer(
    stream: Arc<Stream>,
    owner: Owner,
    address: Address,
    pinned: usize,
    bytes: u32,
    is_upload: bool,
) -> Result<Wait> {
    // SAFETY: Java got the address of pinned memory from an entry, keeps it until the wait ends, and refuses
    // a read-only target.
    unsafe {
        transfer::copy_with_host(
            stream,
            owner,
            address,
            HostRange::new(pinned as *mut u8, bytes as usize),
            is_upload,
        )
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
    transfer::copy(stream, to_owner, to, Source { device, owner, address }, bytes, wait)
}
