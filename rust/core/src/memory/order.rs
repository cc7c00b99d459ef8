//! What copies and fills come after, and which stream they take.
//!
//! Queued work runs in its stream's order. Whatever moves data to or from Java also comes after the
//! pending uses of its memory on other streams. The host waits for those, since holding the copy's own
//! stream back would hold up its other users. The default stream stands for no stream at all: a copy goes
//! there only if the memory's work is there, and otherwise takes a spare stream.

use std::fmt::Display;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::Result;
use crate::device::Device;
use crate::driver::Outcome;
use crate::memory::allocation::{Counting, Owner, Pending, Use};
use crate::release::Users;
use crate::stream::timeline::{Point, Points, Timeline};
use crate::stream::{Stream, spare_stream};
use crate::sync::fence::Fence;
use crate::sync::wait::{self, Wait};

const OTHER_USES: &str = "wait for the work on a buffer";

/// Memory that a copy touches. The device matters where no owner tells it.
pub(crate) type End<'a> = (&'a Owner, &'static Device);

/// The wait for other streams, and the stream whose order does the rest. With none, any spare one will do.
struct Plan {
    others: Wait,
    stream: Option<Arc<Stream>>,
}

fn pending_on(ends: &[End], stream: &Stream) -> Pending {
    let counting = if stream.is_default() { Counting::AsDefaultStream } else { Counting::Exactly };
    let mut pending = Some(Points::default());
    for (owner, _) in ends {
        owner.allocation()?.add_uses_to(&mut pending, counting);
    }
    pending
}

/// The wait for these points or, if they are unknown, for all work that could reach the memory.
fn wait_for(pending: Pending, ends: &[End], device: &'static Device) -> Result<Wait> {
    if let Some(points) = pending
        && (points.is_empty() || device.run(OTHER_USES, || points.mark())?)
    {
        return Wait::for_points(device, OTHER_USES, points);
    }
    let mut devices: Vec<&'static Device> = Vec::new();
    for (owner, home) in ends {
        match owner.allocation() {
            Some(allocation) => devices.extend(allocation.reach()),
            None => devices.extend(Users::Peers.devices(home)),
        }
    }
    devices.sort_unstable_by_key(|it| it.ordinal());
    devices.dedup_by_key(|it| it.ordinal());
    devices.into_iter().try_fold(Wait::OVER, |all, it| all.and(it.synchronize()?))
}

/// With `prefers_default`, the default stream is taken if that has no long work. A kernel there then
/// need not wait for another stream.
fn plan(
    stream: Arc<Stream>,
    ends: &[End],
    prefers_default: bool,
    attempt: &dyn Display,
) -> Result<Plan> {
    stream.require_usable(attempt)?;
    if stream.is_bare() {
        return Ok(Plan { others: Wait::OVER, stream: Some(stream) });
    }
    let (device, timeline) = (stream.device(), &stream.timeline);
    let mut pending = pending_on(ends, &stream);
    // A point that has a mark is waited for by that, which leaves out the stream's later work.
    let has_open_work =
        || pending.iter().flat_map(Points::iter).any(|it| it.is_on(timeline) && !it.is_marked());
    let takes_own = !stream.is_default()
        || has_open_work()
        || (prefers_default && Timeline::are_blocking_ones_quiet(device));
    if takes_own && let Some(points) = &mut pending {
        points.remove(timeline);
    }
    Ok(Plan { others: wait_for(pending, ends, device)?, stream: takes_own.then_some(stream) })
}

/// The wait until Java may touch the memory by a route that is on no stream.
pub fn all_uses(stream: Arc<Stream>, owner: Owner) -> Result<Wait> {
    let (attempt, device) = ("wait for the work before a copy", stream.device());
    let Plan { others, stream } = plan(stream, &[(&owner, device)], false, &attempt)?;
    let Some(stream) = stream else { return device.check_context().map(|()| others) };
    drop(owner.begin_brief_use(&stream)?);
    others.and(stream.earlier_work(attempt)?)
}

/// The wait until work that is queued on the stream comes after all uses of the memory so far.
pub fn other_uses(stream: &Stream, owner: &Owner, home: &'static Device) -> Result<Wait> {
    stream.require_usable(&OTHER_USES)?;
    let ends = [(owner, home)];
    let mut pending = pending_on(&ends, stream);
    pending.iter_mut().for_each(|it| it.remove(&stream.timeline));
    wait_for(pending, &ends, stream.device())
}

type Uses = SmallVec<[Use; 2]>;

/// Queues work in the stream's order alone.
#[inline]
pub(crate) fn queue<const N: usize>(
    stream: &Stream,
    owners: [Owner; N],
    attempt: impl Display,
    work: impl FnOnce(&Stream) -> Outcome,
) -> Result<()> {
    stream.require_usable(&attempt)?;
    let _uses = owners.into_iter().map(|it| it.begin_use(stream)).collect::<Result<Uses>>()?;
    stream.run(attempt, || work(stream))
}

/// A copy or a fill whose result Java can see.
pub(crate) struct Blocking<'a, A> {
    pub attempt: A,
    /// The first of them, up to `on_stream`, are reached through the stream's device.
    pub ends: &'a [End<'a>],
    pub on_stream: usize,
    /// The driver copies from host to host on the caller's thread, and would wait there for the stream.
    pub is_on_host: bool,
}

impl<A: Display + Send + 'static> Blocking<'_, A> {
    /// Queues the work after all uses of the memory, and gives the wait for it.
    #[inline]
    pub(crate) fn run(
        self,
        stream: Arc<Stream>,
        work: impl FnOnce(&Stream) -> Outcome + Send + 'static,
    ) -> Result<Wait> {
        let (Self { attempt, ends, on_stream, is_on_host }, device) = (self, stream.device());
        ends[..on_stream].iter().try_for_each(|(owner, _)| owner.require_reachable(device))?;
        let Plan { mut others, stream } = plan(stream, ends, false, &attempt)?;
        // The copies of very many waiting threads could fill the stream's queue, which blocks in the driver.
        if let Some(stream) = stream.as_ref().filter(|_| is_on_host || wait::is_crowded()) {
            others = others.and(stream.earlier_work(&attempt)?)?;
        }
        let owners: SmallVec<[Owner; 2]> = ends.iter().map(|(owner, _)| (*owner).clone()).collect();
        others.then(move || {
            let stream = stream.map_or_else(|| spare_stream::take_or_share(device), Ok)?;
            let begin = |owner: &Owner| owner.clone().begin_brief_use(&stream);
            let uses = owners[..on_stream].iter().map(begin).collect::<Result<Uses>>()?;
            let queue = || work(&stream).map(|()| drop(uses));
            Ok(stream.run_and_wait(attempt, queue)?.holding((owners, stream)))
        })
    }
}

/// Queues a brief write that comes after all earlier uses of the memory, and before all later ones. The wait
/// lasts only until both are certain. `on_queued` learns when the write will be done.
#[inline]
pub(crate) fn write_ahead(
    stream: Arc<Stream>,
    owner: Owner,
    attempt: impl Display + Send + 'static,
    work: impl FnOnce(&Stream) -> Outcome + Send + 'static,
    on_queued: impl FnOnce(&Point) + Send + 'static,
) -> Result<Wait> {
    let device = stream.device();
    owner.require_reachable(device)?;
    let Plan { mut others, stream } = plan(stream, &[(&owner, device)], true, &attempt)?;
    // cudaMemcpy returns after the default stream's earlier work, and reports its faults.
    if let Some(bare) =
        stream.as_ref().filter(|it| it.is_bare() && !Timeline::are_blocking_ones_quiet(device))
    {
        others = bare.earlier_work(&attempt)?;
    }
    others.then(move || {
        let stream = stream.map_or_else(|| spare_stream::take_or_share(device), Ok)?;
        let begun = owner.clone().begin_brief_use(&stream)?;
        let done = stream.run_and_mark(&attempt, || work(&stream).map(|()| drop(begun)))?;
        on_queued(&done);
        if owner.allocation().is_some_and(|it| it.delay_until(&done)) {
            return Ok(Wait::OVER);
        }
        Wait::on(device, attempt, move || done.is_reached())
    })
}

/// Queues a read of the source that comes after all its earlier uses, and before all later ones that
/// cudajvm sees. Gives the wait for it, and does not wait itself unless the driver cannot place a fence.
pub(crate) fn read_ahead(
    stream: Arc<Stream>,
    [source, target]: [Owner; 2],
    attempt: &'static str,
    work: impl FnOnce(&Stream) -> Outcome,
) -> Result<Wait> {
    stream.require_usable(&attempt)?;
    let device = stream.device();
    let mut pending = pending_on(&[(&source, device)], &stream);
    let stream = match &pending {
        Some(points) if stream.is_default() => stream_among(points, stream)?,
        _ => stream,
    };
    pending.iter_mut().for_each(|it| it.remove(&stream.timeline));
    match pending {
        Some(points) if device.run(attempt, || points.mark())? => {
            stream.run(attempt, || points.iter().try_for_each(|it| it.hold_back(&stream)))?;
        }
        _ => follow_device(&stream, attempt)?,
    }
    let uses = [source.clone().begin_brief_use(&stream)?, target.begin_brief_use(&stream)?];
    let done = stream.run_and_mark(attempt, || work(&stream).map(|()| drop(uses)))?;
    source.allocation().map(|it| it.delay_until(&done));
    Ok(Wait::until(move || device.run(attempt, || done.is_reached())))
}

/// A stream that is waiting for the memory's work anyway, and so loses little by being held back.
fn stream_among(points: &Points, default: Arc<Stream>) -> Result<Arc<Stream>> {
    let (device, mut points) = (default.device(), points.clone());
    if device.run(OTHER_USES, || Ok(points.mark()? && points.first_unreached()?.is_none()))? {
        return spare_stream::take_or_share(device);
    }
    let mut streams = points.iter().filter_map(|it| it.timeline.stream());
    let is_fit = |it: &Arc<Stream>| std::ptr::eq(it.device(), device) && !spare_stream::holds(it);
    match streams.find(is_fit) {
        Some(user) => Ok(user),
        None if points
            .iter()
            .all(|it| it.timeline.stream().is_some_and(|it| spare_stream::holds(&it))) =>
        {
            spare_stream::take_or_share(device)
        }
        None => Ok(default),
    }
}

fn follow_device(stream: &Stream, attempt: &str) -> Result<()> {
    match Fence::new(stream.device()).mark() {
        // SAFETY: the stream is borrowed, and `run` makes its context current.
        Some(mark) => stream.run(attempt, || unsafe { mark.hold_back(stream.raw()) }),
        None => stream.device().synchronize()?.block(),
    }
}
