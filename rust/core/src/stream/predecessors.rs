//! Which launches a wait has waited for, so that Java can throw the failure of a kernel at that wait.
//!
//! A launch that can fail asks its stream for a place, which is the timeline's id and its epoch. A stream
//! or an event knows the last places that it comes after, also through the events that it has waited for.

use smallvec::SmallVec;

use super::Stream;
use super::timeline::{Epoch, Timeline};

/// Beyond so many streams, the one with the oldest place is forgotten.
const MOST: usize = 64;

/// For each of some timelines, its id and the last epoch that counts.
#[derive(Clone, Default)]
pub struct Predecessors(SmallVec<[[Epoch; 2]; 1]>);

impl Predecessors {
    pub(crate) fn add(&mut self, id: Epoch, epoch: Epoch) {
        match self.0.iter_mut().find(|[known, _]| *known == id) {
            Some([_, last]) => *last = epoch.max(*last),
            None => self.0.push([id, epoch]),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn add_all(&mut self, others: &Self) {
        others.0.iter().for_each(|&[id, epoch]| self.add(id, epoch));
    }

    /// As `add_all`, for a list that lasts.
    pub(super) fn follow(&mut self, others: &Self) {
        self.add_all(others);
        if self.0.len() > MOST {
            self.0.sort_unstable_by_key(|&[_, epoch]| std::cmp::Reverse(epoch));
            self.0.truncate(MOST);
        }
    }

    /// Each id, and then its epoch.
    pub fn to_words(&self) -> Vec<i64> {
        self.0.iter().flatten().map(|&it| it as i64).collect()
    }
}

impl Stream {
    /// The same for each handle of this stream, and for no other stream.
    pub fn timeline_id(&self) -> u64 {
        self.timeline.id
    }

    /// The epoch of a launch that is about to be queued.
    pub fn take_place(&self) -> Epoch {
        self.timeline.take_place()
    }

    /// What a wait for this stream that begins now waits for.
    pub fn predecessors(&self) -> Predecessors {
        let mut all = self.timeline.predecessors_of_end();
        if self.raw().is_null() {
            let blocking = Timeline::blocking_ones(self.device);
            blocking.iter().for_each(|it| all.add_all(&it.predecessors_of_end()));
        }
        all
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lasting_list_keeps_the_latest_places() {
        let mut lasting = Predecessors::default();
        for id in 0..3 * MOST as Epoch {
            let mut one = Predecessors::default();
            one.add(id, id);
            one.add(0, id + 1);
            lasting.follow(&one);
        }
        assert_eq!(lasting.0.len(), MOST);
        assert!(lasting.0.contains(&[0, 3 * MOST as Epoch]));
        assert!(lasting.0.iter().all(|&[_, epoch]| epoch > 2 * MOST as Epoch));
    }
}
