//! Which allocations point to which. A holder keeps its pointees alive, and lends them its uses.
//!
//! Records may point to each other in a circle, so counting references would not do. An allocation is
//! released when it is closed, and so is all that points to it, directly or not.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Allocation, Counting, Duty, Exposure, Pending, State};
use crate::lock::{Mutex, rank};
use crate::stream::timeline::Points;
use crate::sync::wait::Wait;

/// Held to change or follow links. Memory that has none never takes it.
static LINKS: Mutex<(), rank::Links> = Mutex::new(());

/// Duties are carried out after the lock is given up, since they call the driver.
type Freed = Vec<(Duty, Pending)>;

/// One pointer from a holder to a pointee, for as long as this lasts.
pub struct Link {
    holder: Arc<Allocation>,
    key: usize,
}

impl Link {
    pub(crate) fn new(holder: &Arc<Allocation>, pointee: &Arc<Allocation>) -> Self {
        Self { holder: holder.clone(), key: holder.add_pointer(pointee) }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.holder.remove_pointer(self.key);
    }
}

impl Allocation {
    fn key(self: &Arc<Self>) -> usize {
        Arc::as_ptr(self).addr()
    }

    /// The caller keeps both from being released. Gives the pointee's key, for `remove_pointer`.
    pub fn add_pointer(self: &Arc<Self>, pointee: &Arc<Self>) -> usize {
        let links = LINKS.lock();
        let mut state = self.state.lock();
        let (_, count) =
            state.pointees.entry(pointee.key()).or_insert_with(|| (pointee.clone(), 0));
        *count += 1;
        let is_new = *count == 1;
        drop(state);
        let mut ready = Points::default();
        if is_new {
            let mut state = pointee.state.lock();
            state.holders.insert(self.key(), self.clone());
            ready.add_all(&state.ready);
        }
        let mut is_exposed = false;
        if !ready.is_empty() {
            self.visit_linked(|state| {
                state.delay_until(&ready);
                is_exposed |= state.exposure == Exposure::Exposed;
            });
        }
        drop(links);
        if is_exposed {
            // Work that cudajvm does not see may follow the pointer. The next call reports any fault.
            let _ = Wait::for_points(self.device, "store a pointer", ready).and_then(Wait::block);
        }
        pointee.key()
    }

    /// What this points to under a key from `add_pointer`. It may be closed.
    pub fn pointee(&self, key: usize) -> Option<Arc<Self>> {
        self.state.lock().pointees.get(&key).map(|(pointee, _)| pointee.clone())
    }

    /// Undoes one `add_pointer`. The work that is queued so far may still follow the pointer.
    pub fn remove_pointer(self: &Arc<Self>, key: usize) {
        let links = LINKS.lock();
        let mut state = self.state.lock();
        let Some((_, count)) = state.pointees.get_mut(&key) else { return };
        *count -= 1;
        if *count > 0 {
            return;
        }
        let (pointee, _) = state.pointees.remove(&key).expect("it was there above");
        drop(state);
        self.hand_down(&pointee, &self.pending_for_release());
        let freed = collect(pointee);
        drop(links);
        freed.into_iter().for_each(|(duty, pending)| drop(duty.after(pending)));
    }

    /// Ends a link, and leaves the pointee the uses that it had through that.
    fn hand_down(self: &Arc<Self>, pointee: &Self, pending: &Pending) {
        // A use that is over may have failed, which a read must still find.
        let users = self.state.lock().placed_uses();
        let mut state = pointee.state.lock();
        users.iter().for_each(|(timeline, epoch)| _ = state.note(timeline, *epoch));
        state.inherit(pending);
        state.holders.remove(&self.key());
    }

    /// Visits the state of this, and of all that points to it, directly or not.
    #[inline]
    pub(super) fn visit_with_holders(self: &Arc<Self>, mut visit: impl FnMut(&mut State)) {
        let mut state = self.state.lock();
        if state.holders.is_empty() {
            return visit(&mut state);
        }
        drop(state);
        let _links = LINKS.lock();
        self.visit_linked(visit);
    }

    /// As `visit_with_holders`, for a caller who holds `LINKS`.
    fn visit_linked(self: &Arc<Self>, mut visit: impl FnMut(&mut State)) {
        self.with_holders_while(|state| {
            visit(state);
            true
        });
    }

    /// This and all that points to it, unless the test fails for one of them. The caller holds `LINKS`.
    fn with_holders_while(
        self: &Arc<Self>,
        mut test: impl FnMut(&mut State) -> bool,
    ) -> Option<Vec<Arc<Self>>> {
        let (mut found, mut keys, mut next) = (vec![self.clone()], BTreeSet::from([self.key()]), 0);
        while let Some(allocation) = found.get(next).cloned() {
            let mut state = allocation.state.lock();
            if !test(&mut state) {
                return None;
            }
            found.extend(state.holders.values().filter(|it| keys.insert(it.key())).cloned());
            next += 1;
        }
        Some(found)
    }

    /// The caller holds `LINKS`.
    fn pending_for_release(self: &Arc<Self>) -> Pending {
        let mut pending = Some(Points::default());
        self.whole()
            .visit_linked(|state| state.add_uses_to(&mut pending, Counting::AsDefaultStream));
        pending
    }

    /// Gives `release` the duty of each allocation that nothing open can reach any more. Repeatable.
    #[inline]
    pub(super) fn close(self: &Arc<Self>, mut release: impl FnMut(Duty, Pending)) {
        let mut state = self.state.lock();
        if state.is_closed {
            return;
        } else if state.holders.is_empty() && state.pointees.is_empty() {
            state.is_closed = true;
            let (mut pending, duty) = (Some(Points::default()), state.duty.take());
            state.add_uses_to(&mut pending, Counting::AsDefaultStream);
            drop(state);
            return duty.map_or((), |duty| release(duty, pending));
        }
        drop(state);
        let links = LINKS.lock();
        self.state.lock().is_closed = true;
        let freed = collect(self.clone());
        drop(links);
        freed.into_iter().for_each(|(duty, pending)| release(duty, pending));
    }
}

/// Takes the duties of all that has just become unreachable. The caller holds `LINKS`.
fn collect(first: Arc<Allocation>) -> Freed {
    let (mut candidates, mut freed) = (vec![first], Freed::new());
    while let Some(candidate) = candidates.pop() {
        let Some(unreachable) = candidate.with_holders_while(|state| state.is_closed) else {
            continue;
        };
        let pending = candidate.pending_for_release();
        for holder in unreachable {
            let mut state = holder.state.lock();
            let pointees = std::mem::take(&mut state.pointees);
            freed.extend(state.duty.take().map(|duty| (duty, pending.clone())));
            drop(state);
            for (pointee, _) in pointees.into_values() {
                holder.hand_down(&pointee, &pending);
                candidates.push(pointee);
            }
        }
    }
    freed
}
