//! How far a stream has got, so that work on memory is waited for and the work behind it is not.
//!
//! A stream's work is divided into epochs. Whoever has queued work reads the epoch *afterwards*, and
//! whoever marks or queries the stream ends the epoch *beforehand*. So a mark comes after all work of
//! the epochs that were over when it was made, whatever other threads queue meanwhile.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, LazyLock, Weak};
use std::time::{Duration, Instant};

use smallvec::SmallVec;

use crate::device::{Device, PerDevice};
use crate::driver::{Outcome, sys};
use crate::lock::Mutex;
use crate::stream::predecessors::Predecessors;
use crate::stream::{Stream, query};
use crate::sync::mark::Mark;

/// Later epochs have larger numbers, and no two streams have an epoch of the same number.
pub type Epoch = u64;

/// Work that comes this long after an epoch's first gets an epoch of its own. Memory that was written
/// long ago is then known to be ready, though nobody has waited for the stream.
const LONGEST_EPOCH: Duration = Duration::from_millis(10);

/// With so many marks, a new one first lets go of those that are reached.
const MANY_MARKS: usize = 16;

static LAST_EPOCH: AtomicU64 = AtomicU64::new(0);

/// The timelines of the open streams: first the non-blocking ones, and then the rest.
static OPEN: PerDevice<[Mutex<Vec<Arc<Timeline>>>; 2]> = PerDevice::new();

/// It outlasts its stream, for as long as any memory remembers that.
pub(crate) struct Timeline {
    pub(crate) device: &'static Device,
    /// Its first epoch.
    pub(crate) id: Epoch,
    stream: Weak<Stream>,
    /// It is the default stream, or is ordered with that.
    pub(crate) is_blocking: bool,
    epoch: AtomicU64,
    /// The work of all earlier epochs is done.
    done: AtomicU64,
    last_use: AtomicU64,
    /// As `last_use`, but leaving out the brief copies to and from Java.
    last_work: AtomicU64,
    /// When the first such work of that epoch was queued, by `micros_now`.
    work_began: AtomicU64,
    /// In order, each with the first epoch that it does not cover.
    marks: Mutex<VecDeque<(Epoch, Arc<Mark>)>>,
    /// The epoch of the last launch that has taken a place, or 0. See `predecessors.rs`.
    last_place: AtomicU64,
    followed: Mutex<Predecessors>,
    has_followed: AtomicBool,
}

fn new_epoch() -> Epoch {
    LAST_EPOCH.fetch_add(1, SeqCst) + 1
}

fn micros_now() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_micros() as u64
}

impl Timeline {
    pub(super) fn open(
        device: &'static Device,
        stream: Weak<Stream>,
        is_blocking: bool,
    ) -> Arc<Self> {
        let id = new_epoch();
        let timeline = Arc::new(Self {
            device,
            id,
            stream,
            is_blocking,
            epoch: id.into(),
            done: 1.into(),
            last_use: 0.into(),
            last_work: 0.into(),
            work_began: 0.into(),
            marks: Mutex::default(),
            last_place: 0.into(),
            followed: Mutex::default(),
            has_followed: false.into(),
        });
        OPEN.of(device)[usize::from(is_blocking)].lock().push(timeline.clone());
        timeline
    }

    pub(super) fn close(self: &Arc<Self>) {
        OPEN.of(self.device)[usize::from(self.is_blocking)]
            .lock()
            .retain(|it| !Arc::ptr_eq(it, self));
    }

    /// Nothing once it is closed.
    pub(crate) fn stream(&self) -> Option<Arc<Stream>> {
        self.stream.upgrade()
    }

    #[inline(always)]
    pub(crate) fn epoch(&self) -> Epoch {
        self.epoch.load(SeqCst)
    }

    /// Gives the first epoch that is not over.
    pub(crate) fn end_epoch(&self) -> Epoch {
        let next = new_epoch();
        self.epoch.fetch_max(next, SeqCst);
        next
    }

    /// Gives the epoch of the work that was just queued. A copy to or from Java is brief.
    #[inline]
    pub(crate) fn note(&self, is_brief: bool) -> Epoch {
        let epoch = self.epoch();
        if self.last_use.load(SeqCst) < epoch {
            self.last_use.fetch_max(epoch, SeqCst);
        }
        if !is_brief && self.last_work.load(SeqCst) < epoch {
            self.work_began.store(micros_now(), SeqCst);
            self.last_work.fetch_max(epoch, SeqCst);
        }
        epoch
    }

    /// See [`LONGEST_EPOCH`].
    pub(super) fn is_epoch_old(&self) -> bool {
        let age =
            || Duration::from_micros(micros_now().saturating_sub(self.work_began.load(SeqCst)));
        self.last_work() == self.epoch() && age() > LONGEST_EPOCH
    }

    pub(crate) fn last_work(&self) -> Epoch {
        self.last_work.load(SeqCst)
    }

    /// The point behind all that was noted so far.
    pub(crate) fn end(self: &Arc<Self>) -> Point {
        Point { timeline: self.clone(), epoch: self.last_use.load(SeqCst) }
    }

    /// Whether the epoch's work is known to be done. It does not ask the driver.
    #[inline]
    pub(crate) fn has_passed(&self, epoch: Epoch) -> bool {
        epoch < self.done.load(SeqCst)
    }

    /// Learns that the work of all epochs before this one is done.
    pub(crate) fn reach(&self, epoch: Epoch) {
        self.done.fetch_max(epoch, SeqCst);
        // A mark is dropped outside the lock, since it takes another.
        let take_reached = || {
            let mut marks = self.marks.lock();
            marks.front().is_some_and(|(end, _)| *end <= epoch).then(|| marks.pop_front())
        };
        while take_reached().is_some() {}
    }

    /// Marks all work so far.
    ///
    /// # Safety
    /// `raw` is this timeline's stream, which is alive, and its context is current.
    pub(super) unsafe fn mark(self: &Arc<Self>, raw: sys::CUstream) -> Outcome<(Point, Arc<Mark>)> {
        if self.marks.lock().len() >= MANY_MARKS {
            self.advance()?;
        }
        let end = self.end_epoch();
        // SAFETY: the caller's promise.
        let mark = Arc::new(unsafe { Mark::of_stream(self.device, raw) }?);
        let mut marks = self.marks.lock();
        let place = marks.partition_point(|(other, _)| *other < end);
        marks.insert(place, (end, mark.clone()));
        Ok((Point { timeline: self.clone(), epoch: end - 1 }, mark))
    }

    /// Asks the driver which of the marks are reached. It leaves the stream itself alone.
    pub(crate) fn advance(&self) -> Outcome {
        while let Some((end, mark)) = self.first_mark_after(0) {
            if !self.device.within(|| mark.is_reached())? {
                break;
            }
            self.reach(end);
        }
        Ok(())
    }

    fn first_mark_after(&self, epoch: Epoch) -> Option<(Epoch, Arc<Mark>)> {
        let marks = self.marks.lock();
        marks.get(marks.partition_point(|(end, _)| *end <= epoch)).cloned()
    }

    pub(super) fn take_place(&self) -> Epoch {
        let epoch = self.epoch();
        self.last_place.fetch_max(epoch, SeqCst);
        epoch
    }

    /// Of the work up to the end of an epoch.
    pub(crate) fn predecessors_of(&self, epoch: Epoch) -> Predecessors {
        let (mut all, place) = (self.followed.lock().clone(), self.last_place.load(SeqCst));
        if place != 0 {
            all.add(self.id, epoch.min(place));
        }
        all
    }

    /// Of the work so far. Later launches get later places.
    pub(super) fn predecessors_of_end(&self) -> Predecessors {
        let epoch = self.epoch();
        if self.last_place.load(SeqCst) >= epoch {
            self.end_epoch();
        }
        self.predecessors_of(epoch)
    }

    pub(super) fn follow(&self, earlier: &Predecessors) {
        if !earlier.is_empty() {
            self.followed.lock().follow(earlier);
            self.has_followed.store(true, SeqCst);
        }
    }

    /// It takes no lock.
    pub(crate) fn has_predecessors(&self) -> bool {
        self.last_place.load(SeqCst) != 0 || self.has_followed.load(SeqCst)
    }

    /// The default stream's, and those that are ordered with it.
    pub(super) fn blocking_ones(device: &Device) -> Vec<Arc<Self>> {
        OPEN.of(device)[1].lock().clone()
    }

    /// Whether all that cudajvm has queued on the default stream and the blocking ones is brief, or done.
    pub(crate) fn are_blocking_ones_quiet(device: &Device) -> bool {
        OPEN.of(device)[1].lock().iter().all(|it| it.has_passed(it.last_work()))
    }

    /// Ends the epoch of each stream that may have work. The result is to run once the device has done that.
    pub(crate) fn end_all(device: &Device) -> impl Fn() + Send + use<> {
        let mut ends = Vec::new();
        for timelines in OPEN.of(device) {
            let timelines = timelines.lock();
            let busy = timelines.iter().filter(|it| !it.has_passed(it.last_use.load(SeqCst)));
            ends.extend(busy.map(|it| (it.clone(), it.end_epoch())));
        }
        move || ends.iter().for_each(|(timeline, end)| timeline.reach(*end))
    }
}

/// A stream's work up to the end of an epoch.
#[derive(Clone)]
pub(crate) struct Point {
    pub timeline: Arc<Timeline>,
    pub epoch: Epoch,
}

impl Point {
    pub(crate) fn is_on(&self, timeline: &Arc<Timeline>) -> bool {
        Arc::ptr_eq(&self.timeline, timeline)
    }

    /// Whether it is known to be reached. It does not ask the driver.
    pub(crate) fn is_passed(&self) -> bool {
        self.timeline.has_passed(self.epoch)
    }

    /// Whether it can be waited for, and other streams put behind it.
    pub(crate) fn is_marked(&self) -> bool {
        self.timeline.first_mark_after(self.epoch).is_some() || self.is_passed()
    }

    /// Returns false if the stream was closed and has left no mark.
    fn mark(&self) -> Outcome<bool> {
        if self.is_marked() {
            return Ok(true);
        }
        let Some(stream) = self.timeline.stream() else { return Ok(self.is_marked()) };
        // SAFETY: the stream is held.
        unsafe { self.mark_on(stream.raw()) }.map(|()| true)
    }

    /// # Safety
    /// `raw` is the timeline's stream, and is alive.
    pub(super) unsafe fn mark_on(&self, raw: sys::CUstream) -> Outcome {
        let timeline = &self.timeline;
        // A mark on a blocking stream is ordered with the default stream's work, and a query is not.
        // SAFETY: the caller's promise, and `within` makes the context current.
        timeline.device.within(|| unsafe {
            let end = timeline.end_epoch();
            if query(raw)? {
                timeline.reach(end);
                return Ok(());
            }
            timeline.mark(raw).map(drop)
        })
    }

    /// Asks the driver. The point is marked.
    pub(crate) fn is_reached(&self) -> Outcome<bool> {
        if let Some((end, mark)) = self.timeline.first_mark_after(self.epoch)
            && self.timeline.device.within(|| mark.ends_wait())?
        {
            self.timeline.reach(end);
        }
        Ok(self.is_passed())
    }

    /// As `is_reached`, by the mark that was made for this point. Another thread may have learnt the answer
    /// already, but it may not have flushed. The context is current.
    #[inline]
    pub(super) fn is_reached_at(&self, mark: &Mark) -> Outcome<bool> {
        let is_reached = mark.ends_wait()?;
        if is_reached {
            self.timeline.reach(self.epoch + 1);
        }
        Ok(is_reached)
    }

    /// Puts the stream's later work behind this point, which is marked. The stream's context is current.
    pub(crate) fn hold_back(&self, stream: &Stream) -> Outcome {
        if self.is_on(&stream.timeline) || self.is_reached()? {
            return Ok(());
        }
        let mark = self.timeline.first_mark_after(self.epoch).filter(|_| !self.is_passed());
        // SAFETY: the stream is borrowed, and the caller has made its context current.
        mark.map_or(Ok(()), |(_, mark)| unsafe { mark.hold_back(stream.raw()) })
    }
}

/// At most one point of each stream.
#[derive(Clone, Default)]
pub(crate) struct Points(SmallVec<[Point; 1]>);

impl Points {
    /// Leaves out a point that is passed.
    pub(crate) fn add(&mut self, timeline: &Arc<Timeline>, epoch: Epoch) {
        if timeline.has_passed(epoch) {
            return;
        }
        match self.0.iter_mut().find(|it| it.is_on(timeline)) {
            Some(known) => known.epoch = known.epoch.max(epoch),
            None => self.0.push(Point { timeline: timeline.clone(), epoch }),
        }
    }

    pub(crate) fn add_all(&mut self, others: &Self) {
        self.forget_passed();
        others.iter().for_each(|it| self.add(&it.timeline, it.epoch));
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Point> {
        self.0.iter()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn forget_passed(&mut self) {
        self.0.retain(|it| !it.is_passed());
    }

    pub(crate) fn remove(&mut self, timeline: &Arc<Timeline>) {
        self.0.retain(|it| !it.is_on(timeline));
    }

    /// Whether work that is queued on this stream now comes after all of them.
    pub(crate) fn precede(&self, timeline: &Arc<Timeline>) -> bool {
        self.iter().all(|it| it.is_on(timeline) || it.is_passed())
    }

    /// Returns false if some stream was closed and has left no mark.
    pub(crate) fn mark(&self) -> Outcome<bool> {
        self.iter().try_fold(true, |all, it| Ok(all && it.mark()?))
    }

    /// Asks the driver, and forgets the points that it finds reached. All are marked.
    pub(crate) fn first_unreached(&mut self) -> Outcome<Option<&Point>> {
        while self.0.last().map(Point::is_reached).transpose()? == Some(true) {
            self.0.pop();
        }
        Ok(self.0.last())
    }
}
