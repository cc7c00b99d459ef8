package cudajvm.compute;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Arrays;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.Random;
import java.util.function.BooleanSupplier;
import java.util.function.IntPredicate;
import java.util.function.Supplier;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What pipelines over ranges and arrays give, wherever they run. The oracle is a stream. */
abstract class PipelineContract {
  /** The map {@code x -> scale * x + shift}. Composing is associative, but not commutative. */
  record Affine(long scale, long shift) {
    static final Affine IDENTITY = new Affine(1, 0);

    Affine then(Affine next) {
      return new Affine(scale * next.scale, shift * next.scale + next.shift);
    }
  }

  enum Side {
    BUY,
    SELL
  }

  record Trade(Side side, short count, float price, Affine fee) {}

  abstract CudaCompute compute();

  /** They lie round the edges of a warp, of its tile, and of the levels of the trees. */
  static IntStream sizes() {
    return IntStream.concat(
        IntStream.of(0, 1, 2, 31, 32, 33, 257, 1024, 1025, 32_769),
        new Random(1).ints(3, 2, 100_000));
  }

  private static int[] ints(int size) {
    return new Random(size).ints(size).toArray();
  }

  private static double[] doubles(int size) {
    return new Random(size).doubles(size, -1, 3).toArray();
  }

  private static float[] floatsOf(DoubleStream values) {
    double[] all = values.toArray();
    float[] floats = new float[all.length];
    for (int i = 0; i < all.length; i++) {
      floats[i] = (float) all[i];
    }
    return floats;
  }

  static Affine affineOf(long seed) {
    return new Affine(seed | 1, seed >> 3);
  }

  static void assertFailsAt(long index, Executable call) {
    Throwable thrown = assertThrows(IllegalArgumentException.class, call);
    assertEquals("at " + index, thrown.getMessage());
    assertArrayEquals(new long[] {index}, Oracles.indicesOf(thrown));
    assertEquals("refuse", thrown.getStackTrace()[0].getMethodName());
  }

  /** Throws for an index and for many later ones. */
  static long refuse(long index, long first) {
    if (index >= first && (index - first) % 7 == 0) {
      throw new IllegalArgumentException("at " + index);
    }
    return index;
  }

  @ParameterizedTest
  @MethodSource("sizes")
  void intsAreReduced(int size) {
    int[] values = ints(size);
    Supplier<IntStream> expected =
        () -> IntStream.of(values).map(x -> x * 3).filter(x -> x % 5 != 0);
    CudaIntPipeline actual = compute().stream(values).map(x -> x * 3).filter(x -> x % 5 != 0);
    assertEquals(expected.get().asLongStream().sum(), actual.sum());
    assertEquals(expected.get().count(), actual.count());
    assertEquals(expected.get().min(), actual.min());
    assertEquals(expected.get().max(), actual.max());
    assertEquals(expected.get().average(), actual.average());
    assertEquals(expected.get().reduce(0, (a, b) -> a ^ b), actual.reduce(0, (a, b) -> a ^ b));
    assertEquals(expected.get().findFirst(), actual.reduce((first, second) -> first));
    assertEquals(expected.get().reduce((a, b) -> b), actual.reduce((first, second) -> second));
  }

  @ParameterizedTest
  @MethodSource("sizes")
  void resultsKeepTheirOrder(int size) {
    int[] values = ints(size);
    CudaIntPipeline source = compute().stream(values);
    assertArrayEquals(
        IntStream.of(values).mapToLong(x -> (long) x * x).toArray(),
        source.mapToLong(x -> (long) x * x).toArray());
    for (int bound : new int[] {Integer.MIN_VALUE, -2_100_000_000, 0, Integer.MAX_VALUE}) {
      int[] kept = IntStream.of(values).filter(x -> x < bound).toArray();
      CudaIntPipeline filtered = source.filter(x -> x < bound);
      assertArrayEquals(kept, filtered.toArray());
      Arrays.parallelPrefix(kept, Integer::sum);
      assertArrayEquals(kept, filtered.scan(Integer::sum).toArray());
    }
  }

  @ParameterizedTest
  @MethodSource("sizes")
  void anOperatorNeedNotCommute(int size) {
    Affine[] all = IntStream.of(ints(size)).mapToObj(x -> affineOf(x)).toArray(Affine[]::new);
    CudaRecordPipeline<Affine> made = compute().stream(ints(size)).mapToObj(x -> affineOf(x));
    assertArrayEquals(all, made.toArray());
    assertEquals(Stream.of(all).reduce(Affine::then), made.reduce(Affine::then));
    Affine start = new Affine(3, 5);
    assertEquals(
        Stream.of(all).filter(it -> it.shift > 0).reduce(start, Affine::then),
        compute().stream(all).filter(it -> it.shift > 0).reduce(start, Affine::then));
    Arrays.parallelPrefix(all, Affine::then);
    assertArrayEquals(all, made.scan(Affine::then).toArray());
  }

  /** Some warps then have an element in every lane, some in a few, and some in none. */
  @Test
  void gapsMayLieAnywhere() {
    IntPredicate isKept = i -> i % 101 != 0 && i % 5000 < 4000;
    Affine[] kept =
        IntStream.range(0, 700_001)
            .filter(isKept)
            .mapToObj(i -> affineOf(i))
            .toArray(Affine[]::new);
    CudaRecordPipeline<Affine> made =
        compute().range(700_001).filter(i -> isKept.test(i)).mapToObj(i -> affineOf(i));
    assertEquals(Stream.of(kept).reduce(Affine::then), made.reduce(Affine::then));
    Arrays.parallelPrefix(kept, Affine::then);
    assertArrayEquals(kept, made.scan(Affine::then).toArray());
  }

  @ParameterizedTest
  @MethodSource("sizes")
  void statisticsAreThoseOfTwoPasses(int size) {
    double[] values = DoubleStream.of(doubles(size)).map(x -> x + 1e9).toArray();
    DoubleSummaryStatistics expected = DoubleStream.of(values).summaryStatistics();
    CudaStatistics actual = compute().stream(values).summaryStatistics();
    assertEquals(expected.getCount(), actual.getCount());
    assertEquals(expected.getMin(), actual.getMin());
    assertEquals(expected.getMax(), actual.getMax());
    assertEquals(expected.getSum(), actual.getSum(), 1e-14 * expected.getSum());
    assertEquals(expected.getAverage(), actual.getAverage(), 1e-5);
    double mean = expected.getAverage();
    double squares = DoubleStream.of(values).map(x -> (x - mean) * (x - mean)).sum();
    assertEquals(squares / size, actual.getVariance(), 1e-6);
    double ofSample = size < 2 ? Double.NaN : squares / (size - 1);
    assertEquals(ofSample, actual.getSampleVariance(), 1e-6);
    assertEquals(Math.sqrt(squares / size), actual.getStandardDeviation(), 1e-6);
    assertEquals(Math.sqrt(ofSample / size), actual.getStandardError(), 1e-6);
  }

  @ParameterizedTest
  @ValueSource(doubles = {Double.NaN, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY, -0.0})
  void specialValuesCountAsInAStream(double special) {
    double[] values = new double[5000];
    values[3210] = special;
    CudaDoublePipeline doubles = compute().stream(values);
    assertEquals(DoubleStream.of(values).sum(), doubles.sum());
    assertEquals(DoubleStream.of(values).min(), doubles.min());
    assertEquals(DoubleStream.of(values).max(), doubles.max());
    assertEquals(DoubleStream.of(values).average(), doubles.average());
    CudaStatistics statistics = doubles.summaryStatistics();
    assertEquals(DoubleStream.of(values).min().orElseThrow(), statistics.getMin());
    assertEquals(special == 0 ? 0 : Double.NaN, statistics.getVariance());
    CudaFloatPipeline floats = compute().stream(floatsOf(DoubleStream.of(values)));
    assertEquals((float) Math.min(0, special), floats.min().orElseThrow());
    assertEquals((float) Math.max(0, special), floats.max().orElseThrow());
  }

  @Test
  void floatsAreSummedInDouble() {
    float[] values =
        floatsOf(
            DoubleStream.concat(DoubleStream.of(1e8), DoubleStream.generate(() -> 1).limit(8000)));
    assertEquals(100_008_000f, compute().stream(values).sum());
  }

  @Test
  void everyTypeMapsToEveryOther() {
    long[] expected = LongStream.range(0, 300).map(i -> 2 * i + 7).toArray();
    assertArrayEquals(
        expected,
        compute()
            .range(300)
            .mapToFloat(i -> i + 0.5f)
            .map(x -> 2 * x)
            .mapToInt(x -> (int) x)
            .mapToDouble(i -> i + 1.0)
            .mapToFloat(x -> (float) x)
            .mapToLong(x -> (long) x)
            .mapToFloat(i -> i + 1)
            .mapToObj(x -> new Affine((long) x, 0))
            .map(it -> it.then(new Affine(1, 1)))
            .mapToFloat(it -> it.scale + it.shift)
            .asDoublePipeline()
            .mapToInt(x -> (int) x + 1)
            .asLongPipeline()
            .mapToInt(i -> (int) i + 1)
            .asDoublePipeline()
            .mapToLong(x -> (long) x + 1)
            .toArray());
    assertArrayEquals(new int[] {-128, 127}, compute().stream(new byte[] {-128, 127}).toArray());
    assertEquals(-32_767, compute().stream(new short[] {-32_768, 1}).sum());
  }

  @ParameterizedTest
  @MethodSource("sizes")
  void zippedSourcesGoInStep(int size) {
    double[] left = doubles(size);
    int[] right = ints(size);
    CudaDoublePipeline weights = compute().stream(left);
    assertArrayEquals(
        IntStream.range(0, size).mapToDouble(i -> left[i] * right[i] - left[i]).toArray(),
        weights
            .zip(compute().stream(right).asDoublePipeline(), (x, y) -> x * y)
            .zip(weights, (x, y) -> x - y)
            .toArray());
    assertArrayEquals(
        IntStream.range(0, size)
            .filter(i -> left[i] > 2)
            .mapToObj(i -> new Affine(i, right[i]))
            .toArray(),
        compute()
            .range((long) size)
            .zipToObj(compute().stream(right), (i, x) -> new Affine(i, x))
            .filter(it -> left[(int) it.scale] > 2)
            .toArray());
  }

  @Test
  void recordsMayNestAndHoldEnumsAndNulls() {
    Trade[] trades = new Trade[700];
    Arrays.setAll(
        trades,
        i ->
            new Trade(
                i % 3 == 0 ? null : Side.values()[i % 2],
                (short) -i,
                i % 97,
                i % 4 == 0 ? null : affineOf(i)));
    CudaRecordPipeline<Trade> all = compute().stream(trades);
    assertArrayEquals(
        Stream.of(trades).filter(it -> it.side != Side.SELL).toArray(),
        all.filter(it -> it.side != Side.SELL).toArray());
    assertEquals(
        Stream.of(trades).reduce((a, b) -> b.price > a.price ? b : a),
        all.reduce((a, b) -> b.price > a.price ? b : a));
    trades[500] = null;
    Throwable thrown = assertThrows(NullPointerException.class, all::count);
    assertArrayEquals(new long[] {500}, Oracles.indicesOf(thrown));
    assertThrows(
        NullPointerException.class,
        () -> compute().range(9).mapToObj(i -> i == 5 ? null : Affine.IDENTITY).toArray());
  }

  @ParameterizedTest
  @MethodSource("sizes")
  void matchesAreFoundAnywhere(int size) {
    for (int wanted : new int[] {0, size / 2, size - 1, size}) {
      boolean isThere = wanted >= 0 && wanted < size;
      assertEquals(isThere, compute().range(size).anyMatch(i -> i == wanted));
      assertEquals(!isThere, compute().range(size).allMatch(i -> i != wanted));
      assertEquals(!isThere, compute().range(size).noneMatch(i -> i == wanted));
    }
  }

  @Test
  void aMatchHidesOnlyLaterFailures() {
    for (long match : new long[] {0, 4999, 5001, 70_000}) {
      BooleanSupplier search =
          () -> compute().range(90_000L).map(i -> refuse(i, 5000)).anyMatch(i -> i == match);
      if (match < 5000) {
        assertTrue(search.getAsBoolean());
      } else {
        assertFailsAt(5000, search::getAsBoolean);
      }
    }
  }

  @ParameterizedTest
  @ValueSource(longs = {0, 31, 4000, 49_999})
  void theFirstFailureIsThrownAndTheNextCallWorks(long first) {
    CudaLongPipeline failing = compute().range(50_000L).map(i -> refuse(i, first));
    assertFailsAt(first, failing::sum);
    assertFailsAt(first, failing::toArray);
    assertFailsAt(first, () -> failing.reduce(Math::max));
    assertFailsAt(first, () -> failing.filter(i -> i % 2 == 0).toArray());
    assertFailsAt(first, () -> failing.scan(Long::sum).toArray());
    assertEquals(first, compute().range(first).map(i -> refuse(i, first)).count());
  }

  /** Each round's scratch memory may still hold the totals of the round before. */
  @Test
  void anOperatorNeverJoinsWhatAFailureHasKeptApart() {
    record Run(long first, long last) {}
    for (long round = 0; round < 6; round++) {
      long shift = round;
      long failing = round % 2 == 0 ? -1 : 50_000 * round;
      Supplier<Run> whole =
          () ->
              compute()
                  .range(300_000L)
                  .map(i -> i == failing ? refuse(i, failing) : i)
                  .mapToObj(i -> new Run(i + shift, i + shift))
                  .reduce(
                      (left, right) -> {
                        if (left.last + 1 != right.first) {
                          throw new AssertionError(left.last + " and " + right.first);
                        }
                        return new Run(left.first, right.last);
                      })
                  .orElseThrow();
      if (failing < 0) {
        assertEquals(new Run(shift, 299_999 + shift), whole.get());
      } else {
        assertFailsAt(failing, whole::get);
      }
    }
  }

  @Test
  void aFunctionThatAlwaysThrowsTellsNoRecord() {
    CudaRecordPipeline<Affine> none =
        compute()
            .range(3)
            .mapToObj(
                i -> {
                  throw new UnsupportedOperationException();
                });
    assertThrows(UnsupportedOperationException.class, none::toArray);
    assertThrows(UnsupportedOperationException.class, () -> none.scan(Affine::then).toArray());
    assertThrows(UnsupportedOperationException.class, () -> none.reduce(Affine::then));
    assertThrows(
        UnsupportedOperationException.class, () -> none.reduce(Affine.IDENTITY, Affine::then));
  }

  @Test
  void anOperatorMayThrowButIsGivenNothingButElements() {
    CudaIntPipeline large = compute().range(70_000);
    assertThrows(ArithmeticException.class, () -> large.reduce(0, Math::addExact));
    assertThrows(ArithmeticException.class, () -> large.scan(Math::addExact).toArray());
    CudaIntPipeline odd = compute().range(5001).filter(i -> i % 2 == 1);
    CudaIntPipeline.Operator ordered =
        (left, right) -> {
          if (left >= right || left % 2 == 0 || right % 2 == 0) {
            throw new AssertionError(left + " and " + right);
          }
          return right;
        };
    assertEquals(OptionalInt.of(4999), odd.reduce(ordered));
    assertArrayEquals(odd.toArray(), odd.scan(ordered).toArray());
  }

  @Test
  void functionsMayUseArraysAndLocalArrays() {
    int[] table = {5, 7, 11};
    int[] seen = new int[1000];
    long sum =
        compute()
            .range(seen.length)
            .map(
                i -> {
                  int[] pair = {table[i % 3], i};
                  seen[i]++;
                  return pair[i % 2];
                })
            .sum();
    assertEquals(IntStream.range(0, 1000).map(i -> i % 2 == 0 ? table[i % 3] : i).sum(), sum);
    assertTrue(IntStream.of(seen).allMatch(count -> count == 1));
  }

  @Test
  void whatTheGpuCannotRunIsRefusedEvenWithNoElements() {
    CudaIntPipeline random = compute().range(0).map(i -> (int) Math.random());
    for (Executable end :
        List.<Executable>of(
            random::sum,
            random::toArray,
            () -> random.anyMatch(i -> true),
            () -> compute().range(0).reduce((a, b) -> (int) Math.random()),
            () -> compute().range(0).scan((a, b) -> (int) Math.random()).toArray())) {
      var refusal = assertThrows(CudaUnsupportedCodeException.class, end);
      assertEquals(
          List.of("PipelineContract.java"),
          refusal.getCalls().stream().map(StackTraceElement::getFileName).toList());
    }
  }

  @Test
  void misuseIsNamed() {
    record Named(String name) {}

    CudaIntPipeline ten = compute().range(10);
    Map<String, Executable> calls =
        Map.of(
            "must not be negative",
            () -> compute().range(-1),
            "10 and 9 elements",
            () -> ten.zip(compute().range(9), Integer::sum),
            "Zip first",
            () -> ten.filter(i -> true).zip(ten, Integer::sum),
            "cannot keep a Named",
            () -> compute().stream(new Named[0]),
            "cannot keep a Named for",
            () -> ten.mapToObj(i -> new Named("a")).toArray(),
            "No array can hold 4294967296",
            () -> compute().range(1L << 32).toArray());
    calls.forEach(
        (words, call) -> {
          String message = assertThrows(RuntimeException.class, call).getMessage();
          assertTrue(message.contains(words), message);
        });
  }
}
