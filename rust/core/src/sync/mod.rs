//! Waiting for the GPU: for one point in a stream, or for all of a device's work.

pub(crate) mod capture_lock;
pub(crate) mod cutoff;
pub(crate) mod fence;
pub(crate) mod flush;
pub(crate) mod mark;
pub mod wait;
mod whole_device;
