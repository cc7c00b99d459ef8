//! The one thread of the process on which nvJitLink runs. After refusing a cubin, it leaves a
//! recursive lock held, and a link on any other thread would wait for that for good.
//!
//! Each class loader has its own copy of this library, but all share nvJitLink. So all use the
//! thread of one copy.

use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{LazyLock, OnceLock};

use crate::worker::Worker;
use crate::{Error, Result, platform};

type Job = unsafe extern "C" fn(usize);
type Runner = unsafe extern "C" fn(Job, usize);

/// Runs a job on this copy's thread and waits, unless none can be started. Copies of other versions
/// call this too, so its meaning must never change.
///
/// # Safety
/// The job may be called once with this data, on another thread, and does not unwind.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cudajvm_run_on_link_thread(job: Job, data: usize) {
    static WORKER: OnceLock<Worker> = OnceLock::new();
    let started = || Some(Worker::start().ok()?).map(|worker| WORKER.get_or_init(|| worker));
    if let Some(worker) = WORKER.get().or_else(started) {
        // SAFETY: the job is called once, with its own data, and does not unwind.
        worker.run(|| unsafe { job(data) });
    }
}

fn shared_runner() -> Option<Runner> {
    let address = platform::shared_export(c"cudajvm_run_on_link_thread")?;
    // SAFETY: no copy is ever unloaded, and all agree on the type.
    Some(unsafe { std::mem::transmute::<*mut c_void, Runner>(address) })
}

/// Runs `work` there and waits for it. A panic goes on in the caller.
pub(super) fn run<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T> {
    static RUNNER: LazyLock<Runner> =
        LazyLock::new(|| shared_runner().unwrap_or(cudajvm_run_on_link_thread));

    unsafe extern "C" fn enter(job: usize) {
        // SAFETY: this is the closure below, whose owner waits meanwhile.
        unsafe { (*(job as *mut &mut dyn FnMut()))() }
    }

    let (mut work, mut outcome) = (Some(work), None);
    let mut job: &mut (dyn FnMut() + Send) =
        &mut || outcome = work.take().map(|work| catch_unwind(AssertUnwindSafe(work)));
    // SAFETY: the job outlives the call, and catches its panics.
    unsafe { RUNNER(enter, &raw mut job as usize) };
    let outcome =
        outcome.ok_or_else(|| Error::State("Could not start a compiler thread".into()))?;
    Ok(outcome.unwrap_or_else(|panic| resume_unwind(panic)))
}
