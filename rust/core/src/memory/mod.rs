//! Allocating and freeing device memory.

pub mod allocation;
pub mod guard;
pub mod heap;
pub mod host_memory;
pub mod host_range;
pub mod ipc;
pub mod order;
pub(crate) mod pieces;
pub mod pool;
pub mod scratch;
pub mod staging;
pub mod tensor_map;
pub mod transfer;
pub mod virtual_memory;

use std::ptr::null_mut;
use std::sync::{Arc, OnceLock};

use crate::Result;
use crate::device::Device;
use crate::device::PerDevice;
use crate::driver::sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED;
use crate::driver::{Outcome, Raw, call, sys};
use crate::memory::allocation::{Allocation, Root};
use crate::release::resource::Resource;
use crate::release::{Owned, ReleasePolicy, Users};
use crate::stream::NON_BLOCKING;
use crate::sync::wait::Wait;

pub type Address = sys::CUdeviceptr;

pub struct Buffer {
    address: Address,
    root: Root,
    is_pooled: bool,
}

impl Resource for Buffer {
    fn kind(&self) -> &'static str {
        "buffer"
    }

    fn allocation(&self) -> Option<&Arc<Allocation>> {
        Some(&self.root)
    }

    fn allow_other(&self, _: &Device) -> Result<()> {
        if self.is_pooled { Err(pool::out_of_reach(self.root.device())) } else { Ok(()) }
    }

    fn release(&mut self) -> Result<Wait> {
        self.root.release()
    }
}

impl Buffer {
    pub fn allocate(device: &'static Device, bytes: usize) -> Result<Self> {
        let attempt = format_args!("allocate {bytes} bytes on {device}");
        if bytes == 0 {
            return Self::empty(device);
        }
        Freeing::prepare(device)?;
        // SAFETY: the driver writes one address.
        let address = device.get(attempt, |out| unsafe { call!(cuMemAlloc_v2(out, bytes)) })?;
        let counted = device.usage().bytes.count(bytes);
        let destroy = move |is_unused| {
            let _counted = counted;
            // SAFETY: this runs once.
            unsafe { Freeing::of(device).free(address, is_unused) }
        };
        let policy = ReleasePolicy { driver_can_wait: true, ..ReleasePolicy::after(Users::Peers) };
        Ok(Self::of(device, address, Owned::new(device, "free a buffer", policy, destroy)))
    }

    /// The driver refuses an empty allocation.
    fn empty(device: &'static Device) -> Result<Self> {
        device.run(format_args!("allocate 0 bytes on {device}"), || {
            Ok(Self::of(device, 0, Owned::NOTHING))
        })
    }

    fn of(device: &'static Device, address: Address, owned: Owned) -> Self {
        Self { address, root: Root::new(device, owned), is_pooled: false }
    }

    pub fn address(&self) -> Address {
        self.address
    }
}

/// A stream that only frees, unless the device has no stream-ordered allocator. It is kept for good.
///
/// cuMemFree waits for the whole device, and stalls other threads' work meanwhile. By CUDA's
/// programming guide cuMemFreeAsync takes the same memory, and that does neither.
#[derive(Default)]
struct Freeing(OnceLock<Option<Raw<sys::CUstream_st>>>);

impl Freeing {
    fn of(device: &Device) -> &'static Self {
        static ALL: PerDevice<Freeing> = PerDevice::new();
        ALL.of(device)
    }

    fn prepare(device: &Device) -> Result<()> {
        if Freeing::of(device).0.get().is_some() {
            return Ok(());
        }
        let is_possible = device.attribute(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED as i32)? != 0;
        device.run(format_args!("create a stream on {device}"), || {
            let mut stream = null_mut();
            // SAFETY: the driver writes one handle, which is destroyed only if no one else saw it.
            unsafe {
                if is_possible {
                    call!(cuStreamCreateWithPriority(&mut stream, NON_BLOCKING, 0))?;
                }
                match Freeing::of(device).0.set(is_possible.then_some(Raw(stream))) {
                    Err(Some(surplus)) => call!(cuStreamDestroy_v2(surplus.0)),
                    _ => Ok(()),
                }
            }
        })
    }

    /// # Safety
    /// The memory is ours to free, and the context is current. With `is_unused`, no queued work
    /// uses it; without, it came from cuMemAlloc.
    unsafe fn free(&self, address: Address, is_unused: bool) -> Outcome {
        // SAFETY: the caller may free the memory. The stream has no work, so its wait is none.
        unsafe {
            match self.0.get() {
                Some(Some(stream)) if is_unused => {
                    call!(cuMemFreeAsync(address, stream.0))?;
                    call!(cuStreamSynchronize(stream.0))
                }
                _ => call!(cuMemFree_v2(address)),
            }
        }
    }
}
