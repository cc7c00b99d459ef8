//! Stream-ordered allocation.
//!
//! Unlike cuMemFree, the free of a pooled buffer waits for nothing by itself. So each use registers
//! its stream, and the buffer orders that stream after its allocation, and its free after that stream.

use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::device::Device;
use crate::driver::layout::same_layout;
use crate::driver::{Outcome, Raw, call, sys};
use crate::lock::Mutex;
use crate::memory::{Address, Freeing};
use crate::release::resource::{Resource, User};
use crate::release::{Owned, ReleasePolicy, Users};
use crate::stream::stream_ref::StreamRef;
use crate::stream::{NON_BLOCKING, Stream};
use crate::sync::flush::Flushing;
use crate::sync::wait::Wait;
use crate::{Error, Result};

/// A buffer that meets ever new streams must not remember them all.
const MOST_STREAMS: usize = 64;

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
    /// Frees what several streams used, so that none of them has to wait for another.
    freeing: Arc<Stream>,
    /// It is the one that typed buffers come from, which is never closed.
    is_shared: bool,
}

impl Resource for Pool {
    fn kind(&self) -> &'static str {
        if self.is_shared { "device's memory pool" } else { "memory pool" }
    }

    fn release(&mut self) -> Result<Wait> {
        self.owned.release()
    }
}

impl Pool {
    /// A pool that keeps all its memory until it is trimmed.
    pub fn create(device: &'static Device, is_shared: bool) -> Result<Self> {
        Freeing::prepare(device)?;
        let freeing = Arc::new(Stream::create(device, NON_BLOCKING, 0)?);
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
        let pool = Self {
            raw,
            owned: Owned::new(device, "destroy a memory pool", ReleasePolicy::AT_ONCE, destroy),
            freeing,
            is_shared,
        };
        let threshold = sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
        pool.set_attribute(threshold as u32, i64::MAX as u64).map(|()| pool)
    }

    fn device(&self) -> &'static Device {
        self.freeing.device()
    }

    /// Reads a CUmemPool_attribute.
    pub fn attribute(&self, which: u32) -> Result<u64> {
        // SAFETY: the pool lives as long as `self`, and no attribute has more than 64 bits.
        self.device().get("read a memory pool's attribute", |value: &mut u64| unsafe {
            call!(cuMemPoolGetAttribute(self.raw.0 => sys::CUmemoryPool, which => u32, value => *mut u64))
        })
    }

    pub fn set_attribute(&self, which: u32, value: u64) -> Result<()> {
        let value = (&raw const value).cast();
        // SAFETY: as for `attribute`.
        self.device().run("configure a memory pool", || unsafe {
            call!(cuMemPoolSetAttribute(self.raw.0 => sys::CUmemoryPool, which => u32, value => *const c_void))
        })
    }

    pub fn trim(&self, keep: usize) -> Result<()> {
        let device = self.device();
        device.run("trim a memory pool", || {
            Flushing::of(device).flush_finished(device)?;
            // SAFETY: the pool lives as long as `self`.
            unsafe { call!(cuMemPoolTrimTo(self.raw.0, keep)) }
        })
    }

    #[inline]
    pub fn allocate(self: Arc<Self>, stream: &Arc<Stream>, bytes: usize) -> Result<PooledBuffer> {
        let mut address = 0;
        // SAFETY: both are borrowed for the call, and the driver writes one address.
        stream.run(format_args!("allocate {bytes} bytes from a pool"), || unsafe {
            call!(cuMemAllocFromPoolAsync(&mut address, bytes, self.raw.0, stream.raw()))
        })?;
        let (home, others) = (StreamRef::of(stream), Mutex::default());
        Ok(PooledBuffer {
            address,
            lease: Some(Lease { pool: self, home, others, last_seen: 0.into() }),
        })
    }
}

pub struct PooledBuffer {
    address: Address,
    /// Taken by the release.
    lease: Option<Lease>,
}

struct Lease {
    pool: Arc<Pool>,
    /// The stream of the allocation.
    home: StreamRef,
    others: Mutex<Others>,
    /// The address of one of the other streams, so that repeated launches there take no lock. No
    /// later stream can have that address, since `others` holds a reference to it.
    last_seen: AtomicUsize,
}

#[derive(Default)]
struct Others {
    streams: Vec<StreamRef>,
    /// Work on other streams than these may use the buffer.
    untracked: bool,
    /// The allocation has happened, so no stream needs ordering after it.
    is_allocated: bool,
    /// Some other user has looked at the home stream, and will not wait for what that gets later.
    has_begun: bool,
}

impl PooledBuffer {
    pub fn address(&self) -> Address {
        self.address
    }
}

impl Resource for PooledBuffer {
    fn kind(&self) -> &'static str {
        "buffer"
    }

    fn tracks_uses(&self) -> bool {
        true
    }

    fn register_use(&self, user: User) -> Result<()> {
        match (&self.lease, user) {
            (Some(lease), User::Stream(stream))
                if lease.last_seen.load(Ordering::Acquire) == Arc::as_ptr(stream).addr()
                    || (lease.home.is(stream)
                        && std::ptr::eq(stream.device(), lease.pool.device())) =>
            {
                Ok(())
            }
            (lease, _) => lease.as_ref().map_or(Ok(()), |lease| lease.admit(user)),
        }
    }

    fn allocation(&self) -> Result<Wait> {
        let is_pending = |lease: &&Lease| {
            let mut others = lease.others.lock();
            others.has_begun = true;
            !others.is_allocated
        };
        let Some(lease) = self.lease.as_ref().filter(is_pending) else { return Ok(Wait::OVER) };
        let (device, attempt) = (lease.pool.device(), "wait for a pool's allocation");
        match device.run(attempt, || lease.home.mark(device))? {
            Some(mark) => Wait::on(device, attempt, move || mark.is_reached()),
            None => device.synchronize(),
        }
    }

    fn users_beside(&self, stream: &Arc<Stream>) -> Option<Vec<StreamRef>> {
        let Some(lease) = &self.lease else { return Some(Vec::new()) };
        let others = lease.others.lock();
        let all = others.streams.iter().chain([&lease.home]);
        (!others.untracked).then(|| all.filter(|it| !it.is(stream)).cloned().collect())
    }

    fn is_only_on(&self, stream: &Arc<Stream>) -> bool {
        self.lease.as_ref().is_some_and(|it| it.home.is(stream) && !it.others.lock().has_begun)
    }

    fn release(&mut self) -> Result<Wait> {
        let Some(device) = self.lease.as_ref().map(|lease| lease.pool.device()) else {
            return Ok(Wait::OVER);
        };
        // If the context cannot be entered, the lease stays for `drop`.
        let free = || self.lease.take().map_or(Ok(Owned::NOTHING), |it| it.free(self.address));
        device.run("free a buffer", free)?.release()
    }
}

impl Drop for PooledBuffer {
    fn drop(&mut self) {
        if let Some(lease) = self.lease.take() {
            let (address, device) = (self.address, lease.pool.device());
            drop(Owned::new(device, "free a buffer", ReleasePolicy::AT_ONCE, move |_| {
                lease.free(address).map(drop)
            }));
        }
    }
}

impl Lease {
    #[inline(never)]
    fn admit(&self, user: User) -> Result<()> {
        let device = self.pool.device();
        if !std::ptr::eq(user.device(), device) {
            return Err(Error::Argument(format!(
                "A pool's buffer can be used only on its own {device}"
            )));
        }
        let mut others = self.others.lock();
        others.has_begun = true;
        let User::Stream(stream) = user else {
            (others.untracked, others.is_allocated) = (true, true);
            return Ok(());
        };
        if others.is_allocated {
            return Ok(());
        } else if others.streams.iter().any(|known| known.is(stream)) {
            self.last_seen.store(Arc::as_ptr(stream).addr(), Ordering::Release);
            return Ok(());
        }
        drop(others);
        let attempt = "order a pool's buffer after its allocation";
        match device.run(attempt, || self.home.mark(device))? {
            // SAFETY: the stream is borrowed, and `run` makes its context current.
            Some(mark) => stream.run(attempt, || unsafe { mark.hold_back(stream.raw()) })?,
            None => device.synchronize()?.block()?,
        }
        let mut others = self.others.lock();
        if others.streams.len() < MOST_STREAMS {
            others.streams.push(StreamRef::of(stream));
        } else {
            others.untracked = true;
        }
        Ok(())
    }

    /// Queues the free behind every use. If those are not all known, gives the duty to free after
    /// the whole device instead. The context is current.
    #[inline]
    fn free(self, address: Address) -> Outcome<Owned> {
        if address == 0 {
            return Ok(Owned::NOTHING);
        }
        let (Others { streams, untracked, .. }, device) =
            (self.others.into_inner(), self.pool.device());
        let free_on = |stream: &Arc<Stream>| {
            // SAFETY: this runs once, on a live stream that comes after every use of the buffer.
            unsafe { call!(cuMemFreeAsync(address, stream.raw())) }?;
            Flushing::of(device).record_free(stream);
            Ok(Owned::NOTHING)
        };
        if !untracked
            && streams.is_empty()
            && let Some(home) = self.home.upgrade(device)
        {
            return free_on(&home);
        }
        let freeing = &self.pool.freeing;
        // SAFETY: the pool keeps its stream alive.
        let follow = |user: &StreamRef| matches!(user.mark(device), Ok(Some(mark)) if unsafe { mark.hold_back(freeing.raw()) }.is_ok());
        if !untracked && streams.iter().chain([&self.home]).all(follow) {
            return free_on(freeing);
        }
        let pool = self.pool;
        Ok(Owned::new(device, "free a buffer", ReleasePolicy::after(Users::Peers), move |_| {
            let _pool = pool;
            // SAFETY: this runs once. If the wait failed, the device has faulted and runs nothing.
            unsafe { Freeing::of(device).free(address, true) }
        }))
    }
}
