//! The memory that a device keeps for the allocation nodes of all graphs.

use crate::Result;
use crate::device::Device;
use crate::driver::call;

/// Reads a CUgraphMem_attribute.
pub fn attribute(device: &Device, which: u32) -> Result<u64> {
    // SAFETY: each attribute has 64 bits.
    device.get("read the use of graph memory", |bytes: &mut u64| unsafe {
        call!(cuDeviceGetGraphMemAttribute(device.raw() => i32, which => u32, bytes => *mut u64))
    })
}

/// Takes the CUgraphMem_attribute of a peak.
pub fn reset_peak(device: &Device, which: u32) -> Result<()> {
    // SAFETY: each attribute has 64 bits.
    device.run("reset a peak of graph memory", || unsafe {
        call!(cuDeviceSetGraphMemAttribute(device.raw() => i32, which => u32, &mut 0 => *mut u64))
    })
}

pub fn trim(device: &Device) -> Result<()> {
    // SAFETY: no pointers. The driver keeps what is in use.
    device.run("trim graph memory", || unsafe { call!(cuDeviceGraphMemTrim(device.raw())) })
}
