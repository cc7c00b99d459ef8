//! Releases that wait for the device, and the cleanup thread that does them. Each device has one.
//!
//! All that arrive together form a batch behind one set of fences, so the backlog is never longer
//! than the device's own queue, however busy that stays.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use crate::device::Device;
use crate::device::PerDevice;
use crate::device::system::{self, system};
use crate::driver::Outcome;
use crate::lock::Mutex;
use crate::release::{Fences, Release, Users};
use crate::sync::fence::Fence;
use crate::sync::wait::{self, LONGEST_PAUSE, SHORTEST_PAUSE, Wait};
use crate::{Error, Result};

/// How much may be put off until the device is idle. Past either limit all of it is released, which
/// stalls other threads once.
const MOST_PUT_OFF_BYTES: usize = 64 << 20;
const MOST_PUT_OFF_OBJECTS: usize = 256;

static BACKLOGS: PerDevice<Backlog> = PerDevice::new();

#[derive(Default)]
struct Backlog {
    thread: Mutex<Option<Sender<Job>>>,
    /// How many releases have been added and not done.
    length: AtomicUsize,
}

/// Where the outcome goes for a caller who waits.
type Receipt = Arc<OnceLock<Result<()>>>;

enum Job {
    Release(Release, Option<Receipt>),
    /// Put nothing off any longer.
    Drain(Receipt),
}

/// Sets who hears of a release that failed with no caller waiting.
pub fn on_cleanup_error(report: fn(&Error)) {
    REPORT.get_or_init(|| report);
}

static REPORT: OnceLock<fn(&Error)> = OnceLock::new();

fn deliver(outcome: Result<()>, receipt: Option<Receipt>) {
    match (receipt, outcome, REPORT.get()) {
        (Some(receipt), outcome, _) => drop(receipt.set(outcome)),
        (None, Err(error), Some(report)) => report(&error),
        (None, ..) => {}
    }
}

#[cold]
pub(crate) fn add(release: Release) {
    send(release.device, Job::Release(release, None));
}

/// The wait ends once no queued work uses the object, and it is released or put off.
pub(crate) fn add_and_watch(release: Release) -> Wait {
    let receipt = Receipt::default();
    send(release.device, Job::Release(release, Some(receipt.clone())));
    watch(vec![receipt])
}

/// The wait until all that was closed so far is released, on every device.
pub fn drain() -> Result<Wait> {
    let behind = system()?.devices.iter().filter(|it| BACKLOGS.of(it).length.load(SeqCst) > 0);
    let ask = |device| {
        let receipt = Receipt::default();
        send(device, Job::Drain(receipt.clone()));
        receipt
    };
    let receipts: Vec<_> = behind.map(ask).collect();
    Ok(if receipts.is_empty() { Wait::OVER } else { watch(receipts) })
}

fn watch(receipts: Vec<Receipt>) -> Wait {
    Wait::until(move || {
        for receipt in &receipts {
            match receipt.get() {
                Some(outcome) => outcome.clone()?,
                // A receipt is dropped without an outcome only if the cleanup thread has panicked.
                None if Arc::strong_count(receipt) == 1 && receipt.get().is_none() => {
                    panic!("the cleanup thread failed")
                }
                None => return Ok(false),
            }
        }
        Ok(true)
    })
}

fn send(device: &'static Device, job: Job) {
    let mut thread = BACKLOGS.of(device).thread.lock();
    let sender = thread.get_or_insert_with(|| {
        system::watch_for_exit();
        let (sender, jobs) = channel();
        let cleanup = Cleanup { device, batches: VecDeque::new(), put_off: Vec::new() };
        // If no thread can start, `send` fails below, and the object leaks.
        let _ =
            std::thread::Builder::new().name("cudajvm-cleanup".into()).spawn(|| cleanup.run(jobs));
        sender
    });
    let releases = usize::from(matches!(job, Job::Release(..)));
    BACKLOGS.of(device).length.fetch_add(releases, SeqCst);
    let Err(unsent) = sender.send(job) else { return };
    BACKLOGS.of(device).length.fetch_sub(releases, SeqCst);
    *thread = None;
    drop(thread);
    let (attempt, receipt) = match unsent.0 {
        Job::Release(release, receipt) => {
            let attempt = release.attempt;
            // Its parts may still be in use.
            std::mem::forget(release);
            (attempt, receipt)
        }
        Job::Drain(receipt) => ("free closed memory", Some(receipt)),
    };
    deliver(
        Err(Error::State(format!("Could not {attempt}: no cleanup thread can start"))),
        receipt,
    );
}

struct Batch {
    fences: Fences,
    began: Instant,
    jobs: Vec<Job>,
}

struct Cleanup {
    device: &'static Device,
    batches: VecDeque<Batch>,
    /// Releases that would stall other threads if the device is busy. Nothing uses them.
    put_off: Vec<Release>,
}

impl Cleanup {
    fn run(mut self, jobs: Receiver<Job>) {
        loop {
            let first = match self.batches.front() {
                Some(batch) if batch.jobs.is_empty() => jobs.recv_timeout(LONGEST_PAUSE).ok(),
                Some(batch) => jobs
                    .recv_timeout(wait::pause_after(batch.began.elapsed(), 0).max(SHORTEST_PAUSE))
                    .ok(),
                None => jobs.recv().ok(),
            };
            if system::is_exiting() {
                // The driver is being torn down, and the process takes everything with it.
                return std::mem::forget((self, jobs, first));
            }
            let arrived = first.into_iter().chain(jobs.try_iter()).collect();
            // The panic hook prints a panic; later releases must still run.
            let _ = catch_unwind(AssertUnwindSafe(|| self.step(arrived)));
        }
    }

    fn step(&mut self, arrived: Vec<Job>) {
        let (mut jobs, mut users) = (Vec::new(), Users::Peers);
        for job in arrived {
            match job {
                Job::Release(release, receipt) if release.policy.users == Users::None => {
                    deliver(self.finish(release, Ok(true)), receipt);
                }
                job => {
                    if matches!(&job, Job::Release(it, _) if it.policy.users == Users::AllDevices) {
                        users = Users::AllDevices;
                    }
                    jobs.push(job);
                }
            }
        }
        if !jobs.is_empty() {
            let fences = Fences::new(self.device, users);
            self.batches.push_back(Batch { fences, began: Instant::now(), jobs });
        }
        while let Some(waited) = self.batches.front().map(|batch| batch.fences.are_passed()) {
            if waited == Ok(false) {
                break;
            }
            let batch = self.batches.pop_front().expect("it was there above");
            self.complete(batch.jobs, waited, !batch.fences.own.is_cheap());
        }
        if self.batches.back().is_some_and(|batch| batch.fences.are_held_up()) {
            self.complete_without_fences();
        }
        // An empty batch waits for the work queued so far, after which the device may be idle.
        if self.batches.is_empty() && !self.put_off.is_empty() {
            let fences = Fences::new(self.device, Users::Peers);
            self.batches.push_back(Batch { fences, began: Instant::now(), jobs: Vec::new() });
        }
    }

    /// A capture's body may be waiting for a thread that closes a buffer, so these do not wait for it.
    fn complete_without_fences(&mut self) {
        let can_go =
            |job: &mut Job| !matches!(job, Job::Release(it, _) if !it.policy.driver_can_wait);
        let held_up = self.batches.iter_mut().filter(|batch| batch.fences.are_held_up());
        let jobs: Vec<_> = held_up.flat_map(|batch| batch.jobs.extract_if(.., can_go)).collect();
        if !jobs.is_empty() {
            self.complete(jobs, Ok(false), true);
        }
    }

    /// `hurry` puts nothing off.
    fn complete(&mut self, jobs: Vec<Job>, waited: Outcome<bool>, mut hurry: bool) {
        let mut receipts = Vec::new();
        for job in jobs {
            match job {
                Job::Release(release, receipt) => {
                    let stalls = release.policy.needs_idle_device.is_some();
                    if stalls && waited == Ok(true) && !hurry && !self.is_idle() {
                        self.put_off.push(release);
                        receipts.extend(receipt);
                    } else {
                        deliver(self.finish(release, waited), receipt);
                    }
                }
                Job::Drain(receipt) => {
                    hurry = true;
                    receipts.push(receipt);
                }
            }
        }
        let bytes: usize = self.put_off.iter().filter_map(|it| it.policy.needs_idle_device).sum();
        hurry |= bytes > MOST_PUT_OFF_BYTES || self.put_off.len() > MOST_PUT_OFF_OBJECTS;
        while !self.put_off.is_empty() && (hurry || self.is_idle()) {
            let release = self.put_off.remove(0);
            deliver(self.finish(release, Ok(true)), None);
        }
        receipts.into_iter().for_each(|receipt| deliver(Ok(()), Some(receipt)));
    }

    /// A device that has faulted runs nothing.
    fn is_idle(&self) -> bool {
        let fence = Fence::new(self.device);
        wait::spin(|| fence.is_passed(false)).unwrap_or(true)
    }

    fn finish(&self, release: Release, waited: Outcome<bool>) -> Result<()> {
        let outcome = release.run(waited);
        BACKLOGS.of(self.device).length.fetch_sub(1, SeqCst);
        outcome
    }
}
