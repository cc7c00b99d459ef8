//! The JNI environment, bare for hot entries or wrapped by the jni crate.

use jni::sys::{JNIEnv, JNINativeInterface_, jobject};
use jni::{AttachGuard, Env};

use crate::stack;
use crate::thrown::Thrown;

/// The environment of the entry that is running on this thread.
#[derive(Clone, Copy)]
pub struct Jni(*mut JNIEnv);

impl Jni {
    /// # Safety
    /// `env` is this thread's, and the value is not used after the entry returns.
    pub unsafe fn new(env: *mut JNIEnv) -> Self {
        Self(env)
    }

    pub fn with_env<T>(
        self,
        work: impl FnOnce(&mut Env) -> jni::errors::Result<T>,
    ) -> Result<T, Thrown> {
        // The jni crate calls Java as it likes, and would hide a stack overflow there.
        self.require_spare_stack()?;
        // SAFETY: by `new` the pointer is this thread's, and no other `Env` is alive in an entry.
        let mut guard = unsafe { AttachGuard::from_unowned(self.0) };
        Ok(work(guard.borrow_env_mut())?)
    }

    /// # Safety
    /// `local` is a local reference that is not used again.
    pub unsafe fn delete(self, local: jobject) {
        let (env, functions) = self.raw();
        // SAFETY: the reference is local and unused from here, and this call is allowed with an
        // exception pending.
        unsafe { (functions.v1_1.DeleteLocalRef)(env, local) }
    }

    /// Leaves a StackOverflowError pending if there is too little.
    #[inline]
    pub fn require_spare_stack(self) -> Result<(), Thrown> {
        // SAFETY: by `new` the pointer is this thread's.
        unsafe { stack::require_spare(self.0) }
    }

    /// Fails if an exception is pending, which then reaches the entry's caller.
    pub fn check_exception(self) -> Result<(), Thrown> {
        if self.is_throwing() { Err(jni::errors::Error::JavaException.into()) } else { Ok(()) }
    }

    /// Whether an exception is pending.
    pub fn is_throwing(self) -> bool {
        let (env, functions) = self.raw();
        // SAFETY: this call is always allowed.
        unsafe { (functions.v1_2.ExceptionCheck)(env) }
    }

    /// The bare function table, for hot entries.
    #[inline]
    pub fn raw(&self) -> (*mut JNIEnv, &JNINativeInterface_) {
        // SAFETY: by `new` the pointer is valid, and the JVM's table outlives the entry.
        (self.0, unsafe { &**self.0 })
    }
}
