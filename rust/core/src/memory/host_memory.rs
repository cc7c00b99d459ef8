//! Memory that the host and every device reach at one address: pinned, registered or managed.

use std::any::Any;
use std::ffi::{c_int, c_void};

use crate::device::Device;
use crate::device::system::system;
use crate::device::usage;
use crate::driver::sys::CUdevice_attribute::{self, *};
use crate::driver::{Outcome, Raw, call, error_code, sys};
use crate::memory::Address;
use crate::memory::host_range::HostRange;
use crate::release::resource::{Resource, User};
use crate::release::{Owned, ReleasePolicy, Users};
use crate::stream::Stream;
use crate::stream::spare_stream::run_aside;
use crate::sync::wait::Wait;
use crate::{Error, Result};

/// CU_DEVICE_CPU.
const HOST: c_int = -1;

const CONCURRENT: CUdevice_attribute = CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS;

pub struct HostMemory {
    device: &'static Device,
    start: Raw<c_void>,
    size: usize,
    /// Of managed memory, the bytes of the allocation before `start`.
    guard: usize,
    kind: &'static str,
    /// What a device needs in order to use this, if some device lacks it.
    needs: Option<CUdevice_attribute>,
    owned: Owned,
}

impl Resource for HostMemory {
    fn kind(&self) -> &'static str {
        self.kind
    }

    fn tracks_uses(&self) -> bool {
        self.needs.is_some()
    }

    fn register_use(&self, user: User) -> Result<()> {
        self.needs.map_or(Ok(()), |ability| user.device().require(ability, &"use this host memory"))
    }

    fn release(&mut self) -> Result<Wait> {
        self.size = 0;
        self.owned.release()
    }
}

impl HostMemory {
    /// `guard` more bytes are allocated on each side.
    pub fn pinned(device: &'static Device, size: usize, guard: usize) -> Result<Self> {
        let attempt = format_args!("allocate {size} bytes of pinned memory");
        // SAFETY: the driver writes one pointer. It gives none for no bytes.
        let start = Raw(device
            .get(attempt, |out| unsafe {
                call!(cuMemHostAlloc(out, with_guards(size, guard), sys::CU_MEMHOSTALLOC_PORTABLE))
            })
            .map_err(explain)?);
        // SAFETY: this runs once, after the work that uses the memory.
        let free = move || unsafe { call!(cuMemFreeHost(start.get())) };
        let inner = Raw(start.0.wrapping_byte_add(guard));
        Ok(Self::owning(
            device,
            inner,
            size,
            ReleasePolicy::when_idle(Users::AllDevices, size),
            free,
        ))
    }

    /// Pins memory where it lies.
    ///
    /// # Safety
    /// The range is writable, and stays mapped until `keeper` is dropped.
    pub unsafe fn registered(
        device: &'static Device,
        range: HostRange,
        keeper: impl Any + Send + Sync,
    ) -> Result<Self> {
        let needs = require_first(
            device,
            CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM,
            "register",
        )?;
        let (start, size) = (Raw(range.start().cast()), range.size());
        let flags = sys::CU_MEMHOSTREGISTER_PORTABLE | sys::CU_MEMHOSTREGISTER_DEVICEMAP;
        // SAFETY: the range stays valid and writable for as long as its keeper lives.
        let register = || unsafe { call!(cuMemHostRegister_v2(start.0, size, flags)) };
        device
            .run(format_args!("register {size} bytes of host memory"), register)
            .map_err(explain)?;
        let unregister = move || {
            let _keeper = keeper;
            // SAFETY: this runs once, and the keeper outlives it.
            unsafe { call!(cuMemHostUnregister(start.get())) }
        };
        // It is never put off, since the caller may register or unmap the range as soon as it is closed.
        Ok(Self {
            needs,
            ..Self::owning(device, start, size, ReleasePolicy::after(Users::AllDevices), unregister)
        })
    }

    /// `guard` is as for `pinned`.
    pub fn managed(device: &'static Device, size: usize, guard: usize) -> Result<Self> {
        // Where kernels may not run while the host touches the memory, Java touches none of it. Memory
        // that Java does touch must be kept from such a device.
        let needs = match device.attribute(CONCURRENT as i32)? {
            0 => device
                .require(CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY, &"manage memory")
                .map(|()| None)?,
            _ => require_first(device, CONCURRENT, "manage")?,
        };
        let attempt = format_args!("allocate {size} bytes of managed memory");
        let everywhere = sys::CUmemAttach_flags::CU_MEM_ATTACH_GLOBAL as u32;
        // SAFETY: the driver writes one address. It gives none for no bytes.
        let address = device
            .get(attempt, |out| unsafe {
                call!(cuMemAllocManaged(out, with_guards(size, guard), everywhere))
            })
            .map_err(explain)?;
        // SAFETY: this runs once, after the work that uses the memory.
        let free = move || unsafe { call!(cuMemFree_v2(address)) };
        let (start, policy) = (
            Raw((address as usize + guard) as *mut c_void),
            ReleasePolicy::when_idle(Users::AllDevices, size),
        );
        Ok(Self {
            kind: "managed buffer",
            needs,
            guard,
            ..Self::owning(device, start, size, policy, free)
        })
    }

    fn owning(
        device: &'static Device,
        start: Raw<c_void>,
        size: usize,
        policy: ReleasePolicy,
        free: impl FnOnce() -> Outcome + Send + Sync + 'static,
    ) -> Self {
        let counted = usage::HOST_BYTES.count(size);
        let destroy = move |_| {
            let _counted = counted;
            free()
        };
        let owned = Owned::new(device, "free host memory", policy, destroy);
        Self { device, start, size, guard: 0, kind: "pinned buffer", needs: None, owned }
    }

    pub(crate) fn device(&self) -> &'static Device {
        self.device
    }

    /// Empty once this is released.
    pub fn memory(&self) -> HostRange<'_> {
        // SAFETY: the allocation has this size.
        unsafe { HostRange::new(self.start.0.cast(), self.size) }
    }

    /// Queues the move of managed pages to the stream's device, or to the host.
    pub fn prefetch(
        &self,
        stream: &Stream,
        offset: usize,
        size: usize,
        to_host: bool,
    ) -> Result<()> {
        let start = self.memory().slice(offset, size)?.start() as Address;
        stream.device().require(CONCURRENT, &"prefetch managed memory")?;
        let to = if to_host { HOST } else { stream.device().raw() };
        // SAFETY: the range is ours, and the driver refuses one that is not managed.
        stream.run("prefetch managed memory", || unsafe {
            call!(cuMemPrefetchAsync(start, size, to, stream.raw()))
        })
    }

    /// Queues a change of who may use managed memory. The flags are CUmemAttach_flags.
    pub fn attach(&self, stream: &Stream, flags: u32) -> Result<()> {
        self.register_use(User::Anywhere(stream.device()))?;
        let start = (self.start.0.addr() - self.guard) as Address;
        // SAFETY: the driver refuses memory that is not managed. No length stands for all of it.
        stream.run("attach managed memory", || unsafe {
            call!(cuStreamAttachMemAsync(stream.raw(), start, 0, flags))
        })
    }

    /// Has the driver read or write up to 8 bytes, which is safe whatever the device is doing.
    pub fn exchange(&self, offset: usize, width: usize, written: Option<u64>) -> Result<u64> {
        let (mut value, width) = (written.unwrap_or(0), width.min(size_of::<u64>()));
        let (own, cell) =
            (self.memory().slice(offset, width)?.start() as Address, &raw mut value as Address);
        let (to, from) = if written.is_some() { (own, cell) } else { (cell, own) };
        // SAFETY: both ends have these bytes, and a copy with pageable memory has used it on return.
        run_aside(self.device, "use managed memory", |stream| unsafe {
            call!(cuMemcpyAsync(to, from, width, stream.raw()))
        })?;
        Ok(value)
    }

    /// Gives a CUmem_advise about this memory's device, or about the host.
    pub fn advise(&self, offset: usize, size: usize, advice: u32, of_host: bool) -> Result<()> {
        let start = self.memory().slice(offset, size)?.start() as Address;
        self.device.require(CONCURRENT, &"advise on managed memory")?;
        let about = if of_host { HOST } else { self.device.raw() };
        // SAFETY: the range is ours, and the driver refuses one that is not managed.
        self.device.run("advise on managed memory", || unsafe {
            call!(cuMemAdvise(start => Address, size => usize, advice => u32, about => c_int))
        })
    }
}

fn with_guards(size: usize, guard: usize) -> usize {
    size.saturating_add(2 * guard).max(1)
}

fn explain(error: Error) -> Error {
    if error.code() != Some(error_code::OUT_OF_MEMORY) {
        return error;
    }
    error.with_advice(
        "A closed buffer keeps its memory until the collector has found all views from \
         asByteBuffer unreachable, which -XX:+DisableExplicitGC delays",
    )
}

/// Fails unless the allocating device has this ability. Returns it if some other device lacks it.
fn require_first(
    device: &Device,
    ability: CUdevice_attribute,
    verb: &str,
) -> Result<Option<CUdevice_attribute>> {
    device.require(ability, &format_args!("{verb} memory"))?;
    for other in &system()?.devices {
        if other.attribute(ability as i32)? == 0 {
            return Ok(Some(ability));
        }
    }
    Ok(None)
}
