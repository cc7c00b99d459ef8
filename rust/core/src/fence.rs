//! The end of all work that a device has so far, on any stream and from any library.

use std::sync::{Arc, OnceLock};

use crate::capture_lock::Turn;
use crate::device::Device;
use crate::driver::{Outcome, Status, call, code};
use crate::mark::Mark;
use crate::scope_guard::ScopeGuard;
use crate::thread_state::{CaptureId, ThreadState};

/// The mark to wait for, or none if the work is done.
pub(crate) type Answer = Outcome<Option<Mark>>;

pub(crate) struct Fence {
    device: &'static Device,
    answer: Arc<OnceLock<Answer>>,
}

impl Fence {
    /// Never blocks. While captures run, the fence is placed when they have ended.
    pub(crate) fn new(device: &'static Device) -> Self {
        let answer = device.capture_lock.request();
        answer_requests(device, device.capture_lock.try_turn());
        Self { device, answer }
    }

    /// With `flush`, as [`Mark::flush_if_reached`].
    pub(crate) fn is_passed(&self, flush: bool) -> Outcome<bool> {
        if self.answer.get().is_none() {
            answer_requests(self.device, self.device.capture_lock.try_turn());
        }
        match self.answer.get() {
            None => Ok(false),
            Some(Ok(Some(mark))) if flush => self.device.within(|| mark.flush_if_reached()),
            Some(Ok(Some(mark))) => self.device.within(|| mark.is_reached()),
            Some(Ok(None)) => Ok(true),
            Some(Err(status)) => Err(*status),
        }
    }

    /// Nothing if it could not be placed yet, or if the driver is too old to mark all work.
    pub(crate) fn mark(&self) -> Option<&Mark> {
        self.answer.get()?.as_ref().ok()?.as_ref()
    }

    /// Whether a long capture keeps the fence from being placed.
    pub(crate) fn is_held_up(&self) -> bool {
        self.answer.get().is_none() && self.device.capture_lock.is_overdue()
    }

    /// Whether the driver can tell of a busy device without a thread that blocks in it.
    pub(crate) fn is_cheap(&self) -> bool {
        !matches!(self.answer.get(), Some(Ok(None)))
    }
}

/// Runs a capture, which no fence will disturb.
pub(crate) fn capturing<T>(
    device: &'static Device,
    id: CaptureId,
    capture: impl FnOnce() -> T,
) -> T {
    let began = device.capture_lock.begin_capture();
    let _end = ScopeGuard(|| answer_requests(device, device.capture_lock.end_capture(began)));
    ThreadState::Capturing(id).during(capture)
}

fn answer_requests(device: &'static Device, turn: Option<Turn<'static, Answer>>) {
    let Some(turn) = turn else { return };
    match device.within(|| Mark::of_context(device)) {
        Err(Status::Missing("cuCtxRecordEvent")) => synchronize_aside(device, turn),
        mark => turn.answer(mark.map(Some)),
    }
}

/// Before CUDA 12.5 the only way is to block in the driver. One thread does so for all who wait.
fn synchronize_aside(device: &'static Device, turn: Turn<'static, Answer>) {
    let (sender, turns) = std::sync::mpsc::channel::<Turn<Answer>>();
    let wait = move || {
        for turn in turns {
            // SAFETY: no pointers.
            turn.answer(device.within(|| unsafe { call!(cuCtxSynchronize()) }).map(|()| None));
        }
    };
    // If no thread can start, the turn comes back from `send`.
    let _ = std::thread::Builder::new().name("cudajvm-wait".into()).spawn(wait);
    if let Err(unsent) = sender.send(turn) {
        unsent.0.answer(Err(Status::Code(code::OUT_OF_MEMORY)));
    }
}
