//! What a pool has given out, and the blocks that were just closed. Nothing here calls the driver.

use std::collections::VecDeque;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::memory::Address;
use crate::stream::Stream;
use crate::stream::timeline::{Point, Points, Timeline};

/// An allocation looks through all the closed blocks that are kept.
const MOST_KEPT: usize = 32;

/// From this size on, an allocation is made of other blocks that its stream still uses. A smaller one
/// would save little, and take them from the allocations that they fit.
const SMALLEST_REMADE: usize = 8 << 20;

pub(super) struct Block {
    pub address: Address,
    pub bytes: usize,
    /// Debug mode's bytes on each side, which no budget counts.
    pub guard: usize,
    /// The work that may still use it. All of it is marked.
    pub after: Points,
    /// It was kept through one round of the cleanup thread.
    pub is_old: bool,
}

pub(super) type Blocks = SmallVec<[Block; 2]>;

impl Block {
    pub(super) fn new(bytes: usize, guard: usize) -> Self {
        Self { address: 0, bytes, guard, after: Points::default(), is_old: false }
    }

    fn is_unused(&self) -> bool {
        self.after.iter().all(Point::is_passed)
    }
}

/// When an allocation takes memory that its stream's work still uses. Other streams then wait for that work.
pub(super) struct Recycling<'a> {
    timeline: &'a Arc<Timeline>,
    /// It does once there are so many such blocks, or they have so many bytes.
    blocks: usize,
    bytes: usize,
}

impl<'a> Recycling<'a> {
    /// All callers who name no stream share the default one, so it recycles only what is piling up.
    #[inline]
    pub(super) fn for_stream(stream: &'a Stream, device_bytes: usize) -> Self {
        let blocks = if stream.is_default() { MOST_KEPT / 2 } else { 1 };
        Self { timeline: &stream.timeline, blocks, bytes: device_bytes / 16 }
    }
}

pub(super) struct Books {
    /// The newest comes last.
    closed: VecDeque<Block>,
    /// The bytes of open buffers.
    pub used: usize,
    pub most_used: usize,
    /// Those, and the bytes of closed blocks that the driver has not got back.
    pub held: usize,
    /// The limit of `held`.
    pub budget: usize,
    pub keeps_blocks: bool,
    pub is_tended: bool,
    pub idle_rounds: u32,
}

impl Default for Books {
    fn default() -> Self {
        Self {
            closed: VecDeque::new(),
            used: 0,
            most_used: 0,
            held: 0,
            budget: i64::MAX as usize,
            keeps_blocks: true,
            is_tended: false,
            idle_rounds: 0,
        }
    }
}

impl Books {
    fn open(&mut self, bytes: usize) {
        self.used += bytes;
        self.idle_rounds = 0;
    }

    /// Comes after an allocation that has worked.
    pub(super) fn note_peak(&mut self) {
        self.most_used = self.most_used.max(self.used);
    }

    fn has_room_for(&self, bytes: usize) -> bool {
        self.held.saturating_add(bytes) <= self.budget
    }

    /// The closed blocks that wait for no other stream.
    fn own(&self, timeline: &Arc<Timeline>) -> impl Iterator<Item = &Block> {
        self.closed.iter().filter(|it| it.after.precede(timeline))
    }

    /// Whether enough of the blocks that could serve are still in use.
    fn is_due(
        &self,
        recycling: &Recycling,
        wanted: usize,
        serves: impl Fn(&Block) -> bool,
    ) -> bool {
        let busy = self.own(recycling.timeline).filter(|it| serves(it) && !it.is_unused());
        let (count, bytes) = busy.fold((0, 0), |(count, bytes), it| (count + 1, bytes + it.bytes));
        count >= recycling.blocks || bytes >= recycling.bytes || !self.has_room_for(wanted)
    }

    /// Gives out a closed block of this very size, if the stream can have one.
    #[inline]
    pub(super) fn reuse(
        &mut self,
        bytes: usize,
        guard: usize,
        recycling: &Recycling,
    ) -> Option<Block> {
        let fits = |it: &Block| it.bytes == bytes && it.guard == guard;
        let index =
            self.closed.iter().rposition(|it| fits(it) && it.is_unused()).or_else(|| {
                let own = self
                    .closed
                    .iter()
                    .position(|it| fits(it) && it.after.precede(recycling.timeline));
                own.filter(|_| self.is_due(recycling, bytes, fits))
            })?;
        // The budget may have been lowered since the block was made.
        let block = (self.used + bytes <= self.budget).then(|| self.closed.remove(index))??;
        self.open(bytes);
        self.note_peak();
        Some(Block { is_old: false, ..block })
    }

    /// Enters a new block, unless the budget has no room. Gives the closed blocks that the stream is to
    /// free first.
    pub(super) fn reserve(&mut self, bytes: usize, recycling: &Recycling) -> Option<Blocks> {
        let remakes = (bytes >= SMALLEST_REMADE || !self.has_room_for(bytes))
            && self.is_due(recycling, bytes, |_| true);
        let freed = if remakes { self.own(recycling.timeline).map(|it| it.bytes).sum() } else { 0 };
        if (self.held - freed).saturating_add(bytes) > self.budget {
            return None;
        }
        let own = self.take_closed(|it| remakes && it.after.precede(recycling.timeline));
        self.held = self.held - own.iter().map(|it| it.bytes).sum::<usize>() + bytes;
        self.open(bytes);
        Some(own)
    }

    /// Undoes `reserve`, but for the blocks that it gave.
    pub(super) fn cancel(&mut self, bytes: usize) {
        self.used -= bytes;
        self.held -= bytes;
    }

    /// Gives the oldest block if there are too many now.
    #[inline]
    pub(super) fn keep(&mut self, block: Block) -> Option<Block> {
        self.closed.push_back(block);
        (self.closed.len() > MOST_KEPT).then(|| self.closed.pop_front()).flatten()
    }

    /// The blocks still count as held.
    pub(super) fn take_closed(&mut self, mut is_wanted: impl FnMut(&mut Block) -> bool) -> Blocks {
        let mut taken = Blocks::new();
        for _ in 0..self.closed.len() {
            let mut block = self.closed.pop_front().expect("there are that many");
            if is_wanted(&mut block) { taken.push(block) } else { self.closed.push_back(block) }
        }
        taken
    }

    /// The caller gives them to the driver at once.
    pub(super) fn take_unused(&mut self) -> Blocks {
        let unused = self.take_closed(|it| it.is_unused());
        self.held -= unused.iter().map(|it| it.bytes).sum::<usize>();
        unused
    }

    /// All that the closed blocks wait for.
    pub(super) fn waiting(&self) -> Vec<Point> {
        self.closed
            .iter()
            .flat_map(|it| it.after.iter())
            .filter(|it| !it.is_passed())
            .cloned()
            .collect()
    }
}
