//! Memory that Java can reach.

use std::sync::{Arc, OnceLock};

use cudajvm_core::Result;
use cudajvm_core::device::Device;
use cudajvm_core::memory::host_memory::HostMemory;
use cudajvm_core::memory::host_range::HostRange;
use cudajvm_core::stream::Stream;
use jni::objects::JObject;
use jni::refs::Global;
use jni::sys::{jfieldID, jobject};
use jni::{jni_sig, jni_str};

use crate::convert::{DirectBuffer, FromJava, View};
use crate::entry::{Entry, entry};
use crate::env::Jni;
use crate::handles;
use crate::thrown::Thrown;

type Gpu = &'static Device;
type Host = Arc<HostMemory>;

pub fn all() -> Vec<Entry> {
    vec![
        entry("hostPinnedAddress", |device: Gpu, host: HostRange<'static>, at: u32, size: u32| {
            let range = host.slice(at as usize, size as usize)?;
            range.is_pinned(device).map(|pinned| if pinned { range.start() as usize } else { 0 })
        }),
        entry("hostBytes", |buffer: DirectBuffer, width: u32| -> Result<_> {
            // SAFETY: `HostData` passes the buffer's own width, and keeps the buffer reachable.
            Ok(unsafe { View::of(buffer.memory(width as usize)) })
        }),
        entry("hostPin", |gpu: Gpu, size: usize, guard: u32| {
            HostMemory::pinned(gpu, size, guard as usize).map(handles::open)
        }),
        entry("hostManage", |gpu: Gpu, size: usize, guard: u32| {
            HostMemory::managed(gpu, size, guard as usize).map(handles::open)
        }),
        entry("hostRegister", |device: Gpu, KeptBuffer(range, keeper)| {
            // SAFETY: Java refuses a read-only buffer, and one whose memory could go before it does.
            unsafe { HostMemory::registered(device, range, keeper) }.map(handles::open)
        }),
        entry("hostAddress", |host: Host| -> Result<_> { Ok(host.memory().start() as usize) }),
        entry("hostLend", |host: Host| -> Result<()> {
            host.lend();
            Ok(())
        }),
        entry("hostView", |host: Host, at: usize, size: u32| {
            // SAFETY: Java closes the handle only once the view is unreachable or no longer used.
            host.memory().slice(at, size as usize).map(|range| unsafe { View::of(range) })
        }),
        entry(
            "hostPrefetch",
            |host: Host, on: Arc<Stream>, at: usize, size: usize, to_host: bool| {
                host.prefetch(&on, at, size, to_host)
            },
        ),
        entry("hostAdvise", |host: Host, at: usize, size: usize, advice: u32, of_host: bool| {
            host.advise(at, size, advice, of_host)
        }),
        entry("hostAttach", |host: Host, on: Arc<Stream>, flags: u32| host.attach(&on, flags)),
        entry("hostRead", |host: Host, at: usize, width: u32| {
            host.exchange(at, width as usize, None)
        }),
        entry("hostWrite", |host: Host, at: usize, width: u32, bits: u64| {
            host.exchange(at, width as usize, Some(bits)).map(drop)
        }),
        entry("hostIsOfArena", |buffer: ArenaCheck| -> Result<_> { Ok(buffer.0) }),
    ]
}

/// A direct ByteBuffer's memory, and a reference that keeps it from being collected.
struct KeptBuffer(HostRange<'static>, Global<JObject<'static>>);

impl FromJava for KeptBuffer {
    type Raw = jobject;
    const SIGNATURE: &str = <HostRange as FromJava>::SIGNATURE;

    unsafe fn from_java(jni: Jni, raw: jobject) -> Result<Self, Thrown> {
        // SAFETY: `raw` is a live ByteBuffer.
        unsafe {
            let range = HostRange::from_java(jni, raw)?;
            Ok(Self(range, jni.with_env(|env| env.new_global_ref(JObject::from_raw(env, raw)))?))
        }
    }
}

/// Whether a buffer shows a memory segment. No JDK has a public way to ask.
struct ArenaCheck(bool);

impl FromJava for ArenaCheck {
    type Raw = jobject;
    const SIGNATURE: &str = DirectBuffer::SIGNATURE;

    #[inline]
    unsafe fn from_java(jni: Jni, raw: jobject) -> Result<Self, Thrown> {
        static FIELD: OnceLock<usize> = OnceLock::new();
        let field = match FIELD.get() {
            Some(&known) => known,
            None => segment_field(jni).map(|found| *FIELD.get_or_init(|| found))?,
        };
        let (env, functions) = jni.raw();
        // SAFETY: the field is an object field of Buffer, which the argument extends.
        let segment = || unsafe { (functions.v1_1.GetObjectField)(env, raw, field as jfieldID) };
        Ok(Self(!raw.is_null() && !segment().is_null()))
    }
}

/// The field's type differs between JDKs, and only reflection finds it without that.
#[cold]
fn segment_field(jni: Jni) -> Result<usize, Thrown> {
    jni.with_env(|env| {
        let (class, name) =
            (env.find_class(jni_str!("java/nio/Buffer"))?, env.new_string("segment")?);
        let signature = jni_sig!("(Ljava/lang/String;)Ljava/lang/reflect/Field;");
        let field = env
            .call_method(&class, jni_str!("getDeclaredField"), signature, &[(&name).into()])?
            .l()?;
        let (env, functions) = jni.raw();
        // SAFETY: it is a live java.lang.reflect.Field.
        Ok(unsafe { (functions.v1_2.FromReflectedField)(env, field.as_raw()) } as usize)
    })
}
