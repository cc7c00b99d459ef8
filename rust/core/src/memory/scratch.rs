//! A device's pinned memory for the whole of a small copy. It is taken on first need, and kept.
//!
//! A part may be waiting behind a slow kernel, so nobody waits for one: a copy that finds no room takes
//! another route.

use std::sync::{Arc, OnceLock};

use crate::Result;
use crate::device::{Device, PerDevice};
use crate::lock::Mutex;
use crate::memory::Address;
use crate::memory::allocation::Owner;
use crate::memory::host_memory::HostMemory;
use crate::memory::host_range::HostRange;
use crate::memory::order;
use crate::memory::transfer::Copying;
use crate::stream::Stream;
use crate::stream::timeline::Point;
use crate::sync::wait::Wait;

/// One bit for each unit. So few uploads cannot fill a stream's queue, which would block in the driver.
type Units = u128;

const UNIT: usize = 32 << 10;

/// The last four bytes are the spare word.
const CAPACITY: usize = Units::BITS as usize * UNIT - size_of::<u32>();

pub struct Scratch {
    pinned: HostMemory,
    parts: Mutex<Parts>,
}

#[derive(Default)]
struct Parts {
    /// What Java is using.
    taken: Units,
    /// What uploads have yet to read, oldest first.
    sending: Vec<(Units, Point)>,
}

fn units_of(offset: usize, bytes: usize) -> Units {
    let count = bytes.div_ceil(UNIT).clamp(1, Units::BITS as usize) as u32;
    (Units::MAX >> (Units::BITS - count)).unbounded_shl((offset / UNIT) as u32)
}

impl Parts {
    /// The lowest place comes first, since the processor's caches still have it.
    fn take(&mut self, bytes: usize) -> Option<usize> {
        self.sending.retain(|(_, point)| !point.is_passed());
        let busy = self.sending.iter().fold(self.taken, |all, (units, _)| all | units);
        let first = busy.trailing_ones() as usize * UNIT;
        let mut offsets = (first..=CAPACITY.checked_sub(bytes.max(1))?).step_by(UNIT);
        let offset = offsets.find(|&offset| busy & units_of(offset, bytes) == 0)?;
        self.taken |= units_of(offset, bytes);
        Some(offset)
    }
}

impl Scratch {
    #[inline]
    pub fn of(device: &'static Device) -> Result<&'static Self> {
        static ALL: PerDevice<OnceLock<Scratch>> = PerDevice::new();
        if let Some(known) = ALL.of(device).get() {
            return Ok(known);
        }
        let pinned = HostMemory::pinned(device, CAPACITY + size_of::<u32>(), 0)?;
        // Of two threads that get here at once, one frees its memory again.
        let _ = ALL.of(device).set(Self { pinned, parts: Mutex::default() });
        Ok(ALL.of(device).get().expect("it was set above"))
    }

    pub fn memory(&'static self) -> HostRange<'static> {
        self.pinned.memory()
    }

    /// The address of four bytes that are in no part.
    pub(super) fn spare_word(&'static self) -> Address {
        (self.memory().start().addr() + CAPACITY) as Address
    }

    /// Gives the offset of a part, which the caller must give back, or nothing if there is no room.
    pub fn take(&self, bytes: usize) -> Result<Option<usize>> {
        // A reset of the context has freed the memory.
        self.pinned.device().check_context()?;
        let mut parts = self.parts.lock();
        if let Some(offset) = parts.take(bytes) {
            return Ok(Some(offset));
        }
        let mut timelines: Vec<_> =
            parts.sending.iter().map(|(_, it)| it.timeline.clone()).collect();
        drop(parts);
        timelines.dedup_by(|first, second| Arc::ptr_eq(first, second));
        // A failed poll does not tell that an upload is over. The other route will report any fault.
        timelines.iter().for_each(|it| _ = it.advance());
        Ok(self.parts.lock().take(bytes))
    }

    pub fn give_back(&self, offset: usize, bytes: usize) {
        self.parts.lock().taken &= !units_of(offset, bytes);
    }

    /// Sends a part, which may be given back once the wait is over. See [`order::write_ahead`].
    pub fn upload(
        &'static self,
        stream: Arc<Stream>,
        owner: Owner,
        to: Address,
        offset: usize,
        bytes: usize,
    ) -> Result<Wait> {
        self.memory().slice(offset, bytes)?;
        let send = move |stream: &Stream| {
            let part = self.memory().slice(offset, bytes).expect("it was checked above");
            // SAFETY: the memory is never freed, and the context is made current.
            unsafe { part.queue_copy(to, true, stream) }
        };
        let keep = move |done: &Point| {
            self.parts.lock().sending.push((units_of(offset, bytes), done.clone()))
        };
        order::write_ahead(stream, owner, Copying(bytes, "to the device"), send, keep)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_never_overlap_and_the_lowest_place_is_used_again() {
        let mut parts = Parts::default();
        assert_eq!([1, UNIT + 1, UNIT].map(|it| parts.take(it)), [0, UNIT, 3 * UNIT].map(Some));
        parts.taken &= !units_of(UNIT, UNIT + 1);
        assert_eq!([3 * UNIT, 2 * UNIT].map(|it| parts.take(it)), [4 * UNIT, UNIT].map(Some));
        assert_eq!(parts.take(CAPACITY - 7 * UNIT + 1), None);
        assert_eq!(parts.take(CAPACITY - 7 * UNIT), Some(7 * UNIT));
        assert_eq!([1, CAPACITY + 1].map(|it| parts.take(it)), [None, None]);
    }
}
