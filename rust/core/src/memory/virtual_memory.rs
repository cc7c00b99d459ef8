//! A reserved range of addresses, whose start is backed by as much memory as is claimed.
//!
//! Work holds a claim, and a claim is released only after queued work. So shrinking makes a new, smaller
//! claim, and the memory behind it goes once the last larger one has.

use std::sync::Arc;

use crate::device::Device;
use crate::device::usage::Counted;
use crate::driver::layout::same_layout;
use crate::driver::sys::CUdevice_attribute::*;
use crate::driver::thread_state::refuse_in_callback;
use crate::driver::{Outcome, call, sys};
use crate::error::Failure;
use crate::lock::{Mutex, rank};
use crate::memory::Address;
use crate::memory::allocation::{Allocation, Root};
use crate::release::resource::Resource;
use crate::release::{Owned, ReleasePolicy, Users};
use crate::sync::wait::Wait;
use crate::{Error, Result};

/// Memory is given back in whole chunks, and one growth makes at most so many.
const CHUNKS_OF_GROWTH: usize = 32;

const ON_DEVICE: u32 = sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE as u32;

/// A CUmemAllocationProp.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Properties {
    allocation_type: u32,
    handle_types: u32,
    location_type: u32,
    location: i32,
    windows_metadata: usize,
    compression: u8,
    zeros: [u8; 7],
}

/// A CUmemAccessDesc.
#[derive(Clone, Copy)]
#[repr(C)]
struct Access {
    location_type: u32,
    location: i32,
    flags: u32,
}

same_layout!(Properties = sys::CUmemAllocationProp {
    allocation_type = type_, handle_types = requestedHandleTypes, location_type = location.type_,
    location = location.id, compression = allocFlags.compressionType,
});
same_layout!(Access = sys::CUmemAccessDesc {
    location_type = location.type_, location = location.id, flags = flags,
});

impl Access {
    fn of(device: &Device) -> Self {
        let flags = sys::CUmemAccess_flags::CU_MEM_ACCESS_FLAGS_PROT_READWRITE as u32;
        Self { location_type: ON_DEVICE, location: device.ordinal(), flags }
    }
}

struct Range {
    device: &'static Device,
    address: Address,
    capacity: usize,
    granularity: usize,
    properties: Properties,
    state: Mutex<State, rank::Object>,
    /// The devices that may use it. Launches read this, so it is never locked across a driver call.
    access: Mutex<Vec<Access>>,
    /// It has the uses of all claims.
    whole: Root,
}

#[derive(Default)]
struct State {
    chunks: Vec<Chunk>,
    /// The bytes of each claim that was ever made, or nothing once it is released.
    claims: Vec<Option<usize>>,
}

struct Chunk {
    start: usize,
    end: usize,
    is_compressed: bool,
    _counted: Counted,
}

pub struct Claim {
    range: Arc<Range>,
    index: usize,
    root: Root,
}

impl Resource for Claim {
    fn kind(&self) -> &'static str {
        "virtual buffer"
    }

    fn allocation(&self) -> Option<&Arc<Allocation>> {
        Some(&self.root)
    }

    fn allow_other(&self, device: &Device) -> Result<()> {
        if self.range.access.lock().iter().any(|it| it.location == device.ordinal()) {
            return Ok(());
        }
        Err(Error::Argument(format!(
            "The virtual buffer is on {}, and {device} cannot use it. Call grantAccess",
            self.range.device
        )))
    }

    fn release(&mut self) -> Result<Wait> {
        self.root.release()
    }
}

impl Claim {
    /// Reserves a range, and gives a claim to none of it.
    pub fn reserve(device: &'static Device, bytes: usize, is_compressible: bool) -> Result<Self> {
        let attempt = format_args!("reserve {bytes} bytes of addresses on {device}");
        device.require(CU_DEVICE_ATTRIBUTE_VIRTUAL_ADDRESS_MANAGEMENT_SUPPORTED, &attempt)?;
        if is_compressible {
            device.require(CU_DEVICE_ATTRIBUTE_GENERIC_COMPRESSION_SUPPORTED, &attempt)?;
        }
        let properties = Properties {
            allocation_type: sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED as u32,
            location_type: ON_DEVICE,
            location: device.ordinal(),
            compression: is_compressible.into(),
            ..Properties::default()
        };
        let least = sys::CUmemAllocationGranularity_flags::CU_MEM_ALLOC_GRANULARITY_MINIMUM;
        // SAFETY: the struct has the driver's layout, and the driver writes one size.
        let granularity: usize = device.get(attempt, |out| unsafe {
            call!(cuMemGetAllocationGranularity(out, (&raw const properties).cast(), least))
        })?;
        let capacity = bytes.max(1).next_multiple_of(granularity);
        // SAFETY: the driver writes one address.
        let address = device
            .get(attempt, |out| unsafe { call!(cuMemAddressReserve(out, capacity, 0, 0, 0)) })?;
        let (state, access) = (Mutex::default(), Mutex::new(vec![Access::of(device)]));
        let whole = Root::new(device, Owned::NOTHING);
        Ok(Self::new(
            Range { device, address, capacity, granularity, properties, state, access, whole }
                .into(),
            0,
        ))
    }

    fn new(range: Arc<Range>, bytes: usize) -> Self {
        let mut state = range.state.lock();
        let index = state.claims.iter().position(Option::is_none).unwrap_or(state.claims.len());
        let length = state.claims.len().max(index + 1);
        state.claims.resize(length, None);
        state.claims[index] = Some(bytes);
        drop(state);
        let (own, policy) = (range.clone(), ReleasePolicy::after(Users::AllDevices));
        let owned =
            Owned::new(range.device, "unmap virtual memory", policy, move |_| own.release(index));
        Self { root: Root::part_of(&range.whole, owned), range, index }
    }

    pub fn address(&self) -> Address {
        self.range.address
    }

    /// Another claim to the first bytes of this one.
    pub fn part(&self, bytes: usize) -> Result<Self> {
        refuse_in_callback(&"resize a virtual buffer")?;
        let own = self.range.state.lock().claims[self.index].unwrap_or(0);
        Ok(Self::new(self.range.clone(), bytes.min(own)))
    }

    /// Extends this claim. If that fails, nothing has changed.
    pub fn grow(&self, bytes: usize) -> Result<()> {
        let range = &self.range;
        if bytes > range.capacity {
            return Err(Error::Argument(format!("{bytes} bytes do not fit in the reserved range")));
        }
        range.device.run(format_args!("grow a virtual buffer to {bytes} bytes"), || {
            let mut state = range.state.lock();
            let mapped = range.map_up_to(&mut state, bytes.next_multiple_of(range.granularity));
            if mapped.is_ok() {
                state.claims[self.index] = state.claims[self.index].max(Some(bytes));
            }
            mapped.and(range.unmap_unclaimed(&mut state))
        })
    }

    /// The bytes of memory behind the range, and how many of them the driver may compress.
    pub fn usage(&self) -> Result<[usize; 2]> {
        refuse_in_callback(&"inspect a virtual buffer")?;
        let chunks = &self.range.state.lock().chunks;
        let compressed = chunks.iter().filter(|it| it.is_compressed).map(|it| it.end - it.start);
        Ok([chunks.last().map_or(0, |it| it.end), compressed.sum()])
    }

    pub fn grant_access(&self, peer: &'static Device) -> Result<()> {
        let (range, access) = (&self.range, Access::of(peer));
        let attempt = format_args!("give {peer} access to a virtual buffer on {}", range.device);
        if !std::ptr::eq(peer, range.device) && !peer.can_access_peer(range.device)? {
            let message = format!("Could not {attempt}: it cannot be a peer of that device");
            return Err(Failure::new(crate::driver::error_code::NOT_SUPPORTED, message).into());
        }
        range.device.run(attempt, || {
            let state = range.state.lock();
            if range.access.lock().iter().all(|it| it.location != access.location) {
                state.chunks.iter().try_for_each(|chunk| range.allow(chunk, &[access]))?;
                range.access.lock().push(access);
            }
            Ok(())
        })
    }
}

/// All of these need the device's context to be current.
impl Range {
    fn map_up_to(&self, state: &mut State, end: usize) -> Outcome {
        let mut start = state.chunks.last().map_or(0, |it| it.end);
        let step =
            end.saturating_sub(start).div_ceil(CHUNKS_OF_GROWTH).next_multiple_of(self.granularity);
        let access = self.access.lock().clone();
        while start < end {
            state.chunks.push(self.map(start, step.min(end - start))?);
            let chunk = state.chunks.last().expect("it was just pushed");
            self.allow(chunk, &access)?;
            start = chunk.end;
        }
        Ok(())
    }

    fn map(&self, start: usize, size: usize) -> Outcome<Chunk> {
        let (mut memory, mut granted) = (0, self.properties);
        // SAFETY: the structs have the driver's layout, and this part of the range is not mapped. The
        // mapping keeps the memory, so its handle is released at once.
        unsafe {
            call!(cuMemCreate(&mut memory, size, (&raw const self.properties).cast(), 0))?;
            let mapped =
                call!(cuMemGetAllocationPropertiesFromHandle((&raw mut granted).cast(), memory))
                    .and_then(|()| {
                        call!(cuMemMap(self.address + start as Address, size, 0, memory, 0))
                    });
            // A failure to release must not hide the mapping, which is still to be undone.
            let _ = call!(cuMemRelease(memory));
            mapped?;
        }
        let _counted = self.device.usage().bytes.count(size);
        Ok(Chunk { start, end: start + size, is_compressed: granted.compression != 0, _counted })
    }

    fn allow(&self, chunk: &Chunk, access: &[Access]) -> Outcome {
        let (address, size) = (self.address + chunk.start as Address, chunk.end - chunk.start);
        // SAFETY: the chunk is mapped, and the structs have the driver's layout.
        unsafe { call!(cuMemSetAccess(address, size, access.as_ptr().cast(), access.len())) }
    }

    fn unmap_unclaimed(&self, state: &mut State) -> Outcome {
        let (claimed, mut outcome) =
            (state.claims.iter().flatten().max().map_or(0, |it| *it), Ok(()));
        while let Some(Chunk { start, end, .. }) = state.chunks.pop_if(|it| it.start >= claimed) {
            // SAFETY: the chunk is mapped, and no claim is left through which work could use it.
            outcome = outcome
                .and(unsafe { call!(cuMemUnmap(self.address + start as Address, end - start)) });
        }
        outcome
    }

    fn release(&self, claim: usize) -> Outcome {
        let mut state = self.state.lock();
        state.claims[claim] = None;
        let unmapped = self.unmap_unclaimed(&mut state);
        if state.claims.iter().any(Option::is_some) {
            return unmapped;
        }
        // SAFETY: a claim is made only from another, so this runs once, and nothing is mapped.
        unmapped.and(unsafe { call!(cuMemAddressFree(self.address, self.capacity)) })
    }
}
