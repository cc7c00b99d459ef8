//! Releases that wait for the GPU. Each device has a backlog, and a thread that works it off (`cleanup.rs`).

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use crate::device::system::{self, system};
use crate::device::{Device, PerDevice};
use crate::lock::Mutex;
use crate::memory::pool;
use crate::release::cleanup::Cleanup;
use crate::release::{Release, ReleasePolicy, put_off};
use crate::sync::wait::Wait;
use crate::{Error, Result};

static BACKLOGS: PerDevice<Backlog> = PerDevice::new();

/// The cleanup thread may be blocked in the driver or in the program's logger, so `catch_up` gives up.
const LONGEST_CATCH_UP: Duration = Duration::from_millis(250);

#[derive(Default)]
struct Backlog {
    thread: Mutex<Option<Sender<Job>>>,
    /// How many releases have been added, and are neither done nor put off.
    length: AtomicUsize,
    /// How many of those an allocation could take, once they are put off.
    spares: AtomicUsize,
}

/// Where the outcome goes for a caller who waits.
pub(super) type Receipt = Arc<OnceLock<Result<()>>>;

/// Returns whether it wants another round.
pub(super) type Chore = Box<dyn FnMut() -> bool + Send>;

pub(super) enum Job {
    Release(Box<Release>, Option<Receipt>),
    /// Answer once all earlier releases are done, those that were put off too.
    Drain(Receipt),
    /// Poll all earlier releases once, and then drop this.
    CatchUp(Sender<()>),
    Repeat(Chore),
}

/// Sets who hears of a release that failed with no caller waiting.
pub fn on_cleanup_error(report: fn(&Error)) {
    REPORT.get_or_init(|| report);
}

static REPORT: OnceLock<fn(&Error)> = OnceLock::new();

pub(super) fn deliver(outcome: Result<()>, receipt: Option<Receipt>) {
    match (receipt, outcome, REPORT.get()) {
        (Some(receipt), outcome, _) => drop(receipt.set(outcome)),
        (None, Err(error), Some(report)) => report(&error),
        (None, ..) => {}
    }
}

#[cold]
pub(crate) fn add(release: Box<Release>) {
    send(release.device, Job::Release(release, None));
}

/// Has the cleanup thread run a chore now and then, until that returns false.
#[cold]
pub(crate) fn repeat(device: &'static Device, chore: impl FnMut() -> bool + Send + 'static) {
    send(device, Job::Repeat(Box::new(chore)));
}

fn note_added(device: &Device, policy: &ReleasePolicy) {
    BACKLOGS.of(device).length.fetch_add(1, SeqCst);
    BACKLOGS.of(device).spares.fetch_add(usize::from(policy.spare.is_some()), SeqCst);
}

pub(super) fn note_finished(device: &Device, policy: &ReleasePolicy) {
    BACKLOGS.of(device).length.fetch_sub(1, SeqCst);
    BACKLOGS.of(device).spares.fetch_sub(usize::from(policy.spare.is_some()), SeqCst);
}

/// Blocks until each spare that nothing uses any more has left the backlog. It waits for no queued work.
pub(super) fn catch_up(device: &'static Device) {
    if BACKLOGS.of(device).spares.load(SeqCst) > 0 {
        let (sender, dropped) = channel();
        send(device, Job::CatchUp(sender));
        let _ = dropped.recv_timeout(LONGEST_CATCH_UP);
    }
}

/// The wait ends once no queued work uses the object, and it is released or put off.
pub(crate) fn add_and_watch(release: Box<Release>) -> Wait {
    let receipt = Receipt::default();
    send(release.device, Job::Release(release, Some(receipt.clone())));
    watch(vec![receipt])
}

/// The wait until all that was closed so far is released, on every device.
pub fn drain() -> Result<Wait> {
    let devices = &system()?.devices;
    devices.iter().for_each(pool::evict_all);
    let behind = devices
        .iter()
        .filter(|it| BACKLOGS.of(it).length.load(SeqCst) > 0 || !put_off::is_empty(it));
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
        // If no thread can start, `send` fails below, and the object leaks.
        let _ = std::thread::Builder::new()
            .name("cudajvm-cleanup".into())
            .spawn(move || Cleanup::run(device, jobs));
        sender
    });
    if let Job::Release(release, _) = &job {
        note_added(device, &release.policy);
    }
    let Err(unsent) = sender.send(job) else { return };
    *thread = None;
    drop(thread);
    let (attempt, receipt) = match unsent.0 {
        Job::Release(release, receipt) => {
            let attempt = release.attempt;
            note_finished(device, &release.policy);
            // Its parts may still be in use.
            std::mem::forget(release);
            (attempt, receipt)
        }
        Job::Drain(receipt) => ("free closed memory", Some(receipt)),
        Job::CatchUp(_) => return,
        Job::Repeat(_) => ("give a pool's memory back", None),
    };
    deliver(
        Err(Error::State(format!("Could not {attempt}: no cleanup thread can start"))),
        receipt,
    );
}
