//! Memory that the host and every device reach at one address: pinned, registered or managed.

use std::any::Any;
use std::ffi::{c_int, c_void};

use crate::device::Device;
use crate::driver::sys::CUdevice_attribute::{self, *};
use crate::driver::{Outcome, Raw, call, code, sys};
use crate::error::Failure;
use crate::memory::{Address, HostRange, wait_for_others};
use crate::resource::{Owned, Resource};
use crate::stream::Stream;
use crate::{Result, usage};

/// CU_DEVICE_CPU.
const HOST: c_int = -1;

pub struct HostMemory {
    device: &'static Device,
    start: Raw<c_void>,
    size: usize,
    kind: &'static str,
    owned: Owned,
}

impl Resource for HostMemory {
    fn kind(&self) -> &'static str {
        self.kind
    }

    fn release(&mut self) -> Result<()> {
        self.owned.release()
    }
}

impl HostMemory {
    pub fn pinned(device: &'static Device, size: usize) -> Result<Self> {
        let attempt = format_args!("allocate {size} bytes of pinned memory");
        // SAFETY: the driver writes one pointer. It gives none for no bytes.
        let start = Raw(device.get(attempt, |out| unsafe {
            call!(cuMemHostAlloc(out, size.max(1), sys::CU_MEMHOSTALLOC_PORTABLE))
        })?);
        // SAFETY: this runs once, and cuMemFreeHost waits for queued work.
        let free = move || unsafe { call!(cuMemFreeHost(start.get())) };
        Ok(Self::owning(device, start, size, "pinned buffer", free))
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
        require(device, CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM, "register")?;
        let (start, size) = (Raw(range.start().cast()), range.size());
        let flags = sys::CU_MEMHOSTREGISTER_PORTABLE | sys::CU_MEMHOSTREGISTER_DEVICEMAP;
        // SAFETY: the caller vouches for the range.
        let register = || unsafe { call!(cuMemHostRegister_v2(start.0, size, flags)) };
        device.run(format_args!("register {size} bytes of host memory"), register)?;
        let unregister = move || {
            let _keeper = keeper;
            // SAFETY: this runs once, and the keeper outlives it.
            device.wait_idle().and(unsafe { call!(cuMemHostUnregister(start.get())) })
        };
        Ok(Self::owning(device, start, size, "pinned buffer", unregister))
    }

    pub fn managed(device: &'static Device, size: usize) -> Result<Self> {
        // Without it, touching the memory while any kernel runs ends the process.
        require(device, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS, "manage")?;
        let attempt = format_args!("allocate {size} bytes of managed memory");
        let everywhere = sys::CUmemAttach_flags::CU_MEM_ATTACH_GLOBAL as u32;
        // SAFETY: the driver writes one address. It gives none for no bytes.
        let address = device.get(attempt, |out| unsafe {
            call!(cuMemAllocManaged(out, size.max(1), everywhere))
        })?;
        // SAFETY: this runs once, and cuMemFree waits for queued work.
        let free = move || unsafe { call!(cuMemFree_v2(address)) };
        Ok(Self::owning(device, Raw(address as *mut c_void), size, "managed buffer", free))
    }

    fn owning(
        device: &'static Device,
        start: Raw<c_void>,
        size: usize,
        kind: &'static str,
        free: impl FnOnce() -> Outcome + Send + Sync + 'static,
    ) -> Self {
        let counted = usage::HOST_BYTES.count(size);
        let destroy = move || {
            let _counted = counted;
            wait_for_others(|other| other.ordinal() != device.ordinal() && other.is_started());
            free()
        };
        Self { device, start, size, kind, owned: Owned::new(device, "free host memory", destroy) }
    }

    /// Valid until this is released.
    pub fn memory(&self) -> HostRange {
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
        let to = if to_host { HOST } else { stream.device().raw() };
        // SAFETY: the range is ours, and the driver refuses one that is not managed.
        stream.run("prefetch managed memory", || unsafe {
            call!(cuMemPrefetchAsync(start, size, to, stream.raw()))
        })
    }

    /// Gives a CUmem_advise about this memory's device, or about the host.
    pub fn advise(&self, offset: usize, size: usize, advice: u32, of_host: bool) -> Result<()> {
        let start = self.memory().slice(offset, size)?.start() as Address;
        let about = if of_host { HOST } else { self.device.raw() };
        // SAFETY: the range is ours, and the driver refuses one that is not managed.
        self.device.run("advise on managed memory", || unsafe {
            call!(cuMemAdvise(start => Address, size => usize, advice => u32, about => c_int))
        })
    }
}

fn require(device: &Device, ability: CUdevice_attribute, verb: &str) -> Result<()> {
    if device.attribute(ability as i32)? != 0 {
        return Ok(());
    }
    let message = format!("Could not {verb} memory: {device} lacks {ability:?}");
    Err(Failure::new(code::NOT_SUPPORTED, message).into())
}
