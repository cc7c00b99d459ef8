//! Releasing a driver object, once no call and no queued work can use it.
//!
//! An object is a `Resource` in an `Arc`. Its `Owned` holds the duty to destroy it, and a
//! `ReleasePolicy` that says whose work may use it. A release goes through these states:
//!
//! 1. **Open.** The bridge's handle table has one `Arc`. Each running call has another, and so has each
//!    graph or texture that points to the object.
//! 2. **Closed.** Java's `close` takes the table's `Arc`. If that is the last, and the thread may call the
//!    driver, `Owned::release` goes on with step 3. Otherwise the last `Arc` is dropped later, perhaps inside
//!    a launch or a callback, and `Owned::drop` goes straight to step 4. Memory stays here for as long as
//!    anything open points to it, and then learns its pending uses (`memory/allocation`).
//! 3. **Checked.** If those uses are over, the closing thread does step 6 itself. Where they are unknown,
//!    `Fences::new` marks the end of the queued work on each device that may use the object.
//! 4. **In the backlog.** The device's cleanup thread (`cleanup.rs`) polls the uses or the fences. `close`
//!    has returned, unless the policy says that it is awaited.
//! 5. **Put off.** The driver frees some kinds of object only on an idle device. Those stay in `put_off.rs`
//!    until the device is idle, until an allocation takes them or needs their memory (`backlog::drain`), or
//!    until too many have gathered. An allocation that finds none lets step 4 catch up, and looks again.
//! 6. **Destroyed.** `Release::run` makes the driver's call. An error goes to the `close` that is still
//!    under way, and otherwise to the log.
//!
//! A long capture keeps fences from being placed. A release whose driver call can wait by itself then
//! skips from step 4 to step 6.

pub mod backlog;
mod cleanup;
pub(crate) mod put_off;
pub mod resource;

use crate::Result;
use crate::device::Device;
use crate::device::system::system;
use crate::driver::{Outcome, Status, error_code};
use crate::release::put_off::Shape;
use crate::stream::timeline::Points;
use crate::sync::fence::Fence;
use crate::sync::wait::{self, Wait};

/// Whose queued work may use an object.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Users {
    /// The driver keeps what queued work needs of it.
    None,
    /// Its device, and those that have had peer access to that.
    Peers,
    AllDevices,
}

impl Users {
    /// The object's device comes first.
    pub(crate) fn devices(self, device: &'static Device) -> impl Iterator<Item = &'static Device> {
        let may_use = move |other: &&Device| {
            other.ordinal() != device.ordinal()
                && other.is_started()
                && (self == Self::AllDevices || other.has_had_peer_access(device))
        };
        let devices = system().map_or(&[][..], |system| &system.devices);
        [device].into_iter().chain(devices.iter().filter(may_use))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct ReleasePolicy {
    pub users: Users,
    /// The driver's call can wait for the device itself, which needs no fence. That stalls other
    /// threads, so it is the last resort, for when a long capture allows no fence.
    pub driver_can_wait: bool,
    /// The driver's call always waits for the device. It is put off while the device is busy, and
    /// meanwhile the object takes up this many bytes.
    pub needs_idle_device: Option<usize>,
    /// All work of the users counts, even if the object's own uses are known.
    pub needs_fence: bool,
    /// So it does with this too, and `close` returns only after that work.
    pub is_awaited: bool,
    /// The shape and the address or handle of an object that an allocation may take while it is put off.
    pub spare: Option<(Shape, usize)>,
}

impl ReleasePolicy {
    pub(crate) const AT_ONCE: Self = Self::after(Users::None);

    pub(crate) const fn after(users: Users) -> Self {
        Self {
            users,
            driver_can_wait: false,
            needs_idle_device: None,
            needs_fence: false,
            is_awaited: false,
            spare: None,
        }
    }

    pub(crate) const fn awaited(users: Users) -> Self {
        Self { is_awaited: true, ..Self::after(users) }
    }

    pub(crate) const fn when_idle(users: Users, bytes: usize) -> Self {
        Self { driver_can_wait: true, needs_idle_device: Some(bytes), ..Self::after(users) }
    }
}

pub(crate) struct Release {
    pub device: &'static Device,
    pub attempt: &'static str,
    pub policy: ReleasePolicy,
    /// The uses that it must come after. Nothing if only fences can tell.
    pub after: Option<Points>,
    /// Is told whether the work that may use the object is known to be done.
    destroy: Box<dyn FnOnce(bool) -> Outcome + Send + Sync>,
}

impl Release {
    /// `waited` tells whether the fences were passed, or why that cannot be known.
    pub(crate) fn run(self, waited: Outcome<bool>) -> Result<()> {
        self.device.run(self.attempt, || self.run_in_context(waited))
    }

    fn run_in_context(self, waited: Outcome<bool>) -> Outcome {
        let waited = match waited {
            // Another library is capturing.
            Err(Status::Code(error_code::STREAM_CAPTURE_UNSUPPORTED))
                if self.policy.driver_can_wait =>
            {
                Ok(false)
            }
            other => other,
        };
        waited.and((self.destroy)(waited == Ok(true)))
    }
}

/// Fences on the device of an object, and on the others that may be using it.
pub(crate) struct Fences {
    pub own: Fence,
    others: Vec<Fence>,
}

impl Fences {
    pub(crate) fn new(device: &'static Device, users: Users) -> Self {
        Self {
            own: Fence::new(device),
            others: users.devices(device).skip(1).map(Fence::new).collect(),
        }
    }

    pub(crate) fn are_passed(&self) -> Outcome<bool> {
        // Another device that faulted runs nothing more, and its own next call reports the fault.
        let others_are = self.others.iter().all(|it| it.is_passed(false).unwrap_or(true));
        Ok(others_are && self.own.is_passed(false)?)
    }

    pub(crate) fn are_held_up(&self) -> bool {
        self.own.is_held_up() || self.others.iter().any(Fence::is_held_up)
    }
}

/// The duty to destroy one driver object.
pub(crate) struct Owned(Option<Box<Release>>);

impl Owned {
    /// For an object that belongs to the driver or to another library.
    pub(crate) const NOTHING: Self = Self(None);

    /// `destroy` runs once, in the device's context. `attempt` completes "Could not".
    pub(crate) fn new(
        device: &'static Device,
        attempt: &'static str,
        policy: ReleasePolicy,
        destroy: impl FnOnce(bool) -> Outcome + Send + Sync + 'static,
    ) -> Self {
        Self(Some(Box::new(Release {
            device,
            attempt,
            policy,
            after: None,
            destroy: Box::new(destroy),
        })))
    }

    /// Nothing once it is released, or if there never was a duty.
    pub(crate) fn policy_mut(&mut self) -> Option<&mut ReleasePolicy> {
        self.0.as_mut().map(|it| &mut it.policy)
    }

    /// Has the release wait for these uses in place of fences, if they are known and the policy allows it.
    #[inline]
    pub(crate) fn after(mut self, uses: Option<Points>) -> Self {
        if let Some(release) = &mut self.0 {
            release.after =
                uses.filter(|_| !release.policy.needs_fence && !release.policy.is_awaited);
        }
        self
    }

    /// Releases here if nothing needs waiting for, and otherwise on the cleanup thread.
    pub(crate) fn release(&mut self) -> Result<Wait> {
        let Some(Release { device, attempt, policy, after, .. }) = self.0.as_deref_mut() else {
            return Ok(Wait::OVER);
        };
        let (device, attempt, policy) = (*device, *attempt, *policy);
        let is_unused = after.as_mut().map(|it| it.first_unreached().map(|it| it.is_none()));
        let waited = match is_unused {
            _ if policy.users == Users::None => Ok(true),
            Some(known) if known != Ok(true) || policy.needs_idle_device.is_none() => known,
            _ => {
                let fences = Fences::new(device, policy.users);
                wait::spin(|| fences.are_passed())
            }
        };
        // If the context cannot be entered, the duty stays for `drop`.
        device.run(attempt, || {
            let release = self.0.take().expect("it was there above");
            match waited {
                Ok(false) if policy.is_awaited => return Ok(backlog::add_and_watch(release)),
                Ok(false) => backlog::add(release),
                _ => release.run_in_context(waited)?,
            }
            Ok(Wait::OVER)
        })
    }
}

/// The last `Arc` may be dropped inside a launch or a callback, where nothing may wait.
impl Drop for Owned {
    #[inline]
    fn drop(&mut self) {
        if let Some(release) = self.0.take() {
            backlog::add(release);
        }
    }
}
