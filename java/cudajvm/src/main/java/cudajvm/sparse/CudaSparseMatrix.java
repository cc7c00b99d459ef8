package cudajvm.sparse;

import cudajvm.CudaArena;
import cudajvm.CudaDevice;
import cudajvm.CudaDoubles;
import cudajvm.CudaFloats;
import cudajvm.CudaInts;
import cudajvm.CudaNumbers;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A sparse matrix of floats or doubles on a device, stored by rows (CSR). It has its own copy of
 * the structure, which is checked when it is made, so no product can fault. It never changes, and
 * any thread may use it.
 *
 * @param <B> the class of the vectors that it multiplies
 * @since 0.3.0
 */
public final class CudaSparseMatrix<B extends CudaNumbers<?, ?, B>> implements AutoCloseable {
  private final CudaArena arena;
  private final int rows;
  private final int columns;
  final CudaInts offsets;
  final CudaInts indices;
  final CudaNumbers<?, ?, ?> values;
  final Segments segments;
  final int longestRow;

  /** Null unless this is a transpose. */
  private final @Nullable CudaSparseMatrix<B> original;

  /** It is held while the transpose is made, which waits for the GPU. */
  private final ReentrantLock lock = new ReentrantLock();

  private volatile @Nullable CudaSparseMatrix<B> transpose;

  private CudaSparseMatrix(
      CudaArena arena, Csr matrix, boolean isDouble, @Nullable CudaSparseMatrix<B> original) {
    this.arena = arena;
    this.original = original;
    rows = matrix.rows;
    longestRow =
        IntStream.range(0, rows)
            .map(row -> matrix.offsets[row + 1] - matrix.offsets[row])
            .max()
            .orElse(0);
    columns = matrix.columns;
    offsets = arena.ints(matrix.offsets);
    indices = arena.ints(matrix.indices);
    values = isDouble ? arena.doubles(matrix.values) : arena.floats(Csr.narrow(matrix.values));
    segments =
        new Segments(offsets, null, null, indices, values, null)
            .cut(arena, matrix.offsets, row -> row, matrix.indices);
  }

  private static <B extends CudaNumbers<?, ?, B>> CudaSparseMatrix<B> upload(
      CudaDevice device, Csr matrix, boolean isDouble, @Nullable CudaSparseMatrix<B> original) {
    CudaArena arena = CudaArena.create(device);
    try {
      return new CudaSparseMatrix<>(arena, matrix, isDouble, original);
    } catch (RuntimeException | Error e) {
      try (arena) {
        throw e;
      }
    }
  }

  /**
   * A matrix of floats from CSR. A row's columns may come in any order, and values of the same
   * place are added. It blocks until the arrays have been read. The caller closes the result.
   *
   * @param rowOffsets where each row begins in the other two arrays, and then their length
   * @param columnIndices the column of each value, from 0
   * @throws IllegalArgumentException if the lengths or the offsets do not fit each other
   * @throws IndexOutOfBoundsException if a column is out of bounds
   */
  public static CudaSparseMatrix<CudaFloats> of(
      CudaDevice device,
      int rows,
      int columns,
      int[] rowOffsets,
      int[] columnIndices,
      float[] values) {
    return upload(
        device,
        Csr.of(rows, columns, rowOffsets, columnIndices, Csr.widen(values)),
        /* isDouble= */ false,
        null);
  }

  /**
   * A matrix of doubles from CSR. A row's columns may come in any order, and values of the same
   * place are added. It blocks until the arrays have been read. The caller closes the result.
   *
   * @param rowOffsets where each row begins in the other two arrays, and then their length
   * @param columnIndices the column of each value, from 0
   * @throws IllegalArgumentException if the lengths or the offsets do not fit each other
   * @throws IndexOutOfBoundsException if a column is out of bounds
   */
  public static CudaSparseMatrix<CudaDoubles> of(
      CudaDevice device,
      int rows,
      int columns,
      int[] rowOffsets,
      int[] columnIndices,
      double[] values) {
    return upload(
        device,
        Csr.of(rows, columns, rowOffsets, columnIndices, values),
        /* isDouble= */ true,
        null);
  }

  /**
   * A matrix of floats from the row, the column and the value of each entry, in any order. Values
   * of the same place are added. It blocks until the arrays have been read. The caller closes the
   * result.
   *
   * @throws IllegalArgumentException if the arrays differ in length
   * @throws IndexOutOfBoundsException if a row or a column is out of bounds
   */
  public static CudaSparseMatrix<CudaFloats> ofTriplets(
      CudaDevice device,
      int rows,
      int columns,
      int[] rowIndices,
      int[] columnIndices,
      float[] values) {
    return upload(
        device,
        Csr.ofTriplets(rows, columns, rowIndices, columnIndices, Csr.widen(values)),
        /* isDouble= */ false,
        null);
  }

  /**
   * A matrix of doubles from the row, the column and the value of each entry, in any order. Values
   * of the same place are added. It blocks until the arrays have been read. The caller closes the
   * result.
   *
   * @throws IllegalArgumentException if the arrays differ in length
   * @throws IndexOutOfBoundsException if a row or a column is out of bounds
   */
  public static CudaSparseMatrix<CudaDoubles> ofTriplets(
      CudaDevice device,
      int rows,
      int columns,
      int[] rowIndices,
      int[] columnIndices,
      double[] values) {
    return upload(
        device,
        Csr.ofTriplets(rows, columns, rowIndices, columnIndices, values),
        /* isDouble= */ true,
        null);
  }

  /** The number of rows. */
  public int getRows() {
    return rows;
  }

  /** The number of columns. */
  public int getColumns() {
    return columns;
  }

  /** The number of places that have a value. */
  public int getStoredCount() {
    return (int) values.getLength();
  }

  /**
   * The transposed matrix, which this one owns. It is stored by its own rows, so that its products
   * too give the same bits on every run. The first call makes it, which blocks, and takes as much
   * memory again.
   *
   * @throws IllegalStateException if the first call finds this closed, or comes while a graph is
   *     captured
   */
  public CudaSparseMatrix<B> transpose() {
    if (original != null) {
      return original;
    }
    lock.lock();
    try {
      CudaSparseMatrix<B> known = transpose;
      if (known == null) {
        boolean isDouble = values instanceof CudaDoubles;
        double[] all =
            isDouble
                ? ((CudaDoubles) values).toArray()
                : Csr.widen(((CudaFloats) values).toArray());
        known =
            upload(
                values.getDevice(),
                Csr.of(rows, columns, offsets.toArray(), indices.toArray(), all).transposed(),
                isDouble,
                this);
        arena.keep(known.arena);
        transpose = known;
      }
      return known;
    } finally {
      lock.unlock();
    }
  }

  /**
   * Frees the matrix and its transpose after the work that uses them, without waiting. For a
   * transpose it does nothing.
   */
  @Override
  public void close() {
    if (original == null) {
      arena.close();
    }
  }

  /** Such as {@code CudaSparseMatrix[3 x 4 of float, 5 stored]}. */
  @Override
  public String toString() {
    return "CudaSparseMatrix[%s x %s of %s, %s stored]"
        .formatted(rows, columns, values.getElementType(), getStoredCount());
  }
}
