//! Stream-ordered allocation.
//!
//! Unlike cuMemFree, the free of a pooled buffer waits for nothing by itself. So each use notes its
//! stream, and the buffer orders that stream after its allocation, and its free after that stream.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::device::Device;
use crate::driver::{Outcome, Raw, call, sys};
use crate::memory::Address;
use crate::resource::{Owned, Resource, User};
use crate::stream::{AnyStream, NON_BLOCKING, Stream};
use crate::{Error, Result};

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

const _: () = assert!(size_of::<PoolProperties>() == size_of::<sys::CUmemPoolProps>());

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
    freeing: Stream,
}

impl Resource for Pool {
    fn kind(&self) -> &'static str {
        "memory pool"
    }

    fn release(&mut self) -> Result<()> {
        self.owned.release().and(self.freeing.release())
    }
}

impl Pool {
    /// A pool that keeps all its memory until it is trimmed.
    pub fn create(device: &'static Device) -> Result<Self> {
        let freeing = Stream::create(device, NON_BLOCKING, 0)?;
        let properties = PoolProperties::on(device);
        // SAFETY: the struct has the driver's layout, and the driver writes one handle.
        let raw = Raw(device
            .get(format_args!("create a memory pool on {device}"), |raw| unsafe {
                call!(cuMemPoolCreate(raw, (&raw const properties).cast()))
            })?);
        device.usage().pools.lock().push(raw);
        let destroy = move || {
            device.usage().pools.lock().retain(|pool| pool.0 != raw.get());
            // SAFETY: this runs once. The driver keeps what queued frees still need.
            unsafe { call!(cuMemPoolDestroy(raw.get())) }
        };
        let pool =
            Self { raw, owned: Owned::new(device, "destroy a memory pool", destroy), freeing };
        let threshold = sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
        pool.set_figure(threshold as u32, i64::MAX as u64).map(|()| pool)
    }

    fn device(&self) -> &'static Device {
        self.freeing.device()
    }

    /// Reads a CUmemPool_attribute.
    pub fn figure(&self, which: u32) -> Result<u64> {
        // SAFETY: the pool lives as long as `self`, and no attribute has more than 64 bits.
        self.device().get("read a memory pool's figures", |value: &mut u64| unsafe {
            call!(cuMemPoolGetAttribute(self.raw.0 => sys::CUmemoryPool, which => u32, value => *mut u64))
        })
    }

    pub fn set_figure(&self, which: u32, value: u64) -> Result<()> {
        let value = (&raw const value).cast();
        // SAFETY: as for `figure`.
        self.device().run("configure a memory pool", || unsafe {
            call!(cuMemPoolSetAttribute(self.raw.0 => sys::CUmemoryPool, which => u32, value => *const c_void))
        })
    }

    pub fn trim(&self, keep: usize) -> Result<()> {
        // SAFETY: the pool lives as long as `self`.
        self.device()
            .run("trim a memory pool", || unsafe { call!(cuMemPoolTrimTo(self.raw.0, keep)) })
    }

    #[inline]
    pub fn allocate(self: Arc<Self>, stream: &AnyStream, bytes: usize) -> Result<PooledBuffer> {
        let mut address = 0;
        // SAFETY: both are borrowed for the call, and the driver writes one address.
        stream.run(format_args!("allocate {bytes} bytes from a pool"), || unsafe {
            call!(cuMemAllocFromPoolAsync(&mut address, bytes, self.raw.0, stream.raw()))
        })?;
        let (home, others) = (Noted::of(stream), Mutex::default());
        Ok(PooledBuffer { address, lease: Some(Lease { pool: self, home, others }) })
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
    home: Noted,
    others: Mutex<Others>,
}

#[derive(Default)]
struct Others {
    streams: Vec<Noted>,
    /// Work that no open stream stands for may use the buffer.
    untracked: bool,
}

/// A stream, or nothing for the default one. It is not kept alive: a wrapped one could not be.
struct Noted(Option<Weak<Stream>>);

impl Noted {
    #[inline]
    fn of(stream: &AnyStream) -> Self {
        match stream {
            AnyStream::Default(_) => Self(None),
            AnyStream::Open(stream) => Self(Some(Arc::downgrade(stream))),
        }
    }

    #[inline]
    fn is(&self, stream: &AnyStream) -> bool {
        match (&self.0, stream) {
            (Some(noted), AnyStream::Open(stream)) => noted.as_ptr() == Arc::as_ptr(stream),
            (noted, stream) => noted.is_none() && matches!(stream, AnyStream::Default(_)),
        }
    }

    /// Lends the driver's stream, unless it is closed.
    #[inline]
    fn with<T>(&self, work: impl FnOnce(sys::CUstream) -> T) -> Option<T> {
        match &self.0 {
            None => Some(work(null_mut())),
            Some(stream) => stream.upgrade().map(|stream| work(stream.raw())),
        }
    }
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

    fn takes_notes(&self) -> bool {
        true
    }

    fn note(&self, user: User) -> Result<()> {
        match (&self.lease, user) {
            (Some(lease), User::Stream(stream))
                if lease.home.is(stream) && std::ptr::eq(stream.device(), lease.pool.device()) =>
            {
                Ok(())
            }
            (lease, _) => lease.as_ref().map_or(Ok(()), |lease| lease.admit(user)),
        }
    }

    fn release(&mut self) -> Result<()> {
        let Some(device) = self.lease.as_ref().map(|lease| lease.pool.device()) else {
            return Ok(());
        };
        // If the context cannot be entered, the lease stays for `drop`.
        device.run("free a buffer", || self.lease.take().map_or(Ok(()), |it| it.free(self.address)))
    }
}

impl Drop for PooledBuffer {
    fn drop(&mut self) {
        if let Some(lease) = self.lease.take() {
            let address = self.address;
            drop(Owned::new(lease.pool.device(), "free a buffer", move || lease.free(address)));
        }
    }
}

impl Lease {
    fn admit(&self, user: User) -> Result<()> {
        let device = self.pool.device();
        if !std::ptr::eq(user.device(), device) {
            return Err(Error::Argument(format!(
                "A pool's buffer can be used only on its own {device}"
            )));
        }
        let attempt = "order a pool's buffer after its allocation";
        // A capturing thread cannot wait for the device, which only a closed stream makes necessary.
        let when_closed = || device.synchronize().map(|()| self.others.lock().untracked = true);
        // A buffer that meets ever new streams must not remember them all.
        let is_crowded = self.others.lock().streams.len() >= MOST_STREAMS;
        let user = if is_crowded { User::Anywhere(device) } else { user };
        let is_known = |others: &Others| {
            others.untracked
                || matches!(user, User::Stream(it) if others.streams.iter().any(|noted| noted.is(it)))
        };
        if is_known(&self.others.lock()) {
            return Ok(());
        }
        let ordered = device.run(attempt, || {
            // SAFETY: `with` and the borrow keep the streams alive.
            let order = |home| unsafe {
                match user {
                    User::Stream(stream) => follow(home, stream.raw()),
                    User::Anywhere(_) => call!(cuStreamSynchronize(home)),
                }
            };
            self.home.with(order).transpose()
        })?;
        match (ordered, user) {
            (None, _) => return when_closed(),
            (_, User::Stream(stream)) => self.others.lock().streams.push(Noted::of(stream)),
            (_, User::Anywhere(_)) => self.others.lock().untracked = true,
        }
        Ok(())
    }

    #[inline]
    fn free(self, address: Address) -> Outcome {
        if address == 0 {
            return Ok(());
        }
        let Others { streams, untracked } = self.others.into_inner();
        // SAFETY: this runs once, on a live stream that comes after every use of the buffer.
        let free_on = |stream| unsafe { call!(cuMemFreeAsync(address, stream)) };
        if !untracked
            && streams.is_empty()
            && let Some(freed) = self.home.with(free_on)
        {
            return freed;
        }
        let (freeing, mut all_ordered) = (self.pool.freeing.raw(), !untracked);
        for user in streams.iter().chain([&self.home]) {
            // SAFETY: `with` and the pool keep the streams alive.
            all_ordered &= user.with(|user| unsafe { follow(user, freeing) }) == Some(Ok(()));
        }
        let waited = if all_ordered { Ok(()) } else { self.pool.device().wait_idle() };
        waited.and(free_on(freeing))
    }
}

/// Puts the later work of one stream behind all that another has so far.
///
/// # Safety
/// Both are alive, and their context is current.
unsafe fn follow(earlier: sys::CUstream, later: sys::CUstream) -> Outcome {
    let mut event = null_mut();
    // SAFETY: the caller vouches for the streams, and a pending event may be destroyed.
    unsafe {
        call!(cuEventCreate(&mut event, sys::CUevent_flags::CU_EVENT_DISABLE_TIMING as u32))?;
        let ordered = call!(cuEventRecord(event, earlier))
            .and_then(|()| call!(cuStreamWaitEvent(later, event, 0)));
        ordered.and(call!(cuEventDestroy_v2(event)))
    }
}
