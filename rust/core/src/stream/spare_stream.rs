//! Streams that only ever have copies, and never wait for other work. They are kept for good.

use std::sync::Arc;

use crate::Result;
use crate::device::{Device, PerDevice};
use crate::driver::Outcome;
use crate::lock::Mutex;
use crate::stream::{NON_BLOCKING, Stream};
use crate::sync::wait::block_until;

/// More copies at once than this would gain nothing, and making many streams stalls the driver.
const MOST_STREAMS: usize = 16;

/// The driver clamps this to its most urgent priority. Its fills and copies within the device are kernels,
/// which so go before the waiting blocks of other streams' kernels.
const URGENT: i32 = i32::MIN;

static STREAMS: PerDevice<Mutex<Vec<Arc<Stream>>>> = PerDevice::new();

/// A stream that no other copy has while the caller holds it. Gives nothing if too many are held.
#[inline]
pub(crate) fn take(device: &'static Device) -> Result<Option<Arc<Stream>>> {
    let streams = STREAMS.of(device).lock();
    match streams.iter().find(|it| Arc::strong_count(it) == 1) {
        Some(free) => return Ok(Some(free.clone())),
        None if streams.len() >= MOST_STREAMS => return Ok(None),
        None => drop(streams),
    }
    let stream = Stream::create(device, NON_BLOCKING, URGENT)?;
    STREAMS.of(device).lock().push(stream.clone());
    Ok(Some(stream))
}

/// As `take`, but if all are held it gives the one that the fewest copies share.
#[inline]
pub(crate) fn take_or_share(device: &'static Device) -> Result<Arc<Stream>> {
    let share = || STREAMS.of(device).lock().iter().min_by_key(|it| Arc::strong_count(it)).cloned();
    Ok(take(device)?.or_else(share).expect("there are the most streams"))
}

/// Queues work, and blocks until it has ended.
#[inline]
pub(crate) fn run_on(
    stream: &Stream,
    attempt: &str,
    work: impl FnOnce(&Stream) -> Outcome,
) -> Result<()> {
    stream.device().run(attempt, || {
        // Work that fails half way may have queued its first part.
        let queued = work(stream);
        queued.and(block_until(|| stream.query()))
    })
}

/// Blocks until brief work has ended. It waits for no kernel, and may be done during a capture.
pub(crate) fn run_aside(
    device: &'static Device,
    attempt: &str,
    work: impl FnOnce(&Stream) -> Outcome,
) -> Result<()> {
    run_on(&*take_or_share(device)?, attempt, work)
}

pub(crate) fn holds(stream: &Arc<Stream>) -> bool {
    STREAMS.of(stream.device()).lock().iter().any(|it| Arc::ptr_eq(it, stream))
}
