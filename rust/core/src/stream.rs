//! Queues of GPU work.

use std::fmt::Display;
use std::ops::Deref;
use std::ptr::null_mut;
use std::sync::Arc;

use crate::device::Device;
use crate::driver::{self, Outcome, Raw, call, sys};
use crate::event::Event;
use crate::resource::{Owned, Resource};
use crate::role::Role;
use crate::{Error, Result, callback};

pub(crate) const NON_BLOCKING: u32 = sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32;

pub struct Stream {
    device: &'static Device,
    raw: Raw<sys::CUstream_st>,
    owned: Owned,
    /// Only a capture puts work here.
    for_capture: bool,
}

/// A stream that the caller holds, or a default stream, which needs no holding.
pub enum AnyStream {
    Default(Stream),
    Open(Arc<Stream>),
}

impl Deref for AnyStream {
    type Target = Stream;

    #[inline(always)]
    fn deref(&self) -> &Stream {
        match self {
            Self::Default(stream) => stream,
            Self::Open(stream) => stream,
        }
    }
}

impl Resource for Stream {
    fn kind(&self) -> &'static str {
        "stream"
    }

    fn release(&mut self) -> Result<()> {
        self.owned.release()
    }
}

#[cold]
fn belongs_to_capture(attempt: &dyn Display) -> Error {
    Error::State(format!("Could not {attempt}: the stream belongs to another thread's capture"))
}

impl Stream {
    pub fn create(device: &'static Device, flags: u32, priority: i32) -> Result<Self> {
        // SAFETY: the driver writes one handle.
        let raw = Raw(device.get(format_args!("create a stream on {device}"), |raw| unsafe {
            call!(cuStreamCreateWithPriority(raw, flags, priority))
        })?);
        // SAFETY: this runs once, when no one can use the stream. Its queued work still runs.
        let destroy = move || unsafe { call!(cuStreamDestroy_v2(raw.get())) };
        Ok(Self {
            device,
            raw,
            owned: Owned::new(device, "destroy a stream", destroy),
            for_capture: false,
        })
    }

    /// Non-blocking, or the default stream would be unusable while this one captures.
    pub fn create_for_capture(device: &'static Device) -> Result<Self> {
        Ok(Self { for_capture: true, ..Self::create(device, NON_BLOCKING, 0)? })
    }

    /// The device's legacy default stream.
    #[inline(always)]
    pub fn default_of(device: &'static Device) -> Self {
        Self { device, raw: Raw(null_mut()), owned: Owned::NOTHING, for_capture: false }
    }

    /// Borrows another library's stream.
    ///
    /// # Safety
    /// `handle` is a CUstream that outlives the result.
    pub unsafe fn wrap(device: &'static Device, handle: usize) -> Result<Self> {
        let raw = Raw(handle as sys::CUstream);
        // SAFETY: the driver writes one handle, and the caller vouches for the stream.
        let context: sys::CUcontext = device
            .get("wrap a stream", |context| unsafe { call!(cuStreamGetCtx(raw.0, context)) })?;
        if device.raw_context() != Ok(context) {
            let message = format!("The stream does not belong to the primary context of {device}");
            return Err(Error::Argument(message));
        }
        Ok(Self { device, raw, owned: Owned::NOTHING, for_capture: false })
    }

    pub fn device(&self) -> &'static Device {
        self.device
    }

    /// Whether work that needs only this stream's context may be tried without entering that.
    #[inline(always)]
    pub(crate) fn names_its_context(&self) -> bool {
        // The lowest handles stand for the default streams of whichever context is current.
        self.raw_handle() > 2 && !self.for_capture && Role::current() == Role::Free
    }

    /// Does driver work that queues on this stream or waits for it.
    #[inline(always)]
    pub(crate) fn run<T>(
        &self,
        attempt: impl Display,
        work: impl FnOnce() -> Outcome<T>,
    ) -> Result<T> {
        Role::Capture.forbids(&attempt)?;
        if self.for_capture {
            return Err(belongs_to_capture(&attempt));
        }
        self.device.run(attempt, work)
    }

    pub(crate) fn raw(&self) -> sys::CUstream {
        self.raw.0
    }

    pub fn raw_handle(&self) -> usize {
        self.raw() as usize
    }

    pub fn flags(&self) -> Result<u32> {
        // SAFETY: the stream lives as long as `self`, and the driver writes one int.
        self.device.get("read a stream's flags", |flags| unsafe {
            call!(cuStreamGetFlags(self.raw(), flags))
        })
    }

    pub fn priority(&self) -> Result<i32> {
        // SAFETY: the stream lives as long as `self`, and the driver writes one int.
        self.device.get("read a stream's priority", |priority| unsafe {
            call!(cuStreamGetPriority(self.raw(), priority))
        })
    }

    pub fn is_done(&self) -> Result<bool> {
        // SAFETY: the stream lives as long as `self`.
        self.run("query a stream", || driver::is_done(unsafe { call!(cuStreamQuery(self.raw())) }))
    }

    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: the stream lives as long as `self`.
        self.run("wait for a stream", || unsafe { call!(cuStreamSynchronize(self.raw())) })
    }

    pub fn wait_for(&self, event: &Event) -> Result<()> {
        // SAFETY: both are borrowed; the driver keeps what it needs of the event.
        self.run("make a stream wait for an event", || unsafe {
            call!(cuStreamWaitEvent(self.raw(), event.raw(), 0))
        })
    }

    /// Runs `callback` once after the work queued so far, with the stream's status.
    pub fn add_callback(&self, callback: impl FnOnce(u32) + Send + 'static) -> Result<()> {
        // SAFETY: the stream lives as long as `self`, and `run` makes its context current.
        self.run("add a callback", || unsafe { callback::queue(self.raw(), callback) })
    }
}
