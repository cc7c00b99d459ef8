//! When a wait must end with a synchronizing call, in which alone the driver prints kernels' output.
//! Making that call every time would add a sixth to a launch with its wait.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::device::{Device, PerDevice};

static PRINTS: PerDevice<AtomicBool> = PerDevice::new();

/// A kernel that can print was loaded.
pub(crate) fn expect_printing(device: &Device) {
    PRINTS.of(device).store(true, Relaxed);
}

#[inline]
pub(crate) fn is_needed(device: &Device) -> bool {
    PRINTS.of(device).load(Relaxed)
}
