//! Memory that the host and every device reach at one address: pinned, registered or managed.

use std::any::Any;
use std::ffi::{c_int, c_void};
use std::sync::Arc;

use crate::device::Device;
use crate::device::system::system;
use crate::device::usage;
use crate::driver::sys::CUdevice_attribute::{self, *};
use crate::driver::{Outcome, Raw, call, error_code, sys};
use crate::memory::Address;
use crate::memory::allocation::{Allocation, Owner, Root};
use crate::memory::host_range::HostRange;
use crate::memory::order;
use crate::release::put_off::{self, Shape};
use crate::release::resource::Resource;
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
    is_managed: bool,
    /// What a device needs in order to use this, if some device lacks it.
    needs: Option<CUdevice_attribute>,
    root: Root,
}

impl Resource for HostMemory {
    fn kind(&self) -> &'static str {
        if self.is_managed { "managed buffer" } else { "pinned buffer" }
    }

    fn allocation(&self) -> Option<&Arc<Allocation>> {
        Some(&self.root)
    }

    fn allow_other(&self, device: &Device) -> Result<()> {
        self.needs.map_or(Ok(()), |ability| device.require(ability, &"use this host memory"))
    }

    fn is_pinned(&self) -> bool {
        !self.is_managed
    }

    fn release(&mut self) -> Result<Wait> {
        self.size = 0;
        self.root.release()
    }
}

impl HostMemory {
    /// `guard` more bytes are allocated on each side.
    pub fn pinned(device: &'static Device, size: usize, guard: usize) -> Result<Self> {
        let (attempt, whole) =
            (format_args!("allocate {size} bytes of pinned memory"), with_guards(size, guard));
        let (start, owned) = put_off::reuse_or(device, Shape::Pinned(whole), attempt, |policy| {
            let mut start = std::ptr::null_mut();
            // SAFETY: the driver writes one pointer. It gives none for no bytes.
            unsafe { call!(cuMemHostAlloc(&mut start, whole, sys::CU_MEMHOSTALLOC_PORTABLE)) }?;
            let start = Raw(start);
            // SAFETY: this runs once, after the work that uses the memory.
            let free = move || unsafe { call!(cuMemFreeHost(start.get())) };
            Ok((start.0.expose_provenance(), duty(device, size, policy, free)))
        })
        .map_err(explain)?;
        Ok(Self::owning(device, start + guard, size, owned))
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
        // Closing hands the memory back to the caller, who may read, register or unmap it at once.
        let owned = duty(device, size, ReleasePolicy::awaited(Users::AllDevices), unregister);
        Ok(Self { needs, ..Self::owning(device, start.0.expose_provenance(), size, owned) })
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
        let (everywhere, whole) =
            (sys::CUmemAttach_flags::CU_MEM_ATTACH_GLOBAL as u32, with_guards(size, guard));
        let (start, owned) = put_off::reuse_or(device, Shape::Managed(whole), attempt, |policy| {
            let mut address = 0;
            // SAFETY: the driver writes one address. It gives none for no bytes.
            unsafe { call!(cuMemAllocManaged(&mut address, whole, everywhere)) }?;
            // SAFETY: this runs once, after the work that uses the memory.
            let free = move || unsafe { call!(cuMemFree_v2(address)) };
            Ok((address as usize, duty(device, size, policy, free)))
        })
        .map_err(explain)?;
        Ok(Self {
            is_managed: true,
            needs,
            guard,
            ..Self::owning(device, start + guard, size, owned)
        })
    }

    fn owning(device: &'static Device, start: usize, size: usize, owned: Owned) -> Self {
        let (start, root) =
            (Raw(std::ptr::with_exposed_provenance_mut(start)), Root::new(device, owned));
        Self { device, start, size, guard: 0, is_managed: false, needs: None, root }
    }

    /// Comes before a view is given out. A copy that is queued through that has no owner to note it, so
    /// the release must wait for all work.
    pub fn lend(&self) {
        self.root.change_policy(|policy| policy.needs_fence = true);
    }

    /// Advice and attachment would stay with memory that is used again.
    fn forbid_reuse(&self) {
        self.root.change_policy(|policy| policy.spare = None);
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
        self: Arc<Self>,
        stream: &Stream,
        offset: usize,
        size: usize,
        to_host: bool,
    ) -> Result<()> {
        let start = self.memory().slice(offset, size)?.start() as Address;
        stream.device().require(CONCURRENT, &"prefetch managed memory")?;
        let to = if to_host { HOST } else { stream.device().raw() };
        // SAFETY: the range is ours, and the driver refuses one that is not managed.
        order::queue(stream, [Owner(Some(self))], "prefetch managed memory", |stream| unsafe {
            call!(cuMemPrefetchAsync(start, size, to, stream.raw()))
        })
    }

    /// Queues a change of who may use managed memory. The flags are CUmemAttach_flags.
    pub fn attach(self: Arc<Self>, stream: &Stream, flags: u32) -> Result<()> {
        self.forbid_reuse();
        let start = (self.start.0.addr() - self.guard) as Address;
        // SAFETY: the driver refuses memory that is not managed. No length stands for all of it.
        order::queue(stream, [Owner(Some(self))], "attach managed memory", |stream| unsafe {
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
        self.forbid_reuse();
        let about = if of_host { HOST } else { self.device.raw() };
        // SAFETY: the range is ours, and the driver refuses one that is not managed.
        self.device.run("advise on managed memory", || unsafe {
            call!(cuMemAdvise(start => Address, size => usize, advice => u32, about => c_int))
        })
    }
}

fn duty(
    device: &'static Device,
    size: usize,
    policy: ReleasePolicy,
    free: impl FnOnce() -> Outcome + Send + Sync + 'static,
) -> Owned {
    let counted = usage::HOST_BYTES.count(size);
    Owned::new(device, "free host memory", policy, move |_| {
        let _counted = counted;
        free()
    })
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
