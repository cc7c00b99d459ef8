package cudajvm.algorithms;

import cudajvm.CudaDim;
import cudajvm.CudaDoubles;
import cudajvm.CudaNumbers;
import cudajvm.blas.CudaMatrix;
import cudajvm.internal.queue.Workspace;
import cudajvm.internal.types.ElementType;

/**
 * The rows or the columns of a matrix, as {@link CudaAlgorithms#rows} and {@link
 * CudaAlgorithms#columns} give them. Each method writes one result for each line, for one matrix of
 * a batch after another. It owns nothing, and any thread may use it.
 *
 * <p>The calls are queued on the algorithms' stream, and can be captured. They compute in double,
 * give the same bits on every run, and round to the results' type, which is any floating one.
 *
 * @since 0.3.0
 */
public final class CudaLines {
  private static final int THREADS = 256;

  /** As {@code items} in lines.cu. */
  private static final int ITEMS = 8;

  /** With so many lines side by side, a warp's reads are whole. */
  private static final int WARP = 32;

  /** In the order of lines.cu. */
  private enum Reduction {
    SUM,
    MEAN,
    MIN,
    MAX
  }

  /** All counts are of elements. */
  private record Shape(
      long lines, long linesOfMatrix, long batchStride, long lineStride, long length, long stride) {
    /** The threads of a block that share a line. */
    int lanes() {
      int useful = powerOfTwoFor(Kernels.ceilDiv(length, ITEMS));
      int enough =
          Math.max(
              WARP,
              powerOfTwoFor(
                  Kernels.ceilDiv((long) THREADS * Kernels.MOST_BLOCKS, Math.max(1, lines))));
      return Math.min(
          useful, stride == 1 ? enough : THREADS / Math.min(WARP, powerOfTwoFor(lines)));
    }

    private static int powerOfTwoFor(long count) {
      return count >= THREADS
          ? THREADS
          : Math.max(1, Integer.highestOneBit((int) Math.max(0, 2 * count - 1)));
    }

    /**
     * More blocks than the GPU runs at once share short lines more evenly. The bits stay the same.
     */
    int blocks() {
      return (int) Math.min(4 * Kernels.MOST_BLOCKS, Kernels.ceilDiv(lines, THREADS / lanes()));
    }

    /** While there are too few lines to fill the GPU, several blocks share each. */
    int parts() {
      long most = length / ((long) lanes() * ITEMS * 2);
      return (int) Math.max(1, Math.min(most, Kernels.MOST_BLOCKS / blocks()));
    }
  }

  private final Place place;
  private final CudaMatrix<?> matrix;

  /** The lines are the matrix's rows. */
  CudaLines(Place place, CudaMatrix<?> matrix) {
    this.place = place;
    this.matrix = matrix;
  }

  /**
   * Queues the sum of each line, which is 0 for an empty one, and does not wait for it.
   *
   * @throws IllegalArgumentException unless the results are floating, one for each line, and apart
   *     from the matrix
   * @throws IllegalStateException if a buffer, the stream or the code is closed
   */
  public void sum(CudaNumbers<?, ?, ?> results) {
    reduce(Reduction.SUM, results);
  }

  /**
   * Queues the mean of each line, which is NaN for an empty one, and does not wait for it.
   *
   * @throws IllegalArgumentException unless the results are floating, one for each line, and apart
   *     from the matrix
   * @throws IllegalStateException if a buffer, the stream or the code is closed
   */
  public void mean(CudaNumbers<?, ?, ?> results) {
    reduce(Reduction.MEAN, results);
  }

  /**
   * Queues the smallest value of each line, as {@code Math.min} finds it, and does not wait for it.
   * For an empty line that is infinity.
   *
   * @throws IllegalArgumentException unless the results are floating, one for each line, and apart
   *     from the matrix
   * @throws IllegalStateException if a buffer, the stream or the code is closed
   */
  public void min(CudaNumbers<?, ?, ?> results) {
    reduce(Reduction.MIN, results);
  }

  /**
   * Queues the largest value of each line, as {@code Math.max} finds it, and does not wait for it.
   * For an empty line that is negative infinity.
   *
   * @throws IllegalArgumentException unless the results are floating, one for each line, and apart
   *     from the matrix
   * @throws IllegalStateException if a buffer, the stream or the code is closed
   */
  public void max(CudaNumbers<?, ?, ?> results) {
    reduce(Reduction.MAX, results);
  }

  private void reduce(Reduction reduction, CudaNumbers<?, ?, ?> results) {
    CudaNumbers<?, ?, ?> buffer = matrix.getBuffer();
    place.admit(buffer, results);
    Operands.requireFloating(results);
    long lines = Math.multiplyExact(matrix.getRows(), matrix.getBatchCount());
    Shape shape =
        new Shape(
            lines,
            matrix.getRows(),
            matrix.getBatchStride(),
            matrix.getRowStride(),
            matrix.getColumns(),
            matrix.getColumnStride());
    CudaNumbers<?, ?, ?> values =
        lines == 0 || shape.length == 0
            ? buffer.slice(0, 0)
            : buffer.slice(matrix.getOffset(), lastOf(shape) + 1);
    Operands.requireOutput(results, "results", lines, values, "matrix");
    if (lines == 0) {
      return;
    }
    int parts = shape.parts();
    if (parts == 1) {
      launch(values, shape, 1, reduction, results);
      return;
    }
    try (CudaDoubles partial = Workspace.doubles(place.stream(), lines * parts)) {
      launch(
          values, shape, parts, reduction == Reduction.MEAN ? Reduction.SUM : reduction, partial);
      launch(partial, new Shape(lines, lines, 0, parts, parts, 1), 1, reduction, results);
    }
  }

  private long lastOf(Shape shape) {
    return matrix.getOffset()
        + (matrix.getBatchCount() - 1) * shape.batchStride
        + (shape.linesOfMatrix - 1) * shape.lineStride
        + (shape.length - 1) * shape.stride;
  }

  private void launch(
      CudaNumbers<?, ?, ?> values,
      Shape shape,
      int parts,
      Reduction reduction,
      CudaNumbers<?, ?, ?> results) {
    place
        .kernels()
        .find(Kernels.Source.LINES, "reduceLines", ElementType.of(values))
        .call(
            place.stream(),
            CudaDim.of(shape.blocks(), parts),
            values,
            shape.lines,
            shape.linesOfMatrix,
            shape.batchStride,
            shape.lineStride,
            shape.length,
            shape.stride,
            Integer.numberOfTrailingZeros(shape.lanes()),
            reduction.ordinal(),
            (double) matrix.getColumns(),
            results,
            Operands.codeOf(results))
        .launch();
  }
}
