//! Ownership of driver objects, and when they are released.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, OnceLock};

use crate::device::Device;
use crate::driver::Outcome;
use crate::role::Role;
use crate::stream::AnyStream;
use crate::{Error, Result};

/// An object that Java holds by handle. Whatever uses it holds an `Arc` of it.
pub trait Resource: Any + Send + Sync {
    /// What the user calls it, such as "buffer".
    fn kind(&self) -> &'static str;

    /// Whether `note` must be called. Only a release that does not wait for the whole device cares.
    fn takes_notes(&self) -> bool {
        false
    }

    /// Hears of work that is about to use this.
    fn note(&self, _user: User) -> Result<()> {
        Ok(())
    }

    /// Releases the driver's object now. Only `close` calls this, as the last owner.
    fn release(&mut self) -> Result<()>;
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

/// Gives up the caller's share. The last owner releases here and gets the driver's error; if
/// others remain, or this thread must not wait for the device, the cleanup thread releases later.
pub fn close(mut resource: Arc<dyn Resource>) -> Result<()> {
    match Arc::get_mut(&mut resource) {
        Some(last) if Role::current() == Role::Free => last.release(),
        _ => Ok(()),
    }
}

/// Sets who hears of a release that failed on the cleanup thread.
pub fn on_cleanup_error(report: fn(&Error)) {
    REPORT.get_or_init(|| report);
}

static REPORT: OnceLock<fn(&Error)> = OnceLock::new();

/// The duty to destroy one driver object.
pub(crate) struct Owned(Option<Release>);

struct Release {
    device: &'static Device,
    attempt: &'static str,
    destroy: Box<dyn FnOnce() -> Outcome + Send + Sync>,
}

impl Release {
    fn run(self) -> Result<()> {
        self.device.run(self.attempt, self.destroy)
    }
}

impl Owned {
    /// For an object that belongs to the driver or to another library.
    pub(crate) const NOTHING: Self = Self(None);

    /// `destroy` runs once, in the device's context. `attempt` completes "Could not".
    pub(crate) fn new(
        device: &'static Device,
        attempt: &'static str,
        destroy: impl FnOnce() -> Outcome + Send + Sync + 'static,
    ) -> Self {
        Self(Some(Release { device, attempt, destroy: Box::new(destroy) }))
    }

    /// If the context cannot be entered, the duty stays for the cleanup thread.
    pub(crate) fn release(&mut self) -> Result<()> {
        let Some(Release { device, attempt, .. }) = self.0 else { return Ok(()) };
        device.run(attempt, || self.0.take().map_or(Ok(()), |release| (release.destroy)()))
    }
}

/// The last `Arc` may be dropped inside a launch or a callback, and a release can block for as
/// long as a kernel runs. So it goes to the cleanup thread, which keeps the order of the drops.
impl Drop for Owned {
    #[inline]
    fn drop(&mut self) {
        if let Some(release) = self.0.take() {
            defer(release);
        }
    }
}

#[cold]
fn defer(release: Release) {
    static QUEUE: OnceLock<Sender<Release>> = OnceLock::new();
    let queue = QUEUE.get_or_init(|| {
        let (queue, releases) = channel::<Release>();
        // If no thread can start, `send` fails below, and the object leaks.
        let _ = std::thread::Builder::new().name("cudajvm-cleanup".into()).spawn(move || {
            for release in releases {
                // The panic hook prints a panic; later releases must still run.
                let _ = catch_unwind(AssertUnwindSafe(|| release.run().map_err(report)));
            }
        });
        queue
    });
    if let Err(unsent) = queue.send(release) {
        report(Error::State(format!("Could not {}: no cleanup thread", unsent.0.attempt)));
    }
}

fn report(error: Error) {
    if let Some(report) = REPORT.get() {
        report(&error);
    }
}
