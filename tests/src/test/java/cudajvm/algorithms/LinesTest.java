package cudajvm.algorithms;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import cudajvm.CudaDoubles;
import cudajvm.CudaFloats;
import cudajvm.CudaHalves;
import cudajvm.blas.CudaMatrix;
import cudajvm.junit.CudaTest;
import cudajvm.testing.OnGpu;
import java.util.List;
import java.util.function.IntFunction;
import java.util.function.ToDoubleFunction;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Reductions along rows and columns, beside streams. */
@OnGpu
@CudaTest
@SuppressWarnings({"rawtypes", "unchecked"})
class LinesTest extends AlgorithmsTest {
  @ParameterizedTest
  @EnumSource(names = {"HALF", "BFLOAT16", "FLOAT", "DOUBLE"})
  void eachLineOfASlicedBatch(Kind kind) {
    int[][] shapes = {
      {0, 3, 1}, {1, 1, 1}, {3, 5, 2}, {1, 20_001, 1}, {9001, 3, 1}, {70, 300, 3}, {33, 4100, 1}
    };
    for (int[] shape : shapes) {
      int rows = shape[0];
      int columns = shape[1];
      int stride = columns + 2;
      long[] bits =
          random.longs((long) rows * stride * shape[2], -99, 100).map(kind::bitsOf).toArray();
      if (rows == 70) {
        bits[5 * stride + 7] = kind.bitsOf(Double.NaN);
      }
      double[] all = valuesOf(kind, bits);
      CudaMatrix matrix =
          CudaMatrix.of(bufferOf(kind, bits), rows, stride)
              .batch(shape[2])
              .sliceColumns(1, 1 + columns);
      check(
          algorithms.rows(matrix),
          rows * shape[2],
          line -> IntStream.range(0, columns).mapToDouble(i -> all[line * stride + 1 + i]));
      check(
          algorithms.columns(matrix),
          columns * shape[2],
          line ->
              IntStream.range(0, rows)
                  .mapToDouble(
                      i -> all[(line / columns * rows + i) * stride + 1 + line % columns]));
    }
  }

  private void check(CudaLines lines, int count, IntFunction<DoubleStream> lineAt) {
    CudaDoubles results = keep(CudaDoubles.allocate(gpu, 4L * count));
    List<ToDoubleFunction<DoubleStream>> reductions =
        List.of(
            DoubleStream::sum,
            line -> line.average().orElse(Double.NaN),
            line -> line.min().orElse(Double.POSITIVE_INFINITY),
            line -> line.max().orElse(Double.NEGATIVE_INFINITY));
    double[] expected =
        IntStream.range(0, 4 * count)
            .mapToDouble(i -> reductions.get(i / count).applyAsDouble(lineAt.apply(i % count)))
            .toArray();
    replay(
        () -> {
          lines.sum(results.slice(0, count));
          lines.mean(results.slice(count, 2L * count));
          lines.min(results.slice(2L * count, 3L * count));
          lines.max(results.slice(3L * count));
        },
        () -> assertArrayEquals(expected, results.toArray()),
        results);
  }

  @Test
  void resultsAreRoundedToTheirType() {
    CudaFloats values = keep(CudaFloats.of(gpu, new float[] {1e8f, 1, -1e8f, 0.25f}));
    CudaHalves result = keep(CudaHalves.allocate(gpu, 1));
    algorithms.rows(CudaMatrix.of(values, 1, 4)).sum(result);
    assertEquals(1.25f, result.get(0));
  }
}
