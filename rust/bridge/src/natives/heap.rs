//! Copies straight from and to Java's arrays. `PinnedHeap` calls these only under a collector that
//! goes on while an array is held.

use cudajvm_core::Result;
use cudajvm_core::device::Device;
use cudajvm_core::memory::Address;
use cudajvm_core::memory::allocation::Owner;
use cudajvm_core::memory::heap::{self, CopyStream};
use cudajvm_core::memory::host_range::HostRange;
use jni::sys::{JNI_ABORT, jobject};

use super::texture::BoxParameters;
use crate::convert::FromJava;
use crate::entry::{Entry, entry};
use crate::env::Jni;
use crate::handles;
use crate::thrown::Thrown;

type Gpu = &'static Device;

pub fn all() -> Vec<Entry> {
    vec![
        entry("heapPin", |device: Gpu, start: usize, size: usize| {
            // SAFETY: `HeapLayout` has made sure that the JVM never gives these pages back.
            unsafe { heap::pin(device, HostRange::new(start as *mut u8, size)) }
        }),
        entry("heapCopy", copy),
        entry("heapBoxCopy", copy_box),
    ]
}

/// Tells whether it could make the copy.
fn copy(
    device: Gpu,
    _owner: Owner,
    address: Address,
    array: PrimitiveArray,
    offset: usize,
    bytes: usize,
    is_upload: bool,
) -> Result<bool> {
    let Some(stream) = CopyStream::take(device)? else { return Ok(false) };
    // SAFETY: Java has checked the range, and both ends are held until the copy has ended.
    unsafe { array.hold(offset, bytes, |range| stream.copy(address, range, is_upload)) }
}

/// Copies a box whose host end lies within these bytes, and tells whether it could.
fn copy_box(
    device: Gpu,
    copy: BoxParameters,
    array: PrimitiveArray,
    offset: usize,
    bytes: usize,
) -> Result<bool> {
    let _owners = [handles::owner(copy.from_owner)?, handles::owner(copy.to_owner)?];
    let Some(stream) = CopyStream::take(device)? else { return Ok(false) };
    // SAFETY: Java has checked the range, and both ends are held until the copy has ended.
    unsafe { array.hold(offset, bytes, |range| copy.to_core(Some(range))?.run_on(&stream)) }
}

/// An array of any primitive type.
struct PrimitiveArray(Jni, jobject);

impl FromJava for PrimitiveArray {
    type Raw = jobject;
    const SIGNATURE: &str = "Ljava/lang/Object;";

    #[inline]
    unsafe fn from_java(jni: Jni, raw: jobject) -> std::result::Result<Self, Thrown> {
        Ok(Self(jni, raw))
    }
}

impl PrimitiveArray {
    /// Keeps the collector from moving the array during `work`. Returns false, and does no work, if
    /// the JVM hands out something that is not in the pinned heap.
    ///
    /// # Safety
    /// The object is a primitive array that has these bytes, and `work` calls no JNI function.
    #[inline]
    unsafe fn hold(
        &self,
        offset: usize,
        bytes: usize,
        work: impl FnOnce(HostRange) -> Result<()>,
    ) -> Result<bool> {
        let (env, functions) = self.0.raw();
        // SAFETY: the object is a primitive array.
        let start = unsafe {
            (functions.v1_2.GetPrimitiveArrayCritical)(env, self.1, std::ptr::null_mut())
        };
        if start.is_null() {
            return Ok(false);
        }
        let _release = scopeguard::guard((), |()| {
            // SAFETY: it was just taken. Nothing is to be copied back, since no copy is ever used.
            unsafe { (functions.v1_2.ReleasePrimitiveArrayCritical)(env, self.1, start, JNI_ABORT) }
        });
        // SAFETY: the array has these bytes, and stays where it is until the release.
        let range = unsafe { HostRange::new(start.cast::<u8>().add(offset), bytes) };
        if heap::holds(range) { work(range).map(|()| true) } else { Ok(false) }
    }
}
