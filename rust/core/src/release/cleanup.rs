//! What a device's cleanup thread does with the jobs of its backlog.
//!
//! A release whose uses are known waits for those alone. Of the others, all that arrive together form a
//! batch behind one set of fences, so the backlog is never longer than the device's own queue.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender};
use std::time::{Duration, Instant};

use crate::device::{Device, system};
use crate::driver::{Outcome, call, sys};
use crate::release::backlog::{self, Chore, Job, Receipt};
use crate::release::{Fences, Release, Users, put_off};
use crate::stream::timeline::{Epoch, Point};
use crate::sync::fence::Fence;
use crate::sync::wait::{self, LONGEST_PAUSE, SHORTEST_PAUSE};

/// The time between two rounds of the chores.
const ROUND: Duration = Duration::from_millis(50);

struct Queued {
    /// Releases are numbered as they arrive.
    number: u64,
    release: Release,
    receipt: Option<Receipt>,
}

struct Batch {
    fences: Fences,
    releases: Vec<Queued>,
}

pub(super) struct Cleanup {
    device: &'static Device,
    batches: VecDeque<Batch>,
    /// By the stream, the epoch and the number: each release at the point that it now waits for.
    waiting: BTreeMap<(usize, Epoch, u64), (Point, Queued)>,
    /// The numbers of all that are in those two.
    unfinished: BTreeSet<u64>,
    last_number: u64,
    /// Each with the number of the last release that it covers.
    drains: Vec<(u64, Receipt)>,
    chores: Vec<Chore>,
    last_round: Instant,
    last_arrival: Instant,
}

impl Cleanup {
    pub(super) fn run(device: &'static Device, jobs: Receiver<Job>) {
        // Another library's capture in the global mode would otherwise be ruined by this thread's calls.
        let mut relaxed = sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED as u32;
        // SAFETY: the driver reads and writes one enum, which is received as an integer.
        let _ = unsafe { call!(cuThreadExchangeStreamCaptureMode(&mut relaxed => *mut u32)) };
        let mut cleanup = Self {
            device,
            batches: VecDeque::new(),
            waiting: BTreeMap::new(),
            unfinished: BTreeSet::new(),
            last_number: 0,
            drains: Vec::new(),
            chores: Vec::new(),
            last_round: Instant::now(),
            last_arrival: Instant::now(),
        };
        loop {
            let first = match cleanup.pause() {
                Some(pause) => jobs.recv_timeout(pause).ok(),
                None => jobs.recv().ok(),
            };
            if system::is_exiting() {
                // The driver is being torn down, and the process takes everything with it.
                return std::mem::forget((cleanup, jobs, first));
            }
            let arrived = first.into_iter().chain(jobs.try_iter()).collect();
            // The panic hook prints a panic; later releases must still run.
            if catch_unwind(AssertUnwindSafe(|| cleanup.step(arrived))).is_err() {
                cleanup.unfinished.clear();
            }
        }
    }

    /// How long to sleep if no job arrives. Nothing means for ever.
    fn pause(&self) -> Option<Duration> {
        if !self.unfinished.is_empty() {
            Some(wait::pause_after(self.last_arrival.elapsed(), 0).max(SHORTEST_PAUSE))
        } else if !self.batches.is_empty() || !self.waiting.is_empty() {
            Some(LONGEST_PAUSE)
        } else {
            (!self.chores.is_empty()).then(|| ROUND.saturating_sub(self.last_round.elapsed()))
        }
    }

    fn step(&mut self, arrived: Vec<Job>) {
        let (mut fenced, mut catching_up) = (Vec::new(), Vec::new());
        for job in arrived {
            self.admit(job, &mut fenced, &mut catching_up);
        }
        if !fenced.is_empty() {
            let reaches_all = fenced.iter().any(|it| it.release.policy.users == Users::AllDevices);
            let fences = Fences::new(
                self.device,
                if reaches_all { Users::AllDevices } else { Users::Peers },
            );
            self.batches.push_back(Batch { fences, releases: fenced });
        }
        self.poll_points();
        let passed = self.poll_fences();
        drop(catching_up);
        let is_covered =
            |(last, _): &mut (u64, Receipt)| self.unfinished.range(..=*last).next().is_none();
        let drained: Vec<_> = self.drains.extract_if(.., is_covered).collect();
        // A driver that cannot tell whether the device is idle has nothing put off past a fence.
        let hurries = !drained.is_empty() || passed.as_ref().is_some_and(|it| !it.own.is_cheap());
        self.release_put_off(hurries, passed.is_some());
        drained.into_iter().for_each(|(_, receipt)| backlog::deliver(Ok(()), Some(receipt)));
        if !self.chores.is_empty() && self.last_round.elapsed() >= ROUND {
            self.last_round = Instant::now();
            self.chores.retain_mut(|chore| chore());
        }
    }

    fn admit(&mut self, job: Job, fenced: &mut Vec<Queued>, catching_up: &mut Vec<Sender<()>>) {
        let (mut release, receipt) = match job {
            Job::Release(release, receipt) => (*release, receipt),
            Job::Drain(receipt) => return self.drains.push((self.last_number, receipt)),
            Job::CatchUp(sender) => return catching_up.push(sender),
            Job::Repeat(chore) => {
                if self.chores.is_empty() {
                    self.last_round = Instant::now();
                }
                return self.chores.push(chore);
            }
        };
        (self.last_number, self.last_arrival) = (self.last_number + 1, Instant::now());
        self.unfinished.insert(self.last_number);
        // A callback leaves its points unmarked.
        release.after.take_if(|it| it.mark() != Ok(true));
        let queued = Queued { number: self.last_number, release, receipt };
        if queued.release.policy.users == Users::None {
            self.complete(queued, Ok(true));
        } else if queued.release.after.is_some() {
            self.wait_for_next_point(queued);
        } else {
            fenced.push(queued);
        }
    }

    fn wait_for_next_point(&mut self, mut queued: Queued) {
        let points = queued.release.after.as_mut().expect("only such releases wait for points");
        match points.first_unreached().map(|it| it.cloned()) {
            Ok(Some(point)) => {
                let key = (Arc::as_ptr(&point.timeline).addr(), point.epoch, queued.number);
                self.waiting.insert(key, (point, queued));
            }
            waited => self.complete(queued, waited.map(|_| true)),
        }
    }

    /// Asks each stream only about its earliest point that is not reached.
    fn poll_points(&mut self) {
        let mut from = (0, 0, 0);
        while let Some((&key, (point, _))) = self.waiting.range(from..).next() {
            if point.is_reached() == Ok(false) {
                from = (key.0 + 1, 0, 0);
            } else if let Some((_, queued)) = self.waiting.remove(&key) {
                self.wait_for_next_point(queued);
            }
        }
    }

    /// Gives the last fences that were passed, if any were.
    fn poll_fences(&mut self) -> Option<Fences> {
        let mut passed = None;
        while let Some(waited) = self.batches.front().map(|batch| batch.fences.are_passed()) {
            if waited == Ok(false) {
                break;
            }
            let batch = self.batches.pop_front().expect("it was there above");
            batch.releases.into_iter().for_each(|queued| self.complete(queued, waited));
            passed = Some(batch.fences);
        }
        // A capture's body may be waiting for a thread that closes a buffer, so these do not wait for it.
        let held_up = self.batches.iter_mut().filter(|batch| batch.fences.are_held_up());
        let can_go = |it: &mut Queued| it.release.policy.driver_can_wait;
        let going: Vec<_> =
            held_up.flat_map(|batch| batch.releases.extract_if(.., can_go)).collect();
        going.into_iter().for_each(|queued| self.complete(queued, Ok(false)));
        passed
    }

    fn complete(&mut self, Queued { number, release, receipt }: Queued, waited: Outcome<bool>) {
        let policy = release.policy;
        let stalls = policy.needs_idle_device.is_some() && waited == Ok(true);
        if stalls && !(policy.is_awaited && self.is_idle()) {
            put_off::add(release);
            backlog::deliver(Ok(()), receipt);
        } else {
            backlog::deliver(release.run(waited), receipt);
        }
        self.unfinished.remove(&number);
        backlog::note_finished(self.device, &policy);
    }

    /// `hurries` releases them even if that stalls other threads.
    fn release_put_off(&mut self, hurries: bool, has_passed_fence: bool) {
        let hurries = hurries || put_off::is_overfull(self.device);
        let may_be_idle = has_passed_fence || self.batches.is_empty();
        while !put_off::is_empty(self.device) && (hurries || (may_be_idle && self.is_idle())) {
            let outcome = put_off::take_oldest(self.device).map_or(Ok(()), |it| it.run(Ok(true)));
            backlog::deliver(outcome, None);
        }
        // An empty batch waits for the work queued so far, after which the device may be idle.
        if self.batches.is_empty() && !put_off::is_empty(self.device) {
            let fences = Fences::new(self.device, Users::Peers);
            self.batches.push_back(Batch { fences, releases: Vec::new() });
        }
    }

    /// A device that has faulted runs nothing.
    fn is_idle(&self) -> bool {
        let fence = Fence::new(self.device);
        wait::spin(|| fence.is_passed(false)).unwrap_or(true)
    }
}
