package cudajvm.algorithms;

import cudajvm.CudaInts;
import cudajvm.CudaLongs;
import cudajvm.CudaNumbers;
import cudajvm.CudaStream;
import cudajvm.internal.types.ElementType;

/** Drives the kernels of indexing.cu. */
record Indexer(Place place) {
  /** As {@code threads * items} in indexing.cu. */
  private static final int TILE = 1024;

  /** Past so many results for each index, a bit for each would cost more than it saves. */
  private static final int MOST_BITS_FOR_AN_INDEX = 128;

  private Kernels.SizedKernel kernel(String name) {
    return place.kernels().find(Kernels.Source.INDEXING, name);
  }

  /** Gives the grid. */
  private static int check(
      CudaNumbers<?, ?, ?> values, CudaNumbers<?, ?, ?> indices, CudaNumbers<?, ?, ?> results) {
    Operands.requireIntegers(indices, "indices");
    Operands.requireApart(results, "results", values, "values");
    Operands.requireApart(results, "results", indices, "indices");
    return Math.toIntExact(Kernels.ceilDiv(indices.getLength(), TILE));
  }

  void gather(
      CudaNumbers<?, ?, ?> values, CudaNumbers<?, ?, ?> indices, CudaNumbers<?, ?, ?> results) {
    int blocks = check(values, indices, results);
    Operands.requireLength(results, "results", indices.getLength());
    if (blocks > 0) {
      kernel("gather")
          .launch(
              Problems.reportFor(place.stream()),
              place.stream(),
              blocks,
              values,
              values.getLength(),
              ElementType.of(values).width,
              indices,
              Operands.codeOf(indices),
              indices.getLength(),
              results);
    }
  }

  void scatter(
      CudaNumbers<?, ?, ?> values, CudaNumbers<?, ?, ?> indices, CudaNumbers<?, ?, ?> results) {
    int blocks = check(values, indices, results);
    long count = indices.getLength();
    Operands.requireLength(values, "values", count);
    if (blocks == 0) {
      return;
    }
    CudaStream stream = place.stream();
    long length = results.getLength();
    int width = ElementType.of(values).width;
    int type = Operands.codeOf(indices);
    boolean hasBits = length / MOST_BITS_FOR_AN_INDEX <= count;
    long slots = Math.min(length, 2 * count);
    Kernels.SizedKernel scatter = kernel("scatter");
    try (CudaInts marks = CudaInts.allocate(stream, hasBits ? 2 + length / Integer.SIZE : 1);
        CudaLongs winners = CudaLongs.allocate(stream, slots)) {
      marks.on(stream).fill(hasBits ? 0 : 1);
      scatter.launch(
          Problems.reportFor(stream),
          stream,
          blocks,
          values,
          width,
          indices,
          type,
          count,
          results,
          length,
          marks);
      // These end at once unless an index repeats, so their grid is small.
      int few = Math.min(Kernels.MOST_BLOCKS, Kernels.blocksForEachOf(count));
      kernel("clearWinners").launch(stream, few, marks, winners, slots);
      kernel("findWinners")
          .launch(stream, few, marks, winners, slots, indices, type, count, length);
      kernel("writeWinners")
          .launch(
              stream, few, marks, winners, slots, indices, type, values, width, results, length);
    }
  }
}
