package cudajvm.compute.internal.pipeline;

import cudajvm.CudaLongs;
import cudajvm.compute.CudaThread;
import cudajvm.compute.internal.translate.Words;
import org.jspecify.annotations.Nullable;

/**
 * The elements of one launch. Each warp takes an equal share of them.
 *
 * <p>The scratch memory begins with a header, which lasts from piece to piece: the lowest position
 * that has failed, the lowest that has matched, and two entries that take turns to hold what the
 * pieces so far have come to. An entry is a count and a value, with room for that to be {@linkplain
 * Device#publish published}. The entries behind the header are the kernel's own.
 *
 * @param first is the position of its first element in the whole pipeline
 * @param turn is 0 and 1 for pieces in turn
 */
public record Piece(long first, int length, int share, int turn, @Nullable CudaLongs scratch) {
  // Each holds Long.MAX_VALUE minus a position, so that zeros mean none.
  static final int FAILED = 0;
  static final int MATCHED = 1;

  private static final int ENTRIES = 2;

  /** Stands for a piece where none has run, or a kernel is only translated. */
  static final Piece NONE = new Piece(0, 0, 0, 0, null);

  static int entryLength(Words words) {
    return 1 + 2 * words.count;
  }

  static int headerLength(Words words) {
    return ENTRIES + 2 * entryLength(words);
  }

  /** Where a piece of this turn leaves its total. */
  static int totalAt(int turn, Words words) {
    return ENTRIES + turn * entryLength(words);
  }

  static long entryAt(int index, Words words) {
    return headerLength(words) + (long) index * entryLength(words);
  }

  int blocks() {
    return Math.max(1, Warps.groupsFor(length, Warps.IN_BLOCK * share));
  }

  /** It lies behind the end for a spare warp of the last block. */
  int startOf(CudaThread thread) {
    return Warps.indexOf(thread) * share;
  }

  int endOf(CudaThread thread) {
    return Math.min(length, startOf(thread) + share);
  }

  /** Comes first in a kernel. Returns false if an earlier piece has failed. */
  boolean begin(CudaThread thread) {
    Device.begin(first, scratch, FAILED);
    Device.blame(Math.min(startOf(thread), Math.max(0, length - 1)));
    return first == 0 || scratch == null || !liesBefore(FAILED, 0);
  }

  /** Whether the position in a word of the header is lower than that of an index. */
  boolean liesBefore(int word, int index) {
    return Device.peek(scratch, word) > Long.MAX_VALUE - (first + index);
  }

  /** Merges an element into a total, unless a filter drops it. */
  static @Nullable Object add(
      Stage stage, int index, Window fetched, Stage.Operator operator, @Nullable Object total) {
    Device.blame(index);
    return stage.feed(index, fetched.head(), total, new Sink.Merging(operator));
  }

  static @Nullable Object elementOf(Stage stage, int index, Window fetched) {
    Device.blame(index);
    return stage.at(index, fetched.head());
  }
}
