package cudajvm.algorithms;

import cudajvm.CudaInts;
import cudajvm.CudaLongs;
import cudajvm.CudaMemory;
import cudajvm.CudaNumbers;
import cudajvm.CudaStream;
import cudajvm.internal.types.ElementType;
import org.jspecify.annotations.Nullable;

/** Drives the kernels of sorting.cu. */
record Sorter(Kernels kernels, CudaStream stream) {
  private static final int DIGITS = 256;

  /** CUB counts the keys of one launch in 30 bits, and itself stays below this. */
  private static final int LARGEST_PORTION = (1 << 28) - 1;

  /** What one pass reads or writes. */
  private record Side(CudaNumbers<?, ?, ?> keys, @Nullable CudaNumbers<?, ?, ?> values) {
    @Nullable CudaMemory valuesFrom(long index) {
      return values == null ? null : values.slice(index).asBytes();
    }
  }

  void sort(CudaNumbers<?, ?, ?> keys) {
    Operands.typeOf(keys);
    sort(keys, new Side(keys, null), () -> {});
  }

  void sortPairs(CudaNumbers<?, ?, ?> keys, CudaNumbers<?, ?, ?> values) {
    Operands.typeOf(keys);
    Operands.typeOf(values);
    Operands.requireOutput(values, "values", keys.getLength(), keys, "keys");
    sort(keys, new Side(keys, values), () -> {});
  }

  void argsort(CudaNumbers<?, ?, ?> keys, CudaNumbers<?, ?, ?> indices) {
    ElementType type = Operands.typeOf(keys);
    long length = keys.getLength();
    if (indices instanceof CudaInts && length - 1 > Integer.MAX_VALUE) {
      throw new IllegalArgumentException(
          "The indices of " + length + " keys do not fit in ints. Give a CudaLongs");
    }
    Operands.requireOutput(indices, "indices", length, keys, "keys");
    Runnable enumerate =
        () ->
            kernels
                .find(kernels.sorting, "enumerate", Operands.typeOf(indices))
                .launch(stream, Kernels.blocksFor(length), indices, length);
    try (CudaNumbers<?, ?, ?> sortedKeys = Operands.allocate(type, stream, length)) {
      sort(keys, new Side(sortedKeys, indices), enumerate);
    }
  }

  /**
   * Sorts the values in place. The passes are even in number, so the last one writes the result.
   * {@code fillValues} runs once there is memory for all the rest, so that a lack of it changes
   * nothing.
   */
  private void sort(CudaNumbers<?, ?, ?> keys, Side result, Runnable fillValues) {
    long length = keys.getLength();
    if (length < 2) {
      fillValues.run();
      return;
    }
    ElementType type = Operands.typeOf(keys);
    ElementType valueType = result.values == null ? null : Operands.typeOf(result.values);
    int valueBytes = valueType == null ? 0 : valueType.width;
    Kernels.SizedKernel kernel = kernels.sortByDigit(type, valueBytes);
    int tile = kernel.threads() * kernels.keysOfThread[(type.width / 4 - 1) * 3 + valueBytes / 4];
    int portion = (int) Math.min(length, LARGEST_PORTION - LARGEST_PORTION % tile);
    int passes = type.width;
    try (CudaNumbers<?, ?, ?> spareKeys = Operands.allocate(type, stream, length);
        CudaNumbers<?, ?, ?> spareValues =
            valueType == null ? null : Operands.allocate(valueType, stream, length);
        CudaLongs bins =
            CudaLongs.allocate(stream, Kernels.ceilDiv(length, portion) * passes * DIGITS);
        CudaInts status = CudaInts.allocate(stream, Kernels.ceilDiv(portion, tile) * DIGITS + 1)) {
      fillValues.run();
      bins.on(stream).fill(0);
      kernels
          .find(kernels.sorting, "countDigits", type)
          .launch(stream, Kernels.blocksFor(length), keys, length, bins);
      kernels.find(kernels.sorting, "scanBins", null).launch(stream, passes, bins);
      Side spare = new Side(spareKeys, spareValues);
      for (int pass = 0; pass < passes; pass++) {
        Side from = pass == 0 ? new Side(keys, result.values) : pass % 2 == 0 ? result : spare;
        Side to = pass % 2 == 0 ? spare : result;
        for (long start = 0; start < length; start += portion) {
          int count = (int) Math.min(portion, length - start);
          CudaLongs ownBins = bins.slice((start / portion * passes + pass) * DIGITS);
          CudaLongs nextBins =
              start + count < length ? ownBins.slice((long) passes * DIGITS) : null;
          status.on(stream).fill(0);
          kernel.launch(
              stream,
              (int) Kernels.ceilDiv(count, tile),
              from.keys.slice(start),
              from.valuesFrom(start),
              count,
              pass,
              status,
              ownBins,
              nextBins,
              to.keys,
              to.valuesFrom(0));
        }
      }
    }
  }
}
