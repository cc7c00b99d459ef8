//! The fault that has ruined a context, and what the user is told of it.

use std::sync::OnceLock;

use parking_lot::Mutex;

use crate::driver::Status;
use crate::error::Failure;
use crate::recent::Recent;

/// The statuses after which, by cuda.h, the context may be unusable.
pub(crate) const STATUSES: [u32; 13] =
    [226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911];

const UNUSABLE: &str = "the device is unusable until the process ends";

#[derive(Default)]
pub(crate) struct Fault {
    /// The first message.
    first: OnceLock<String>,
    /// In debug mode, the one launch that is under way. It completes "Could not".
    running: Mutex<Option<String>>,
    pub(crate) recent: Recent,
}

impl Fault {
    pub(crate) fn has_happened(&self) -> bool {
        self.first.get().is_some()
    }

    pub(crate) fn set_running(&self, attempt: Option<String>) {
        *self.running.lock() = attempt;
    }

    /// Takes a failure on a device that has faulted, and gives the sentences to add to its message.
    pub(crate) fn explain(&self, failure: &Failure) -> String {
        let (mut advice, running) = (None, self.running.lock().clone());
        let first = self.first.get_or_init(|| {
            // Another thread's call may well be the first to hear of the running launch's fault.
            if let Some(launch) = &running {
                return Failure::of(Status::Code(failure.code), launch).message;
            }
            let suspects = self.suspects();
            advice = Some(format!(
                "Earlier GPU work faulted, and {UNUSABLE}.{}{suspects} With -Dcudajvm.debug=true \
                 the launch that faults throws, and names its arguments",
                likely_cause(failure.code)
            ));
            format!("{}.{suspects}", failure.message).trim_end_matches('.').into()
        });
        advice.unwrap_or_else(|| match running {
            Some(_) if *first == failure.message => {
                format!("It faulted, and {UNUSABLE}.{}", likely_cause(failure.code))
            }
            _ => format!("An earlier fault left the device unusable in this process: {first}"),
        })
    }

    fn suspects(&self) -> String {
        match self.recent.names().join(", ") {
            none if none.is_empty() => none,
            names => format!(" The last launches, latest first: {names}."),
        }
    }
}

fn likely_cause(status: u32) -> &'static str {
    match status {
        700 => " A kernel used an address outside all memory: check its indices and pointers.",
        710 => " The assert that failed, with its file and line, is on standard error.",
        716 => {
            " A kernel used an address that is no multiple of its type's alignment: check its casts."
        }
        _ => "",
    }
}
