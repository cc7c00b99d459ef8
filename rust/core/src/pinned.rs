//! Host memory that every device can reach directly.

use std::ffi::c_void;

use crate::Result;
use crate::device::Device;
use crate::driver::{Raw, call, sys};
use crate::memory::HostRange;
use crate::resource::{Owned, Resource};

pub struct Pinned {
    start: Raw<c_void>,
    size: usize,
    owned: Owned,
}

impl Resource for Pinned {
    fn kind(&self) -> &'static str {
        "pinned buffer"
    }

    fn release(&mut self) -> Result<()> {
        self.owned.release()
    }
}

impl Pinned {
    pub fn allocate(device: &'static Device, size: usize) -> Result<Self> {
        let attempt = format_args!("allocate {size} bytes of pinned memory");
        // SAFETY: the driver writes one pointer. It gives none for no bytes.
        let start = Raw(device.get(attempt, |out| unsafe {
            call!(cuMemHostAlloc(out, size.max(1), sys::CU_MEMHOSTALLOC_PORTABLE))
        })?);
        // SAFETY: this runs once, and cuMemFreeHost waits for queued work.
        let destroy = move || unsafe { call!(cuMemFreeHost(start.get())) };
        Ok(Self { start, size, owned: Owned::new(device, "free pinned memory", destroy) })
    }

    /// Valid until this is released.
    pub fn memory(&self) -> HostRange {
        // SAFETY: the allocation has this size.
        unsafe { HostRange::new(self.start.0.cast(), self.size) }
    }
}
