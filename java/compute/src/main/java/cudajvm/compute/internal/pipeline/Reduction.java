package cudajvm.compute.internal.pipeline;

import cudajvm.CudaLongs;
import cudajvm.compute.CudaAtomics;
import cudajvm.compute.CudaCompute;
import cudajvm.compute.internal.translate.Words;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The kernel that merges all elements into one. Each warp leaves its total in an entry of a tree.
 * The last of 32 to arrive merges theirs, and goes on a level higher, so no warp waits for one that
 * may not run. The count of a group's first entry counts its arrivals.
 *
 * @param output also gets the total, if there is one
 */
record Reduction(Piece piece, Stage stage, Fold fold, Words words, @Nullable Output output)
    implements CudaCompute.Body {
  /** Enough to fill any GPU. A floating result's bits depend on it, so it is the same for all. */
  private static final int MOST_WARPS = 16_384;

  static int shareFor(int length) {
    int least = Math.max(1, (length + MOST_WARPS - 1) / MOST_WARPS);
    int unit = least > Warp.TILE ? Warp.TILE : Warp.LANES;
    return (least + unit - 1) / unit * unit;
  }

  /** A shorter piece may have more warps than a longer one. */
  static int mostWarpsFor(int length) {
    return Math.max(1, Math.min(MOST_WARPS, Warp.groupsFor(length)));
  }

  @Override
  public void run(int thread) {
    if (!piece.begin(thread)) {
      return;
    }
    int lane = Warp.laneOf(thread);
    Object total = fold.run(stage, piece, thread, words);
    int index = Warp.groupOf(thread);
    int level = 0;
    for (int count = piece.warps(); ; count = Warp.groupsFor(count)) {
      total = Warp.reduce(total, fold.operator(), lane);
      if (count == 1) {
        break;
      }
      int first = index - Warp.laneOf(index);
      int members = Math.min(Warp.LANES, count - first);
      long arrivals = lane == 0 ? arrive(level + index, level + first, total) : 0;
      if (Device.ballot(arrivals == members) == 0) {
        return;
      }
      total = lane < members ? totalOf(level + first + lane) : null;
      level += count;
      index = Warp.groupOf(index);
    }
    if (lane == 0) {
      finish(total);
    }
  }

  /** Returns how many of the group have arrived, with this one. */
  private long arrive(int own, int first, @Nullable Object total) {
    CudaLongs scratch = Objects.requireNonNull(piece.scratch());
    Device.publish(scratch, Piece.entryAt(own, words) + 1, words, total);
    return CudaAtomics.add(scratch, Piece.entryAt(first, words), 1) + 1;
  }

  /** Its warp has arrived, so the total is at least on its way. */
  private @Nullable Object totalOf(int entry) {
    while (true) {
      Device.Published total = Device.take(piece.scratch(), Piece.entryAt(entry, words) + 1, words);
      if (total != null) {
        return total.value();
      }
    }
  }

  private void finish(@Nullable Object ofPiece) {
    Object before =
        piece.first() == 0
            ? fold.identity()
            : Device.load(piece.scratch(), Piece.totalAt(1 - piece.turn(), words) + 1L, words);
    Object total = fold.operator().merge(before, ofPiece);
    Device.store(piece.scratch(), Piece.totalAt(piece.turn(), words) + 1L, words, total);
    if (output != null && total != null) {
      output.set(0, total);
    }
  }
}
