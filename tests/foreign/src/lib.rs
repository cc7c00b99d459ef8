//! The natives of `cudajvm.testing.Foreign`: calls to the driver that bypass cudajvm.
//!
//! Every entry trusts its Java caller with raw addresses, and is called only by the JVM.
#![allow(clippy::missing_safety_doc)]

use std::ffi::{CStr, c_void};
use std::sync::LazyLock;

use jni_sys::{JNIEnv, jclass, jint, jlong, jobject};
use libloading::Library;

// SAFETY: the driver's initialisers have no preconditions.
static DRIVER: LazyLock<Option<Library>> =
    LazyLock::new(|| unsafe { Library::new("libcuda.so.1") }.ok());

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

/// Calls a function of up to 11 integer or pointer arguments `times` times, or until it fails.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn Java_cudajvm_testing_Foreign_repeat(
    env: *mut JNIEnv,
    _: jclass,
    function: jlong,
    arguments: jobject,
    times: jint,
) -> jint {
    type Function =
        unsafe extern "C" fn(i64, i64, i64, i64, i64, i64, i64, i64, i64, i64, i64) -> jint;
    let mut values = [0; 11];
    // SAFETY: Java pads the array to 11. In the System V ABI a callee ignores surplus arguments,
    // and reads a narrower integer from the low bits.
    unsafe {
        ((**env).v1_1.GetLongArrayRegion)(env, arguments, 0, 11, values.as_mut_ptr());
        let function = std::mem::transmute::<jlong, Function>(function);
        let [a, b, c, d, e, f, g, h, i, j, k] = values;
        let mut statuses = (0..times).map(|_| function(a, b, c, d, e, f, g, h, i, j, k));
        statuses.find(|&status| status != 0).unwrap_or(0)
    }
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
    // SAFETY: Java vouches for the range.
    unsafe { ((**env).v1_4.NewDirectByteBuffer)(env, address as _, size.into()) }
}
