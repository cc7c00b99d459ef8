package cudajvm.compute.internal.pipeline;

import cudajvm.CudaLongs;
import cudajvm.compute.CudaCompute;
import cudajvm.compute.internal.translate.Words;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The kernel that writes the elements close together, each merged with all before it if there is an
 * operator. It reads them once.
 *
 * <p>Each warp publishes the count and the total of its share in an entry of a tree, and the last
 * of 32 also those of its group, a level higher. What comes before a group is then at most 31
 * entries of each level. Its first warp merges those, and publishes that for the others, in an
 * entry before the tree. That grouping is fixed, so floating results have the same bits on every
 * run. A published count is 1 too high, so that 0 means not yet.
 *
 * <p>A warp waits only for earlier ones. As CUB's scan does, this relies on blocks starting in the
 * order of their indexes, which CUDA does not promise.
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
    implements CudaCompute.Body {
  /** What some elements come to. Without an operator it has no total. */
  private record Span(long count, @Nullable Object total) {}

  @Override
  public void run(int thread) {
    if (!piece.begin(thread)) {
      return;
    }
    int lane = Warp.laneOf(thread);
    int first = piece.startOf(thread) + lane;
    int end = piece.endOf(thread);
    Window fetched = Window.fetch(stage, first, Warp.LANES, end - 1);
    Window results = Window.filledWith(Device.nothing(words));
    Object total = operator == null ? null : Device.nothing(words);
    int kept = 0;
    for (int i = 0; i < Window.SIZE; i++) {
      int index = first + i * Warp.LANES;
      Object result = index < end ? Piece.elementOf(stage, index, fetched) : null;
      kept += Integer.bitCount(Device.ballot(result != null));
      if (operator != null) {
        Object running = operator.merge(total, Warp.scan(result, operator, lane));
        total = Device.shuffle(running, Warp.LANES - 1);
        result = result == null ? null : running;
      }
      results = results.shift(result);
      fetched = fetched.rotate();
    }
    Span own = new Span(kept, total);
    Span before = lookBack(thread, own);
    write(results, before, first, lane);
    if (end == piece.length() && lane == 0) {
      finish(join(before, own));
    }
  }

  private Span join(Span left, Span right) {
    return new Span(
        left.count + right.count,
        operator == null ? null : operator.merge(left.total, right.total));
  }

  /** Publishes what this warp must, and gives what all earlier elements come to. */
  private Span lookBack(int thread, Span own) {
    int lane = Warp.laneOf(thread);
    int warp = Warp.groupOf(thread);
    boolean isFirst = Warp.laneOf(warp) == 0;
    boolean isLast = true;
    Span before = new Span(0, operator == null ? null : Device.nothing(words));
    Span inGroup = before;
    int index = warp;
    int level = Warp.groupsFor(piece.warps());
    for (int size = piece.warps(); ; size = Warp.groupsFor(size)) {
      if (isLast && lane == 0) {
        publish(Piece.entryAt(level + index, words), join(before, own));
      }
      if (index == 0 || !(isFirst || isLast)) {
        break;
      }
      int rank = Warp.laneOf(index);
      if (rank > 0) {
        before = join(gather(level + index - rank, rank, thread), before);
      }
      inGroup = index == warp ? before : inGroup;
      isLast &= rank == Warp.LANES - 1;
      level += size;
      index = Warp.groupOf(index);
    }
    long ofGroup = Piece.entryAt(Warp.groupOf(warp), words);
    if (!isFirst || piece.first() > 0) {
      before =
          join(
              isFirst ? ofEarlierPieces() : await(ofGroup, piece.startOf(thread)),
              isFirst ? before : inGroup);
    }
    if (isFirst && lane == 0) {
      publish(ofGroup, before);
    }
    return before;
  }

  /** Merges so many entries from the first on. */
  private Span gather(int first, int entries, int thread) {
    int lane = Warp.laneOf(thread);
    long entry = Piece.entryAt(first + lane, words);
    Span own = lane < entries ? await(entry, piece.startOf(thread)) : new Span(0, null);
    Object total =
        operator == null ? null : Device.shuffle(Warp.reduce(own.total, operator, lane), 0);
    return new Span(Warp.sum((int) own.count, lane), total);
  }

  private Span ofEarlierPieces() {
    int entry = Piece.totalAt(1 - piece.turn(), words);
    return new Span(
        Device.peek(piece.scratch(), entry),
        operator == null ? null : Device.load(piece.scratch(), entry + 1L, words));
  }

  private void publish(long entry, Span span) {
    if (operator != null) {
      Device.publish(piece.scratch(), entry + 1, words, span.total);
    }
    Device.poke(piece.scratch(), entry, span.count + 1);
  }

  /** A warp that has failed publishes nothing, so all later ones give up. */
  private Span await(long entry, int start) {
    for (int tries = 1; ; tries++) {
      long mark = Device.peek(piece.scratch(), entry);
      Device.Published total =
          operator == null
              ? new Device.Published(null)
              : Device.take(piece.scratch(), entry + 1, words);
      if (mark != 0 && total != null) {
        return new Span(mark - 1, total.value());
      }
      // All warps share that word, so they seldom look.
      if (tries % 64 == 0 && piece.liesBefore(Piece.FAILED, start)) {
        Device.exit();
      }
    }
  }

  private void write(Window all, Span before, int first, int lane) {
    Window results = all;
    long next = before.count;
    for (int i = 0; i < Window.SIZE; i++) {
      Object result = results.head();
      int present = Device.ballot(result != null);
      long place = next + Integer.bitCount(present & ((1 << lane) - 1));
      if (result != null && place < room) {
        Device.blame(first + i * Warp.LANES);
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
