//! Allocation that costs a fraction of cuMemAlloc's, and waits for nothing.
//!
//! The driver's pool is only ever given memory that no work uses, on a stream that has no other work. So
//! what it gives out is ready at once, on any stream. In front of it lie the blocks that were just closed
//! (`books.rs`), which the next allocation of the same size takes with no driver call. A stream may also
//! take blocks that its own work still uses, so a loop that runs ahead of the GPU does not grow.

mod books;

use std::ffi::c_void;
use std::sync::{Arc, Weak};

use self::books::{Block, Books, Recycling};
use crate::device::{Device, PerDevice};
use crate::driver::layout::same_layout;
use crate::driver::sys::CUmemPool_attribute::*;
use crate::driver::thread_state::ThreadState;
use crate::driver::{Outcome, Raw, call, sys};
use crate::lock::Mutex;
use crate::memory::Buffer;
use crate::memory::allocation::{Duty, Pending, Root};
use crate::release::resource::Resource;
use crate::release::{Owned, ReleasePolicy, Users, backlog};
use crate::stream::{NON_BLOCKING, Stream};
use crate::sync::wait::Wait;
use crate::{Error, Result};

/// The device's own pool keeps at most this share of the device's memory unused.
const KEPT_SHARE: usize = 8;

/// After so many of the cleanup thread's rounds without a call, which make a second, it keeps nothing.
const IDLE_ROUNDS: u32 = 20;

static POOLS: PerDevice<Mutex<Vec<Weak<Pool>>>> = PerDevice::new();

/// A CUmemPoolProps.
#[derive(Default)]
#[repr(C)]
pub(crate) struct PoolProperties {
    allocation_type: u32,
    handle_types: u32,
    location_type: u32,
    location: i32,
    zeros: [u64; 9],
}

same_layout!(PoolProperties = sys::CUmemPoolProps {
    allocation_type = allocType, handle_types = handleTypes, location_type = location.type_,
    location = location.id,
});

impl PoolProperties {
    pub(crate) fn on(device: &Device) -> Self {
        Self {
            allocation_type: sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED as u32,
            location_type: sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE as u32,
            location: device.ordinal(),
            ..Self::default()
        }
    }
}

pub struct Pool {
    raw: Raw<sys::CUmemPoolHandle_st>,
    owned: Owned,
    /// It only allocates and frees, so its work is over as soon as it is queued.
    idle: Arc<Stream>,
    /// It is the one that typed buffers come from, which is never closed.
    is_shared: bool,
    device_bytes: usize,
    books: Mutex<Books>,
}

/// A block that a buffer has.
pub(crate) struct Lease {
    pool: Arc<Pool>,
    block: Block,
}

impl Resource for Pool {
    fn kind(&self) -> &'static str {
        if self.is_shared { "device's memory pool" } else { "memory pool" }
    }

    fn close(self: Arc<Self>) -> Result<Wait> {
        self.books.lock().keeps_blocks = false;
        self.evict_all();
        match Arc::into_inner(self) {
            Some(mut last) if ThreadState::current() == ThreadState::Ordinary => {
                last.owned.release()
            }
            _ => Ok(Wait::OVER),
        }
    }
}

/// Has each pool of the device give up its closed blocks, as soon as their work allows.
pub(crate) fn evict_all(device: &Device) {
    let pools = POOLS.of(device).lock().clone();
    pools.iter().filter_map(Weak::upgrade).for_each(|it| it.evict_all());
}

impl Pool {
    /// Unless it is shared, the pool keeps all its memory until it is trimmed.
    pub fn create(device: &'static Device, is_shared: bool) -> Result<Arc<Self>> {
        let (idle, device_bytes) =
            (Stream::create(device, NON_BLOCKING, 0)?, device.total_memory()?);
        let properties = PoolProperties::on(device);
        // SAFETY: the struct has the driver's layout, and the driver writes one handle.
        let raw = Raw(device
            .get(format_args!("create a memory pool on {device}"), |raw| unsafe {
                call!(cuMemPoolCreate(raw, (&raw const properties).cast()))
            })?);
        device.usage().pools.lock().push(raw);
        let destroy = move |_| {
            device.usage().pools.lock().retain(|pool| pool.0 != raw.get());
            // SAFETY: this runs once. The driver keeps what queued frees still need.
            unsafe { call!(cuMemPoolDestroy(raw.get())) }
        };
        let owned = Owned::new(device, "destroy a memory pool", ReleasePolicy::AT_ONCE, destroy);
        let pool =
            Arc::new(Self { raw, owned, idle, is_shared, device_bytes, books: Mutex::default() });
        pool.set_attribute(CU_MEMPOOL_ATTR_RELEASE_THRESHOLD as u32, i64::MAX as u64)?;
        // The driver would otherwise make an allocation wait, unseen, for another stream's work.
        pool.set_attribute(CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES as u32, 0)?;
        let mut pools = POOLS.of(device).lock();
        pools.retain(|it| it.strong_count() > 0);
        pools.push(Arc::downgrade(&pool));
        drop(pools);
        Ok(pool)
    }

    fn device(&self) -> &'static Device {
        self.idle.device()
    }

    /// Reads a CUmemPool_attribute. The used bytes are those of open buffers.
    pub fn attribute(self: &Arc<Self>, which: u32) -> Result<u64> {
        if which == CU_MEMPOOL_ATTR_USED_MEM_CURRENT as u32 {
            return Ok(self.books.lock().used as u64);
        } else if which == CU_MEMPOOL_ATTR_USED_MEM_HIGH as u32 {
            return Ok(self.books.lock().most_used as u64);
        }
        // SAFETY: the pool lives as long as `self`, and no attribute has more than 64 bits.
        self.device().get("read a memory pool's attribute", |value: &mut u64| unsafe {
            if !self.books.lock().keeps_blocks {
                self.settle()?;
            }
            call!(cuMemPoolGetAttribute(self.raw.0 => sys::CUmemoryPool, which => u32, value => *mut u64))
        })
    }

    pub fn set_attribute(&self, which: u32, value: u64) -> Result<()> {
        if which == CU_MEMPOOL_ATTR_USED_MEM_HIGH as u32 {
            let mut books = self.books.lock();
            books.most_used = books.used;
            return Ok(());
        }
        let pointer = (&raw const value).cast();
        // SAFETY: as for `attribute`.
        self.device().run("configure a memory pool", || unsafe {
            call!(cuMemPoolSetAttribute(self.raw.0 => sys::CUmemoryPool, which => u32, pointer => *const c_void))
        })?;
        if which == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD as u32 {
            self.books.lock().keeps_blocks = value >= self.device_bytes as u64;
        }
        Ok(())
    }

    pub fn budget(&self) -> usize {
        self.books.lock().budget
    }

    pub fn set_budget(&self, bytes: usize) {
        self.books.lock().budget = bytes;
    }

    pub fn trim(&self, keep: usize) -> Result<()> {
        self.device().run("trim a memory pool", || self.settle().and_then(|()| self.trim_to(keep)))
    }

    /// The context is current.
    fn trim_to(&self, keep: usize) -> Outcome {
        self.flush()?;
        // SAFETY: the pool lives as long as `self`.
        unsafe { call!(cuMemPoolTrimTo(self.raw.0, keep)) }
    }

    /// The driver counts a free as done only after a synchronizing call. The context is current.
    fn flush(&self) -> Outcome {
        // SAFETY: the stream lives as long as `self`, and has nothing to wait for.
        unsafe { call!(cuStreamSynchronize(self.idle.raw())) }
    }

    /// Gives the driver the closed blocks whose work is done. The context is current.
    fn settle(&self) -> Outcome {
        self.poll();
        let unused = self.books.lock().take_unused();
        self.free_on(&self.idle, &unused).and(self.flush())
    }

    /// Learns which closed blocks are no longer in use. A fault will show in the next driver call.
    fn poll(&self) {
        let waiting = self.books.lock().waiting();
        waiting.iter().for_each(|it| _ = it.is_reached());
    }

    /// The stream comes after all work on the blocks, which are out of the books. The context is current.
    fn free_on(&self, stream: &Stream, blocks: &[Block]) -> Outcome {
        // SAFETY: each block is freed once, after its work.
        let free = |block: &Block| unsafe { call!(cuMemFreeAsync(block.address, stream.raw())) };
        blocks.iter().map(free).fold(Ok(()), Outcome::and)
    }

    /// Gives nothing if the budget has no room. `guard` more bytes lie on each side.
    #[inline]
    pub fn allocate(
        self: Arc<Self>,
        stream: &Stream,
        bytes: usize,
        guard: usize,
    ) -> Result<Option<Buffer>> {
        let device = self.device();
        stream.require_usable(&format_args!("allocate {bytes} bytes from a pool"))?;
        if bytes == 0 {
            return Buffer::empty(device).map(Some);
        }
        let recycling = Recycling::for_stream(stream, self.device_bytes);
        let reused = self.books.lock().reuse(bytes, guard, &recycling);
        let block = match reused {
            Some(block) => Some(block),
            None => self.allocate_anew(stream, bytes, guard, &recycling)?,
        };
        Ok(block.map(|mut block| {
            let (address, ready) = (block.address, std::mem::take(&mut block.after));
            let duty = Duty::Pooled(Lease { pool: self, block });
            Buffer { address, root: Root::of(device, duty, None, ready), is_pooled: true }
        }))
    }

    #[inline(never)]
    fn allocate_anew(
        &self,
        stream: &Stream,
        bytes: usize,
        guard: usize,
        recycling: &Recycling,
    ) -> Result<Option<Block>> {
        let attempt = format_args!("allocate {bytes} bytes from a pool");
        self.poll();
        let mut books = self.books.lock();
        if let Some(block) = books.reuse(bytes, guard, recycling) {
            return Ok(Some(block));
        }
        let (unused, own) = (books.take_unused(), books.reserve(bytes, recycling));
        drop(books);
        let Some(own) = own else {
            return self.device().run(attempt, || self.free_on(&self.idle, &unused)).map(|()| None);
        };
        let mut block = Block::new(bytes, guard);
        let allocated = self.device().run(attempt, || {
            let freed = self.free_on(&self.idle, &unused);
            if own.is_empty() {
                freed.and_then(|()| self.allocate_aside(&mut block))
            } else {
                self.allocate_behind(stream, &own, &mut block).and(freed)
            }
        });
        if allocated.is_ok() {
            self.books.lock().note_peak();
        } else {
            self.books.lock().cancel(bytes);
            // The driver keeps all that it could get for a failed allocation.
            let _ = self.device().within(|| {
                let leftover =
                    if block.address == 0 { &[][..] } else { std::slice::from_ref(&block) };
                self.free_on(if own.is_empty() { &self.idle } else { stream }, leftover)
                    .and(self.trim_to(0))
            });
        }
        allocated.map(|()| Some(block))
    }

    /// The context is current.
    fn allocate_on(&self, stream: &Stream, block: &mut Block) -> Outcome {
        let size = block.bytes.saturating_add(2 * block.guard);
        // SAFETY: both are borrowed for the call, and the driver writes one address.
        unsafe {
            call!(cuMemAllocFromPoolAsync(&mut block.address, size, self.raw.0, stream.raw()))
        }
    }

    fn allocate_aside(&self, block: &mut Block) -> Outcome {
        self.allocate_on(&self.idle, block)?;
        // Other streams may use the memory only once the allocation is seen to be over.
        crate::sync::wait::block_until(|| self.idle.query())
    }

    /// Has the driver make the block, in the stream's order, of memory that the stream's work still uses.
    fn allocate_behind(&self, stream: &Stream, own: &[Block], block: &mut Block) -> Outcome {
        let allocated = self.free_on(stream, own).and_then(|()| self.allocate_on(stream, block));
        let (done, mark) = stream.mark_point()?;
        block.after.add(&done.timeline, done.epoch);
        let flush = move |_| mark.flush_if_reached().map(drop);
        let policy = ReleasePolicy::after(Users::Peers);
        drop(
            Owned::new(self.device(), "free a buffer", policy, flush)
                .after(Some(block.after.clone())),
        );
        allocated
    }

    /// The duty to give the driver a closed block that is not among those kept.
    fn free_after(self: Arc<Self>, block: Block, pending: Pending) -> Owned {
        let device = self.device();
        let free = move |_| {
            // If the wait has failed, the device has faulted and runs nothing.
            let freed = self.free_on(&self.idle, std::slice::from_ref(&block));
            let mut books = self.books.lock();
            books.held -= block.bytes;
            let keeps_blocks = books.keeps_blocks;
            drop(books);
            // The driver heeds the release threshold in a synchronizing call.
            if keeps_blocks { freed } else { freed.and(self.flush()) }
        };
        Owned::new(device, "free a buffer", ReleasePolicy::after(Users::Peers), free).after(pending)
    }

    fn evict(self: &Arc<Self>, mut block: Block) -> Owned {
        let pending = Some(std::mem::take(&mut block.after));
        self.clone().free_after(block, pending)
    }

    fn evict_all(self: &Arc<Self>) {
        let closed = self.books.lock().take_closed(|_| true);
        closed.into_iter().for_each(|block| drop(self.evict(block)));
    }

    /// One round on the cleanup thread, which gives back what the pool no longer needs. Returns whether
    /// another is due.
    fn tend(self: &Arc<Self>) -> bool {
        let mut books = self.books.lock();
        let old = books.take_closed(|block| std::mem::replace(&mut block.is_old, true));
        books.idle_rounds = if books.held > books.used { 0 } else { books.idle_rounds + 1 };
        let is_idle = books.idle_rounds >= if self.is_shared { IDLE_ROUNDS } else { 1 };
        let keep = if is_idle { 0 } else { books.held + self.device_bytes / KEPT_SHARE };
        books.is_tended = !is_idle;
        drop(books);
        old.into_iter().for_each(|block| drop(self.evict(block)));
        if self.is_shared {
            // A device that has faulted keeps its memory.
            let _ = self.device().within(|| self.trim_to(keep));
        }
        !is_idle
    }
}

impl Lease {
    /// Keeps the block for the next allocation, or else gives the duty to free it.
    #[inline]
    pub(crate) fn end(self, pending: Pending, is_marked: bool) -> Owned {
        let Self { pool, mut block } = self;
        let mut books = pool.books.lock();
        books.used -= block.bytes;
        books.idle_rounds = 0;
        let needs_tending = !std::mem::replace(&mut books.is_tended, true);
        let duty = match pending {
            Some(points) if is_marked && books.keeps_blocks => {
                block.after = points;
                let oldest = books.keep(block);
                drop(books);
                oldest.map_or(Owned::NOTHING, |it| pool.evict(it))
            }
            _ => {
                drop(books);
                pool.clone().free_after(block, pending)
            }
        };
        if needs_tending {
            let tended = Arc::downgrade(&pool);
            backlog::repeat(pool.device(), move || tended.upgrade().is_some_and(|it| it.tend()));
        }
        duty
    }
}

/// Refuses another device's use of a pool's buffer.
pub(super) fn out_of_reach(device: &Device) -> Error {
    Error::Argument(format!("A pool's buffer can be used only on its own {device}"))
}
