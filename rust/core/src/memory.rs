//! Device memory: allocation, fills and direct copies.
//!
//! Operations take plain device addresses. The caller has checked the range and holds its owner.

use std::ffi::c_void;

use crate::device::Device;
use crate::driver::{Outcome, call, sys};
use crate::resource::{Owned, Resource};
use crate::stream::Stream;
use crate::system::system;
use crate::{Error, Result};

pub type Address = sys::CUdeviceptr;

pub struct Buffer {
    address: Address,
    owned: Owned,
}

impl Resource for Buffer {
    fn kind(&self) -> &'static str {
        "buffer"
    }

    fn release(&mut self) -> Result<()> {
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
        // SAFETY: the driver writes one address.
        let address = device.get(attempt, |out| unsafe { call!(cuMemAlloc_v2(out, bytes)) })?;
        let destroy = move || {
            wait_for_peers(device);
            // SAFETY: this runs once, and cuMemFree waits for the device's queued work.
            unsafe { call!(cuMemFree_v2(address)) }
        };
        Ok(Self { address, owned: Owned::new(device, "free a buffer", destroy) })
    }

    pub fn address(&self) -> Address {
        self.address
    }
}

/// Kernels of a device with peer access may still be using `owner`'s memory.
fn wait_for_peers(owner: &Device) {
    let devices = system().map_or(&[][..], |system| &system.devices);
    for peer in devices.iter().filter(|peer| peer.has_peer_access(owner)) {
        // A peer that faulted runs nothing more, and its own next call reports the fault.
        let _ = peer.synchronize();
    }
}

/// Host memory that other threads may touch, so it is never seen as a Rust slice.
#[derive(Clone, Copy)]
pub struct HostRange {
    start: *mut u8,
    len: usize,
}

impl HostRange {
    /// # Safety
    /// The `len` bytes at `start` stay mapped while the range is used, and are writable if it is
    /// the target of a copy.
    pub unsafe fn new(start: *mut u8, len: usize) -> Self {
        Self { start, len }
    }

    pub fn slice(self, offset: usize, len: usize) -> Result<Self> {
        if offset.checked_add(len).is_none_or(|end| end > self.len) {
            let message = format!("{len} bytes at {offset} exceed {} bytes of memory", self.len);
            return Err(Error::Argument(message));
        }
        Ok(Self { start: self.start.wrapping_add(offset), len })
    }

    pub fn start(self) -> *mut u8 {
        self.start
    }

    pub fn size(self) -> usize {
        self.len
    }

    /// Whether the GPU can reach this memory directly.
    pub fn is_pinned(self, device: &Device) -> Result<bool> {
        let mut attribute = sys::CUpointer_attribute::CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
        // Unlike the singular call, this one reports unknown memory as type 0, not as an error.
        // SAFETY: one attribute is asked for, and its value is one unsigned int.
        let kind = device.get("inspect host memory", |kind: &mut u32| unsafe {
            let mut value = (kind as *mut u32).cast::<c_void>();
            call!(cuPointerGetAttributes(1, &mut attribute, &mut value, self.start as Address))
        })?;
        Ok(kind != 0)
    }

    /// # Safety
    /// The stream's context is current, and the range outlives the queued copy.
    pub(crate) unsafe fn queue_upload(self, to: Address, stream: &Stream) -> Outcome {
        // SAFETY: the caller keeps the range alive, and the driver checks the device's side.
        unsafe { call!(cuMemcpyHtoDAsync_v2(to, self.start.cast(), self.len, stream.raw())) }
    }

    /// # Safety
    /// As for `queue_upload`.
    pub(crate) unsafe fn queue_download(self, from: Address, stream: &Stream) -> Outcome {
        // SAFETY: the caller keeps the range alive, and the driver checks the device's side.
        unsafe { call!(cuMemcpyDtoHAsync_v2(self.start.cast(), from, self.len, stream.raw())) }
    }
}

/// Copies after the stream's earlier work, and returns once the data is on the device.
pub fn upload(stream: &Stream, to: Address, from: HostRange) -> Result<()> {
    // SAFETY: the wait keeps the copy inside this call, for which the range is valid.
    stream.device().run(format_args!("copy {} bytes to the device", from.len), || unsafe {
        from.queue_upload(to, stream)?;
        call!(cuStreamSynchronize(stream.raw()))
    })
}

/// Copies after the stream's earlier work, and returns once the data is on the host.
pub fn download(stream: &Stream, from: Address, to: HostRange) -> Result<()> {
    // SAFETY: the wait keeps the copy inside this call, for which the range is valid.
    stream.device().run(format_args!("copy {} bytes from the device", to.len), || unsafe {
        to.queue_download(from, stream)?;
        call!(cuStreamSynchronize(stream.raw()))
    })
}

/// Queues a copy to memory of the stream's device. A copy from another device comes after that
/// device's default stream too, and is waited for, since freeing the source would not wait for it.
pub fn copy(
    stream: &Stream,
    to: Address,
    source: &'static Device,
    from: Address,
    bytes: usize,
) -> Result<()> {
    let device = stream.device();
    let attempt = format_args!("copy {bytes} bytes from {source} to {device}");
    if device.ordinal() == source.ordinal() {
        // SAFETY: no host memory is involved, and the driver checks both ranges.
        return device.run(attempt, || unsafe {
            call!(cuMemcpyDtoDAsync_v2(to, from, bytes, stream.raw()))
        });
    }
    Stream::default_of(source).synchronize()?;
    // SAFETY: no host memory is involved, and primary contexts are never released.
    device.run(attempt, || unsafe {
        let (to_context, from_context) = (device.raw_context()?, source.raw_context()?);
        call!(cuMemcpyPeerAsync(to, to_context, from, from_context, bytes, stream.raw()))?;
        call!(cuStreamSynchronize(stream.raw()))
    })
}

/// Queues a fill with `count` copies of the low `width` bytes of `value`.
pub fn fill(stream: &Stream, to: Address, value: u64, width: usize, count: usize) -> Result<()> {
    let (low, high, raw) = (value as u32, (value >> 32) as u32, stream.raw());
    // SAFETY: no host memory is involved, and the driver checks the range.
    stream.device().run(format_args!("fill {count} elements of {width} bytes"), || unsafe {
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
