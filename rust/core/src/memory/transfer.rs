//! Linear copies and fills. They take a plain device address and its owner. The caller has checked the range.

use std::fmt::{self, Display};
use std::sync::Arc;

use crate::Result;
use crate::device::Device;
use crate::driver::{Outcome, call};
use crate::memory::Address;
use crate::memory::allocation::Owner;
use crate::memory::host_range::HostRange;
use crate::memory::order::{self, Blocking};
use crate::memory::pieces::in_pieces;
use crate::stream::Stream;
use crate::sync::wait::Wait;

/// Writes the low `width` bytes of `value` `count` times, once every `stride` bytes.
#[derive(Clone, Copy)]
pub struct Fill {
    pub address: Address,
    pub value: u32,
    pub width: u32,
    pub count: usize,
    pub stride: usize,
}

/// Where a copy reads. The device is that of the memory.
pub struct Source {
    pub device: &'static Device,
    pub owner: Owner,
    pub address: Address,
}

/// Completes "Could not" for a copy of so many bytes.
#[derive(Clone, Copy)]
pub(super) struct Copying(pub usize, pub &'static str);

impl Display for Copying {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "copy {} bytes {}", self.0, self.1)
    }
}

impl Display for Fill {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "fill {} elements of {} bytes", self.count, self.stride)
    }
}

/// Gives the wait for a copy between the device and pinned memory.
///
/// # Safety
/// The range stays pinned until the wait is over, and is writable unless this is an upload.
pub unsafe fn copy_with_host(
    stream: Arc<Stream>,
    owner: Owner,
    device_side: Address,
    host: HostRange,
    is_upload: bool,
) -> Result<Wait> {
    let (start, bytes) = (host.start().expose_provenance(), host.size());
    let attempt = Copying(bytes, if is_upload { "to the device" } else { "from the device" });
    let ends = &[(&owner, stream.device())];
    // SAFETY: the range outlives the copy, and the context is made current.
    Blocking { attempt, ends, on_stream: 1, is_on_host: false }.run(stream, move |stream| unsafe {
        let host = HostRange::new(std::ptr::with_exposed_provenance_mut(start), bytes);
        host.queue_copy(device_side, is_upload, stream)
    })
}

/// Queues a copy, and gives its wait if it blocks. So does one from another device, or from host to host.
pub fn copy(
    stream: Arc<Stream>,
    owner: Owner,
    to: Address,
    from: Source,
    bytes: usize,
    blocks: bool,
) -> Result<Wait> {
    let is_across = !std::ptr::eq(from.device, stream.device());
    let is_on_host = owner.is_pinned() && from.owner.is_pinned();
    let uses_link = is_across || owner.is_pinned() != from.owner.is_pinned();
    // SAFETY: the driver checks both ranges, and a host range is freed only after queued work.
    let part = move |stream: &Stream, at, bytes| unsafe {
        call!(cuMemcpyAsync(to + at as Address, from.address + at as Address, bytes, stream.raw()))
    };
    let work = move |stream: &Stream| {
        if uses_link {
            in_pieces(stream, bytes, 1, |at, bytes| part(stream, at, bytes))
        } else {
            part(stream, 0, bytes)
        }
    };
    let attempt = Copying(bytes, "between two buffers");
    if !(blocks || is_across || is_on_host) {
        return order::queue(&stream, [owner, from.owner], attempt, work).map(|()| Wait::OVER);
    }
    if is_across && stream.is_bare() {
        let home = from.device.default_stream();
        drop(from.owner.clone().begin_brief_use(home)?);
        stream.follow(home)?;
    }
    let ends = &[(&owner, stream.device()), (&from.owner, from.device)];
    Blocking { attempt, ends, on_stream: if is_across { 1 } else { 2 }, is_on_host }
        .run(stream, work)
}

/// Copies to new memory that nothing else uses, and gives the wait for that. See [`order::read_ahead`].
pub fn snapshot(
    stream: Arc<Stream>,
    owner: Owner,
    to: Address,
    from: Source,
    bytes: usize,
) -> Result<Wait> {
    // SAFETY: the driver checks both ranges.
    order::read_ahead(stream, [from.owner, owner], "take a snapshot of a buffer", |stream| unsafe {
        if bytes == 0 {
            Ok(())
        } else {
            call!(cuMemcpyAsync(to, from.address, bytes, stream.raw()))
        }
    })
}

impl Fill {
    /// Queues it, and gives its wait if it blocks. One with gaps has a width of 4.
    pub fn run(self, stream: Arc<Stream>, owner: Owner, blocks: bool) -> Result<Wait> {
        let work = move |stream: &Stream| self.queue(stream);
        if !blocks {
            return order::queue(&stream, [owner], self, work).map(|()| Wait::OVER);
        }
        let ends = &[(&owner, stream.device())];
        Blocking { attempt: self, ends, on_stream: 1, is_on_host: false }.run(stream, work)
    }

    /// Queues it before all later work on the memory, on any stream.
    pub fn run_ahead(self, stream: Arc<Stream>, owner: Owner) -> Result<Wait> {
        order::write_ahead(stream, owner, self, move |stream| self.queue(stream), |_| ())
    }

    fn queue(self, stream: &Stream) -> Outcome {
        let (Self { address, value, width, count, stride }, raw) = (self, stream.raw());
        // SAFETY: no host memory is involved, and the driver checks the range.
        unsafe {
            match (width, stride) {
                (1, _) => call!(cuMemsetD8Async(address, value as u8, count, raw)),
                (2, _) => call!(cuMemsetD16Async(address, value as u16, count, raw)),
                (_, 4) => call!(cuMemsetD32Async(address, value, count, raw)),
                // To the driver, the elements are one column of a matrix.
                _ => call!(cuMemsetD2D32Async(address, stride, value, 1, count, raw)),
            }
        }
    }
}
