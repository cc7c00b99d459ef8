//! The natives of `cudajvm.testing.Foreign`: calls to the driver that bypass cudajvm.
//!
//! Every entry trusts its Java caller with raw addresses, and is called only by the JVM.
#![allow(clippy::missing_safety_doc)]

mod nvtx;

use std::ffi::{CStr, c_void};
use std::mem::MaybeUninit;
use std::sync::LazyLock;

use jni_sys::{JNIEnv, jclass, jint, jlong, jobject};
use libloading::Library;

const DRIVER_LIBRARY: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };

// SAFETY: the driver's initialisers have no preconditions.
static DRIVER: LazyLock<Option<Library>> =
    LazyLock::new(|| unsafe { Library::new(DRIVER_LIBRARY) }.ok());

/// The function's address, or 0.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn Java_cudajvm_testing_Foreign_find(
    _: *mut JNIEnv,
    _: jclass,
    name: jlong,
) -> jlong {
    // SAFETY: Java passes a terminated string, and the symbol is read as a bare address.
    let find = |driver: &Library| unsafe {
        driver.get::<*mut c_void>(CStr::from_ptr(name as _)).map_or(0, |symbol| *symbol as jlong)
    };
    DRIVER.as_ref().map_or(0, find)
}

/// As a call's first argument, stands for the word that the first call's first argument points to.
const RESULT_OF_FIRST: i64 = i64::MIN + 1;

/// Makes up to six calls `times` times, or until one fails. Each is a function and 11 arguments.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn Java_cudajvm_testing_Foreign_repeat(
    env: *mut JNIEnv,
    _: jclass,
    words: jobject,
    length: jint,
    times: jint,
) -> jint {
    type Function =
        unsafe extern "C" fn(i64, i64, i64, i64, i64, i64, i64, i64, i64, i64, i64) -> jint;
    let mut room = [MaybeUninit::<jlong>::uninit(); 72];
    let start = room[..length as usize].as_mut_ptr().cast();
    // SAFETY: the array has that length. On all three platforms a callee ignores surplus arguments,
    // and reads a narrower integer from the low bits.
    unsafe {
        ((**env).v1_1.GetLongArrayRegion)(env, words, 0, length, start);
        let calls = std::slice::from_raw_parts(start, length as usize);
        for _ in 0..times {
            for &[function, a, b, c, d, e, f, g, h, i, j, k] in calls.as_chunks().0 {
                let a = if a == RESULT_OF_FIRST { *(calls[1] as *const i64) } else { a };
                let function = std::mem::transmute::<jlong, Function>(function);
                let status = function(a, b, c, d, e, f, g, h, i, j, k);
                if status != 0 {
                    return status;
                }
            }
        }
    }
    0
}

/// The address of a function in a library, which stays open.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn Java_cudajvm_testing_Foreign_findIn(
    _: *mut JNIEnv,
    _: jclass,
    file: jlong,
    name: jlong,
) -> jlong {
    // SAFETY: Java passes terminated strings, and the symbol is read as a bare address.
    unsafe {
        let library = Library::new(&*CStr::from_ptr(file as _).to_string_lossy()).ok();
        let find =
            |it: &Library| it.get::<*mut c_void>(CStr::from_ptr(name as _)).map(|it| *it).ok();
        library.and_then(|it| find(Box::leak(it.into()))).map_or(0, |it| it as jlong)
    }
}

/// As `repeat`, for one function and 19 arguments.
#[unsafe(no_mangle)]
#[rustfmt::skip]
pub unsafe extern "system" fn Java_cudajvm_testing_Foreign_repeatWide(
    env: *mut JNIEnv,
    _: jclass,
    words: jobject,
    times: jint,
) -> jint {
    type Function = unsafe extern "C" fn(
        i64, i64, i64, i64, i64, i64, i64, i64, i64, i64, i64, i64, i64, i64, i64, i64, i64, i64, i64,
    ) -> jint;
    let mut call = [0; 20];
    // SAFETY: as in `repeat`.
    unsafe {
        ((**env).v1_1.GetLongArrayRegion)(env, words, 0, 20, call.as_mut_ptr());
        let [function, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s] = call;
        let function = std::mem::transmute::<jlong, Function>(function);
        let once = |_| function(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s);
        (0..times).map(once).find(|&status| status != 0).unwrap_or(0)
    }
}

#[cfg(target_os = "linux")]
#[unsafe(no_mangle)]
pub extern "system" fn Java_cudajvm_testing_Foreign_mallocBytes() -> jlong {
    #[repr(C)]
    struct Figures([u32; 10]);
    unsafe extern "C" {
        safe fn mallinfo() -> Figures;
    }
    // The bytes in mapped chunks, and those in use in the arenas.
    let Figures(figures) = mallinfo();
    jlong::from(figures[4]) + jlong::from(figures[7])
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn Java_cudajvm_testing_Foreign_address(
    env: *mut JNIEnv,
    _: jclass,
    buffer: jobject,
) -> jlong {
    // SAFETY: the JVM passed both.
    unsafe { ((**env).v1_4.GetDirectBufferAddress)(env, buffer) as jlong }
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn Java_cudajvm_testing_Foreign_view(
    env: *mut JNIEnv,
    _: jclass,
    address: jlong,
    size: jint,
) -> jobject {
    // SAFETY: the test passes a range that it keeps allocated.
    unsafe { ((**env).v1_4.NewDirectByteBuffer)(env, address as _, size.into()) }
}

#[cfg(target_os = "linux")]
#[unsafe(no_mangle)]
pub extern "system" fn Java_cudajvm_testing_Foreign_processCpuNanos() -> jlong {
    unsafe extern "C" {
        /// In microseconds.
        safe fn clock() -> std::ffi::c_long;
    }
    1000 * clock()
}
