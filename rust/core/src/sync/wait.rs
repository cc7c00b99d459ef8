//! The one way to wait for the GPU.
//!
//! The driver's own waits spin throughout, cannot be timed out, and keep a virtual thread's carrier. So
//! no JNI entry blocks in one. A wait is a condition, such as "this event is reached", and goes through
//! these states:
//!
//! 1. **Spinning.** `Wait::on` asks the condition for up to `SPIN`. Most waits end here, as `Wait::OVER`.
//! 2. **Ticketed.** The entry returns the `Wait`, and `into_ticket` stores it in `TICKETS`. Java gets its
//!    number, or 0 for a wait that is over.
//! 3. **Polled.** Java's `Waits` calls `poll`, which asks the condition once and tells how long to pause.
//!    The waiter only yields until `YIELDING`, and then parks for longer and longer (`pause_after`). For a
//!    future, Java's `Completions` polls instead.
//!    A wait may have a next step, such as queuing a copy, which the poll that ends the first takes.
//! 4. **Over.** The poll that finds the condition true, or gets an error, removes the ticket. Java cancels
//!    the ticket on a timeout or an interrupt.
//!
//! An `Error` in the JVM can lose a ticket. So each new ticket looks for others that nobody has polled for
//! `ABANDONED`, and polls them itself. If such a wait has failed, its error is kept for a late waiter.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use crate::Result;
use crate::device::Device;
use crate::driver::Outcome;
use crate::driver::thread_state::{ThreadState, refuse_in_callback};
use crate::lock::{Mutex, rank};
use crate::stream::timeline::Points;

/// How long the call that begins a wait spins by itself.
const SPIN: Duration = Duration::from_micros(50);
/// For this long a waiter only yields. Parking wakes about 100 us late, which would show.
const YIELDING: Duration = Duration::from_micros(1500);
/// A waiter pauses for this fraction of the time that it has waited, and so ends that much late.
const PAUSE_DIVISOR: u32 = 64;
pub(crate) const LONGEST_PAUSE: Duration = Duration::from_millis(4);
/// The pause of a thread that polls for others, and so must not spin.
pub(crate) const SHORTEST_PAUSE: Duration = Duration::from_micros(20);

/// What each other waiter adds to a pause. A poll and its pause cost about 20 us, and polls that fill the
/// carriers starve new virtual threads. So all waiters together poll some 3,000 times a second for each
/// core, and 50,000 times at most.
static PAUSE_FOR_EACH_WAITER: LazyLock<Duration> = LazyLock::new(|| {
    let cores = std::thread::available_parallelism().map_or(1, |it| it.get() as u32);
    (Duration::from_micros(320) / cores).max(SHORTEST_PAUSE)
});
const LONGEST_PAUSE_IN_CROWD: Duration = Duration::from_secs(1);

/// A ticket that nobody polls for this long may have been lost to an error of the JVM.
const ABANDONED: Duration = Duration::from_secs(10);

/// Something that has happened, or will. Dropping it only gives up waiting.
#[must_use]
pub struct Wait(Option<Box<Pending>>);

struct Pending {
    is_over: Box<dyn FnMut() -> Result<bool> + Send>,
    /// What the waiter does once that is so. It gives the rest of the wait.
    next: Option<Box<dyn FnOnce() -> Result<Wait> + Send>>,
    began: Instant,
    polled: Instant,
    /// Nobody has polled it for long, and only its waiter can take it further.
    is_left: bool,
}

impl Pending {
    fn poll(&mut self) -> Result<bool> {
        while (self.is_over)()? {
            match self.next.take().map(|next| next()).transpose()? {
                Some(Wait(Some(rest))) => *self = *rest,
                _ => return Ok(true),
            }
        }
        Ok(false)
    }
}

/// Whether the condition comes true within a brief spin.
#[inline]
pub(crate) fn spin(mut is_over: impl FnMut() -> Outcome<bool>) -> Outcome<bool> {
    if is_over()? {
        return Ok(true);
    }
    let began = Instant::now();
    while began.elapsed() < SPIN {
        if is_over()? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Waits on this thread, as Java would with a ticket.
#[inline]
pub(crate) fn block_until<E>(
    mut is_over: impl FnMut() -> std::result::Result<bool, E>,
) -> std::result::Result<(), E> {
    let began = Instant::now();
    while !is_over()? {
        match began.elapsed() {
            waited if waited < SPIN => {}
            waited if waited < YIELDING => std::thread::yield_now(),
            waited => std::thread::sleep(pause_after(waited, 0)),
        }
    }
    Ok(())
}

/// How long to park before the next poll. Zero means to yield.
pub(crate) fn pause_after(waited: Duration, other_waiters: u32) -> Duration {
    if waited < YIELDING {
        return Duration::ZERO;
    }
    let in_crowd =
        (*PAUSE_FOR_EACH_WAITER * other_waiters).min(waited / 4).min(LONGEST_PAUSE_IN_CROWD);
    (waited / PAUSE_DIVISOR).min(LONGEST_PAUSE).max(in_crowd)
}

impl Wait {
    pub const OVER: Self = Self(None);

    pub(crate) fn until(is_over: impl FnMut() -> Result<bool> + Send + 'static) -> Self {
        let now = Instant::now();
        Self(Some(Box::new(Pending {
            is_over: Box::new(is_over),
            next: None,
            began: now,
            polled: now,
            is_left: false,
        })))
    }

    /// Spins for a condition that is asked in the device's context. `attempt` completes "Could not".
    #[inline]
    pub(crate) fn on(
        device: &'static Device,
        attempt: impl Display,
        mut is_over: impl FnMut() -> Outcome<bool> + Send + 'static,
    ) -> Result<Self> {
        if device.run(&attempt, || spin(&mut is_over))? {
            return Ok(Self::OVER);
        }
        let attempt = attempt.to_string();
        Ok(Self::until(move || device.run(&attempt, &mut is_over)))
    }

    /// The wait for points that are marked.
    #[inline]
    pub(crate) fn for_points(
        device: &'static Device,
        attempt: &str,
        mut points: Points,
    ) -> Result<Self> {
        if points.is_empty() {
            return Ok(Self::OVER);
        }
        Self::on(device, attempt, move || points.first_unreached().map(|it| it.is_none()))
    }

    /// Takes another step once this wait is over: at once, or in a poll on the waiter's thread.
    #[inline]
    pub(crate) fn then(self, step: impl FnOnce() -> Result<Self> + Send + 'static) -> Result<Self> {
        let Some(mut pending) = self.0 else { return step() };
        pending.next = Some(match pending.next.take() {
            None => Box::new(step),
            Some(first) => Box::new(move || first()?.then_boxed(Box::new(step))),
        });
        Ok(Self(Some(pending)))
    }

    fn then_boxed(self, step: Box<dyn FnOnce() -> Result<Self> + Send>) -> Result<Self> {
        self.then(step)
    }

    /// The wait for both.
    #[inline]
    pub(crate) fn and(self, other: Self) -> Result<Self> {
        if other.0.is_none() { Ok(self) } else { self.then(move || Ok(other)) }
    }

    /// Keeps something alive until the wait is over.
    #[inline]
    pub fn holding(self, held: impl Send + 'static) -> Self {
        self.0.map_or(Self::OVER, |mut pending| {
            Self::until(move || {
                let _held = &held;
                pending.poll()
            })
        })
    }

    /// Waits on this thread, for the rare call that cannot hand its wait to Java.
    pub(crate) fn block(self) -> Result<()> {
        self.0.map_or(Ok(()), |mut pending| block_until(|| pending.poll()))
    }

    /// The number by which to [`poll`], or 0 if the wait is over.
    #[inline]
    pub fn into_ticket(self) -> Ticket {
        self.0.map_or(0, |pending| issue(*pending))
    }
}

/// Unlike a handle, a ticket needs no closing: it ends with its wait, and is never given twice.
pub type Ticket = u64;

static TICKETS: Mutex<BTreeMap<Ticket, Arc<Mutex<Pending, rank::Ticket>>>> =
    Mutex::new(BTreeMap::new());

/// Whether so many wait that one more operation from each might fill a stream's queue, which holds 1,021
/// on an H100.
pub(crate) fn is_crowded() -> bool {
    TICKETS.lock().len() > 256
}

fn issue(pending: Pending) -> Ticket {
    static LAST: AtomicU64 = AtomicU64::new(0);
    let ticket = LAST.fetch_add(1, Relaxed) + 1;
    let mut tickets = TICKETS.lock();
    tickets.insert(ticket, Arc::new(Mutex::new(pending)));
    // Looking at a few with each new ticket keeps up with any rate of loss.
    let lost: Vec<_> = tickets
        .iter()
        .filter_map(|(&ticket, it)| {
            Some((ticket, it, it.try_lock().filter(|it| !it.is_left)?.polled))
        })
        .take(8)
        .filter(|(.., polled)| polled.elapsed() > ABANDONED)
        .map(|(ticket, it, _)| (ticket, it.clone()))
        .collect();
    drop(tickets);
    lost.into_iter().for_each(|(ticket, pending)| look_after(ticket, &pending));
    ticket
}

/// Lets go of what an abandoned wait holds, once it is over. Its waiter may only be late, so a
/// failure is kept for the next poll.
fn look_after(ticket: Ticket, pending: &Mutex<Pending, rank::Ticket>) {
    if ThreadState::current() == ThreadState::InCallback {
        return;
    }
    let mut pending = pending.lock();
    match (pending.is_over)() {
        // Its next step may write to memory that the waiter has given up.
        Ok(true) if pending.next.is_some() => pending.is_left = true,
        Ok(true) => cancel(ticket),
        Ok(false) => pending.polled = Instant::now(),
        Err(error) => {
            (pending.is_left, pending.next) = (true, None);
            pending.is_over = Box::new(move || Err(error.clone()));
        }
    }
}

/// Gives nothing once the wait is over, and until then how long to pause.
pub fn poll(ticket: Ticket, other_waiters: u32) -> Result<Option<Duration>> {
    let Some(pending) = TICKETS.lock().get(&ticket).cloned() else { return Ok(None) };
    // A callback is refused here, since a failure of the condition would end the ticket for everyone.
    refuse_in_callback(&"wait for the GPU")?;
    let mut pending = pending.lock();
    let is_over = pending.poll();
    if !matches!(is_over, Ok(false)) {
        cancel(ticket);
        return is_over.map(|_| None);
    }
    pending.polled = Instant::now();
    Ok(Some(pause_after(pending.polled - pending.began, other_waiters)))
}

pub fn cancel(ticket: Ticket) {
    let pending = TICKETS.lock().remove(&ticket);
    // What the wait held is dropped outside the lock.
    drop(pending);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_of_a_second_takes_few_polls_and_ends_little_late() {
        let (mut waited, mut polls) = (YIELDING, 0);
        while waited < Duration::from_secs(1) {
            assert!(pause_after(waited, 0) <= waited / 50);
            waited += pause_after(waited, 0);
            polls += 1;
        }
        assert!(polls < 600, "{polls}");
    }

    #[test]
    fn a_crowd_polls_less_often_and_ends_at_most_a_quarter_late() {
        let waited = Duration::from_secs(1);
        assert!(pause_after(waited, 1000) >= 1000 * SHORTEST_PAUSE);
        assert_eq!(pause_after(waited, u32::MAX), waited / 4);
    }

    #[test]
    fn a_callback_is_refused_and_leaves_the_ticket_to_others() {
        let ticket = Wait::until(|| Ok(false)).into_ticket();
        assert!(ThreadState::InCallback.during(|| poll(ticket, 0)).is_err());
        assert!(poll(ticket, 0).unwrap().is_some());
        cancel(ticket);
    }

    #[test]
    fn a_late_waiter_gets_the_error_that_another_thread_met() {
        let held = Arc::new(());
        let mut answers = [Err(crate::Error::State("It failed".into())), Ok(true)].into_iter();
        let ticket =
            Wait::until(move || answers.next().unwrap()).holding(held.clone()).into_ticket();
        let pending = TICKETS.lock()[&ticket].clone();
        pending.lock().polled -= 2 * ABANDONED;
        while Arc::strong_count(&held) > 1 {
            cancel(Wait::until(|| Ok(false)).into_ticket());
        }
        assert_eq!(poll(ticket, 0).unwrap_err().to_string(), "It failed");
        assert!(poll(ticket, 0).unwrap().is_none());
    }

    #[test]
    fn a_ticket_ends_with_its_wait_and_lets_go_of_what_it_held() {
        let (held, mut answers) = (Arc::new(()), [false, true].into_iter());
        let wait = Wait::until(move || Ok(answers.next().unwrap())).holding(held.clone());
        let ticket = wait.into_ticket();
        assert!(poll(ticket, 0).unwrap().is_some());
        assert_eq!(Arc::strong_count(&held), 2);
        assert!(poll(ticket, 0).unwrap().is_none() && poll(ticket, 0).unwrap().is_none());
        assert_eq!(Arc::strong_count(&held), 1);
    }
}
