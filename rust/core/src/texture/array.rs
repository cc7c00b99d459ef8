//! Memory in the layout of the sampling hardware.

use std::sync::Arc;

use crate::Result;
use crate::device::Device;
use crate::driver::layout::same_layout;
use crate::driver::{call, sys};
use crate::memory::allocation::{Allocation, Root};
use crate::release::Owned;
use crate::release::put_off::{self, Shape};
use crate::release::resource::Resource;
use crate::sync::wait::Wait;

/// A CUDA_ARRAY3D_DESCRIPTOR.
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(C)]
pub struct Descriptor {
    pub width: usize,
    pub height: usize,
    pub depth: usize,
    pub format: u32,
    pub channels: u32,
    pub flags: u32,
}

same_layout!(Descriptor = sys::CUDA_ARRAY3D_DESCRIPTOR {
    width = Width, height = Height, depth = Depth, format = Format, channels = NumChannels,
    flags = Flags,
});

/// An array, or with levels a mipmapped array.
pub struct Array {
    device: &'static Device,
    raw: usize,
    root: Root,
}

impl Resource for Array {
    fn kind(&self) -> &'static str {
        "array"
    }

    fn allocation(&self) -> Option<&Arc<Allocation>> {
        Some(&self.root)
    }

    fn release(&mut self) -> Result<Wait> {
        self.root.release()
    }
}

impl Array {
    /// No levels give a plain array. `bytes` only counts towards what the library holds.
    pub fn allocate(
        device: &'static Device,
        descriptor: &Descriptor,
        levels: u32,
        bytes: usize,
    ) -> Result<Self> {
        let attempt = format_args!(
            "allocate an array of {:?}, with {bytes} bytes, on {device}",
            [descriptor.width, descriptor.height, descriptor.depth]
        );
        let shape = Shape::Array { descriptor: *descriptor, levels, bytes };
        let (raw, owned) = put_off::reuse_or(device, shape, attempt, |policy| {
            let (descriptor, mut raw) = (std::ptr::from_ref(descriptor).cast(), 0usize);
            // SAFETY: the descriptor has the driver's layout, and the driver writes one handle.
            unsafe {
                match levels {
                    0 => call!(cuArray3DCreate_v2((&raw mut raw).cast(), descriptor)),
                    _ => call!(cuMipmappedArrayCreate((&raw mut raw).cast(), descriptor, levels)),
                }
            }?;
            let counted = device.usage().bytes.count(bytes);
            let destroy = move |_| {
                let _counted = counted;
                // SAFETY: this runs once, when no call, texture or kernel uses the array.
                unsafe {
                    match levels {
                        0 => call!(cuArrayDestroy(raw as sys::CUarray)),
                        _ => call!(cuMipmappedArrayDestroy(raw as sys::CUmipmappedArray)),
                    }
                }
            };
            Ok((raw, Owned::new(device, "free an array", policy, destroy)))
        })?;
        Ok(Self { device, raw, root: Root::new(device, owned) })
    }

    pub fn raw_handle(&self) -> usize {
        self.raw
    }

    /// The CUarray of one level, which belongs to this array.
    ///
    /// # Safety
    /// This array is mipmapped.
    pub unsafe fn level(&self, level: u32) -> Result<usize> {
        // SAFETY: the handle is a CUmipmappedArray, and the driver writes one handle.
        let raw: sys::CUarray = self.device.get("find a mipmap level", |raw| unsafe {
            call!(cuMipmappedArrayGetLevel(raw, self.raw as sys::CUmipmappedArray, level))
        })?;
        Ok(raw as usize)
    }
}

/// # Safety
/// `array` is a live CUarray.
pub unsafe fn describe(device: &Device, array: usize) -> Result<Descriptor> {
    // SAFETY: the array is alive, and the descriptor has the driver's layout.
    device.get("describe an array", |descriptor: &mut Descriptor| unsafe {
        call!(cuArray3DGetDescriptor_v2(
            std::ptr::from_mut(descriptor).cast(),
            array as sys::CUarray
        ))
    })
}
