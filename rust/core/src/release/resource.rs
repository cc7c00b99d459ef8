//! Ownership of driver objects.

use std::any::Any;
use std::sync::Arc;

use crate::Result;
use crate::device::Device;
use crate::driver::thread_state::ThreadState;
use crate::memory::allocation::Allocation;
use crate::sync::wait::Wait;

/// An object that Java holds by handle. Whatever uses it holds an `Arc` of it.
pub trait Resource: Any + Send + Sync {
    /// What the user calls it, such as "buffer".
    fn kind(&self) -> &'static str;

    /// The state of an object that queued work can reach.
    fn allocation(&self) -> Option<&Arc<Allocation>> {
        None
    }

    /// Fails if this is memory that the work of another device than its own cannot use.
    fn allow_other(&self, _device: &Device) -> Result<()> {
        Ok(())
    }

    fn is_pinned(&self) -> bool {
        false
    }

    /// Releases the driver's object, which dropping would leave to the cleanup thread.
    fn release(&mut self) -> Result<Wait> {
        Ok(Wait::OVER)
    }

    /// Gives up the caller's share. The last owner releases here, and gets the driver's error. If others
    /// remain, or this thread must not call the driver, the cleanup thread releases later.
    fn close(mut self: Arc<Self>) -> Result<Wait> {
        match Arc::get_mut(&mut self) {
            Some(last) if ThreadState::current() == ThreadState::Ordinary => last.release(),
            _ => Ok(Wait::OVER),
        }
    }
}
