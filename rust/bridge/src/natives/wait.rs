use cudajvm_core::Result;
use cudajvm_core::release::backlog;
use cudajvm_core::sync::wait::{self, Ticket};

use crate::entry::{Entry, entry};

pub fn all() -> Vec<Entry> {
    vec![
        entry("waitPoll", |ticket: Ticket, other_waiters: u32| {
            wait::poll(ticket, other_waiters)
                .map(|pause| pause.map_or(-1, |pause| pause.as_nanos() as i64))
        }),
        entry("waitCancel", |ticket: Ticket| -> Result<()> {
            wait::cancel(ticket);
            Ok(())
        }),
        entry("backlogDrain", backlog::drain),
    ]
}
