package cudajvm.blas;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;

import cudajvm.CudaDoubles;
import cudajvm.CudaNumbers;
import cudajvm.CudaTypedBuffer;
import java.util.Random;
import java.util.function.LongFunction;
import java.util.stream.IntStream;

/** A matrix of small whole numbers, which every type holds exactly, inside a larger buffer. */
final class Sample<B extends CudaNumbers<?, ?, B>> implements AutoCloseable {
  final CudaMatrix<B> matrix;

  /** What the whole buffer holds at first, and what it should hold in the end. */
  private final double[] initial;

  private final double[] expected;
  private final int origin;
  private final int[] steps;

  /** It has a random order, a border and gaps. */
  Sample(LongFunction<B> allocate, Random random, int count, int rows, int columns) {
    boolean isRowMajor = random.nextBoolean();
    int lines = isRowMajor ? rows : columns;
    int width = isRowMajor ? columns : rows;
    int top = random.nextInt(3);
    int left = random.nextInt(3);
    int stride = Math.max(1, left + width + random.nextInt(3));
    int batchStride = (top + lines) * stride + random.nextInt(3);
    initial = random.ints(count * batchStride + 1L, -2, 3).asDoubleStream().toArray();
    expected = initial.clone();
    origin = top * stride + left;
    steps =
        new int[] {count == 1 ? 0 : batchStride, isRowMajor ? stride : 1, isRowMajor ? 1 : stride};
    CudaMatrix<B> all =
        CudaMatrix.of(allocate.apply(initial.length), top + lines, left + width, stride)
            .batch(count, batchStride);
    CudaMatrix<B> part = all.sliceRows(top, top + lines).sliceColumns(left, left + width);
    matrix = isRowMajor ? part : part.transpose();
  }

  private int indexOf(int batch, int row, int column) {
    return origin + batch * steps[0] + row * steps[1] + column * steps[2];
  }

  double get(int batch, int row, int column) {
    return initial[indexOf(batch, row, column)];
  }

  void expect(int batch, int row, int column, double value) {
    expected[indexOf(batch, row, column)] = value;
  }

  @SuppressWarnings("unchecked")
  void reset() {
    if (matrix.getBuffer() instanceof CudaDoubles doubles) {
      doubles.copyFrom(initial);
    } else {
      float[] floats = new float[initial.length];
      IntStream.range(0, floats.length).forEach(i -> floats[i] = (float) initial[i]);
      ((CudaTypedBuffer<float[], ?>) matrix.getBuffer()).copyFrom(floats);
    }
  }

  static double[] read(CudaNumbers<?, ?, ?> buffer) {
    Object values = buffer.toArray();
    return IntStream.range(0, (int) buffer.getLength())
        .mapToDouble(i -> java.lang.reflect.Array.getDouble(values, i))
        .toArray();
  }

  /** That includes all that lies around the matrix. */
  void check() {
    // The tolerance only makes -0.0 equal 0.0.
    assertArrayEquals(expected, read(matrix.getBuffer()), 1e-9, matrix::toString);
  }

  @Override
  public void close() {
    matrix.getBuffer().close();
  }
}
