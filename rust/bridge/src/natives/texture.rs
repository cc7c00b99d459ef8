//! Java passes a raw array only beside its owner, which the entry holds. The exception is another
//! library's, which the caller of `CudaArray.wrap` must keep alive.

use std::sync::Arc;

use cudajvm_core::code::module::Module;
use cudajvm_core::device::Device;
use cudajvm_core::memory::allocation::Owner;
use cudajvm_core::memory::host_range::HostRange;
use cudajvm_core::stream::Stream;
use cudajvm_core::sync::wait::Wait;
use cudajvm_core::texture::array::{self, Array, Descriptor};
use cudajvm_core::texture::copy::{BoxCopy, End};
use cudajvm_core::texture::object::{Object, Sampler, Storage};
use cudajvm_core::{Error, Result};

use crate::entry::{Entry, entry};
use crate::handles::{self, Handle};
use crate::record::record;

record! {
    #[crosses(FromJava, IntoJava)]
    struct ArrayDescriptor {
        width: usize, height: usize, depth: usize, format: u32, channels: u32, flags: u32,
    }
}

record! {
    #[crosses(FromJava)]
    enum BoxEnd {
        Host { offset: usize, pitch: usize, rows: usize },
        Linear { address: u64, pitch: usize, rows: usize },
        Array { array: usize, left_bytes: usize, y: usize, z: usize },
    }
}

record! {
    #[crosses(FromJava)]
    struct BoxParameters {
        from_owner: Handle, from: BoxEnd, to_owner: Handle, to: BoxEnd,
        width_bytes: usize, height: usize, depth: usize,
    }
}

record! {
    #[crosses(FromJava)]
    enum ResourceDescriptor {
        Array { array: u64 },
        MipmappedArray { array: u64 },
        Linear { address: u64, format: u32, channels: u32, bytes: usize },
        Pitched {
            address: u64, format: u32, channels: u32, width: usize, height: usize, pitch: usize,
        },
    }
}

record! {
    #[crosses(FromJava)]
    struct TextureDescriptor {
        mode_x: u32, mode_y: u32, mode_z: u32, filter: u32, mipmap_filter: u32, flags: u32,
        levels: u32, red: u32, green: u32, blue: u32, alpha: u32,
    }
}

pub fn all() -> Vec<Entry> {
    vec![
        entry("arrayAllocate", allocate),
        entry("arrayRawHandle", |array: Arc<Array>| -> Result<_> { Ok(array.raw_handle()) }),
        // SAFETY: only CudaMipmappedArray calls this.
        entry("arrayLevel", |array: Arc<Array>, level: u32| unsafe { array.level(level) }),
        entry("arrayDescribe", describe),
        entry("boxCopy", copy),
        entry("textureCreate", create),
        entry("textureRawHandle", |object: Arc<Object>| -> Result<_> { Ok(object.raw_handle()) }),
        entry("moduleBind", bind),
    ]
}

fn allocate(
    device: &'static Device,
    descriptor: ArrayDescriptor,
    levels: u32,
    bytes: usize,
) -> Result<Handle> {
    let ArrayDescriptor { width, height, depth, format, channels, flags } = descriptor;
    let descriptor = Descriptor { width, height, depth, format, channels, flags };
    Array::allocate(device, &descriptor, levels, bytes).map(handles::open)
}

fn describe(device: &'static Device, _owner: Owner, raw: usize) -> Result<ArrayDescriptor> {
    // SAFETY: the array's owner is held.
    let Descriptor { width, height, depth, format, channels, flags } =
        unsafe { array::describe(device, raw) }?;
    Ok(ArrayDescriptor { width, height, depth, format, channels, flags })
}

fn copy(
    stream: Arc<Stream>,
    copy: BoxParameters,
    host: Option<HostRange<'static>>,
    wait: bool,
) -> Result<Wait> {
    let owners = [handles::owner(copy.from_owner)?, handles::owner(copy.to_owner)?];
    // SAFETY: both owners are held, and Java passes a host end only if it is pinned.
    unsafe { copy.to_core(host)?.run(stream, owners, wait) }
}

impl BoxParameters {
    /// `host` is the memory into which a host end points.
    pub fn to_core(&self, host: Option<HostRange>) -> Result<BoxCopy> {
        let extent = [self.width_bytes, self.height, self.depth];
        BoxCopy::new(self.from.to_core(host)?, self.to.to_core(host)?, extent)
    }
}

impl BoxEnd {
    fn to_core<'a>(&self, host: Option<HostRange<'a>>) -> Result<End<'a>> {
        Ok(match *self {
            Self::Host { offset, pitch, rows } => {
                let missing =
                    || Error::Argument("cudajvm has a bug: a host end has no memory".into());
                let host = host.ok_or_else(missing)?;
                End::Host {
                    memory: host.slice(offset, host.size().saturating_sub(offset))?,
                    pitch,
                    rows,
                }
            }
            Self::Linear { address, pitch, rows } => End::Device { start: address, pitch, rows },
            Self::Array { array, left_bytes, y, z } => {
                End::Array { raw: array, corner: [left_bytes, y, z] }
            }
        })
    }
}

impl TextureDescriptor {
    fn into_core(self) -> Sampler {
        Sampler {
            address_modes: [self.mode_x, self.mode_y, self.mode_z],
            filter: self.filter,
            flags: self.flags,
            mipmap_filter: self.mipmap_filter,
            last_level: self.levels.saturating_sub(1) as f32,
            border: [self.red, self.green, self.blue, self.alpha],
            ..Sampler::default()
        }
    }
}

fn create(
    device: &'static Device,
    owner: Owner,
    resource: ResourceDescriptor,
    texture: Option<TextureDescriptor>,
) -> Result<Handle> {
    let storage = match resource {
        ResourceDescriptor::Array { array } => Storage::array(array),
        ResourceDescriptor::MipmappedArray { array } => Storage::mipmapped_array(array),
        ResourceDescriptor::Linear { address, format, channels, bytes } => {
            Storage::linear(address, format, channels, bytes)
        }
        ResourceDescriptor::Pitched { address, format, channels, width, height, pitch } => {
            Storage::pitched(address, format, channels, [width, height], pitch)
        }
    };
    let sampler = texture.map(TextureDescriptor::into_core);
    // SAFETY: the storage belongs to `owner`.
    unsafe { Object::create(device, owner, &storage, sampler.as_ref()) }.map(handles::open)
}

fn bind(
    module: Arc<Module>,
    name: String,
    owner: Owner,
    array: usize,
    texture: Option<TextureDescriptor>,
) -> Result<()> {
    let sampler = texture.map(TextureDescriptor::into_core);
    // SAFETY: the array belongs to `owner`.
    unsafe { module.bind(&name, owner, array, sampler.as_ref()) }
}
