//! Device memory: allocation, fills and direct copies.
//!
//! Operations take plain device addresses. The caller has checked the range and holds its owner.

use std::ptr::null_mut;
use std::sync::OnceLock;

use crate::Result;
use crate::device::Device;
use crate::driver::sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED;
use crate::driver::{Outcome, Raw, call, sys};
use crate::host_range::HostRange;
use crate::release::{Owned, Terms, Users};
use crate::resource::Resource;
use crate::stream::{NON_BLOCKING, Stream};
use crate::wait::Wait;

pub type Address = sys::CUdeviceptr;

pub struct Buffer {
    address: Address,
    owned: Owned,
}

impl Resource for Buffer {
    fn kind(&self) -> &'static str {
        "buffer"
    }

    fn release(&mut self) -> Result<Wait> {
        self.owned.release()
    }
}

impl Buffer {
    pub fn allocate(device: &'static Device, bytes: usize) -> Result<Self> {
        let attempt = format_args!("allocate {bytes} bytes on {device}");
        if bytes == 0 {
            // The driver refuses an empty allocation.
            return device.run(attempt, || Ok(Self { address: 0, owned: Owned::NOTHING }));
        }
        Freeing::prepare(device)?;
        // SAFETY: the driver writes one address.
        let address = device.get(attempt, |out| unsafe { call!(cuMemAlloc_v2(out, bytes)) })?;
        let counted = device.usage().bytes.count(bytes);
        let destroy = move |is_unused| {
            let _counted = counted;
            // SAFETY: this runs once.
            unsafe { device.freeing.free(address, is_unused) }
        };
        let terms = Terms { driver_can_wait: true, ..Terms::after(Users::Peers) };
        Ok(Self { address, owned: Owned::new(device, "free a buffer", terms, destroy) })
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
pub(crate) struct Freeing(OnceLock<Option<Raw<sys::CUstream_st>>>);

impl Freeing {
    pub(crate) fn prepare(device: &Device) -> Result<()> {
        if device.freeing.0.get().is_some() {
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
                match device.freeing.0.set(is_possible.then_some(Raw(stream))) {
                    Err(Some(surplus)) => call!(cuStreamDestroy_v2(surplus.0)),
                    _ => Ok(()),
                }
            }
        })
    }

    /// # Safety
    /// The memory is ours to free, and the context is current. With `is_unused`, no queued work
    /// uses it; without, it came from cuMemAlloc.
    pub(crate) unsafe fn free(&self, address: Address, is_unused: bool) -> Outcome {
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

/// Queues a copy to the device, and gives the wait for it.
///
/// # Safety
/// The range is pinned, so that its release comes after queued work.
pub unsafe fn upload(stream: &Stream, to: Address, from: HostRange) -> Result<Wait> {
    // SAFETY: the range outlives the copy, and the context is made current.
    let queue = || unsafe { from.queue_upload(to, stream) };
    stream.run_and_wait(format_args!("copy {} bytes to the device", from.size()), queue)
}

/// Queues a copy from the device, and gives the wait for it.
///
/// # Safety
/// As for `upload`.
pub unsafe fn download(stream: &Stream, from: Address, to: HostRange) -> Result<Wait> {
    // SAFETY: the range outlives the copy, and the context is made current.
    let queue = || unsafe { to.queue_download(from, stream) };
    stream.run_and_wait(format_args!("copy {} bytes from the device", to.size()), queue)
}

/// Queues a copy between addresses that the stream's device knows, and gives its wait if asked.
pub fn copy(stream: &Stream, to: Address, from: Address, bytes: usize, wait: bool) -> Result<Wait> {
    let attempt = format_args!("copy {bytes} bytes on {}", stream.device());
    // SAFETY: the driver checks both ranges, and a host range is freed only after queued work.
    let queue = || unsafe { call!(cuMemcpyAsync(to, from, bytes, stream.raw())) };
    if wait {
        stream.run_and_wait(attempt, queue)
    } else {
        stream.run(attempt, queue).map(|()| Wait::OVER)
    }
}

/// Queues a fill with `count` copies of the low `width` bytes of `value`.
pub fn fill(stream: &Stream, to: Address, value: u64, width: usize, count: usize) -> Result<()> {
    let (low, high, raw) = (value as u32, (value >> 32) as u32, stream.raw());
    // SAFETY: no host memory is involved, and the driver checks the range.
    stream.run(format_args!("fill {count} elements of {width} bytes"), || unsafe {
        match width {
            1 => call!(cuMemsetD8Async(to, low as u8, count, raw)),
            2 => call!(cuMemsetD16Async(to, low as u16, count, raw)),
            4 => call!(cuMemsetD32Async(to, low, count, raw)),
            _ if low == high => call!(cuMemsetD32Async(to, low, count * 2, raw)),
            // There is no 64-bit fill: each half is a column of a matrix with 8-byte rows.
            _ => call!(cuMemsetD2D32Async(to, 8, low, 1, count, raw))
                .and_then(|()| call!(cuMemsetD2D32Async(to + 4, 8, high, 1, count, raw))),
        }
    })
}
