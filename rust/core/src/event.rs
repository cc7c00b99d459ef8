//! Marks in a stream.

use crate::Result;
use crate::device::Device;
use crate::driver::{self, Raw, call, code, sys};
use crate::resource::{Owned, Resource};
use crate::role::Role;
use crate::stream::Stream;

pub struct Event {
    device: &'static Device,
    raw: Raw<sys::CUevent_st>,
    owned: Owned,
}

impl Resource for Event {
    fn kind(&self) -> &'static str {
        "event"
    }

    fn release(&mut self) -> Result<()> {
        self.owned.release()
    }
}

impl Event {
    pub fn create(device: &'static Device, flags: u32) -> Result<Self> {
        // SAFETY: the driver writes one handle.
        let raw = Raw(device.get(format_args!("create an event on {device}"), |raw| unsafe {
            call!(cuEventCreate(raw, flags))
        })?);
        // SAFETY: this runs once, when no one can use the event. A pending record is allowed.
        let destroy = move || unsafe { call!(cuEventDestroy_v2(raw.get())) };
        Ok(Self { device, raw, owned: Owned::new(device, "destroy an event", destroy) })
    }

    pub(crate) fn raw(&self) -> sys::CUevent {
        self.raw.0
    }

    pub fn raw_handle(&self) -> usize {
        self.raw() as usize
    }

    pub fn record(&self, stream: &Stream) -> Result<()> {
        // SAFETY: both are borrowed for the call.
        stream.run("record an event", || unsafe { call!(cuEventRecord(self.raw(), stream.raw())) })
    }

    pub fn is_done(&self) -> Result<bool> {
        Role::Capture.forbids(&"query an event")?;
        // SAFETY: the event lives as long as `self`.
        self.device
            .run("query an event", || driver::is_done(unsafe { call!(cuEventQuery(self.raw())) }))
    }

    pub fn synchronize(&self) -> Result<()> {
        Role::Capture.forbids(&"wait for an event")?;
        // SAFETY: the event lives as long as `self`.
        self.device.run("wait for an event", || unsafe { call!(cuEventSynchronize(self.raw())) })
    }

    pub fn millis_since(&self, start: &Event) -> Result<f32> {
        Role::Capture.forbids(&"time two events")?;
        // SAFETY: both are borrowed for the call, and the driver writes one float.
        let millis = self.device.get("time two events", |millis| unsafe {
            call!(cuEventElapsedTime(millis, start.raw(), self.raw()))
        });
        millis.map_err(|error| match error.code() {
            Some(code::NOT_READY) => error.with_advice("Synchronize both events first"),
            Some(code::INVALID_HANDLE) => {
                error.with_advice("Both must have been recorded, and created with timing")
            }
            _ => error,
        })
    }
}
