package cudajvm.algorithms;

import static cudajvm.testing.Checks.assertFails;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import cudajvm.CudaBytes;
import cudajvm.CudaDoubles;
import cudajvm.CudaHalves;
import cudajvm.CudaLongs;
import cudajvm.CudaNumbers;
import cudajvm.CudaShorts;
import cudajvm.blas.CudaMatrix;
import cudajvm.junit.CudaTest;
import cudajvm.testing.OnGpu;
import cudajvm.testing.Replay;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Gather and scatter, beside plain loops. */
@OnGpu
@CudaTest
@SuppressWarnings({"rawtypes", "unchecked"})
class IndexingTest extends AlgorithmsTest {
  @ParameterizedTest
  @EnumSource(names = {"HALF", "FLOAT", "LONG"})
  void gathering(Kind kind) {
    for (int count : lengths(100_000)) {
      long[] bits = kind.random(random, 1 + random.nextInt(5000));
      long[] at = random.longs(count, 0, bits.length).toArray();
      CudaNumbers values = bufferOf(kind, bits);
      CudaNumbers indices = bufferOf(random.nextBoolean() ? Kind.INT : Kind.LONG, at);
      CudaNumbers results = buffer(kind, count);
      replay(
          () -> algorithms.gather(values, indices, results),
          () -> assertArrayEquals(pick(bits, at), kind.read(results)),
          results);
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"HALF", "FLOAT", "LONG"})
  void ofValuesThatAreScatteredToOnePlaceTheLastStays(Kind kind) {
    for (int count : lengths(20_000)) {
      // With these, the winners have a slot for each result or a hash table, and marks or none.
      for (int length :
          new int[] {count + 1, 5 * count + 1, Math.min(200 * count + 200, 900_000)}) {
        int[] places = random.ints(1 + count / 3, 0, length).toArray();
        long[] at =
            random.nextBoolean()
                ? LongStream.range(0, count)
                    .map(i -> (length - 1) / Math.max(1, count) * (count - i))
                    .toArray()
                : random.ints(count, 0, places.length).mapToLong(i -> places[i % 2 * i]).toArray();
        long[] bits = kind.random(random, count);
        long[] expected = new long[length];
        IntStream.range(0, count).forEach(i -> expected[(int) at[i]] = bits[i]);
        CudaNumbers values = bufferOf(kind, bits);
        CudaNumbers indices = bufferOf(random.nextBoolean() ? Kind.INT : Kind.LONG, at);
        CudaNumbers results = buffer(kind, length);
        Replay.directlyAndFromGraph(
            stream,
            () -> results.asBytes().on(stream).fillByte((byte) 0),
            () -> algorithms.scatter(values, indices, results),
            () -> assertArrayEquals(expected, kind.read(results)));
      }
    }
  }

  /** The results are cut into several windows. */
  @ParameterizedTest
  @ValueSource(ints = {7, 4000})
  void scatteringMoreThanTheCacheHolds(int step) {
    int length = 4_500_000;
    long[] at = LongStream.range(0, length / 3).map(i -> i * step % length).toArray();
    long[] expected = new long[length];
    IntStream.range(0, at.length).forEach(i -> expected[(int) at[i]] = i);
    CudaLongs results = keep(CudaLongs.zeros(gpu, length));
    algorithms.scatter(
        keep(CudaLongs.of(gpu, LongStream.range(0, at.length).toArray())),
        bufferOf(Kind.INT, at),
        results);
    assertArrayEquals(expected, results.toArray());
  }

  @Test
  void bytesServeAsValuesAndAsIndices() {
    CudaBytes values = keep(CudaBytes.of(gpu, new byte[] {2, 0, 1}));
    CudaBytes results = keep(CudaBytes.zeros(gpu, 3));
    algorithms.gather(values, values, results);
    assertArrayEquals(new byte[] {1, 2, 0}, results.toArray());
    algorithms.scatter(values, keep(CudaShorts.of(gpu, new short[] {1, 2, 0})), results);
    assertArrayEquals(new byte[] {1, 2, 0}, results.toArray());
  }

  @ParameterizedTest
  @ValueSource(longs = {-1, 30_000, 1L << 32, Long.MIN_VALUE})
  void theFirstBadIndexIsThrownByTheNextReadAndTheRestIsDone(long bad) {
    long[] at = LongStream.range(0, 30_000).map(i -> i >= 7000 && i % 10 == 3 ? bad : i).toArray();
    CudaNumbers indices = bufferOf(Kind.LONG, at);
    CudaLongs values = keep(CudaLongs.of(gpu, LongStream.range(0, at.length).toArray()));
    CudaLongs results = keep(CudaLongs.allocate(gpu, at.length));
    Runnable check =
        () -> {
          assertFails(
              IndexOutOfBoundsException.class,
              results::toArray,
              "The index " + bad + ", at position 7003",
              "length 30000");
          assertArrayEquals(at, results.toArray());
        };
    Runnable reset = () -> results.on(stream).fill(bad);
    Replay.directlyAndFromGraph(
        stream, reset, () -> algorithms.gather(values, indices, results), check);
    Replay.directlyAndFromGraph(
        stream, reset, () -> algorithms.scatter(values, indices, results), check);
  }

  @CudaTest(debug = false)
  void indicesMayBeMoreThanAnIntCanCount() {
    long length = (1L << 31) + 5;
    CudaBytes large = keep(CudaBytes.zeros(stream, length));
    CudaLongs indices = keep(CudaLongs.of(gpu, new long[] {length - 1, 3, length - 1}));
    algorithms.scatter(keep(CudaBytes.of(gpu, new byte[] {2, 2, 1})), indices, large);
    CudaBytes results = keep(CudaBytes.allocate(stream, length));
    algorithms.gather(keep(CudaBytes.of(gpu, new byte[] {7, 8, 9})), large, results);
    assertArrayEquals(new byte[] {7, 8}, results.slice(length - 2).toArray());
    assertEquals(9, results.get(3));
    assertArrayEquals(new long[] {length - 2, 1, 1}, algorithms.groupBy(large, 3).count());
    CudaHalves halves = keep(CudaHalves.allocate(stream, length));
    halves.on(stream).fill(0.5f);
    assertArrayEquals(
        new double[] {length / 2.0 - 1, 0.5, 0.5}, algorithms.groupBy(large, 3).sum(halves));
    assertArrayEquals(new long[] {0, length}, algorithms.histogram(halves, 0, 1, 2));
    CudaDoubles sum = keep(CudaDoubles.allocate(stream, 1));
    algorithms.rows(CudaMatrix.of(halves, 1, length)).sum(sum);
    assertEquals(length / 2.0, sum.get(0));
  }
}
