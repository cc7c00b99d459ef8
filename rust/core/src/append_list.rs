//! A list that only grows, and is read without a lock.

use std::sync::OnceLock;

/// Segment `s` has 2^s cells, so an element never moves.
pub(crate) struct AppendList<T> {
    segments: [OnceLock<Box<[OnceLock<T>]>>; u32::BITS as usize],
}

impl<T> AppendList<T> {
    pub(crate) fn new() -> Self {
        Self { segments: std::array::from_fn(|_| OnceLock::new()) }
    }

    #[inline(always)]
    pub(crate) fn get(&self, index: u32) -> Option<&T> {
        let (segment, cell) = locate(index);
        self.segments.get(segment)?.get()?[cell].get()
    }

    /// Stores `value` unless the index is taken.
    pub(crate) fn put(&self, index: u32, value: T) {
        let (segment, cell) = locate(index);
        let cells = self.segments[segment]
            .get_or_init(|| (0..1usize << segment).map(|_| OnceLock::new()).collect());
        cells[cell].get_or_init(|| value);
    }
}

#[inline(always)]
fn locate(index: u32) -> (usize, usize) {
    let position = index as usize + 1;
    let segment = position.ilog2() as usize;
    (segment, position - (1 << segment))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_index_has_its_own_cell() {
        let list = AppendList::new();
        for index in 0..1000 {
            assert_eq!(list.get(index), None);
            list.put(index, index * 3);
        }
        assert!((0..1000).all(|index| list.get(index) == Some(&(index * 3))));
        assert_eq!(list.get(u32::MAX), None);
    }
}
