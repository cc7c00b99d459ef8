//! Objects that nothing uses any more, but that the driver frees only on an idle device. It stalls all
//! threads until then, so they wait here. An allocation of the same shape takes one instead of a new one.

use std::fmt::Display;

use crate::Result;
use crate::device::{Device, PerDevice};
use crate::driver::Outcome;
use crate::lock::Mutex;
use crate::release::{Owned, Release, ReleasePolicy, Users, backlog};
use crate::texture::array::Descriptor;

/// Past either limit all of them are released, which stalls other threads once.
const MOST_BYTES: usize = 64 << 20;
const MOST_OBJECTS: usize = 256;

/// The oldest comes first.
static PUT_OFF: PerDevice<Mutex<Vec<Release>>> = PerDevice::new();

/// Objects of equal shapes can stand for each other. Memory has its size in bytes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Shape {
    Pinned(usize),
    Managed(usize),
    Array { descriptor: Descriptor, levels: u32, bytes: usize },
}

/// Gives an object of this shape, and the duty to release it. The object is its address or handle.
/// `create` runs in the device's context, and gives its duty the policy that it is passed.
pub(crate) fn reuse_or(
    device: &'static Device,
    shape: Shape,
    attempt: impl Display,
    create: impl FnOnce(ReleasePolicy) -> Outcome<(usize, Owned)>,
) -> Result<(usize, Owned)> {
    device.run(attempt, || {
        let spare = take_spare(device, shape).or_else(|| {
            // A loop that allocates and closes would otherwise outrun the cleanup thread, and pass the limits.
            backlog::catch_up(device);
            take_spare(device, shape)
        });
        if let Some(spare) = spare {
            return Ok(spare);
        }
        let (raw, mut owned) = create(match shape {
            Shape::Pinned(bytes) | Shape::Managed(bytes) => {
                ReleasePolicy::when_idle(Users::AllDevices, bytes)
            }
            Shape::Array { bytes, .. } => ReleasePolicy::when_idle(Users::Peers, bytes),
        })?;
        owned.policy_mut().into_iter().for_each(|it| it.spare = Some((shape, raw)));
        Ok((raw, owned))
    })
}

fn take_spare(device: &Device, shape: Shape) -> Option<(usize, Owned)> {
    let mut all = PUT_OFF.of(device).lock();
    let spare = |it: &Release| it.policy.spare.filter(|(other, _)| *other == shape);
    let (index, (_, raw)) = all.iter().enumerate().find_map(|(at, it)| Some((at, spare(it)?)))?;
    let mut release = all.remove(index);
    release.policy.needs_fence = false;
    Some((raw, Owned(Some(Box::new(release)))))
}

pub(super) fn add(release: Release) {
    PUT_OFF.of(release.device).lock().push(release);
}

pub(super) fn take_oldest(device: &Device) -> Option<Release> {
    let mut all = PUT_OFF.of(device).lock();
    (!all.is_empty()).then(|| all.remove(0))
}

pub(super) fn is_empty(device: &Device) -> bool {
    PUT_OFF.of(device).lock().is_empty()
}

pub(super) fn is_overfull(device: &Device) -> bool {
    let all = PUT_OFF.of(device).lock();
    let bytes: usize = all.iter().filter_map(|it| it.policy.needs_idle_device).sum();
    bytes > MOST_BYTES || all.len() > MOST_OBJECTS
}
