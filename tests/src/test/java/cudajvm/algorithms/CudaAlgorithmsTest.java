package cudajvm.algorithms;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import cudajvm.CudaBfloat16s;
import cudajvm.CudaBytes;
import cudajvm.CudaDoubles;
import cudajvm.CudaFloats;
import cudajvm.CudaHalves;
import cudajvm.CudaInts;
import cudajvm.CudaLongs;
import cudajvm.CudaNumbers;
import cudajvm.junit.CudaTest;
import cudajvm.testing.Blocker;
import cudajvm.testing.Neighbour;
import cudajvm.testing.OnGpu;
import cudajvm.testing.Replay;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * The results, beside the CPU's, directly and from a graph. Debug mode checks each kernel's bounds.
 */
@OnGpu
@CudaTest
@SuppressWarnings({"rawtypes", "unchecked"})
class CudaAlgorithmsTest extends AlgorithmsTest {
  private void replay(
      Kind kind,
      CudaNumbers input,
      long[] values,
      Runnable work,
      Runnable check,
      CudaNumbers... outputs) {
    Runnable reset =
        () -> {
          kind.write(input, values);
          Stream.of(outputs).forEach(it -> it.asBytes().on(stream).fillByte((byte) 0x55));
        };
    Replay.directlyAndFromGraph(stream, reset, work, check);
  }

  private static long[] stableOrder(int length, Comparator<Integer> order) {
    return IntStream.range(0, length).boxed().sorted(order).mapToLong(it -> it).toArray();
  }

  @ParameterizedTest
  @EnumSource
  void sumsAndScans(Kind kind) {
    for (int length : lengths(4_300_000)) {
      // Floating sums of small whole numbers are exact in any order. Integers overflow.
      long[] terms =
          kind.isFloating() ? random.longs(length, -9, 10).toArray() : kind.random(random, length);
      long[] running = new long[length + 1];
      for (int i = 0; i < length; i++) {
        running[i + 1] = kind == Kind.INT ? (int) (running[i] + terms[i]) : running[i] + terms[i];
      }
      long[] sums =
          kind.isFloating() ? LongStream.of(running).map(kind::bitsOf).toArray() : running;
      CudaNumbers values = buffer(kind, length);
      CudaNumbers before = buffer(kind, length);
      CudaNumbers sum = buffer(kind, 1);
      replay(
          kind,
          values,
          kind.isFloating() ? LongStream.of(terms).map(kind::bitsOf).toArray() : terms,
          () -> {
            algorithms.sum(values, sum);
            algorithms.exclusiveScan(values, before);
            algorithms.inclusiveScan(values, values);
          },
          () -> {
            assertEquals(sums[length], kind.read(sum)[0]);
            assertArrayEquals(Arrays.copyOf(sums, length), kind.read(before));
            assertArrayEquals(Arrays.copyOfRange(sums, 1, length + 1), kind.read(values));
          },
          before,
          sum);
    }
  }

  @CudaTest(debug = false)
  void aSumIsTheSameOnEveryRunAndAtAnyAddress() throws Exception {
    float[] values = new float[3_000_001];
    IntStream.range(0, values.length).forEach(i -> values[i] = (float) random.nextGaussian());
    CudaFloats room = keep(CudaFloats.allocate(gpu, values.length + 4));
    Set<List<Float>> results = new HashSet<>();
    try (Neighbour neighbour = new Neighbour(gpu, 1)) {
      for (int run = 0; run < 12; run++) {
        CudaFloats part = room.slice(run % 4, run % 4 + values.length);
        part.copyFrom(values);
        float sum = algorithms.sum(part);
        algorithms.inclusiveScan(part, part);
        results.add(List.of(sum, part.slice(values.length - 1).toArray()[0]));
      }
    }
    assertEquals(1, results.size(), results::toString);
    assertEquals(
        IntStream.range(0, values.length).mapToDouble(i -> values[i]).sum(),
        results.iterator().next().get(0),
        0.01);
  }

  @ParameterizedTest
  @EnumSource
  void extremes(Kind kind) {
    for (int length : IntStream.of(lengths(4_300_000)).filter(it -> it > 0).toArray()) {
      boolean allowsNan = random.nextInt(3) == 0;
      long[] bits =
          LongStream.of(kind.random(random, length))
              .map(it -> allowsNan || !Double.isNaN(kind.valueOf(it)) ? it : 0)
              .toArray();
      int min = 0;
      int max = 0;
      for (int i = 1; i < length; i++) {
        boolean isLess =
            Double.isNaN(kind.valueOf(bits[i])) || kind.compare(bits[i], bits[min]) < 0;
        min = isLess && !Double.isNaN(kind.valueOf(bits[min])) ? i : min;
        max = kind.compare(bits[i], bits[max]) > 0 ? i : max;
      }
      long[] expected = {min, max};
      CudaNumbers values = buffer(kind, length);
      CudaNumbers found = buffer(kind, 2);
      CudaLongs indices = keep(CudaLongs.allocate(gpu, 2));
      replay(
          kind,
          values,
          bits,
          () -> {
            algorithms.min(values, (CudaNumbers) found.slice(0, 1));
            algorithms.max(values, (CudaNumbers) found.slice(1));
            algorithms.argmin(values, indices.slice(0, 1));
            algorithms.argmax(values, indices.slice(1));
          },
          () -> {
            assertArrayEquals(expected, indices.toArray());
            assertArrayEquals(pick(bits, expected), kind.read(found));
          },
          found,
          indices);
    }
  }

  @Test
  void theBlockingCallsGiveTheirNumber() {
    CudaInts ints = keep(CudaInts.of(gpu, new int[] {2, -1, 7, 7}));
    CudaLongs longs = keep(CudaLongs.of(gpu, new long[] {1L << 40, -3}));
    CudaFloats floats = keep(CudaFloats.of(gpu, new float[] {0f, -0f}));
    CudaDoubles doubles = keep(CudaDoubles.of(gpu, new double[] {0.5, -2}));
    assertEquals(
        List.of(15L, -1, 7),
        List.of(algorithms.sum(ints), algorithms.min(ints), algorithms.max(ints)));
    assertEquals(List.of(1L, 2L), List.of(algorithms.argmin(ints), algorithms.argmax(ints)));
    assertEquals(
        List.of((1L << 40) - 3, -3L, 1L << 40),
        List.of(algorithms.sum(longs), algorithms.min(longs), algorithms.max(longs)));
    assertEquals(
        List.of(0f, -0f, 0f),
        List.of(algorithms.sum(floats), algorithms.min(floats), algorithms.max(floats)));
    assertEquals(
        List.of(-1.5, -2.0, 0.5),
        List.of(algorithms.sum(doubles), algorithms.min(doubles), algorithms.max(doubles)));
    CudaHalves halves = keep(CudaHalves.of(gpu, new float[] {60_000, 60_000, -0.5f}));
    assertEquals(
        List.of(119_999.5f, -0.5f, 60_000f),
        List.of(algorithms.sum(halves), algorithms.min(halves), algorithms.max(halves)));
    algorithms.sum(halves, floats.slice(1));
    assertEquals(119_999.5f, floats.get(1));
    algorithms.sum(keep(CudaBfloat16s.of(gpu, new float[] {256, 1})), floats.slice(1));
    assertEquals(257, floats.get(1));
    CudaInts room = keep(CudaInts.of(gpu, new int[3]));
    assertEquals(
        3,
        algorithms.compact(
            ints, keep(CudaBytes.of(gpu, new byte[] {1, 0, -1, 1})), room.slice(0, 2)));
    assertArrayEquals(new int[] {2, 7, 0}, room.toArray());
  }

  @ParameterizedTest
  @EnumSource
  void sorting(Kind kind) {
    for (int length : lengths(300_000)) {
      long[] bits = kind.random(random, length);
      long[] order = stableOrder(length, (i, j) -> kind.compare(bits[i], bits[j]));
      CudaNumbers keys = buffer(kind, length);
      CudaInts ints = keep(CudaInts.allocate(gpu, length));
      CudaLongs longs = keep(CudaLongs.allocate(gpu, length));
      replay(
          kind,
          keys,
          bits,
          () -> {
            algorithms.argsort(keys, ints);
            algorithms.argsort(keys, longs);
            algorithms.sort(keys);
          },
          () -> {
            assertArrayEquals(order, Kind.INT.read(ints));
            assertArrayEquals(order, longs.toArray());
            assertArrayEquals(pick(bits, order), kind.read(keys));
          },
          ints,
          longs);

      Kind other = Kind.values()[random.nextInt(Kind.values().length)];
      long[] payload = other.random(random, length);
      CudaNumbers values = buffer(other, length);
      Replay.directlyAndFromGraph(
          stream,
          () -> {
            kind.write(keys, bits);
            other.write(values, payload);
          },
          () -> algorithms.sortPairs(keys, values),
          () -> {
            assertArrayEquals(pick(bits, order), kind.read(keys));
            assertArrayEquals(pick(payload, order), other.read(values));
          });
    }
  }

  @CudaTest(debug = false)
  void sortingAgreesWithArraysSortBehindASlowKernel() {
    double[] values =
        LongStream.of(Kind.DOUBLE.random(random, 50_000))
            .mapToDouble(Double::longBitsToDouble)
            .toArray();
    CudaDoubles keys = keep(CudaDoubles.of(gpu, values));
    // The first call loads the code, which waits for the device.
    algorithms.sort(keys.slice(0, 2));
    Blocker blocker = blockerFor(stream).start();
    algorithms.sort(keys);
    // It would get the sort's temporary memory, if that were free.
    keep(CudaDoubles.allocate(gpu, values.length)).fill(1);
    blocker.assertStillRunning();
    Arrays.sort(values);
    assertArrayEquals(values, keys.toArray());
  }

  @ParameterizedTest
  @EnumSource
  void theBestOfEachRow(Kind kind) {
    int[][] shapes = {
      {0, 3, 1},
      {1, 1, 1},
      {3, 5, 0},
      {2000, 7, 7},
      {5, 1025, 1024},
      {7, 3000, 130},
      {3, 70_001, 10},
      {1, 600_000, 1024}
    };
    for (int[] shape : shapes) {
      int columns = shape[1];
      int k = shape[2];
      long[] bits = kind.random(random, shape[0] * columns);
      if (shape[0] == 7) {
        // Rising values beat the best so far every time.
        Arrays.setAll(bits, i -> kind.bitsOf(i / 2));
      }
      CudaNumbers values = buffer(kind, bits.length);
      CudaNumbers best = buffer(kind, shape[0] * k);
      CudaInts indices = keep(CudaInts.allocate(gpu, shape[0] * k));
      for (int sign : new int[] {-1, 1}) {
        long[] places =
            IntStream.range(0, shape[0])
                .map(row -> row * columns)
                .boxed()
                .flatMapToLong(
                    start ->
                        LongStream.of(
                                stableOrder(
                                    columns,
                                    (i, j) ->
                                        sign * kind.compare(bits[start + i], bits[start + j])))
                            .limit(k)
                            .map(it -> it + start))
                .toArray();
        replay(
            kind,
            values,
            bits,
            sign < 0
                ? () -> algorithms.topK(values, columns, k, best, indices)
                : () -> algorithms.bottomK(values, columns, k, best, indices),
            () -> {
              assertArrayEquals(
                  LongStream.of(places).map(it -> it % columns).toArray(),
                  Kind.INT.read(indices),
                  Arrays.toString(shape));
              assertArrayEquals(pick(bits, places), kind.read(best));
            },
            best,
            indices);
      }
    }
  }

  @ParameterizedTest
  @EnumSource
  void compaction(Kind kind) {
    for (int length : lengths(4_300_000)) {
      long[] bits = kind.random(random, length);
      byte[] set = new byte[length];
      int share = random.nextInt(5);
      IntStream.range(0, length)
          .forEach(i -> set[i] = (byte) (random.nextInt(4) < share ? 1 + random.nextInt(255) : 0));
      long[] kept =
          IntStream.range(0, length).filter(i -> set[i] != 0).mapToLong(i -> bits[i]).toArray();
      CudaNumbers values = buffer(kind, length);
      CudaBytes flags = keep(CudaBytes.of(gpu, set));
      CudaNumbers results = buffer(kind, kept.length);
      CudaLongs count = keep(CudaLongs.allocate(gpu, 1));
      replay(
          kind,
          values,
          bits,
          () -> algorithms.compact(values, flags, results, count),
          () -> {
            assertEquals(kept.length, count.toArray()[0]);
            assertArrayEquals(kept, kind.read(results));
          },
          results,
          count);
    }
  }

  private static int at(CudaInts values, long index) {
    return values.slice(index, index + 1).toArray()[0];
  }

  @CudaTest(debug = false)
  void lengthsMayBeMoreThanAnIntCanCount() {
    long length = (1L << 31) + 4096;
    assumeTrue(gpu.getFreeMemory() > 32 * length, "It needs 65 GiB of device memory");
    try (CudaInts values = CudaInts.allocate(stream, length)) {
      values.on(stream).fill(1);
      assertEquals(length, algorithms.sum(values));
      // Each index then holds itself, and so the last 4096 are negative.
      algorithms.exclusiveScan(values, values);
      assertEquals((int) (length - 1), at(values, length - 1));
      assertEquals(
          List.of(1L << 31, (1L << 31) - 1),
          List.of(algorithms.argmin(values), algorithms.argmax(values)));

      CudaInts best = keep(CudaInts.allocate(gpu, 2));
      CudaInts columns = keep(CudaInts.allocate(gpu, 2));
      algorithms.bottomK(values, (int) (length / 2), 1, best, columns);
      assertArrayEquals(new int[] {0, Integer.MIN_VALUE}, best.toArray());

      try (CudaBytes flags = CudaBytes.allocate(stream, length);
          CudaInts kept = CudaInts.allocate(stream, length)) {
        flags.on(stream).fill((byte) 1);
        flags.on(stream).slice(0, 7).fill((byte) 0);
        assertEquals(length - 7, algorithms.compact(values, flags, kept));
        assertEquals((int) (length - 1), at(kept, length - 8));
      }
      try (CudaLongs indices = CudaLongs.allocate(stream, length)) {
        algorithms.argsort(values, indices);
        assertArrayEquals(new long[] {length - 1, 0}, indices.slice(4095, 4097).toArray());
        assertEquals((1L << 31) - 1, indices.slice(length - 1).toArray()[0]);
      }
      assertArrayEquals(new double[] {Integer.MAX_VALUE}, algorithms.quantiles(values, 1));
      assertEquals(length, algorithms.unique(values, best, keep(CudaLongs.allocate(gpu, 2))));
      algorithms.sort(values);
      assertEquals(Integer.MIN_VALUE, at(values, 0));
      random
          .longs(200, 4096, length)
          .forEach(index -> assertEquals(index - 4096, at(values, index)));
    }
  }
}
