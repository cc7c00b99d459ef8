package cudajvm.algorithms;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import cudajvm.CudaDoubles;
import cudajvm.CudaLongs;
import cudajvm.CudaNumbers;
import cudajvm.junit.CudaTest;
import cudajvm.testing.OnGpu;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Distinct values and quantiles, beside a sorted array. */
@OnGpu
@CudaTest
@SuppressWarnings({"rawtypes", "unchecked"})
class RanksTest extends AlgorithmsTest {
  @ParameterizedTest
  @EnumSource
  void distinctValuesAndTheirCounts(Kind kind) {
    for (int length : lengths(30_000)) {
      long[] bits = kind.random(random, length);
      Map<Long, Long> expected = new TreeMap<>(kind::compare);
      LongStream.of(bits).forEach(it -> expected.merge(it, 1L, Long::sum));
      int room = random.nextBoolean() ? expected.size() : expected.size() / 2;
      CudaNumbers values = bufferOf(kind, bits);
      CudaNumbers results = buffer(kind, room);
      CudaLongs counts = keep(CudaLongs.allocate(gpu, room));
      CudaLongs total = keep(CudaLongs.allocate(gpu, 1));
      assertEquals(expected.size(), algorithms.unique(values, results, counts));
      replay(
          () -> algorithms.unique(values, results, counts, total),
          () -> {
            assertEquals(expected.size(), total.get(0));
            assertArrayEquals(
                expected.values().stream().limit(room).mapToLong(it -> it).toArray(),
                counts.toArray());
            long[] found = kind.read(results);
            List<Long> keys = List.copyOf(expected.keySet());
            assertTrue(
                IntStream.range(0, room).allMatch(i -> kind.compare(keys.get(i), found[i]) == 0));
            assertArrayEquals(bits, kind.read(values));
          },
          results,
          counts,
          total);
    }
  }

  @ParameterizedTest
  @EnumSource
  void quantilesLieBetweenTheirNeighbours(Kind kind) {
    double[] probabilities = {0, 1, 0.5, 0.01, 0.999, 1 / 3.0};
    for (int length : IntStream.of(lengths(30_000)).filter(it -> it > 0).toArray()) {
      long[] bits = random.doubles(length, -1000, 1000).mapToLong(kind::bitsOf).toArray();
      double[] sorted = DoubleStream.of(valuesOf(kind, bits)).sorted().toArray();
      double[] expected =
          DoubleStream.of(probabilities)
              .map(it -> it * (length - 1))
              .map(
                  at ->
                      sorted[(int) at] + at % 1 * (sorted[(int) Math.ceil(at)] - sorted[(int) at]))
              .toArray();
      CudaNumbers values = bufferOf(kind, bits);
      assertArrayEquals(expected, algorithms.quantiles(values, probabilities), 1e-12);
      CudaDoubles wanted = keep(CudaDoubles.of(gpu, probabilities));
      CudaDoubles results = keep(CudaDoubles.allocate(gpu, probabilities.length));
      replay(
          () -> algorithms.quantiles(values, wanted, results),
          () -> assertArrayEquals(expected, results.toArray(), 1e-12),
          results);
    }
  }

  private double[] medianAndEndsOf(double... values) {
    return algorithms.quantiles(keep(CudaDoubles.of(gpu, values)), 0, 0.5, 1);
  }

  @Test
  void quantilesOfSpecialValues() {
    double most = Double.MAX_VALUE;
    double infinity = Double.POSITIVE_INFINITY;
    assertArrayEquals(new double[] {-most, 0, most}, medianAndEndsOf(most, -most));
    assertArrayEquals(new double[] {1, infinity, infinity}, medianAndEndsOf(infinity, 1));
    assertArrayEquals(
        new double[] {Double.NaN, Double.NaN, Double.NaN}, medianAndEndsOf(1, Double.NaN, 2));
  }
}
