//! Java passes a raw array only beside its owner, which the entry holds, or after its caller has
//! vouched for it.

use std::sync::Arc;

use cudajvm_core::device::Device;
use cudajvm_core::host_range::HostRange;
use cudajvm_core::module::Module;
use cudajvm_core::resource::User;
use cudajvm_core::stream::AnyStream;
use cudajvm_core::texture::array::{self, Array, Descriptor};
use cudajvm_core::texture::copy::{BoxCopy, End};
use cudajvm_core::texture::object::{Object, Sampler, Storage};
use cudajvm_core::wait::Wait;
use cudajvm_core::{Error, Result};

use crate::convert::Owner;
use crate::entry::{Entry, entry};
use crate::handles::{self, Handle};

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

pub fn fields<const N: usize>(numbers: &[i64]) -> Result<[usize; N]> {
    let numbers = <[i64; N]>::try_from(numbers);
    Ok(numbers.map_err(|_| Error::Argument(format!("Expected {N} numbers")))?.map(|it| it as usize))
}

fn allocate(
    device: &'static Device,
    descriptor: Vec<i64>,
    levels: u32,
    bytes: usize,
) -> Result<Handle> {
    let [width, height, depth, format, channels, flags] = fields(&descriptor)?;
    let [format, channels, flags] = [format, channels, flags].map(|it| it as u32);
    let descriptor = Descriptor { extent: [width, height, depth], format, channels, flags };
    Array::allocate(device, &descriptor, levels, bytes).map(handles::open)
}

fn describe(device: &'static Device, _owner: Owner, raw: usize) -> Result<Vec<i64>> {
    // SAFETY: the array's owner is held.
    let found = unsafe { array::describe(device, raw) }?;
    let rest = [found.format, found.channels, found.flags].map(i64::from);
    Ok(found.extent.map(|size| size as i64).into_iter().chain(rest).collect())
}

#[allow(clippy::too_many_arguments)]
fn copy(
    stream: AnyStream,
    from_owner: Owner,
    from: Vec<i64>,
    to_owner: Owner,
    to: Vec<i64>,
    extent: Vec<i64>,
    host: HostRange,
    wait: bool,
) -> Result<Wait> {
    from_owner.note(User::Stream(&stream))?;
    to_owner.note(User::Stream(&stream))?;
    let end = |numbers| end(numbers, Some(host));
    // SAFETY: both owners are held, and Java passes a host end only if it is pinned.
    unsafe { BoxCopy::new(end(&from)?, end(&to)?, fields(&extent)?)?.run(&stream, wait) }
}

pub fn end<'a>(numbers: &[i64], host: Option<HostRange<'a>>) -> Result<End<'a>> {
    Ok(match fields(numbers)? {
        [1, offset, pitch, rows, _] => {
            let host = host.ok_or_else(|| Error::Argument("The copy has no host memory".into()))?;
            End::Host {
                memory: host.slice(offset, host.size().saturating_sub(offset))?,
                pitch,
                rows,
            }
        }
        [2, start, pitch, rows, _] => End::Device { start: start as u64, pitch, rows },
        [_, raw, x, y, z] => End::Array { raw, corner: [x, y, z] },
    })
}

/// No numbers mean a surface.
fn sampler(numbers: &[i64]) -> Result<Option<Sampler>> {
    if numbers.is_empty() {
        return Ok(None);
    }
    let [x, y, z, filter, mipmap_filter, flags, levels, red, green, blue, alpha] =
        fields(numbers)?.map(|it| it as u32);
    Ok(Some(Sampler {
        address_modes: [x, y, z],
        filter,
        flags,
        mipmap_filter,
        level_range: [0.0, levels.saturating_sub(1) as f32],
        border: [red, green, blue, alpha],
        ..Sampler::default()
    }))
}

fn create(
    device: &'static Device,
    owner: Owner,
    storage: Vec<i64>,
    how: Vec<i64>,
) -> Result<Handle> {
    let [kind, raw, format, channels, first, second, third] = fields(&storage)?;
    let [kind, format, channels] = [kind, format, channels].map(|it| it as u32);
    owner.note(User::Anywhere(device))?;
    let sizes = [first, second, third];
    let storage = Storage { kind, raw: raw as u64, format, channels, sizes, ..Storage::default() };
    // SAFETY: the storage belongs to `owner`.
    unsafe { Object::create(device, owner.0, &storage, sampler(&how)?.as_ref()) }.map(handles::open)
}

fn bind(
    module: Arc<Module>,
    name: String,
    owner: Owner,
    array: usize,
    how: Vec<i64>,
) -> Result<()> {
    // SAFETY: the array belongs to `owner`.
    unsafe { module.bind(&name, owner.0, array, sampler(&how)?.as_ref()) }
}
