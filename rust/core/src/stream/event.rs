//! The user's events.

use std::sync::Arc;

use crate::Result;
use crate::device::Device;
use crate::driver::thread_state::refuse_in_capture;
use crate::driver::{self, Outcome, Raw, call, error_code, sys};
use crate::lock::Mutex;
use crate::release::resource::Resource;
use crate::release::{Owned, ReleasePolicy};
use crate::stream::predecessors::Predecessors;
use crate::stream::{NON_BLOCKING, Stream};
use crate::sync::cutoff::Cutoffs;
use crate::sync::flush;
use crate::sync::mark::Mark;
use crate::sync::wait::Wait;

pub struct Event {
    device: &'static Device,
    raw: Raw<sys::CUevent_st>,
    owned: Owned,
    cutoffs: Cutoffs,
    /// Those of its latest record.
    predecessors: Mutex<Predecessors>,
}

impl Resource for Event {
    fn kind(&self) -> &'static str {
        "event"
    }

    fn release(&mut self) -> Result<Wait> {
        self.owned.release()
    }
}

impl Event {
    pub fn create(device: &'static Device, flags: u32) -> Result<Self> {
        // SAFETY: the driver writes one handle.
        let raw = device.get(format_args!("create an event on {device}"), |raw| unsafe {
            call!(cuEventCreate(raw, flags))
        })?;
        Ok(Self::owning(device, raw))
    }

    pub(crate) fn owning(device: &'static Device, raw: sys::CUevent) -> Self {
        let raw = Raw(raw);
        // SAFETY: this runs once, when no one can use the event. A pending record is allowed.
        let destroy = move |_| unsafe { call!(cuEventDestroy_v2(raw.get())) };
        let owned = Owned::new(device, "destroy an event", ReleasePolicy::AT_ONCE, destroy);
        Self { device, raw, owned, cutoffs: Cutoffs::default(), predecessors: Mutex::default() }
    }

    pub(crate) fn device(&self) -> &'static Device {
        self.device
    }

    pub(crate) fn raw(&self) -> sys::CUevent {
        self.raw.0
    }

    pub fn raw_handle(&self) -> usize {
        self.raw() as usize
    }

    pub fn record(&self, stream: &Stream) -> Result<()> {
        stream.run("record an event", || {
            self.cutoffs.take_if_wanted(|| self.device.within(|| self.copy_record()))?;
            let predecessors = stream.timeline.predecessors_of_end();
            // SAFETY: both are borrowed for the call.
            unsafe { call!(cuEventRecord(self.raw(), stream.raw())) }?;
            *self.predecessors.lock() = predecessors;
            Ok(())
        })
    }

    pub fn predecessors(&self) -> Predecessors {
        self.predecessors.lock().clone()
    }

    /// Marks the event's present record, which a later record would replace. It takes a stream that
    /// waits for it.
    fn copy_record(&self) -> Outcome<Mark> {
        let mut stream = std::ptr::null_mut();
        // SAFETY: the stream lives from its creation to its destruction here, and the event as long
        // as `self`.
        unsafe {
            call!(cuStreamCreateWithPriority(&mut stream, NON_BLOCKING, 0))?;
            let mark = call!(cuStreamWaitEvent(stream, self.raw(), 0))
                .and_then(|()| Mark::of_stream(self.device, stream));
            call!(cuStreamDestroy_v2(stream)).and(mark)
        }
    }

    fn query(&self) -> Outcome<bool> {
        // SAFETY: the event lives as long as `self`.
        driver::is_done(unsafe { call!(cuEventQuery(self.raw())) })
    }

    pub fn is_done(&self) -> Result<bool> {
        refuse_in_capture(&"query an event")?;
        self.device.run("query an event", || self.query())
    }

    /// The wait for the record that the event has now.
    pub fn synchronize(self: Arc<Self>) -> Result<Wait> {
        let attempt = "wait for an event";
        refuse_in_capture(&attempt)?;
        let (device, cutoff) = (self.device, self.cutoffs.watch());
        let query = move || {
            let reached = self.query();
            if reached.is_err() || (reached == Ok(true) && flush::is_needed(device)) {
                // SAFETY: the event lives as long as `self`.
                unsafe { call!(cuEventSynchronize(self.raw())) }?;
            }
            reached
        };
        Wait::on(device, attempt, move || cutoff.is_reached(&query))
    }

    pub fn millis_since(&self, start: &Event) -> Result<f32> {
        refuse_in_capture(&"measure the time between two events")?;
        // SAFETY: both are borrowed for the call, and the driver writes one float.
        let millis = self.device.get("measure the time between two events", |millis| unsafe {
            call!(cuEventElapsedTime(millis, start.raw(), self.raw()))
        });
        millis.map_err(|error| match error.code() {
            Some(error_code::NOT_READY) => error.with_advice("Synchronize both events first"),
            Some(error_code::INVALID_HANDLE) => {
                error.with_advice("Both must have been recorded, and created with timing")
            }
            _ => error,
        })
    }
}
