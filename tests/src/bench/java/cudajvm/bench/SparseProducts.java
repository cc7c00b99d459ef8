package cudajvm.bench;

import cudajvm.CudaArena;
import cudajvm.CudaFloats;
import cudajvm.CudaStream;
import cudajvm.blas.CudaMatrix;
import cudajvm.internal.toolkit.Tool;
import cudajvm.sparse.CudaSparse;
import cudajvm.sparse.CudaSparseMatrix;
import cudajvm.testing.Foreign;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Random;
import java.util.function.LongUnaryOperator;
import java.util.stream.IntStream;

/** Sparse products beside cuSPARSE. */
final class SparseProducts extends LibraryRace {
  private final Path cusparse = Tool.CUSPARSE.open();

  SparseProducts(CudaStream stream, CudaArena arena) {
    super(stream, arena);
  }

  /** An even matrix has 16 values in each row. An uneven one has 8, and in a few rows 32,768. */
  void run(int size, boolean isUneven) {
    Random random = new Random(1);
    int[] offsets = new int[size + 1];
    IntStream.Builder columns = IntStream.builder();
    for (int row = 0; row < size; row++) {
      int length = !isUneven ? 16 : row % 4096 == 0 ? 32_768 : 8;
      offsets[row + 1] = offsets[row] + length;
      IntStream.range(0, length)
          .forEach(k -> columns.add(k * (size / length) + random.nextInt(size / length)));
    }
    int[] indices = columns.build().toArray();
    float[] values = new float[indices.length];
    Arrays.fill(values, 1);
    int count = 64;
    CudaSparseMatrix<CudaFloats> a =
        arena.keep(CudaSparseMatrix.of(stream.getDevice(), size, size, offsets, indices, values));
    CudaMatrix<CudaFloats> b = CudaMatrix.of(noise((long) size * count), size, count);
    CudaMatrix<CudaFloats> c = CudaMatrix.of(noise((long) size * count), size, count);
    CudaFloats x = noise(size);
    CudaFloats y = noise(size);
    long handle = make(cusparse, "cusparseCreate", out);
    make(cusparse, "cusparseSetStream", handle, stream.getRawHandle());
    long matrix =
        make(
            cusparse,
            "cusparseCreateCsr",
            out,
            size,
            size,
            values.length,
            at(arena.ints(offsets)),
            at(arena.ints(indices)),
            at(arena.floats(values)),
            2,
            2,
            0,
            0);
    LongUnaryOperator vector =
        address -> make(cusparse, "cusparseCreateDnVec", out, size, address, 0);
    LongUnaryOperator dense =
        address -> make(cusparse, "cusparseCreateDnMat", out, size, count, count, address, 0, 2);
    String name = (isUneven ? " of an uneven " : " of ") + size + " squared";
    CudaSparse sparse = CudaSparse.on(stream);
    // Algorithm 3 of the one, and 12 of the other, promise the same bits on every run. 0 is the
    // default.
    for (int algorithm : new int[] {3, 0}) {
      row(
          "spmv" + name + ", algorithm " + algorithm,
          size < 100,
          () -> sparse.spmv(a, x, y),
          Foreign.bindIn(
              cusparse,
              "cusparseSpMV",
              handle,
              0,
              one,
              matrix,
              vector.applyAsLong(at(x)),
              zero,
              vector.applyAsLong(at(y)),
              0,
              algorithm,
              workspace));
    }
    for (int algorithm : new int[] {12, 0}) {
      row(
          "spmm" + name + " by 64, algorithm " + algorithm,
          size < 100,
          () -> sparse.spmm(a, b, c),
          Foreign.bindIn(
              cusparse,
              "cusparseSpMM",
              handle,
              0,
              0,
              one,
              matrix,
              dense.applyAsLong(at(b.getBuffer())),
              zero,
              dense.applyAsLong(at(c.getBuffer())),
              0,
              algorithm,
              workspace));
    }
  }
}
