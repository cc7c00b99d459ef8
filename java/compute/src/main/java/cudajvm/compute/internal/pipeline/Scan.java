package cudajvm.compute.internal.pipeline;

import cudajvm.CudaLongs;
import cudajvm.compute.CudaCompute;
import cudajvm.compute.CudaThread;
import cudajvm.compute.internal.translate.Words;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The kernel that writes the elements close together, each merged with all before it if there is an
 * operator. It reads them once.
 *
 * <p>Each block publishes the count and the total of its share in an entry of a tree, and the last
 * of 32 also those of its group, a level higher. What comes before a block is then at most 31
 * entries of each level, and one of its warps merges those of each. That grouping is fixed, so
 * floating results have the same bits on every run. A published count is 1 too high, so that 0
 * means not yet.
 *
 * <p>A block waits only for earlier ones. As CUB's scan does, this relies on blocks starting in the
 * order of their indices, which CUDA does not promise.
 *
 * @param room is the number of results that the output has room for
 * @param count gets the number of results, if it is there
 */
record Scan(
    Piece piece,
    Stage stage,
    Stage.@Nullable Operator operator,
    Words words,
    Output output,
    long room,
    @Nullable CudaLongs count)
    implements CudaCompute.Kernel {
  /** The elements of the longest piece, whose blocks make a tree of three levels. */
  static final int LONGEST = 1 << 26;

  private static final int LEVELS = 3;
  private static final int BITS_OF_LEVEL = 5;

  /** What some elements come to. Without an operator it has no total. */
  private record Span(long count, @Nullable Object total) {}

  /** The entries for so many blocks. */
  static int treeSize(int blocks) {
    return startOfLevel(LEVELS, blocks);
  }

  private static int startOfLevel(int level, int blocks) {
    int start = 0;
    for (int lower = 0; lower < level; lower++) {
      start += (blocks >> (lower * BITS_OF_LEVEL)) + 1;
    }
    return start;
  }

  @Override
  public void run(CudaThread thread) {
    if (!piece.begin(thread)) {
      return;
    }
    int first = piece.startOf(thread) + thread.lane();
    int end = piece.endOf(thread);
    Window fetched = Window.fetch(stage, first, Warps.LANES, end - 1);
    // One int tells which results are there, since a flag for each would cost a register.
    Window results = Window.filledWith(Device.notNull(Device.nothing(words)));
    int areThere = 0;
    Object total = nothing().total;
    int kept = 0;
    for (int i = 0; i < Window.SIZE; i++) {
      int index = first + i * Warps.LANES;
      Object result = index < end ? Piece.elementOf(stage, index, fetched) : null;
      kept += Integer.bitCount(thread.ballot(result != null));
      areThere |= (result == null ? 0 : 1) << i;
      if (operator != null) {
        result = operator.merge(total, Warps.denseWarpScan(thread, result, operator));
        total = Warps.ofLastLane(thread, result);
      }
      results = results.shift(Device.notNull(result));
      fetched = fetched.rotate();
    }
    Span own = new Span(kept, total);
    Span before = lookBack(thread, own);
    write(thread, results, areThere, before, first);
    if (thread.blockX() == thread.gridDimX() - 1 && thread.x() == Warps.THREADS - 1) {
      finish(join(before, own));
    }
  }

  private Span nothing() {
    return new Span(0, operator == null ? null : Device.nothing(words));
  }

  private Span join(Span left, Span right) {
    return new Span(
        left.count + right.count,
        operator == null ? null : operator.merge(left.total, right.total));
  }

  /**
   * Gives what all elements before the warp's come to. In their order, the spans in shared memory
   * are those of the earlier pieces, of each level from the highest down, and of each of the
   * block's warps.
   */
  private Span lookBack(CudaThread thread, Span own) {
    int firstWarp = 1 + LEVELS;
    long[] counts = thread.sharedLongs(firstWarp + Warps.IN_BLOCK);
    @Nullable Object[] totals = Device.shared(words, firstWarp + Warps.IN_BLOCK);
    put(thread, counts, totals, firstWarp + thread.warp(), own);
    thread.syncBlock();
    int level = thread.warp();
    if (level < LEVELS) {
      put(thread, counts, totals, LEVELS - level, climb(thread, level, counts, totals));
    } else if (level == LEVELS) {
      put(thread, counts, totals, 0, piece.first() == 0 ? nothing() : ofEarlierPieces());
    }
    thread.syncBlock();
    return joinAll(counts, totals, 0, firstWarp + thread.warp());
  }

  private void put(
      CudaThread thread, long[] counts, @Nullable Object[] totals, int index, Span span) {
    if (thread.lane() == 0) {
      counts[index] = span.count;
      if (operator != null) {
        totals[index] = span.total;
      }
    }
  }

  private Span joinAll(long[] counts, @Nullable Object[] totals, int from, int to) {
    Span all = nothing();
    for (int i = from; i < to; i++) {
      all = join(all, new Span(counts[i], operator == null ? null : totals[i]));
    }
    return all;
  }

  /**
   * Gives the span of the entries that come before the block's in its group of one level. The warp
   * of the lowest level first publishes the block's entry. If an entry is the last of its group,
   * the warp of its level publishes the group's, a level higher.
   */
  private Span climb(CudaThread thread, int level, long[] counts, @Nullable Object[] totals) {
    int lane = thread.lane();
    int blocks = thread.gridDimX();
    int index = thread.blockX() >> (level * BITS_OF_LEVEL);
    int rank = index % Warps.LANES;
    int group = startOfLevel(level, blocks) + index - rank;
    if (level == 0 && lane == 0) {
      publish(group + rank, joinAll(counts, totals, 1 + LEVELS, counts.length));
    }
    boolean closes =
        level + 1 < LEVELS && (thread.blockX() + 1) % (Warps.LANES << (level * BITS_OF_LEVEL)) == 0;
    Span entry = lane < rank || closes ? await(group + lane, thread) : nothing();
    Span upTo =
        new Span(
            thread.warpScan(entry.count, Long::sum),
            operator == null ? null : Warps.warpScan(thread, entry.total, operator));
    if (closes && lane == rank) {
      publish(startOfLevel(level + 1, blocks) + index / Warps.LANES, upTo);
    }
    Span before = thread.shuffle(upTo, rank - 1);
    return rank == 0 ? nothing() : before;
  }

  private Span ofEarlierPieces() {
    int entry = Piece.totalAt(1 - piece.turn(), words);
    return new Span(
        Device.peek(piece.scratch(), entry),
        operator == null ? null : Device.load(piece.scratch(), entry + 1L, words));
  }

  private void publish(int index, Span span) {
    long entry = Piece.entryAt(index, words);
    if (operator != null) {
      Device.publish(piece.scratch(), entry + 1, words, span.total);
    }
    Device.poke(piece.scratch(), entry, span.count + 1);
  }

  /** A block that has failed may never publish, so all that wait for it give up. */
  private Span await(int index, CudaThread thread) {
    long entry = Piece.entryAt(index, words);
    for (int tries = 1; ; tries++) {
      long mark = Device.peek(piece.scratch(), entry);
      Device.Published total =
          operator == null
              ? new Device.Published(null)
              : Device.take(piece.scratch(), entry + 1, words);
      if (mark != 0 && total != null) {
        return new Span(mark - 1, total.value());
      }
      // All blocks share that word, so they seldom look.
      if (tries % 64 == 0
          && piece.liesBefore(
              Piece.FAILED, (thread.blockX() + 1) * Warps.IN_BLOCK * piece.share())) {
        Device.exit();
      }
    }
  }

  private void write(CudaThread thread, Window all, int areThere, Span before, int first) {
    Window results = all;
    long next = before.count;
    for (int i = 0; i < Window.SIZE; i++) {
      Object result = Device.notNull(results.head());
      boolean isThere = (areThere >> i & 1) != 0;
      int present = thread.ballot(isThere);
      long place = next + Integer.bitCount(present & ((1 << thread.lane()) - 1));
      if (isThere && place < room) {
        Device.blame(first + i * Warps.LANES);
        output.set(
            place,
            operator == null
                ? result
                : Objects.requireNonNull(operator.merge(before.total, result)));
      }
      next += Integer.bitCount(present);
      results = results.rotate();
    }
  }

  private void finish(Span all) {
    int entry = Piece.totalAt(piece.turn(), words);
    Device.poke(piece.scratch(), entry, all.count);
    Device.store(piece.scratch(), entry + 1L, words, all.total);
    if (count != null) {
      count.set(0, all.count);
    }
  }
}
