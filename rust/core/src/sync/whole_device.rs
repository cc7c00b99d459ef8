//! The waits for all of a device's work.

use super::fence::Fence;
use super::flush;
use super::wait::Wait;
use crate::Result;
use crate::device::Device;
use crate::driver::thread_state::{ThreadState, refuse_in_capture};
use crate::stream::timeline::Timeline;

impl Device {
    /// The wait for the captures under way, and then for all queued work.
    pub fn synchronize(&'static self) -> Result<Wait> {
        let attempt = format_args!("synchronize {self}");
        refuse_in_capture(&attempt)?;
        self.run(attempt, || Ok(()))?;
        let (reach_all, fence) = (Timeline::end_all(self), Fence::new(self));
        Wait::on(self, attempt, move || {
            // A failed assert prints its message in a flush.
            let passed = fence
                .is_passed(flush::is_needed(self))
                .inspect_err(|_| _ = fence.is_passed(true))?;
            passed.then(&reach_all);
            Ok(passed)
        })
    }

    /// For a call that would otherwise wait inside the driver, where other threads stall too. This
    /// wait is only a courtesy to them, so captures end it, and it reports no error.
    pub fn wait_outside_driver(&'static self) -> Result<Wait> {
        if ThreadState::current() != ThreadState::Ordinary {
            return Ok(Wait::OVER);
        }
        let fence = Fence::new(self);
        let is_over = move || Ok(fence.is_passed(false).unwrap_or(true) || fence.is_held_up());
        Wait::on(self, format_args!("use {self}"), is_over)
    }

    /// Refuses further launches that use the peer's memory, and gives the wait for the earlier ones.
    pub fn revoke_peer_access(&'static self, peer: &Device) -> Result<Wait> {
        if !self.has_peer_access(peer) || ThreadState::current() != ThreadState::Ordinary {
            let attempt = format_args!("end the access of {self} to {peer}");
            return refuse_in_capture(&attempt).map(|()| Wait::OVER);
        }
        self.forget_peer_access(peer);
        self.synchronize()
    }
}
