//! Debug mode's access to new memory and its guard bytes. It waits for no stream's work, and can
//! be used during a capture.

use crate::Result;
use crate::device::Device;
use crate::driver::call;
use crate::memory::Address;
use crate::stream::spare_stream::run_aside;

const ATTEMPT: &str = "use the guard bytes of a buffer";

/// Sets so many 16-bit elements.
pub fn fill(device: &'static Device, address: Address, value: u16, count: usize) -> Result<()> {
    // SAFETY: the driver checks the range.
    run_aside(device, ATTEMPT, |stream| unsafe {
        call!(cuMemsetD16Async(address, value, count, stream.raw()))
    })
}

/// The bytes at both addresses, one run behind the other.
pub fn read(device: &'static Device, addresses: [Address; 2], each: usize) -> Result<Vec<u8>> {
    let mut bytes = vec![0u8; 2 * each];
    let start = bytes.as_mut_ptr();
    // SAFETY: the driver checks its side, and a copy to pageable memory has ended when it returns.
    run_aside(device, ATTEMPT, |stream| unsafe {
        call!(cuMemcpyDtoHAsync_v2(start.cast(), addresses[0], each, stream.raw()))?;
        call!(cuMemcpyDtoHAsync_v2(start.add(each).cast(), addresses[1], each, stream.raw()))
    })?;
    Ok(bytes)
}
