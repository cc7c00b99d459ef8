//! Copies of a box between arrays and strided linear memory.

use std::sync::Arc;

use crate::driver::layout::same_layout;
use crate::driver::sys::CUmemorytype::*;
use crate::driver::{Outcome, call, sys};
use crate::memory::Address;
use crate::memory::allocation::Owner;
use crate::memory::heap::CopyStream;
use crate::memory::host_range::HostRange;
use crate::memory::order::{self, Blocking};
use crate::memory::pieces::in_pieces;
use crate::stream::Stream;
use crate::sync::wait::Wait;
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
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Side {
    x_bytes: usize,
    y: usize,
    z: usize,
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
    width_bytes: usize,
    height: usize,
    depth: usize,
}

same_layout!(BoxCopy = sys::CUDA_MEMCPY3D {
    from.x_bytes = srcXInBytes, from.y = srcY, from.z = srcZ, from.level = srcLOD,
    from.memory_type = srcMemoryType, from.host = srcHost, from.device = srcDevice,
    from.array = srcArray, from.pitch = srcPitch, from.rows = srcHeight,
    to.x_bytes = dstXInBytes, to.y = dstY, to.z = dstZ, to.level = dstLOD,
    to.memory_type = dstMemoryType, to.host = dstHost, to.device = dstDevice,
    to.array = dstArray, to.pitch = dstPitch, to.rows = dstHeight,
    width_bytes = WidthInBytes, height = Height, depth = Depth,
});

impl Side {
    fn of(end: End, [width, height, depth]: [usize; 3]) -> Result<Self> {
        let side = |kind: sys::CUmemorytype| Self { memory_type: kind as u32, ..Self::default() };
        Ok(match end {
            End::Array { raw, corner: [x_bytes, y, z] } => {
                Self { array: raw, x_bytes, y, z, ..side(CU_MEMORYTYPE_ARRAY) }
            }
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
                let span = span().ok_or_else(|| Error::Argument(format!("A box of {width} bytes x {height} x {depth} is empty, or too large to address")))?;
                let host = memory.slice(0, span)?.start() as usize;
                Self { host, pitch, rows, ..side(CU_MEMORYTYPE_HOST) }
            }
        })
    }

    /// The side of a box that begins so many rows and slices further on.
    fn after(self, rows: usize, slices: usize) -> Self {
        let bytes = (slices * self.rows + rows) * self.pitch;
        if self.memory_type == CU_MEMORYTYPE_ARRAY as u32 {
            Self { y: self.y + rows, z: self.z + slices, ..self }
        } else if self.is_javas() {
            Self { host: self.host + bytes, ..self }
        } else {
            Self { device: self.device + bytes as Address, ..self }
        }
    }

    fn is_javas(&self) -> bool {
        self.memory_type == CU_MEMORYTYPE_HOST as u32
    }
}

impl BoxCopy {
    /// The extent is in bytes, rows and slices.
    pub fn new(from: End, to: End, extent: [usize; 3]) -> Result<Self> {
        let [width_bytes, height, depth] = extent;
        Ok(Self {
            from: Side::of(from, extent)?,
            to: Side::of(to, extent)?,
            width_bytes,
            height,
            depth,
        })
    }

    /// Blocks until the data has arrived.
    ///
    /// # Safety
    /// Both ends stay alive and where they are until this returns.
    pub unsafe fn run_on(&self, stream: &CopyStream) -> Result<()> {
        // SAFETY: both ends outlive the copy, since `run` waits for it.
        stream.run(|stream| unsafe { self.queue_in_pieces(stream) })
    }

    /// # Safety
    /// The stream's context is current, and both ends outlive the copy.
    unsafe fn queue(&self, stream: &Stream) -> Outcome {
        // SAFETY: the struct has the driver's layout, and `new` checked a host end's range.
        unsafe { call!(cuMemcpy3DAsync_v2(std::ptr::from_ref(self).cast(), stream.raw())) }
    }

    /// For a copy between the host and the device. The pieces are whole slices, or else whole rows.
    ///
    /// # Safety
    /// As for `queue`.
    unsafe fn queue_in_pieces(&self, stream: &Stream) -> Outcome {
        let Self { from, to, width_bytes, height, depth } = *self;
        let queue_part = |rows, slices, height, depth| {
            let (from, to) = (from.after(rows, slices), to.after(rows, slices));
            // SAFETY: the part lies inside this box.
            unsafe { Self { from, to, width_bytes, height, depth }.queue(stream) }
        };
        if depth > 1 {
            in_pieces(stream, depth, width_bytes * height, |at, count| {
                queue_part(0, at, height, count)
            })
        } else {
            in_pieces(stream, height, width_bytes, |at, count| queue_part(at, 0, count, depth))
        }
    }

    /// Queues the copy, and gives its wait if it blocks. So does one from host to host. A host end has no
    /// owner.
    ///
    /// # Safety
    /// Each array belongs to its owner or is otherwise alive, and a host end is pinned and so outlives
    /// queued work.
    pub unsafe fn run(
        self,
        stream: Arc<Stream>,
        [from, to]: [Owner; 2],
        blocks: bool,
    ) -> Result<Wait> {
        let (attempt, device) = ("copy a box of elements", stream.device());
        let sides = [(&self.from, &from), (&self.to, &to)];
        let [from_host, to_host] = sides.map(|(side, owner)| side.is_javas() || owner.is_pinned());
        let (is_on_host, is_end) = (from_host && to_host, sides.map(|(side, _)| !side.is_javas()));
        // SAFETY: both ends outlive the copy, and the context is made current.
        let work = move |stream: &Stream| unsafe {
            if from_host == to_host { self.queue(stream) } else { self.queue_in_pieces(stream) }
        };
        if !(blocks || is_on_host) {
            return order::queue(&stream, [from, to], attempt, work).map(|()| Wait::OVER);
        }
        let ends = [&from, &to].into_iter().zip(is_end).filter(|(_, is_end)| *is_end);
        let ends: Vec<_> = ends.map(|(owner, _)| (owner, device)).collect();
        Blocking { attempt, ends: &ends, on_stream: ends.len(), is_on_host }.run(stream, work)
    }
}
