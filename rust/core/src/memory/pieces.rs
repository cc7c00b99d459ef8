//! Lets other streams' copies pass a large one.
//!
//! A copy engine serves one stream for as long as that has copies in a row, so 48 KB would wait 17 ms
//! behind 1 GiB. It does turn to the others after any other kind of operation (seen on an H100). So a
//! large copy goes in pieces, with the write of one word between them. That costs 1 %.

use crate::driver::{Outcome, call};
use crate::memory::scratch::Scratch;
use crate::stream::Stream;

const SMALLEST_PIECE: usize = 16 << 20;

/// Each takes two of the 1,021 places in a stream's queue, and a full queue blocks in the driver.
const MOST_PIECES: usize = 128;

/// For a copy of `count` units that each have so many bytes. `queue` gets the first unit of each piece, and
/// the number of its units. The stream's context is current.
#[inline]
pub(crate) fn in_pieces(
    stream: &Stream,
    count: usize,
    unit_bytes: usize,
    queue: impl Fn(usize, usize) -> Outcome,
) -> Outcome {
    let is_large = count.saturating_mul(unit_bytes) > SMALLEST_PIECE;
    let scratch = is_large.then(|| Scratch::of(stream.device()).ok()).flatten();
    let Some(word) = scratch.map(Scratch::spare_word) else { return queue(0, count) };
    let piece = count.div_ceil(MOST_PIECES).next_multiple_of(SMALLEST_PIECE.div_ceil(unit_bytes));
    (0..count).step_by(piece).try_for_each(|at| {
        queue(at, piece.min(count - at))?;
        // Where the driver has no such operation, the copy only keeps the engine.
        // SAFETY: the word is pinned for good, and nothing reads it.
        let _ = unsafe { call!(cuStreamWriteValue32_v2(stream.raw(), word, 0, 0)) };
        Ok(())
    })
}
