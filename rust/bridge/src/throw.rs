//! The single path from a failure to a Java exception.

use std::panic::{AssertUnwindSafe, catch_unwind};

use cudajvm_core::Error;
use cudajvm_core::error::Failure;
use jni::errors::{Error::JniCall, JniError::NoMemory};
use jni::objects::JThrowable;
use jni::refs::{LoaderContext, Reference};
use jni::strings::JNIString;
use jni::{Env, JValue, jni_sig, jni_str};

use crate::env::Jni;
use crate::thrown::Thrown;

/// The jni crate identifies an exception by classes that it loads on first need. With no stack or heap
/// left that fails too, and it recurses until the process ends. So they are loaded beforehand.
pub fn prepare(env: &mut Env) -> jni::errors::Result<()> {
    macro_rules! load {
        ($($class:ident)*) => { $(jni::exceptions::$class::lookup_class(env, &LoaderContext::None)?;)* };
    }
    load!(
        JArrayIndexOutOfBoundsException JArrayStoreException JClassCircularityError JClassFormatError
        JClassNotFoundException JExceptionInInitializerError JInstantiationException JLinkageError
        JNoClassDefFoundError JNoSuchMethodError JOutOfMemoryError JSecurityException
    );
    Ok(())
}

/// Leaves an exception pending. One that is pending already is the real cause, and stays.
#[cold]
pub fn throw(jni: Jni, thrown: &Thrown) {
    if jni.is_throwing() {
        return;
    }
    let raise = |env: &mut Env| {
        let class = match thrown {
            Thrown::Core(Error::Cuda(failure)) => return throw_cuda(env, failure),
            Thrown::Core(Error::Argument(_)) => jni_str!("java/lang/IllegalArgumentException"),
            Thrown::Core(Error::State(_)) => jni_str!("java/lang/IllegalStateException"),
            Thrown::Jni(error) if matches!(**error, JniCall(NoMemory)) => {
                jni_str!("java/lang/OutOfMemoryError")
            }
            Thrown::Jni(_) | Thrown::Panic(_) => jni_str!("java/lang/InternalError"),
        };
        env.throw_new(class, JNIString::from(thrown.to_string()))
    };
    // Throwing reports success as an error, so only the pending exception tells.
    let _ = catch_unwind(AssertUnwindSafe(|| {
        jni.with_env(|env| match raise(env) {
            Err(error) if !env.exception_check() && !matches!(error, JniCall(NoMemory)) => {
                let message = JNIString::from(format!("{thrown} (and then: {error})"));
                env.throw_new(jni_str!("java/lang/InternalError"), message)
            }
            _ => Ok(()),
        })
    }));
    if !jni.is_throwing() {
        throw_for_lack_of_heap(jni);
    }
}

/// The jni crate clears the OutOfMemoryError of an exception that it could not make. The JVM leaves
/// one pending whether or not it can make this.
fn throw_for_lack_of_heap(jni: Jni) {
    let (env, functions) = jni.raw();
    // SAFETY: no exception is pending, both strings are terminated, and the class is a Throwable.
    unsafe {
        let class = (functions.v1_1.FindClass)(env, c"java/lang/OutOfMemoryError".as_ptr());
        if !class.is_null() {
            (functions.v1_1.ThrowNew)(env, class, c"No heap was left for a CUDA error".as_ptr());
        }
    }
}

fn throw_cuda(env: &mut Env, failure: &Failure) -> jni::errors::Result<()> {
    let class = if failure.fault {
        jni_str!("cudajvm/CudaFaultException")
    } else {
        jni_str!("cudajvm/CudaException")
    };
    // As in `entry::register`, the class must come from this copy's own loader.
    let class = env.find_class(class)?;
    let name = env.new_string(&failure.name)?;
    let message = env.new_string(&failure.message)?;
    let log = env.new_string(&failure.log)?;
    let exception = env.new_object(
        &class,
        jni_sig!("(ILjava/lang/String;Ljava/lang/String;Ljava/lang/String;)V"),
        &[JValue::Int(failure.code as i32), (&name).into(), (&message).into(), (&log).into()],
    )?;
    let exception = env.cast_local::<JThrowable>(exception)?;
    env.throw(exception)
}
