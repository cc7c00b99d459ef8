//! A device's primary context: making it current, and remembering the fault that ruined it.

use std::fmt::Display;
use std::ptr::null_mut;
use std::sync::OnceLock;

use crate::callback;
use crate::driver::{Outcome, Raw, Status, call, code, sys};
use crate::error::{Error, Failure, Result};

/// The statuses after which, by cuda.h, the context cannot be used again.
const FAULTS: [u32; 13] = [226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911];

pub(crate) struct Context {
    device: sys::CUdevice,
    /// Retained on first use and for good: other libraries in the process share it.
    primary: OnceLock<Raw<sys::CUctx_st>>,
    first_fault: OnceLock<String>,
}

/// Puts another library's context back when dropped.
struct Restore(sys::CUcontext);

impl Drop for Restore {
    fn drop(&mut self) {
        // SAFETY: the context was current on this thread a moment ago. Should its owner have
        // destroyed it since, the driver refuses, and there is nothing left to put back.
        let _ = unsafe { call!(cuCtxSetCurrent(self.0)) };
    }
}

impl Context {
    pub(crate) fn new(device: sys::CUdevice) -> Self {
        Self { device, primary: OnceLock::new(), first_fault: OnceLock::new() }
    }

    #[inline]
    pub(crate) fn raw(&self) -> Outcome<sys::CUcontext> {
        if let Some(primary) = self.primary.get() {
            return Ok(primary.0);
        }
        let mut context = null_mut();
        // SAFETY: the driver writes one handle. Racing threads get the same one.
        unsafe { call!(cuDevicePrimaryCtxRetain(&mut context, self.device)) }?;
        Ok(self.primary.get_or_init(|| Raw(context)).0)
    }

    /// Does driver work with this context current. `attempt` completes "Could not".
    #[inline]
    pub(crate) fn run<T>(
        &self,
        attempt: impl Display,
        work: impl FnOnce() -> Outcome<T>,
    ) -> Result<T> {
        if callback::is_running() {
            return Err(refusal_in_callback(&attempt));
        }
        self.within(work).map_err(|status| self.error(status, &attempt))
    }

    #[inline]
    pub(crate) fn within<T>(&self, work: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
        self.enter().and_then(|_restore| work())
    }

    /// A thread that had no context keeps this one, which makes its next call cheaper.
    #[inline]
    fn enter(&self) -> Outcome<Option<Restore>> {
        let ours = self.raw()?;
        let mut found = null_mut();
        // SAFETY: the driver writes one handle.
        unsafe { call!(cuCtxGetCurrent(&mut found)) }?;
        if found == ours {
            return Ok(None);
        }
        // SAFETY: the primary context is never released.
        unsafe { call!(cuCtxSetCurrent(ours)) }?;
        Ok((!found.is_null()).then(|| Restore(found)))
    }

    #[cold]
    pub(crate) fn error(&self, status: Status, attempt: &dyn Display) -> Error {
        let mut failure = Failure::of(status, attempt);
        let advice = if let Some(first) = self.first_fault.get() {
            format!("An earlier fault left the device unusable in this process: {first}")
        } else if FAULTS.contains(&failure.code) {
            self.first_fault.get_or_init(|| failure.message.clone());
            "Earlier GPU work faulted, and the device is unusable until the process ends".into()
        } else {
            return failure.into();
        };
        failure.fault = true;
        Error::from(failure).with_advice(advice)
    }
}

#[cold]
fn refusal_in_callback(attempt: &dyn Display) -> Error {
    let message = format!("Could not {attempt}: a stream callback must not call CUDA");
    Failure::new(code::NOT_PERMITTED, message).into()
}
