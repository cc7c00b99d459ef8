//! Host memory that other threads may touch, and that is therefore never seen as a Rust slice.

use std::ffi::c_void;
use std::marker::PhantomData;

use crate::device::Device;
use crate::driver::{Outcome, call, sys};
use crate::memory::Address;
use crate::memory::pieces::in_pieces;
use crate::stream::Stream;
use crate::{Error, Result};

/// It borrows its owner, which cannot be released meanwhile:
///
/// ```compile_fail,E0502
/// use cudajvm_core::{memory::host_memory::HostMemory, release::resource::Resource};
/// fn dangle(mut owner: HostMemory) -> usize {
///     let range = owner.memory();
///     let _ = owner.release();
///     range.size()
/// }
/// ```
#[derive(Clone, Copy)]
pub struct HostRange<'a> {
    start: *mut u8,
    len: usize,
    owner: PhantomData<&'a ()>,
}

impl HostRange<'_> {
    /// # Safety
    /// The `len` bytes at `start` stay mapped for the lifetime chosen, and are writable if it is
    /// the target of a copy.
    pub unsafe fn new(start: *mut u8, len: usize) -> Self {
        Self { start, len, owner: PhantomData }
    }

    pub fn slice(self, offset: usize, len: usize) -> Result<Self> {
        if offset.checked_add(len).is_none_or(|end| end > self.len) {
            let message = format!("{len} bytes at {offset} exceed {} bytes of memory", self.len);
            return Err(Error::Argument(message));
        }
        Ok(Self { start: self.start.wrapping_add(offset), len, ..self })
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
    #[inline]
    pub(crate) unsafe fn queue_copy(
        self,
        device_side: Address,
        is_upload: bool,
        stream: &Stream,
    ) -> Outcome {
        // SAFETY: the caller keeps the range alive, and the driver checks the device's side.
        in_pieces(stream, self.len, 1, |at, bytes| unsafe {
            let (device_side, host) = (device_side + at as Address, self.start.add(at).cast());
            if is_upload {
                call!(cuMemcpyHtoDAsync_v2(device_side, host, bytes, stream.raw()))
            } else {
                call!(cuMemcpyDtoHAsync_v2(host, device_side, bytes, stream.raw()))
            }
        })
    }
}
