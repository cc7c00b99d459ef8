//! What this library has allocated, for the message of an out-of-memory error.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::driver::{Outcome, Raw, call, sys};
use crate::lock::Mutex;

/// Pinned or managed, for all devices together.
pub(crate) static HOST_BYTES: Tally = Tally(AtomicUsize::new(0));

#[derive(Default)]
pub(crate) struct Tally(AtomicUsize);

/// Bytes that count until this is dropped.
pub(crate) struct Counted(&'static Tally, usize);

impl Tally {
    pub(crate) fn count(&'static self, bytes: usize) -> Counted {
        self.0.fetch_add(bytes, Relaxed);
        Counted(self, bytes)
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.0.fetch_sub(self.1, Relaxed);
    }
}

#[derive(Default)]
pub(crate) struct Usage {
    /// Buffers and arrays.
    pub bytes: Tally,
    /// Each is taken out before it is destroyed.
    pub pools: Mutex<Vec<Raw<sys::CUmemPoolHandle_st>>>,
}

impl Usage {
    /// The device's context is current.
    pub(crate) fn describe(&self, device: sys::CUdevice) -> Outcome<String> {
        let (mut free, mut total, graphs) = (0, 0, held_by_graphs(device));
        let pooled = |pool: &Raw<_>| {
            let (reserved, mut bytes) =
                (sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, 0usize);
            // SAFETY: the list's lock keeps the pool alive, and the attribute has 64 bits.
            unsafe { call!(cuMemPoolGetAttribute(pool.0, reserved, (&raw mut bytes).cast())) }
                .map_or(0, |()| bytes)
        };
        // SAFETY: the driver writes one size to each.
        unsafe { call!(cuMemGetInfo_v2(&mut free, &mut total)) }?;
        let pools = self.pools.lock().iter().map(pooled).sum();
        let [free, total, own, pools, graphs, host] =
            [free, total, self.bytes.0.load(Relaxed), pools, graphs, HOST_BYTES.0.load(Relaxed)]
                .map(|bytes| bytes.div_ceil(1 << 20));
        Ok(format!(
            "The device has {free} of {total} MiB free. cudajvm holds {own} MiB there in buffers and \
             arrays and {pools} MiB in pools, and {host} MiB of pinned and managed memory; graphs \
             hold {graphs} MiB"
        ))
    }
}

/// In bytes, for the graphs of every library. It is 0 on a device that has no graph memory.
pub(crate) fn held_by_graphs(device: sys::CUdevice) -> usize {
    let (reserved, mut bytes) =
        (sys::CUgraphMem_attribute::CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT, 0usize);
    // SAFETY: the attribute has 64 bits.
    let read =
        unsafe { call!(cuDeviceGetGraphMemAttribute(device, reserved, (&raw mut bytes).cast())) };
    read.map_or(0, |()| bytes)
}
