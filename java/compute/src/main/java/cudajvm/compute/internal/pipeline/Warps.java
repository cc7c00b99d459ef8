package cudajvm.compute.internal.pipeline;

import cudajvm.CudaDim;
import cudajvm.compute.CudaThread;
import cudajvm.compute.internal.block.Primitives;
import cudajvm.compute.internal.translate.BlockShape;
import org.jspecify.annotations.Nullable;

/** How a pipeline's kernels divide their threads, and merge elements that may be missing. */
@SuppressWarnings("NullAway") // It cannot see that the type parameter takes null.
final class Warps {
  static final int LANES = Primitives.LANES;

  /** The elements that a warp fetches at once. */
  static final int TILE = LANES * Window.SIZE;

  static final int IN_BLOCK = 8;
  static final int THREADS = IN_BLOCK * LANES;
  static final BlockShape BLOCK = new BlockShape(CudaDim.of(THREADS), /* isInterpreted= */ false);

  private Warps() {}

  /** The index of a thread's warp in the grid. */
  static int indexOf(CudaThread thread) {
    return thread.blockX() * IN_BLOCK + thread.warp();
  }

  /** How many groups of a size there must be for so many members. */
  static int groupsFor(int members, int size) {
    return (members + size - 1) / size;
  }

  static @Nullable Object reduce(
      CudaThread thread, @Nullable Object value, Stage.Operator operator) {
    return thread.reduce(value, operator::merge);
  }

  /** Far faster if no lane's value is missing. The grouping is the same. */
  static @Nullable Object warpReduce(
      CudaThread thread, @Nullable Object value, Stage.Operator operator) {
    return thread.all(value != null)
        ? thread.warpReduce(Device.notNull(value), operator::join)
        : thread.warpReduce(value, operator::merge);
  }

  /** As {@link #warpScan}, with more code, which is far faster if no lane's value is missing. */
  static @Nullable Object denseWarpScan(
      CudaThread thread, @Nullable Object value, Stage.Operator operator) {
    return thread.all(value != null)
        ? thread.warpScan(Device.notNull(value), operator::join)
        : warpScan(thread, value, operator);
  }

  static @Nullable Object warpScan(
      CudaThread thread, @Nullable Object value, Stage.Operator operator) {
    return thread.warpScan(value, operator::merge);
  }

  static @Nullable Object ofLastLane(CudaThread thread, @Nullable Object value) {
    return thread.shuffle(value, LANES - 1);
  }
}
