//! Queues of GPU work.

use std::ptr::null_mut;

use crate::device::Device;
use crate::driver::{self, Raw, call, sys};
use crate::event::Event;
use crate::resource::{Owned, Resource};
use crate::{Error, Result, callback};

pub(crate) const NON_BLOCKING: u32 = sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32;

pub struct Stream {
    device: &'static Device,
    raw: Raw<sys::CUstream_st>,
    owned: Owned,
}

impl Resource for Stream {
    fn kind(&self) -> &'static str {
        "stream"
    }

    fn release(&mut self) -> Result<()> {
        self.owned.release()
    }
}

impl Stream {
    pub fn create(device: &'static Device, flags: u32, priority: i32) -> Result<Self> {
        // SAFETY: the driver writes one handle.
        let raw = Raw(device.get(format_args!("create a stream on {device}"), |raw| unsafe {
            call!(cuStreamCreateWithPriority(raw, flags, priority))
        })?);
        // SAFETY: this runs once, when no one can use the stream. Its queued work still runs.
        let destroy = move || unsafe { call!(cuStreamDestroy_v2(raw.get())) };
        Ok(Self { device, raw, owned: Owned::new(device, "destroy a stream", destroy) })
    }

    /// The device's legacy default stream.
    #[inline]
    pub fn default_of(device: &'static Device) -> Self {
        Self { device, raw: Raw(null_mut()), owned: Owned::NOTHING }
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
        Ok(Self { device, raw, owned: Owned::NOTHING })
    }

    pub fn device(&self) -> &'static Device {
        self.device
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
        self.device
            .run("query a stream", || driver::is_done(unsafe { call!(cuStreamQuery(self.raw())) }))
    }

    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: the stream lives as long as `self`.
        self.device.run("wait for a stream", || unsafe { call!(cuStreamSynchronize(self.raw())) })
    }

    pub fn wait_for(&self, event: &Event) -> Result<()> {
        // SAFETY: both are borrowed; the driver keeps what it needs of the event.
        self.device.run("make a stream wait for an event", || unsafe {
            call!(cuStreamWaitEvent(self.raw(), event.raw(), 0))
        })
    }

    /// Runs `callback` once after the work queued so far, with the stream's status.
    pub fn add_callback(&self, callback: impl FnOnce(u32) + Send + 'static) -> Result<()> {
        // SAFETY: the stream lives as long as `self`, and `run` makes its context current.
        self.device.run("add a callback", || unsafe { callback::queue(self.raw(), callback) })
    }
}
