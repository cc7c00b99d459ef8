//! Streams that have no other work, for brief work that is waited for on the spot.

use crate::Result;
use crate::device::Device;
use crate::driver::Outcome;
use crate::lock::Mutex;
use crate::release::resource::Resource;
use crate::stream::{NON_BLOCKING, Stream};
use crate::sync::wait::block_until;

/// More copies at once than this would gain nothing, and making many streams stalls the driver.
const MOST_STREAMS: usize = 16;

/// The streams that are idle, and how many are lent.
static STREAMS: Mutex<(Vec<Stream>, usize)> = Mutex::new((Vec::new(), 0));

pub(crate) struct SpareStream(Option<Stream>);

impl Drop for SpareStream {
    fn drop(&mut self) {
        let (idle, lent) = &mut *STREAMS.lock();
        idle.extend(self.0.take());
        *lent -= 1;
    }
}

impl SpareStream {
    /// Gives nothing if too many are lent.
    #[inline]
    pub(crate) fn take(device: &'static Device) -> Result<Option<Self>> {
        let mut stream = {
            let (idle, lent) = &mut *STREAMS.lock();
            if *lent == MOST_STREAMS {
                return Ok(None);
            }
            *lent += 1;
            let place = idle.iter().rposition(|it| std::ptr::eq(it.device(), device));
            Self(place.map(|at| idle.swap_remove(at)))
        };
        if stream.0.is_none() {
            stream.0 = Some(Stream::create(device, NON_BLOCKING, 0)?);
        }
        Ok(Some(stream))
    }

    /// Queues work, and blocks until it has ended.
    #[inline]
    pub(crate) fn run(&self, attempt: &str, work: impl FnOnce(&Stream) -> Outcome) -> Result<()> {
        run_on(self.0.as_ref().expect("it is there until the drop"), attempt, work)
    }
}

#[inline]
fn run_on(stream: &Stream, attempt: &str, work: impl FnOnce(&Stream) -> Outcome) -> Result<()> {
    stream.device().run(attempt, || {
        // Work that fails half way may have queued its first part.
        let queued = work(stream);
        queued.and(block_until(|| stream.query()))
    })
}

/// Blocks until brief work has ended. It waits for no other work, and may be done during a capture.
pub(crate) fn run_aside(
    device: &'static Device,
    attempt: &str,
    work: impl FnOnce(&Stream) -> Outcome,
) -> Result<()> {
    if let Some(spare) = SpareStream::take(device)? {
        return spare.run(attempt, work);
    }
    let mut own = Stream::create(device, NON_BLOCKING, 0)?;
    run_on(&own, attempt, work).and(own.release().map(drop))
}
