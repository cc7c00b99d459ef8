package cudajvm.compute.internal.pipeline;

import cudajvm.compute.CudaThread;
import cudajvm.compute.internal.translate.Words;
import org.jspecify.annotations.Nullable;

/** How a warp merges its share of the elements. The grouping depends on nothing but the length. */
public sealed interface Fold {
  Stage.Operator operator();

  /** What comes before the first element, if anything. */
  @Nullable Object identity();

  /** What any run of elements may begin with. The code is faster if that is never null. */
  default @Nullable Object start(Words words) {
    return Device.nothing(words);
  }

  /** What each lane has come to, of which the block then makes its total. */
  @Nullable Object run(Stage stage, Piece piece, CudaThread thread, Words words);

  /** For an operator that is commutative too, and a true identity. Lanes take turns. */
  record InAnyOrder(Stage.Operator operator, @Nullable Object identity) implements Fold {
    @Override
    public @Nullable Object start(Words words) {
      return identity == null ? Device.nothing(words) : identity;
    }

    @Override
    public @Nullable Object run(Stage stage, Piece piece, CudaThread thread, Words words) {
      Object total = start(words);
      // Memory is fastest if all warps read close to each other, so those of several tiles take
      // turns too.
      int start = Warps.indexOf(thread) * Math.min(piece.share(), Warps.TILE) + thread.lane();
      int end = piece.share() > Warps.TILE ? piece.length() : piece.endOf(thread);
      int jump = thread.gridDimX() * Warps.IN_BLOCK * Warps.TILE;
      for (int first = start; first < end; first += jump) {
        Window fetched = Window.fetch(stage, first, Warps.LANES, end - 1);
        for (int i = 0; i < Window.SIZE; i++) {
          int index = first + i * Warps.LANES;
          if (index < end) {
            total = Piece.add(stage, index, fetched, operator, total);
          }
          fetched = fetched.rotate();
        }
      }
      return total;
    }
  }

  /** For any associative operator. Each lane takes a run of neighbours. */
  record InOrder(Stage.Operator operator, @Nullable Object identity) implements Fold {
    @Override
    public @Nullable Object run(Stage stage, Piece piece, CudaThread thread, Words words) {
      int lane = thread.lane();
      int start = piece.startOf(thread);
      int end = piece.endOf(thread);
      Object total = Device.nothing(words);
      int run = Math.min(Window.SIZE, Warps.groupsFor(end - start, Warps.LANES));
      for (int tile = start; tile < end; tile += Warps.TILE) {
        int first = tile + lane * run;
        int count = Math.min(run, end - first);
        Window fetched = Window.fetch(stage, first, 1, end - 1);
        Object own = total;
        for (int i = 0; i < Window.SIZE; i++) {
          if (i < count) {
            own = Piece.add(stage, first + i, fetched, operator, own);
          }
          fetched = fetched.rotate();
        }
        own = Warps.warpReduce(thread, own, operator);
        total = lane == 0 ? own : null;
      }
      return total;
    }
  }
}
