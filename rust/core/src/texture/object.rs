//! Texture and surface objects, which keep their storage alive.

use std::sync::Arc;

use crate::Result;
use crate::device::Device;
use crate::driver::{call, sys};
use crate::release::{Owned, Terms, Users};
use crate::resource::Resource;
use crate::wait::Wait;

/// A CUDA_RESOURCE_DESC. Every member of its union is laid out as a prefix of these fields.
#[derive(Default)]
#[repr(C)]
pub struct Storage {
    /// The CUresourcetype.
    pub kind: u32,
    /// The array, or the device address.
    pub raw: u64,
    pub format: u32,
    pub channels: u32,
    /// Linear memory's size in bytes; or pitched memory's width, height and pitch in bytes.
    pub sizes: [usize; 3],
    pub zeros: [usize; 12],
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
    pub level_range: [f32; 2],
    /// The bits of four floats, or of four integers where the texture gives integers.
    pub border: [u32; 4],
    pub zeros: [u32; 12],
}

const _: () = assert!(size_of::<Storage>() == size_of::<sys::CUDA_RESOURCE_DESC>());
const _: () = assert!(size_of::<Sampler>() == size_of::<sys::CUDA_TEXTURE_DESC>());

pub struct Object {
    raw: u64,
    kind: &'static str,
    /// Declared before the storage, so that the cleanup thread destroys the two in that order.
    owned: Owned,
    _storage: Option<Arc<dyn Resource>>,
}

impl Resource for Object {
    fn kind(&self) -> &'static str {
        self.kind
    }

    fn release(&mut self) -> Result<Wait> {
        self.owned.release()
    }
}

impl Object {
    /// A texture or, with no sampler, a surface.
    ///
    /// # Safety
    /// An array in `storage` is live, and belongs to `owner` or outlives the result.
    pub unsafe fn create(
        device: &'static Device,
        owner: Option<Arc<dyn Resource>>,
        storage: &Storage,
        sampler: Option<&Sampler>,
    ) -> Result<Self> {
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
        let destroy = move |_| {
            // SAFETY: this runs once, when no call or kernel uses the object.
            unsafe {
                if is_texture {
                    call!(cuTexObjectDestroy(raw))
                } else {
                    call!(cuSurfObjectDestroy(raw))
                }
            }
        };
        let owned =
            Owned::new(device, "destroy a texture or surface", Terms::after(Users::Peers), destroy);
        Ok(Self { raw, kind, owned, _storage: owner })
    }

    pub fn raw_handle(&self) -> u64 {
        self.raw
    }
}
