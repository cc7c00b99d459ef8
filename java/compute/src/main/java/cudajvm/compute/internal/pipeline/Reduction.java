package cudajvm.compute.internal.pipeline;

import cudajvm.compute.CudaCompute;
import cudajvm.compute.CudaThread;
import cudajvm.compute.internal.translate.Words;
import org.jspecify.annotations.Nullable;

/**
 * The kernel that merges all elements into one. Each block leaves its total in an entry, and a
 * second pass of one block merges those. No entry need be cleared: its block sets the count to 0
 * when it begins and to 1 when it ends, so a 0 tells of a failure.
 *
 * @param output also gets the total, if there is one
 * @param pinned is the address of pinned memory that also gets it, or 0
 */
record Reduction(
    Piece piece,
    Stage stage,
    Fold fold,
    Words words,
    @Nullable Output output,
    long pinned,
    boolean isSecondPass)
    implements CudaCompute.Kernel {
  /** Enough to fill any GPU. A floating result's bits depend on it, so it is the same for all. */
  private static final int MOST_BLOCKS = 1024;

  /** The entries of one thread in the second pass. */
  private static final int RUN = MOST_BLOCKS / Warps.THREADS;

  static int shareFor(int length) {
    int least = Math.max(1, Warps.groupsFor(length, MOST_BLOCKS * Warps.IN_BLOCK));
    int unit = least > Warps.TILE ? Warps.TILE : Warps.LANES;
    return Warps.groupsFor(least, unit) * unit;
  }

  /** A shorter piece may have more blocks than a longer one. A single block needs no entry. */
  static int entriesFor(int length) {
    return length <= Warps.THREADS
        ? 0
        : Math.min(MOST_BLOCKS, Warps.groupsFor(length, Warps.THREADS));
  }

  @Override
  public void run(CudaThread thread) {
    if (!piece.begin(thread)) {
      return;
    }
    boolean leavesEntry = thread.gridDimX() > 1;
    long entry = entryOf(thread.blockX());
    if (leavesEntry && thread.x() == 0) {
      Device.poke(piece.scratch(), entry, 0);
    }
    Object total = isSecondPass ? gather(thread) : fold.run(stage, piece, thread, words);
    total = Warps.reduce(thread, total, fold.operator());
    if (thread.x() != 0) {
      return;
    } else if (leavesEntry) {
      Device.store(piece.scratch(), entry + 1, words, total);
      Device.poke(piece.scratch(), entry, 1);
    } else {
      finish(total);
    }
  }

  /**
   * Merges the totals of a run of blocks. All threads end here if any block has failed. The loops
   * have a fixed length and always load, so that their loads can overlap.
   */
  private @Nullable Object gather(CudaThread thread) {
    int first = thread.x() * RUN;
    int last = piece.blocks() - 1;
    int haveEnded = 1;
    for (int i = 0; i < RUN; i++) {
      haveEnded &= (int) Device.peek(piece.scratch(), entryOf(Math.min(first + i, last)));
    }
    if (haveEnded == 0) {
      Device.exit();
    }
    thread.syncBlock();
    Object total = fold.start(words);
    for (int i = 0; i < RUN; i++) {
      Object next = Device.load(piece.scratch(), entryOf(Math.min(first + i, last)) + 1, words);
      total = fold.operator().merge(total, first + i <= last ? next : null);
    }
    return total;
  }

  private long entryOf(int block) {
    return Piece.entryAt(block, words);
  }

  private void finish(@Nullable Object ofPiece) {
    Object before =
        piece.first() == 0
            ? fold.identity()
            : Device.load(piece.scratch(), Piece.totalAt(1 - piece.turn(), words) + 1L, words);
    Object total = fold.operator().merge(before, ofPiece);
    if (piece.scratch() != null) {
      Device.store(piece.scratch(), Piece.totalAt(piece.turn(), words) + 1L, words, total);
    }
    if (pinned != 0) {
      Device.storeAt(pinned, words, total);
    }
    if (output != null && total != null) {
      output.set(0, total);
    }
  }
}
