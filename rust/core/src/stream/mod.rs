//! Queues of GPU work.

pub(crate) mod callback;
pub mod event;
pub mod nvtx;
pub mod scope;
pub(crate) mod spare_stream;
pub(crate) mod stream_ref;
pub(crate) mod workspace;

use std::fmt::Display;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use crate::device::Device;
use crate::device::PerDevice;
use crate::driver::thread_state::{ThreadState, refuse_in_capture};
use crate::driver::{self, Outcome, Raw, call, sys};
use crate::release::resource::Resource;
use crate::release::{Owned, ReleasePolicy};
use crate::stream::event::Event;
use crate::stream::stream_ref::Ending;
use crate::stream::workspace::Workspace;
use crate::sync::cutoff::Cutoffs;
use crate::sync::flush::Flushing;
use crate::sync::flush::Frees;
use crate::sync::mark::Mark;
use crate::sync::wait::Wait;
use crate::{Error, Result};

pub(crate) const NON_BLOCKING: u32 = sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32;

/// CU_STREAM_PER_THREAD.
const PER_THREAD: usize = 2;

pub const DEFAULT_STREAM_KIND: &str = "default stream";

pub struct Stream {
    device: &'static Device,
    raw: Raw<sys::CUstream_st>,
    /// Declared before `owned`, so that the end is marked before the stream is destroyed. A
    /// default stream never ends.
    pub(crate) ending: Option<Box<Ending>>,
    owned: Owned,
    /// Only a capture puts work here.
    for_capture: bool,
    /// Waits ask the stream itself. They do for a blocking stream, where a mark would also wait for
    /// what the default stream got later, unless another library might queue work unseen.
    is_polled: AtomicBool,
    cutoffs: Cutoffs,
    frees: Frees,
    pub(crate) workspace: Workspace,
}

impl Resource for Stream {
    fn kind(&self) -> &'static str {
        if self.ending.is_some() { "stream" } else { DEFAULT_STREAM_KIND }
    }

    fn release(&mut self) -> Result<Wait> {
        self.owned.release()
    }
}

#[cold]
fn belongs_to_capture(attempt: &dyn Display) -> Error {
    Error::State(format!("Could not {attempt}: the stream belongs to another thread's capture"))
}

impl Device {
    /// CUDA's legacy default stream.
    pub fn default_stream(&'static self) -> &'static Arc<Stream> {
        static ALL: PerDevice<OnceLock<Arc<Stream>>> = PerDevice::new();
        ALL.of(self).get_or_init(|| Stream::default_of(self).into())
    }
}

impl Stream {
    pub fn create(device: &'static Device, flags: u32, priority: i32) -> Result<Self> {
        // SAFETY: the driver writes one handle.
        let raw = Raw(device.get(format_args!("create a stream on {device}"), |raw| unsafe {
            Mark::reserve(device)?;
            call!(cuStreamCreateWithPriority(raw, flags, priority))
        })?);
        // SAFETY: this runs once, when no one can use the stream. Its queued work still runs.
        let destroy = move |_| unsafe { call!(cuStreamDestroy_v2(raw.get())) };
        Ok(Self {
            raw,
            ending: Some(Ending::new(device, raw, false).into()),
            owned: Owned::new(device, "destroy a stream", ReleasePolicy::AT_ONCE, destroy),
            is_polled: (flags & NON_BLOCKING == 0).into(),
            ..Self::default_of(device)
        })
    }

    /// Non-blocking, or the default stream would be unusable while this one captures.
    pub fn create_for_capture(device: &'static Device) -> Result<Self> {
        Ok(Self { for_capture: true, ..Self::create(device, NON_BLOCKING, 0)? })
    }

    fn default_of(device: &'static Device) -> Self {
        Self {
            device,
            raw: Raw(null_mut()),
            ending: None,
            owned: Owned::NOTHING,
            for_capture: false,
            is_polled: false.into(),
            cutoffs: Cutoffs::default(),
            frees: Frees::default(),
            workspace: Workspace::default(),
        }
    }

    /// Borrows another library's stream.
    ///
    /// # Safety
    /// `handle` is a CUstream that outlives the result.
    pub unsafe fn wrap(device: &'static Device, handle: usize) -> Result<Self> {
        if handle == PER_THREAD {
            let message = "CU_STREAM_PER_THREAD cannot be wrapped: it is another stream on each \
                           thread, and any thread may use a CudaStream. Create a stream instead";
            return Err(Error::Argument(message.into()));
        }
        let raw = Raw(handle as sys::CUstream);
        // SAFETY: the driver writes one handle, and the stream is alive.
        let context: sys::CUcontext = device
            .get("wrap a stream", |context| unsafe { call!(cuStreamGetCtx(raw.0, context)) })?;
        if device.raw_context() != Ok(context) {
            let message = format!("The stream does not belong to the primary context of {device}");
            return Err(Error::Argument(message));
        }
        Ok(Self {
            raw,
            ending: Some(Ending::new(device, raw, true).into()),
            ..Self::default_of(device)
        })
    }

    pub fn device(&self) -> &'static Device {
        self.device
    }

    pub(crate) fn frees(&self) -> &Frees {
        &self.frees
    }

    /// Whether a launch may be tried with no preparation, not even entering the context.
    #[inline(always)]
    pub(crate) fn takes_bare_launch(&self) -> bool {
        // The lowest handles stand for the default streams of whichever context is current.
        self.raw() as usize > PER_THREAD
            && !self.for_capture
            && ThreadState::current() == ThreadState::Ordinary
            && !self.cutoffs.is_wanted()
            && !self.device.was_reset()
    }

    /// Does driver work that queues on this stream.
    #[inline(always)]
    pub(crate) fn run<T>(
        &self,
        attempt: impl Display,
        work: impl FnOnce() -> Outcome<T>,
    ) -> Result<T> {
        self.inspect(attempt, || self.prepare_to_queue().and_then(|()| work()))
    }

    /// The context is current.
    #[inline(always)]
    pub(crate) fn prepare_to_queue(&self) -> Outcome {
        self.cutoffs.take_if_wanted(|| self.mark())
    }

    /// Does driver work that asks how far this stream has got.
    #[inline(always)]
    fn inspect<T>(&self, attempt: impl Display, work: impl FnOnce() -> Outcome<T>) -> Result<T> {
        refuse_in_capture(&attempt)?;
        if self.for_capture {
            return Err(belongs_to_capture(&attempt));
        }
        self.device.run(attempt, work)
    }

    pub(crate) fn raw(&self) -> sys::CUstream {
        self.raw.0
    }

    /// For another library.
    pub fn raw_handle(&self) -> usize {
        self.is_polled.store(false, Relaxed);
        self.raw() as usize
    }

    /// The context is current.
    #[inline]
    pub(crate) fn mark(&self) -> Outcome<Mark> {
        // SAFETY: the stream lives as long as `self`.
        unsafe { Mark::of_stream(self.device, self.raw()) }
    }

    pub(crate) fn query(&self) -> Outcome<bool> {
        // SAFETY: the stream lives as long as `self`.
        driver::is_done(unsafe { call!(cuStreamQuery(self.raw())) })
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

    /// Has this share of later kernels' accesses to a range persist in the L2 cache, and the rest stream
    /// through it. A size of 0 removes the policy.
    pub fn set_access_policy(&self, address: u64, bytes: usize, hit_ratio: f32) -> Result<()> {
        use sys::CUaccessProperty::*;
        // SAFETY: the value is a union, which any bytes may fill.
        let mut value: sys::CUstreamAttrValue = unsafe { std::mem::zeroed() };
        if bytes > 0 {
            value.accessPolicyWindow = sys::CUaccessPolicyWindow {
                base_ptr: address as _,
                num_bytes: bytes,
                hitRatio: hit_ratio,
                hitProp: CU_ACCESS_PROPERTY_PERSISTING,
                missProp: CU_ACCESS_PROPERTY_STREAMING,
            };
        }
        let which = sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW;
        // SAFETY: the stream lives as long as `self`, and the range is only a hint.
        self.inspect("set an access policy window", || unsafe {
            call!(cuStreamSetAttribute(self.raw(), which, &value))
        })
    }

    pub fn is_done(&self) -> Result<bool> {
        self.inspect("query a stream", || self.query())
    }

    /// The wait for all that work queued here now would come after.
    #[inline]
    pub fn earlier_work(&self, attempt: impl Display) -> Result<Wait> {
        // Querying the stream costs half as much as recording a mark. The default stream answers for
        // all blocking ones.
        let is_idle =
            || Ok(self.query()? && (self.raw().is_null() || self.device.default_stream().query()?));
        if !Flushing::of(self.device).is_needed(self.frees()) && self.inspect(&attempt, is_idle)? {
            return Ok(Wait::OVER);
        }
        self.run_and_wait(attempt, || Ok(()))
    }

    /// As `earlier_work`, but if that faults, the driver prints any failed assert.
    pub fn earlier_work_with_output(&self, attempt: impl Display) -> Result<Wait> {
        // After a fault no mark can be left, and only a synchronizing call prints.
        // SAFETY: the stream lives as long as `self`, and a faulted device runs nothing to wait for.
        let print = || unsafe { call!(cuStreamSynchronize(self.raw())) };
        self.run_and_wait(attempt, || Ok(())).inspect_err(|error| {
            if matches!(error, Error::Cuda(failure) if failure.fault) {
                let _ = self.device.within(print);
            }
        })
    }

    /// Queues work, and gives the wait for it.
    #[inline]
    pub(crate) fn run_and_wait(
        &self,
        attempt: impl Display,
        work: impl FnOnce() -> Outcome,
    ) -> Result<Wait> {
        let flush = Flushing::of(self.device).take(self.frees());
        let mark = self.run(&attempt, || work().and_then(|()| self.mark()))?;
        Wait::on(self.device, attempt, move || match mark.is_reached() {
            Ok(reached) if !(reached && flush) => Ok(reached),
            // A failed assert prints its message in the same way.
            _ => mark.flush_if_reached(),
        })
    }

    /// As `run_and_wait`, but the wait does not begin by spinning.
    #[inline]
    pub(crate) fn run_and_watch(
        &self,
        attempt: &'static str,
        work: impl FnOnce() -> Outcome,
        is_over: fn(&Mark) -> Outcome<bool>,
    ) -> Result<Wait> {
        let (device, mark) =
            (self.device, self.run(attempt, || work().and_then(|()| self.mark()))?);
        Ok(Wait::until(move || device.run(attempt, || is_over(&mark))))
    }

    /// The wait for the work so far, begun without spinning.
    pub fn when_done(&self) -> Result<Wait> {
        self.run_and_watch("finish a stream's work", || Ok(()), Mark::flush_if_reached)
    }

    /// Puts this stream's later work behind all that another, of any device, has so far.
    pub fn follow(&self, earlier: &Stream) -> Result<()> {
        let attempt = "order one stream after another";
        let mark = earlier.run(attempt, || earlier.mark())?;
        // SAFETY: the stream lives as long as `self`, and `run` makes its context current.
        self.run(attempt, || unsafe { mark.hold_back(self.raw()) })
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

    /// The wait for the work that was queued on this very stream.
    #[inline]
    pub fn synchronize(self: Arc<Self>) -> Result<Wait> {
        let (attempt, flushing) = ("wait for a stream", Flushing::of(self.device));
        if !self.is_polled.load(Relaxed) {
            return self.earlier_work(attempt);
        }
        let mut flush = false;
        if self.inspect(attempt, || {
            flush = flushing.take(self.frees());
            Ok(!flush && crate::sync::wait::spin(|| self.query())?)
        })? {
            return Ok(Wait::OVER);
        }
        let (device, cutoff) = (self.device, self.cutoffs.watch());
        let query = move || if flush { self.flush_if_idle() } else { self.query() };
        Wait::on(device, attempt, move || cutoff.is_reached(&query))
    }

    /// As [`Mark::flush_if_reached`]. Work that another thread queues between the two calls is waited
    /// for too.
    fn flush_if_idle(&self) -> Outcome<bool> {
        let is_idle = self.query();
        if is_idle != Ok(false) {
            // SAFETY: the stream lives as long as `self`.
            unsafe { call!(cuStreamSynchronize(self.raw())) }?;
        }
        is_idle
    }
}
