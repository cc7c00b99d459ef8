//! Memory that the host and every device reach at one address: pinned, registered or managed.

use std::any::Any;
use std::ffi::{c_int, c_void};

use crate::device::Device;
use crate::driver::sys::CUdevice_attribute::{self, *};
use crate::driver::{Outcome, Raw, call, code, sys};
use crate::error::Failure;
use crate::host_range::HostRange;
use crate::memory::Address;
use crate::release::{Owned, Terms, Users};
use crate::resource::{Resource, User};
use crate::stream::Stream;
use crate::system::system;
use crate::wait::Wait;
use crate::{Error, Result, usage};

/// CU_DEVICE_CPU.
const HOST: c_int = -1;

pub struct HostMemory {
    device: &'static Device,
    start: Raw<c_void>,
    size: usize,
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
        self.needs.map_or(Ok(()), |ability| require(user.device(), ability, "use this host"))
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
        Ok(Self::owning(device, inner, size, Terms::when_idle(Users::AllDevices, size), free))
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
            ..Self::owning(device, start, size, Terms::after(Users::AllDevices), unregister)
        })
    }

    /// `guard` is as for `pinned`.
    pub fn managed(device: &'static Device, size: usize, guard: usize) -> Result<Self> {
        // Without it, touching the memory while any kernel runs ends the process.
        let needs = require_first(device, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS, "manage")?;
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
        let (start, terms) = (
            Raw((address as usize + guard) as *mut c_void),
            Terms::when_idle(Users::AllDevices, size),
        );
        Ok(Self { kind: "managed buffer", needs, ..Self::owning(device, start, size, terms, free) })
    }

    fn owning(
        device: &'static Device,
        start: Raw<c_void>,
        size: usize,
        terms: Terms,
        free: impl FnOnce() -> Outcome + Send + Sync + 'static,
    ) -> Self {
        let counted = usage::HOST_BYTES.count(size);
        let destroy = move |_| {
            let _counted = counted;
            free()
        };
        let owned = Owned::new(device, "free host memory", terms, destroy);
        Self { device, start, size, kind: "pinned buffer", needs: None, owned }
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
        self.register_use(User::Anywhere(stream.device()))?;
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

fn with_guards(size: usize, guard: usize) -> usize {
    size.saturating_add(2 * guard).max(1)
}

fn explain(error: Error) -> Error {
    if error.code() != Some(code::OUT_OF_MEMORY) {
        return error;
    }
    error.with_advice(
        "A closed buffer keeps its memory until the collector has found all views from \
         asByteBuffer unreachable, which -XX:+DisableExplicitGC delays",
    )
}

/// Checks the device that allocates. Gives the ability back if other devices must be checked too.
fn require_first(
    device: &Device,
    ability: CUdevice_attribute,
    verb: &str,
) -> Result<Option<CUdevice_attribute>> {
    require(device, ability, verb)?;
    for other in &system()?.devices {
        if other.attribute(ability as i32)? == 0 {
            return Ok(Some(ability));
        }
    }
    Ok(None)
}

fn require(device: &Device, ability: CUdevice_attribute, verb: &str) -> Result<()> {
    if device.attribute(ability as i32)? != 0 {
        return Ok(());
    }
    let message = format!("Could not {verb} memory: {device} lacks {ability:?}");
    Err(Failure::new(code::NOT_SUPPORTED, message).into())
}
