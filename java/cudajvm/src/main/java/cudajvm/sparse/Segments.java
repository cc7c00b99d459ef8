package cudajvm.sparse;

import cudajvm.CudaArena;
import cudajvm.CudaDoubles;
import cudajvm.CudaInts;
import cudajvm.CudaNumbers;
import cudajvm.CudaStream;
import cudajvm.blas.CudaMatrix;
import cudajvm.internal.queue.Workspace;
import cudajvm.internal.types.ElementType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A sparse matrix as cudajvm's own product sees it. That stands in for cuSPARSE's with a dense
 * matrix, whose bits change from run to run before CUDA 13.1 (CUSPARSE-2612), and which has bugs
 * with unaligned and wide operands (CUSPARSE-2380, CUSPARSE-2301).
 *
 * <p>A segment is a short row, or a part of a long one, which then does not hold up the rest. The
 * parts' sums go to a workspace, and adding those up is another such product, with a matrix of
 * ones.
 *
 * @param targets gives the row of the result for each of the offsets' rows; null if that is the
 *     same
 * @param parts has three ints for each: where it begins among the values, where it ends, and the
 *     complement of its row in the workspace; null if no row is long
 * @param next adds up the workspace, which has one row for each of its values
 */
record Segments(
    CudaInts offsets,
    @Nullable CudaInts targets,
    @Nullable CudaInts parts,
    CudaInts indices,
    CudaNumbers<?, ?, ?> values,
    @Nullable Segments next) {
  static final int LONGEST = 128;

  /** The columns of one launch, which the grid limits. */
  private static final int MOST_COLUMNS = 1 << 22;

  /** Cuts the long rows of a matrix that has no parts yet. The arrays are what its buffers hold. */
  Segments cut(CudaArena arena, int[] starts, IntUnaryOperator targetOf, int[] columns) {
    List<int[]> all = new ArrayList<>();
    IntStream.Builder longRows = IntStream.builder();
    IntStream.Builder firstParts = IntStream.builder().add(0);
    for (int row = 0; row < starts.length - 1; row++) {
      int end = starts[row + 1];
      if (end - starts[row] > LONGEST) {
        for (long start = starts[row]; start < end; start += LONGEST) {
          all.add(new int[] {(int) start, (int) Math.min(end, start + LONGEST), ~all.size()});
        }
        longRows.add(targetOf.applyAsInt(row));
        firstParts.add(all.size());
      }
    }
    if (all.isEmpty()) {
      return this;
    }
    // Parts that run at the same time then find each other's dense rows in the cache.
    all.sort(Comparator.comparingInt(part -> columns[part[0]]));
    return new Segments(
        offsets,
        targets,
        arena.ints(all.stream().flatMapToInt(IntStream::of).toArray()),
        indices,
        values,
        adding(arena, firstParts.build().toArray(), longRows.build().toArray()));
  }

  /** The matrix of ones that adds up the parts of each long row. */
  private Segments adding(CudaArena arena, int[] firstParts, int[] longRows) {
    int[] columns = IntStream.range(0, firstParts[longRows.length]).toArray();
    double[] ones = new double[columns.length];
    Arrays.fill(ones, 1);
    return new Segments(
            arena.ints(firstParts),
            arena.ints(longRows),
            null,
            arena.ints(columns),
            values instanceof CudaDoubles ? arena.doubles(ones) : arena.floats(Csr.narrow(ones)),
            null)
        .cut(arena, firstParts, row -> longRows[row], columns);
  }

  long partCount() {
    return next == null ? 0 : next.values.getLength();
  }

  /** Queues {@code c = alpha * this * b + beta * c}, for a result that has rows. */
  void multiply(CudaStream stream, double alpha, CudaMatrix<?> b, double beta, CudaMatrix<?> c) {
    for (long first = 0; first < c.getColumns(); first += MOST_COLUMNS) {
      long end = Math.min(c.getColumns(), first + MOST_COLUMNS);
      multiplyPart(stream, alpha, b.sliceColumns(first, end), beta, c.sliceColumns(first, end));
    }
  }

  @SuppressWarnings("unchecked") // The workspace has the type of the operands.
  private <B extends CudaNumbers<?, ?, B>> void multiplyPart(
      CudaStream stream, double alpha, CudaMatrix<?> b, double beta, CudaMatrix<?> c) {
    try (B partial =
        next == null
            ? null
            : (B) Workspace.of(stream, ElementType.of(values), partCount() * c.getColumns())) {
      SegmentProduct.launch(stream, this, alpha, b, beta, c, partial);
      if (next != null) {
        next.multiplyPart(
            stream,
            alpha,
            CudaMatrix.of(Objects.requireNonNull(partial), partCount(), c.getColumns()),
            beta,
            c);
      }
    }
  }
}
