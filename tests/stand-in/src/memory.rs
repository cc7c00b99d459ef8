//! Device memory, kept on the host behind addresses that the host cannot follow.

use crate::abi::{Array, Out};
use crate::device::TOTAL_MEMORY;
use crate::state::{INVALID_VALUE, Outcome, PRIMARY, State};

/// Addresses are this plus a handle shifted left, far above any that the host maps.
const DEVICE_SPACE: u64 = 0x5D << 56;

pub struct Allocation {
    device: usize,
    bytes: Vec<u8>,
}

impl State {
    pub fn allocate(&mut self, size: usize) -> Outcome<u64> {
        let device = self.device()?;
        if size == 0 {
            return Err(INVALID_VALUE);
        } else if size > self.free_memory(device) {
            return Err(2);
        }
        let address = DEVICE_SPACE + ((self.new_handle() as u64) << 30);
        self.allocations.insert(address, Allocation { device, bytes: vec![0; size] });
        Ok(address)
    }

    fn free_memory(&self, device: usize) -> usize {
        let own = self.allocations.values().filter(|allocation| allocation.device == device);
        TOTAL_MEMORY - own.map(|allocation| allocation.bytes.len()).sum::<usize>()
    }

    /// Checks a kernel argument that looks like one of our addresses.
    pub fn check_pointer(&mut self, address: u64) -> Outcome {
        let is_live = |(start, allocation): (&u64, &Allocation)| {
            address - start <= allocation.bytes.len() as u64
        };
        if address >> 56 == DEVICE_SPACE >> 56
            && !self.allocations.range(..=address).next_back().is_some_and(is_live)
        {
            return self.violation(INVALID_VALUE, "an argument points to freed memory");
        }
        Ok(())
    }

    fn range_on(&mut self, device: usize, address: u64, size: usize) -> Outcome<&mut [u8]> {
        let found = self.allocations.range(..=address).next_back().filter(|(start, allocation)| {
            allocation.device == device
                && (address - *start) as usize + size <= allocation.bytes.len()
        });
        let Some((&start, _)) = found else {
            return self.violation(INVALID_VALUE, "the range is not allocated on this device");
        };
        Ok(&mut self.allocations.get_mut(&start).unwrap().bytes[(address - start) as usize..]
            [..size])
    }

    fn range(&mut self, stream: usize, address: u64, size: usize) -> Outcome<&mut [u8]> {
        let device = self.stream(stream).and(self.device())?;
        self.range_on(device, address, size)
    }

    /// Writes `count` copies of `value`, one every `step` bytes.
    fn fill(&mut self, stream: usize, to: u64, value: &[u8], step: usize, count: usize) -> Outcome {
        if !to.is_multiple_of(value.len() as u64) {
            return Err(INVALID_VALUE);
        }
        let range = self.range(stream, to, (count - 1) * step + value.len())?;
        range.chunks_mut(step).for_each(|cell| cell[..value.len()].copy_from_slice(value));
        Ok(())
    }
}

driver! {
    fn cuMemGetInfo_v2(state, free: Out<usize>, total: Out<usize>) {
        let device = state.device()?;
        free.set(state.free_memory(device)).and(total.set(TOTAL_MEMORY))
    }
    fn cuMemAlloc_v2(state, out: Out<u64>, size: usize) {
        out.set(state.allocate(size)?)
    }
    fn cuMemFree_v2(state, address: u64) {
        state.range(0, address, 1)?;
        state.allocations.remove(&address).map(drop).ok_or(INVALID_VALUE)
    }
    fn cuMemHostAlloc(state, out: Out<*mut u8>, size: usize, _flags: u32) {
        state.device()?;
        let mut bytes = vec![0; size];
        out.set(bytes.as_mut_ptr())?;
        state.pinned.insert(bytes.as_ptr() as usize, bytes);
        Ok(())
    }
    fn cuMemFreeHost(state, address: usize) {
        state.device()?;
        match state.pinned.remove(&address) {
            Some(_) => Ok(()),
            None => state.violation(INVALID_VALUE, "the memory is not pinned"),
        }
    }
    fn cuPointerGetAttributes(state, _count: u32, _kinds: usize, out: Array<*mut u32>, at: usize) {
        let last = state.pinned.range(..=at).next_back();
        let is_pinned = last.is_some_and(|(start, bytes)| at - start < bytes.len());
        Out(out.get(1)[0]).set(is_pinned.into())
    }
    fn cuMemcpyHtoDAsync_v2(state, to: u64, from: Array<u8>, size: usize, stream: usize) {
        state.range(stream, to, size).map(|to| to.copy_from_slice(from.get(size)))
    }
    fn cuMemcpyDtoHAsync_v2(state, to: Array<u8>, from: u64, size: usize, stream: usize) {
        state.range(stream, from, size).map(|from| to.get(size).copy_from_slice(from))
    }
    fn cuMemcpyDtoDAsync_v2(state, to: u64, from: u64, size: usize, stream: usize) {
        let bytes = state.range(stream, from, size)?.to_vec();
        state.range(stream, to, size).map(|to| to.copy_from_slice(&bytes))
    }
    fn cuMemcpyPeerAsync(
        state, to: u64, target: usize, from: u64, source: usize, size: usize, stream: usize
    ) {
        state.stream(stream)?;
        let bytes = state.range_on(source - PRIMARY, from, size)?.to_vec();
        state.range_on(target - PRIMARY, to, size).map(|to| to.copy_from_slice(&bytes))
    }
    fn cuMemsetD8Async(state, to: u64, value: u8, count: usize, stream: usize) {
        state.fill(stream, to, &[value], 1, count)
    }
    fn cuMemsetD16Async(state, to: u64, value: u16, count: usize, stream: usize) {
        state.fill(stream, to, &value.to_le_bytes(), 2, count)
    }
    fn cuMemsetD32Async(state, to: u64, value: u32, count: usize, stream: usize) {
        state.fill(stream, to, &value.to_le_bytes(), 4, count)
    }
    fn cuMemsetD2D32Async(
        state, to: u64, pitch: usize, value: u32, width: usize, rows: usize, stream: usize
    ) {
        (0..width as u64).try_for_each(|column| {
            state.fill(stream, to + 4 * column, &value.to_le_bytes(), pitch, rows)
        })
    }
}
