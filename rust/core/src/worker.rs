//! A thread of its own for NVIDIA's compilers, for two reasons. They recurse on the caller's stack,
//! which on a Java thread may be small. And a link keeps pointers in the storage of the thread that
//! began it: once it is destroyed on another, that thread's next compilation crashes.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::{Sender, channel, sync_channel};

use crate::{Error, Result};

/// Address space only: the pages that a compiler never reaches cost nothing.
const STACK_SIZE: usize = 256 << 20;

type Job<'a> = Box<dyn FnOnce() + Send + 'a>;

/// The thread ends when this is dropped.
pub(crate) struct Worker(Sender<Job<'static>>);

impl Worker {
    pub(crate) fn start() -> Result<Self> {
        let (sender, jobs) = channel::<Job>();
        std::thread::Builder::new()
            .name("cudajvm-compile".into())
            .stack_size(STACK_SIZE)
            .spawn(move || jobs.into_iter().for_each(|job| job()))
            .map_err(|error| Error::State(format!("Could not start a compiler thread: {error}")))?;
        Ok(Self(sender))
    }

    /// Runs `work` on the thread and waits for it. A panic goes on in the caller.
    pub(crate) fn run<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        let (sender, result) = sync_channel(1);
        let job: Job = Box::new(move || drop(sender.send(catch_unwind(AssertUnwindSafe(work)))));
        // SAFETY: only the lifetime changes. This call returns once the job has consumed `work`
        // or was dropped, so what `work` borrows outlives its use.
        let job = unsafe { std::mem::transmute::<Job<'_>, Job<'static>>(job) };
        drop(self.0.send(job));
        let outcome = result.recv().expect("jobs catch their panics, so the thread lives");
        outcome.unwrap_or_else(|panic| resume_unwind(panic))
    }
}

#[cfg(test)]
mod tests {
    use std::thread::current;

    use super::*;

    #[test]
    fn all_jobs_run_on_one_other_thread_which_survives_a_panic() {
        let worker = Worker::start().unwrap();
        let mut first = current().id();
        worker.run(|| first = current().id());
        assert_ne!(first, current().id());
        assert!(catch_unwind(|| worker.run(|| panic!("on purpose"))).is_err());
        assert_eq!(worker.run(|| current().id()), first);
    }
}
