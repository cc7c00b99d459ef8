//! A device's primary context: making it current, and remembering the fault that ruined it.

use std::fmt::Display;
use std::ptr::null_mut;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::device::fault::{self, Fault};
use crate::device::stream_room;
use crate::device::usage::Usage;
use crate::driver::thread_state::refuse_in_callback;
use crate::driver::{self, Outcome, Raw, Status, call, error_code, sys};
use crate::error::{Error, Failure, Result};

pub(crate) struct Context {
    device: sys::CUdevice,
    /// Retained on first use and for good: other libraries in the process share it.
    primary: OnceLock<Primary>,
    was_reset: AtomicBool,
    pub(crate) fault: Fault,
    pub(crate) usage: Usage,
}

struct Primary {
    raw: Raw<sys::CUctx_st>,
    /// The context's id. A reset changes it, but not the context's handle.
    id: u64,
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
        Self {
            device,
            primary: OnceLock::new(),
            was_reset: AtomicBool::new(false),
            fault: Fault::default(),
            usage: Usage::default(),
        }
    }

    #[inline(always)]
    pub(crate) fn raw(&self) -> Outcome<sys::CUcontext> {
        self.primary().map(|primary| primary.raw.0)
    }

    #[inline(always)]
    fn primary(&self) -> Outcome<&Primary> {
        self.primary.get().map_or_else(|| self.retain(), Ok)
    }

    #[cold]
    fn retain(&self) -> Outcome<&Primary> {
        let (mut context, mut id) = (null_mut(), 0);
        // SAFETY: the driver writes one handle and one number. Racing threads get the same.
        unsafe {
            call!(cuDevicePrimaryCtxRetain(&mut context, self.device))?;
            call!(cuCtxGetId(context, &mut id))?;
        }
        if self.primary.set(Primary { raw: Raw(context), id }).is_ok() {
            self.enter().map(|_restore| stream_room::make())?;
        }
        self.primary()
    }

    /// Whether some call has found that another library reset the context, freeing all that we had.
    #[inline(always)]
    pub(crate) fn was_reset(&self) -> bool {
        self.was_reset.load(Relaxed)
    }

    #[inline(always)]
    fn check_for_reset(&self, primary: &Primary) -> Outcome {
        const DESTROYED: Status = Status::Code(error_code::CONTEXT_IS_DESTROYED);
        let mut id = 0;
        // SAFETY: the handle outlasts a reset, and the driver writes one number.
        match unsafe { call!(cuCtxGetId(primary.raw.0, &mut id)) } {
            Ok(()) if id == primary.id => Ok(()),
            Ok(()) | Err(DESTROYED) => {
                self.was_reset.store(true, Relaxed);
                Err(DESTROYED)
            }
            other => other,
        }
    }

    pub(crate) fn is_started(&self) -> bool {
        self.primary.get().is_some()
    }

    /// Does driver work with this context current. `attempt` completes "Could not".
    #[inline(always)]
    pub(crate) fn run<T>(
        &self,
        attempt: impl Display,
        work: impl FnOnce() -> Outcome<T>,
    ) -> Result<T> {
        refuse_in_callback(&attempt)?;
        self.within(work).map_err(|status| self.error(status, &attempt))
    }

    #[inline(always)]
    pub(crate) fn within<T>(&self, work: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
        self.enter().and_then(|_restore| work())
    }

    /// A thread that had no context keeps this one, which makes its next call cheaper.
    #[inline(always)]
    fn enter(&self) -> Outcome<Option<Restore>> {
        let primary = self.primary()?;
        self.check_for_reset(primary)?;
        let (ours, mut found) = (primary.raw.0, null_mut());
        // SAFETY: the driver writes one handle.
        unsafe { call!(cuCtxGetCurrent(&mut found)) }?;
        if found == ours { Ok(None) } else { Self::switch(ours, found) }
    }

    #[inline(never)]
    fn switch(ours: sys::CUcontext, found: sys::CUcontext) -> Outcome<Option<Restore>> {
        // SAFETY: the primary context is never released.
        unsafe { call!(cuCtxSetCurrent(ours)) }?;
        Ok((!found.is_null()).then(|| Restore(found)))
    }

    /// A fault fails every later call, so one more call tells it from a passing error.
    fn probe(&self) -> Outcome {
        // SAFETY: no pointers.
        self.within(|| driver::is_done(unsafe { call!(cuStreamQuery(null_mut())) })).map(drop)
    }

    /// Fails if work has faulted by now. Whatever status the probe gives twice is a fault.
    pub(crate) fn check_for_fault(&self, attempt: &dyn Display) -> Result<()> {
        refuse_in_callback(attempt)?;
        self.probe().map_err(|status| self.explain(Failure::of(status, attempt), true))
    }

    #[cold]
    pub(crate) fn error(&self, status: Status, attempt: &dyn Display) -> Error {
        let failure = Failure::of(status, attempt);
        let may_be_fault = fault::may_be_fault(failure.code);
        self.explain(failure, may_be_fault)
    }

    fn explain(&self, mut failure: Failure, may_be_fault: bool) -> Error {
        let is_confirmed =
            || matches!(self.probe(), Err(Status::Code(it)) if !fault::is_about_capture(it));
        let advice = if self.was_reset() {
            "Another library reset the device's primary context, which destroyed all that cudajvm \
             had there. cudajvm cannot use the device again in this process"
                .into()
        } else if self.fault.has_happened() || (may_be_fault && self.is_started() && is_confirmed())
        {
            self.fault.explain(&failure)
        } else if failure.code == error_code::OUT_OF_MEMORY
            && self.is_started()
            && let Ok(usage) = self.within(|| self.usage.describe(self.device))
        {
            return Error::from(failure).with_advice(usage);
        } else {
            return failure.into();
        };
        failure.fault = true;
        Error::from(failure).with_advice(advice)
    }
}
