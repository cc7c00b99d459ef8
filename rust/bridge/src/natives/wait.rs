use cudajvm_core::wait::{self, Ticket};
use cudajvm_core::{Result, backlog};

use crate::entry::{Entry, entry};

pub fn all() -> Vec<Entry> {
    vec![
        entry("waitPoll", |ticket: Ticket| {
            wait::poll(ticket).map(|pause| pause.map_or(-1, |pause| pause.as_nanos() as i64))
        }),
        entry("waitCancel", |ticket: Ticket| -> Result<()> {
            wait::cancel(ticket);
            Ok(())
        }),
        entry("backlogDrain", backlog::drain),
    ]
}
