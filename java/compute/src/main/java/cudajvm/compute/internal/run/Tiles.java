package cudajvm.compute.internal.run;

import cudajvm.CudaDim;
import cudajvm.CudaFunction;
import cudajvm.CudaGrid;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Covers a range with threads. One that is too large for a grid takes several launches. */
final class Tiles {
  private static final int THREADS = 256;
  private static final int WARP = 32;
  private static final int MOST_THREADS_ALONG_Z = 64;
  private static final long[] MOST_BLOCKS = {Integer.MAX_VALUE, 65_535, 65_535};

  private final int dimensions;
  private final boolean hasLongIndexes;

  /** Along x, y and z, which is the reverse of the range's order. */
  private final long[] sizes = {1, 1, 1};

  private final int[] threads;

  Tiles(long[] range, boolean hasLongIndexes) {
    this.hasLongIndexes = hasLongIndexes;
    dimensions = range.length;
    for (int axis = 0; axis < dimensions; axis++) {
      sizes[axis] = range[dimensions - 1 - axis];
    }
    // Blocks that are a warp wide share rows in the cache. What the other axes leave goes to x.
    int narrow = threadsFor(sizes[0], WARP);
    int y = threadsFor(sizes[1], THREADS / narrow);
    int z = threadsFor(sizes[2], Math.min(MOST_THREADS_ALONG_Z, THREADS / narrow / y));
    threads = new int[] {threadsFor(sizes[0], THREADS / y / z), y, z};
  }

  /** The smallest power of two that covers the size, up to a limit that is one. */
  private static int threadsFor(long size, int most) {
    return size >= most ? most : Integer.highestOneBit((int) (2 * size - 1));
  }

  /** The arguments are all that come before the range's own. */
  void launch(CudaFunction function, List<@Nullable Object> arguments) {
    long[] first = new long[sizes.length];
    for (int axis = 0; axis < sizes.length; ) {
      List<@Nullable Object> all = new ArrayList<>(arguments);
      for (int i = dimensions - 1; i >= 0; i--) {
        Collections.addAll(all, parameter(first[i]), parameter(sizes[i]));
      }
      CudaDim blocks = CudaDim.of(blocksFrom(first, 0), blocksFrom(first, 1), blocksFrom(first, 2));
      function.launch(
          CudaGrid.of(blocks, CudaDim.of(threads[0], threads[1], threads[2])), all.toArray());
      for (axis = 0; axis < sizes.length && sizes[axis] - first[axis] <= reachAlong(axis); axis++) {
        first[axis] = 0;
      }
      if (axis < sizes.length) {
        first[axis] += reachAlong(axis);
      }
    }
  }

  private long reachAlong(int axis) {
    return MOST_BLOCKS[axis] * threads[axis];
  }

  private int blocksFrom(long[] first, int axis) {
    return (int) Math.min(MOST_BLOCKS[axis], (sizes[axis] - first[axis] - 1) / threads[axis] + 1);
  }

  private Object parameter(long value) {
    return hasLongIndexes ? (Object) value : (Object) (int) value;
  }
}
