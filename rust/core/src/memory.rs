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
        let counted = device.usage().bytes.count(bytes);
        let destroy = move || {
            let _counted = counted;
            wait_for_others(|peer| peer.has_peer_access(device));
            // SAFETY: this runs once, and cuMemFree waits for the device's queued work.
            unsafe { call!(cuMemFree_v2(address)) }
        };
        Ok(Self { address, owned: Owned::new(device, "free a buffer", destroy) })
    }

    pub fn address(&self) -> Address {
        self.address
    }
}

/// Waits for the other devices whose kernels may still be using memory that is about to go.
pub(crate) fn wait_for_others(can_reach: impl Fn(&Device) -> bool) {
    let devices = system().map_or(&[][..], |system| &system.devices);
    for other in devices.iter().filter(|other| can_reach(other)) {
        // One that faulted runs nothing more, and its own next call reports the fault.
        let _ = other.synchronize();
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

    /// Whether the GPU can reach all of this memory directly. The driver refuses to copy a range
    /// that is pinned only in part.
    pub fn is_pinned(self, device: &Device) -> Result<bool> {
        use sys::CUpointer_attribute::*;
        let mut attributes =
            [CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE];
        // Unlike the singular call, this one reports unknown memory with zeros, not as an error.
        // SAFETY: two attributes are asked for, and each value is one size.
        let [start, size] = device.get("inspect host memory", |range: &mut [usize; 2]| unsafe {
            let mut values = range.each_mut().map(|value| (value as *mut usize).cast::<c_void>());
            let (attributes, values) = (attributes.as_mut_ptr(), values.as_mut_ptr());
            call!(cuPointerGetAttributes(2, attributes, values, self.start as Address))
        })?;
        Ok((start..=start + size).contains(&(self.start as usize + self.len.max(1))))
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
    stream.run(format_args!("copy {} bytes to the device", from.len), || unsafe {
        from.queue_upload(to, stream)?;
        call!(cuStreamSynchronize(stream.raw()))
    })
}

/// Copies after the stream's earlier work, and returns once the data is on the host.
pub fn download(stream: &Stream, from: Address, to: HostRange) -> Result<()> {
    // SAFETY: the wait keeps the copy inside this call, for which the range is valid.
    stream.run(format_args!("copy {} bytes from the device", to.len), || unsafe {
        to.queue_download(from, stream)?;
        call!(cuStreamSynchronize(stream.raw()))
    })
}

/// Queues a copy between addresses that the stream's device knows. A copy from another device comes
/// after that device's default stream too, and is waited for, since freeing the source would not.
pub fn copy(
    stream: &Stream,
    to: Address,
    source: &'static Device,
    from: Address,
    bytes: usize,
    wait: bool,
) -> Result<()> {
    let crosses = stream.device().ordinal() != source.ordinal();
    if crosses {
        Stream::default_of(source).synchronize()?;
    }
    // SAFETY: the driver checks both ranges, and a host range is freed only after queued work.
    stream.run(format_args!("copy {bytes} bytes on {}", stream.device()), || unsafe {
        call!(cuMemcpyAsync(to, from, bytes, stream.raw()))?;
        if wait || crosses { call!(cuStreamSynchronize(stream.raw())) } else { Ok(()) }
    })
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
