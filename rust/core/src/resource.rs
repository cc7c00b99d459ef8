//! Ownership of driver objects.

use std::any::Any;
use std::sync::Arc;

use crate::Result;
use crate::device::Device;
use crate::role::Role;
use crate::stream::AnyStream;
use crate::wait::Wait;

/// An object that Java holds by handle. Whatever uses it holds an `Arc` of it.
pub trait Resource: Any + Send + Sync {
    /// What the user calls it, such as "buffer".
    fn kind(&self) -> &'static str;

    /// Whether `note` must be called.
    fn takes_notes(&self) -> bool {
        false
    }

    /// Hears of work that is about to use this, and may refuse it.
    fn note(&self, _user: User) -> Result<()> {
        Ok(())
    }

    /// The wait until any stream may use this. It must be over before a note of [`User::Anywhere`].
    fn allocation(&self) -> Result<Wait> {
        Ok(Wait::OVER)
    }

    /// Releases the driver's object. Only `close` calls this, as the last owner.
    fn release(&mut self) -> Result<Wait>;
}

#[derive(Clone, Copy)]
pub enum User<'a> {
    Stream(&'a AnyStream),
    /// A texture or a graph, through which any stream of the device may use it at any time.
    Anywhere(&'a Device),
}

impl User<'_> {
    pub(crate) fn device(&self) -> &Device {
        match self {
            Self::Stream(stream) => stream.device(),
            Self::Anywhere(device) => device,
        }
    }
}

/// Gives up the caller's share. The last owner gets the wait for the release, with the driver's
/// error. If others remain, or this thread must not wait, the cleanup thread releases later.
pub fn close(mut resource: Arc<dyn Resource>) -> Result<Wait> {
    match Arc::get_mut(&mut resource) {
        Some(last) if Role::current() == Role::Free => last.release(),
        _ => Ok(Wait::OVER),
    }
}
