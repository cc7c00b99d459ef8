package cudajvm.algorithms;

import cudajvm.CudaLongs;
import cudajvm.CudaNumbers;
import cudajvm.CudaStream;
import cudajvm.internal.types.ElementType;
import java.util.NoSuchElementException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Drives the kernels of reductions.cu. */
record Reducer(Kernels kernels, CudaStream stream) {
  private Kernels.SizedKernel kernel(String name, ElementType type) {
    return kernels.find(kernels.reductions, name, type);
  }

  /** The result has the values' type, or is a long for ints. */
  void sum(CudaNumbers<?, ?, ?> values, CudaNumbers<?, ?, ?> result) {
    ElementType type = Operands.typeOf(values);
    Operands.requireOutput(result, "result", 1, values, "values");
    int blocks = Kernels.blocksFor(values.getLength());
    ElementType ofSums = Operands.typeOf(result);
    Kernels.SizedKernel firstPass =
        ofSums == type
            ? kernel("sumChunks", type)
            : kernels.find(kernels.reductions, "sumIntsAsLongs", null);
    if (blocks == 1) {
      firstPass.launch(stream, 1, values, values.getLength(), result);
      return;
    }
    try (CudaNumbers<?, ?, ?> sums = Operands.allocate(ofSums, stream, blocks)) {
      firstPass.launch(stream, blocks, values, values.getLength(), sums);
      kernel("sumChunks", ofSums).launchSecondPass(stream, sums, sums.getLength(), result);
    }
  }

  void scan(CudaNumbers<?, ?, ?> values, CudaNumbers<?, ?, ?> results, boolean isInclusive) {
    ElementType type = Operands.typeOf(values);
    long length = values.getLength();
    Operands.requireLength(results, "results", length);
    boolean isInPlace =
        length > 0 && values.asBytes().slice(0, 1).overlaps(results.asBytes().slice(0, 1));
    if (!isInPlace) {
      Operands.requireApart(results, "results", values, "values only in part");
    }
    int blocks = Kernels.blocksFor(length);
    try (CudaNumbers<?, ?, ?> sums = blocks == 1 ? null : Operands.allocate(type, stream, blocks)) {
      if (sums != null) {
        kernel("sumChunks", type).launch(stream, blocks, values, length, sums);
      }
      kernel("scanChunks", type).launch(stream, blocks, values, length, sums, isInclusive, results);
    }
  }

  /** Finds the smallest or the largest value, and writes it or its index. */
  void find(
      CudaNumbers<?, ?, ?> values,
      boolean wantsMin,
      @Nullable CudaNumbers<?, ?, ?> value,
      @Nullable CudaLongs index) {
    ElementType type = Operands.typeOf(values);
    if (values.getLength() == 0) {
      throw new NoSuchElementException(
          "An empty buffer has no " + (wantsMin ? "smallest" : "largest") + " value");
    }
    Operands.requireOutput(
        value != null ? value : Objects.requireNonNull(index), "result", 1, values, "values");
    int blocks = Kernels.blocksFor(values.getLength());
    try (CudaLongs candidates = CudaLongs.allocate(stream, blocks)) {
      kernel("findInChunks", type)
          .launch(stream, blocks, values, values.getLength(), wantsMin, candidates);
      kernel("findAmong", type)
          .launchSecondPass(stream, values, candidates, blocks, wantsMin, value, index);
    }
  }
}
