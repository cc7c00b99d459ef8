//! Texture and surface objects, which keep their storage alive.

use std::sync::Arc;

use crate::Result;
use crate::device::Device;
use crate::driver::layout::same_layout;
use crate::driver::sys::CUresourcetype::*;
use crate::driver::{call, sys};
use crate::memory::Address;
use crate::memory::allocation::{Allocation, Owner, Root};
use crate::release::resource::Resource;
use crate::release::{Owned, ReleasePolicy, Users};
use crate::sync::wait::Wait;

/// A CUDA_RESOURCE_DESC. Every member of its union is laid out as a prefix of these fields.
#[derive(Default)]
#[repr(C)]
pub struct Storage {
    /// The CUresourcetype.
    kind: u32,
    /// The array, or the device address.
    raw: u64,
    format: u32,
    channels: u32,
    /// In elements for pitched memory, and in bytes for linear memory.
    width: usize,
    height: usize,
    pitch_bytes: usize,
    zeros: [usize; 12],
}

/// A CUDA_TEXTURE_DESC.
#[derive(Default)]
#[repr(C)]
pub struct Sampler {
    pub address_modes: [u32; 3],
    pub filter: u32,
    pub flags: u32,
    pub max_anisotropy: u32,
    pub mipmap_filter: u32,
    pub level_bias: f32,
    pub first_level: f32,
    pub last_level: f32,
    /// The bits of four floats, or of four integers where the texture gives integers.
    pub border: [u32; 4],
    pub zeros: [u32; 12],
}

same_layout!(Storage = sys::CUDA_RESOURCE_DESC {
    kind = resType,
    raw = res.array.hArray,
    raw = res.mipmap.hMipmappedArray,
    raw = res.linear.devPtr, format = res.linear.format, channels = res.linear.numChannels,
    width = res.linear.sizeInBytes,
    raw = res.pitch2D.devPtr, format = res.pitch2D.format, channels = res.pitch2D.numChannels,
    width = res.pitch2D.width, height = res.pitch2D.height, pitch_bytes = res.pitch2D.pitchInBytes,
});
same_layout!(Sampler = sys::CUDA_TEXTURE_DESC {
    address_modes = addressMode, filter = filterMode, flags = flags, max_anisotropy = maxAnisotropy,
    mipmap_filter = mipmapFilterMode, level_bias = mipmapLevelBias,
    first_level = minMipmapLevelClamp, last_level = maxMipmapLevelClamp, border = borderColor,
});

impl Storage {
    pub fn array(raw: u64) -> Self {
        Self { kind: CU_RESOURCE_TYPE_ARRAY as u32, raw, ..Self::default() }
    }

    pub fn mipmapped_array(raw: u64) -> Self {
        Self { kind: CU_RESOURCE_TYPE_MIPMAPPED_ARRAY as u32, raw, ..Self::default() }
    }

    pub fn linear(raw: Address, format: u32, channels: u32, bytes: usize) -> Self {
        let kind = CU_RESOURCE_TYPE_LINEAR as u32;
        Self { kind, raw, format, channels, width: bytes, ..Self::default() }
    }

    pub fn pitched(
        raw: Address,
        format: u32,
        channels: u32,
        [width, height]: [usize; 2],
        pitch_bytes: usize,
    ) -> Self {
        let kind = CU_RESOURCE_TYPE_PITCH2D as u32;
        Self { kind, raw, format, channels, width, height, pitch_bytes, ..Self::default() }
    }
}

pub struct Object {
    raw: u64,
    kind: &'static str,
    root: Root,
}

impl Resource for Object {
    fn kind(&self) -> &'static str {
        self.kind
    }

    fn allocation(&self) -> Option<&Arc<Allocation>> {
        Some(&self.root)
    }

    fn release(&mut self) -> Result<Wait> {
        self.root.release()
    }
}

impl Object {
    /// A texture or, with no sampler, a surface.
    ///
    /// # Safety
    /// An array in `storage` is live, and belongs to `owner` or outlives the result.
    pub unsafe fn create(
        device: &'static Device,
        owner: Owner,
        storage: &Storage,
        sampler: Option<&Sampler>,
    ) -> Result<Self> {
        owner.require_reachable(device)?;
        let is_texture = sampler.is_some();
        let kind = if is_texture { "texture" } else { "surface" };
        let storage = std::ptr::from_ref(storage).cast();
        // SAFETY: both structs have the driver's layout, and the driver writes one handle.
        let raw = device.get(format_args!("create a {kind}"), |raw| unsafe {
            match sampler.map(std::ptr::from_ref) {
                Some(sampler) => {
                    call!(cuTexObjectCreate(raw, storage, sampler.cast(), std::ptr::null()))
                }
                None => call!(cuSurfObjectCreate(raw, storage)),
            }
        })?;
        let held = owner.clone();
        let destroy = move |_| {
            let _storage = held;
            // SAFETY: this runs once, when no call or kernel uses the object.
            unsafe {
                if is_texture {
                    call!(cuTexObjectDestroy(raw))
                } else {
                    call!(cuSurfObjectDestroy(raw))
                }
            }
        };
        let owned = Owned::new(
            device,
            "destroy a texture or surface",
            ReleasePolicy::after(Users::Peers),
            destroy,
        );
        let root = Root::new(device, owned);
        owner.allocation().map(|storage| root.add_pointer(storage));
        Ok(Self { raw, kind, root })
    }

    pub fn raw_handle(&self) -> u64 {
        self.raw
    }
}
