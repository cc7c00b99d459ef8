//! Copies of a box between arrays and strided linear memory.

use crate::driver::sys::CUmemorytype::*;
use crate::driver::{call, sys};
use crate::host_range::HostRange;
use crate::memory::Address;
use crate::stream::Stream;
use crate::wait::Wait;
use crate::{Error, Result};

#[derive(Clone, Copy)]
pub enum End<'a> {
    /// A CUarray, and the box's corner in bytes, rows and slices.
    Array {
        raw: usize,
        corner: [usize; 3],
    },
    /// The box's first byte, the bytes from row to row, and the rows from slice to slice.
    Device {
        start: Address,
        pitch: usize,
        rows: usize,
    },
    Host {
        memory: HostRange<'a>,
        pitch: usize,
        rows: usize,
    },
}

/// One side of a CUDA_MEMCPY3D.
#[derive(Default)]
#[repr(C)]
struct Side {
    corner: [usize; 3],
    level: usize,
    memory_type: u32,
    host: usize,
    device: Address,
    array: usize,
    reserved: usize,
    pitch: usize,
    rows: usize,
}

/// A CUDA_MEMCPY3D.
#[repr(C)]
pub struct BoxCopy {
    from: Side,
    to: Side,
    extent: [usize; 3],
}

const _: () = assert!(size_of::<BoxCopy>() == size_of::<sys::CUDA_MEMCPY3D>());

impl Side {
    fn of(end: End, [width, height, depth]: [usize; 3]) -> Result<Self> {
        let side = |kind: sys::CUmemorytype| Self { memory_type: kind as u32, ..Self::default() };
        Ok(match end {
            End::Array { raw, corner } => Self { array: raw, corner, ..side(CU_MEMORYTYPE_ARRAY) },
            End::Device { start, pitch, rows } => {
                Self { device: start, pitch, rows, ..side(CU_MEMORYTYPE_UNIFIED) }
            }
            End::Host { memory, pitch, rows } => {
                let span = || {
                    let last_row = depth
                        .checked_sub(1)?
                        .checked_mul(rows)?
                        .checked_add(height.checked_sub(1)?)?;
                    last_row.checked_mul(pitch)?.checked_add(width)
                };
                let span = span().ok_or_else(|| Error::Argument("The box is impossible".into()))?;
                let host = memory.slice(0, span)?.start() as usize;
                Self { host, pitch, rows, ..side(CU_MEMORYTYPE_HOST) }
            }
        })
    }
}

impl BoxCopy {
    /// The extent is in bytes, rows and slices.
    pub fn new(from: End, to: End, extent: [usize; 3]) -> Result<Self> {
        Ok(Self { from: Side::of(from, extent)?, to: Side::of(to, extent)?, extent })
    }

    /// Queues the copy, and gives its wait if asked.
    ///
    /// # Safety
    /// The arrays are live, and a host end is pinned and so outlives queued work.
    pub unsafe fn run(&self, stream: &Stream, wait: bool) -> Result<Wait> {
        // SAFETY: the struct has the driver's layout, `new` checked a host end's range, and both
        // ends outlive the copy.
        let queue =
            || unsafe { call!(cuMemcpy3DAsync_v2(std::ptr::from_ref(self).cast(), stream.raw())) };
        let attempt = "copy a box";
        if wait {
            stream.run_and_wait(attempt, queue)
        } else {
            stream.run(attempt, queue).map(|()| Wait::OVER)
        }
    }
}
