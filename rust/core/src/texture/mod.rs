//! Arrays, strided copies, and the objects through which kernels sample and write them.
//!
//! As with device memory, operations take a plain CUarray, and the caller holds its owner. Structs
//! with an enum in them are declared here with integers, since Java supplies the numbers.

pub mod array;
pub mod copy;
pub mod object;
mod reference;

use crate::device::Device;
use crate::driver::Outcome;

/// Destroying a texture object does not wait for the kernels that use it, and nothing promises
/// that destroying an array does. A device that has faulted runs none.
fn after_queued_work(device: &Device, destroy: impl FnOnce() -> Outcome) -> Outcome {
    let waited = device.wait_idle();
    destroy().and(waited)
}
