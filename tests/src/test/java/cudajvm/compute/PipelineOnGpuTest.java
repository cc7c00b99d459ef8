package cudajvm.compute;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import cudajvm.CudaArena;
import cudajvm.CudaBfloat16s;
import cudajvm.CudaDevice;
import cudajvm.CudaDoubles;
import cudajvm.CudaException;
import cudajvm.CudaFloats;
import cudajvm.CudaHalves;
import cudajvm.CudaInts;
import cudajvm.CudaLongs;
import cudajvm.CudaMemoryPool;
import cudajvm.CudaRecords;
import cudajvm.CudaStream;
import cudajvm.graph.CudaGraph;
import cudajvm.testing.Blocker;
import cudajvm.testing.Neighbour;
import cudajvm.testing.OnGpu;
import cudajvm.testing.Replay;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Pipelines on a device: the contract, and then buffers, streams, graphs and pieces. */
@OnGpu
class PipelineOnGpuTest extends PipelineContract {
  private static final int SIZE = 70_001;

  /** Three pieces of an array of longs, and many more with the results. */
  private static final int LARGE = 20_000_003;

  private final CudaDevice gpu = CudaDevice.get(0);
  @AutoClose private final CudaArena arena = CudaArena.create(gpu);
  private final CudaStream stream = arena.keep(CudaStream.createNonBlocking(gpu));

  @Override
  CudaCompute compute() {
    return CudaCompute.on(gpu);
  }

  @ParameterizedTest
  @MethodSource("sizes")
  void buffersAreSourcesAndResults(int size) {
    long[] values = new Random(size).longs(size).toArray();
    CudaLongs source = arena.keep(CudaLongs.of(gpu, values));
    Affine[] all = LongStream.of(values).mapToObj(x -> affineOf(x)).toArray(Affine[]::new);
    CudaRecords<Affine> records =
        arena.keep(compute().stream(source).mapToObj(x -> affineOf(x)).toBuffer());
    assertArrayEquals(all, records.toArray());
    assertArrayEquals(
        Stream.of(all).filter(it -> it.shift() > 0).toArray(),
        arena.keep(compute().stream(records).filter(it -> it.shift() > 0).toBuffer()).toArray());
    assertEquals(
        Stream.of(all).reduce(Affine::then),
        CudaCompute.onJvm().stream(records).reduce(Affine::then));

    CudaLongs count = arena.keep(CudaLongs.of(gpu, new long[] {-1}));
    long[] kept = LongStream.of(values).filter(x -> x > 0).toArray();
    for (CudaCompute where : List.of(compute(), CudaCompute.onJvm())) {
      CudaLongs room = arena.keep(CudaLongs.zeros(gpu, kept.length / 2 + 1));
      where.stream(source).filter(x -> x > 0).into(room.slice(0, kept.length / 2), count);
      assertEquals(kept.length, count.get(0));
      assertArrayEquals(
          Arrays.copyOf(Arrays.copyOf(kept, kept.length / 2), kept.length / 2 + 1), room.toArray());
      where.stream(source).into(room.slice(0, 0), count);
      assertEquals(size, count.get(0));
    }
    compute().stream(source).filter(x -> x > 0).into(source, count);
    assertArrayEquals(kept, source.slice(0, count.get(0)).toArray());
  }

  @Test
  void sixteenBitFloatsServeAsFloats() {
    float[] values = {1.5f, -2, 0.25f};
    CudaHalves halves = arena.keep(CudaHalves.of(gpu, values));
    CudaBfloat16s bfloats = arena.keep(CudaBfloat16s.zeros(gpu, 3));
    compute().stream(halves).map(x -> 2 * x).into(bfloats);
    compute().stream(bfloats).scan(Float::sum).into(halves);
    assertArrayEquals(new float[] {3, -1, -0.5f}, halves.toArray());
    assertEquals(-0.5f, compute().stream(bfloats).sum());
  }

  @Test
  void aResultThatWouldSpoilASourceIsRefused() {
    CudaLongs all = arena.keep(CudaLongs.zeros(gpu, 11));
    CudaLongPipeline ten = compute().stream(all.slice(0, 10));
    assertThrows(IllegalArgumentException.class, () -> ten.into(all.slice(1)));
    assertThrows(IllegalArgumentException.class, () -> ten.into(all));
    assertThrows(IllegalArgumentException.class, () -> ten.sumInto(all.slice(9, 10)));
    assertThrows(IllegalStateException.class, () -> ten.filter(x -> true).into(all.slice(0, 10)));
    assertThrows(
        IllegalArgumentException.class, () -> ten.zip(CudaCompute.onJvm().range(10L), Long::sum));
    all.close();
    assertThrows(IllegalStateException.class, ten::sum);
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, SIZE})
  void whatIsQueuedWaitsForNothingAndCanBeReplayed(int size) {
    float[] values = new float[size];
    CudaFloats source = arena.keep(CudaFloats.zeros(stream, size));
    CudaFloats doubled = arena.keep(CudaFloats.zeros(stream, size));
    CudaFloats running = arena.keep(CudaFloats.zeros(stream, size));
    CudaFloats totals = arena.keep(CudaFloats.zeros(stream, 2));
    CudaLongs counts = arena.keep(CudaLongs.zeros(stream, 2));
    Runnable work =
        () -> {
          CudaFloatPipeline all = CudaCompute.on(stream).stream(source);
          all.map(x -> 2 * x).into(doubled);
          CudaFloatPipeline positive = CudaCompute.on(stream).stream(doubled).filter(x -> x > 0);
          positive.scan(Float::sum).into(running, counts.slice(0, 1));
          positive.countInto(counts.slice(1));
          positive.sumInto(totals.slice(0, 1));
          positive.reduceInto(totals.slice(1), -1, (left, right) -> right);
        };
    Random random = new Random(size);
    Runnable reset =
        () -> {
          for (int i = 0; i < size; i++) {
            values[i] = random.nextInt(-3, 9);
          }
          source.copyFrom(values);
        };
    Runnable check =
        () -> {
          int[] kept =
              IntStream.range(0, size).map(i -> 2 * (int) values[i]).filter(x -> x > 0).toArray();
          assertArrayEquals(new long[] {kept.length, kept.length}, counts.toArray());
          assertArrayEquals(
              new float[] {IntStream.of(kept).sum(), kept.length == 0 ? -1 : kept[kept.length - 1]},
              totals.toArray());
          Arrays.parallelPrefix(kept, Integer::sum);
          float[] actual = running.toArray();
          assertArrayEquals(
              kept, IntStream.range(0, kept.length).map(i -> (int) actual[i]).toArray());
        };
    Replay.directlyAndFromGraph(stream, reset, work, check);
    try (Blocker blocker = new Blocker(stream)) {
      reset.run();
      blocker.start();
      work.run();
      blocker.assertStillRunning();
      check.run();
    }
  }

  @Test
  void aQueuedFailureIsThrownByTheNextReadAlsoFromAGraph() {
    CudaLongs results = arena.keep(CudaLongs.zeros(stream, SIZE));
    CudaLongPipeline failing =
        CudaCompute.on(stream).range((long) SIZE).map(i -> refuse(i, 40_000));
    for (Runnable work :
        List.<Runnable>of(
            () -> failing.into(results),
            () -> failing.sumInto(results.slice(0, 1)),
            () -> failing.scan(Long::sum).into(results))) {
      Replay.directlyAndFromGraph(
          stream, () -> {}, work, () -> assertFailsAt(40_000, results::toArray));
    }
    failing.into(results);
    assertFailsAt(40_000, () -> compute().stream(results).anyMatch(x -> true));
  }

  @Test
  void theFirstUseMayBeInACapture() {
    CudaLongs result = arena.keep(CudaLongs.zeros(stream, 1));
    try (CudaGraph graph =
        CudaGraph.capture(
            stream, capture -> CudaCompute.on(stream).range(5).map(i -> i * 11).sumInto(result))) {
      arena.keep(graph.instantiate()).launch(stream);
    }
    assertEquals(110, result.get(0));
  }

  @Test
  void whatBlocksCannotBeCaptured() {
    CudaLongs result = arena.keep(CudaLongs.zeros(stream, 1));
    CudaCompute queued = CudaCompute.on(stream);
    for (Runnable call :
        List.<Runnable>of(
            () -> queued.range(5).sum(),
            () -> queued.range(5).toBuffer(),
            () -> queued.stream(new int[5]).sumInto(result))) {
      var thrown =
          assertThrows(
              IllegalStateException.class, () -> CudaGraph.capture(stream, capture -> call.run()));
      assertTrue(thrown.getMessage().contains("cannot be captured"), thrown.getMessage());
    }
  }

  @Test
  void aBlockingCallComesAfterSlowWorkOnAnotherStream() throws Exception {
    CudaInts ones = arena.keep(CudaInts.zeros(stream, SIZE));
    assertEquals(0, compute().stream(ones).sum());
    for (int round = 1; round <= 3; round++) {
      try (Blocker blocker = new Blocker(stream)) {
        blocker.start();
        ones.on(stream).fill(round);
        CompletableFuture<Long> sum =
            CompletableFuture.supplyAsync(() -> compute().stream(ones).sum());
        Thread.sleep(20);
        blocker.assertStillRunning();
        assertEquals((long) round * SIZE, sum.get());
      }
    }
  }

  @Test
  void floatingResultsHaveTheSameBitsBesideANeighbour() throws Exception {
    CudaDoublePipeline values = compute().range(3_000_017).mapToDouble(i -> 1 / (i % 1009 - 500.3));
    CudaDoubles running = arena.keep(CudaDoubles.allocate(gpu, 3_000_017));
    Supplier<List<Object>> results =
        () -> {
          values.scan(Double::sum).into(running);
          return List.of(
              values.sum(),
              values.reduce(0, Double::sum),
              values.summaryStatistics().getVariance(),
              Arrays.hashCode(running.toArray()));
        };
    List<Object> first = results.get();
    try (Neighbour neighbour = new Neighbour(gpu, 2)) {
      for (int round = 0; round < 5; round++) {
        assertEquals(first, results.get());
      }
    }
  }

  @Test
  void aLargeArrayGoesThroughInPieces() {
    long[] values = new SplittableRandom(1).longs(LARGE).toArray();
    CudaLongPipeline source = compute().stream(values);
    assertEquals(LongStream.of(values).sum(), source.sum());
    CudaLongs sum = arena.keep(CudaLongs.zeros(stream, 1));
    CudaCompute.on(stream).stream(values).sumInto(sum);
    assertEquals(LongStream.of(values).sum(), sum.get(0));
    assertEquals(
        LongStream.of(values).mapToObj(x -> affineOf(x)).reduce(Affine::then),
        source.mapToObj(x -> affineOf(x)).reduce(Affine::then));
    assertArrayEquals(
        IntStream.range(0, LARGE).mapToLong(i -> values[i] - i).toArray(),
        source.zip(compute().range((long) LARGE), (x, i) -> x - i).toArray());
    long[] kept = LongStream.of(values).filter(x -> x % 3 == 0).toArray();
    assertArrayEquals(kept, arena.keep(source.filter(x -> x % 3 == 0).toBuffer()).toArray());
    Arrays.parallelPrefix(kept, Long::sum);
    assertArrayEquals(kept, source.filter(x -> x % 3 == 0).scan(Long::sum).toArray());
    long late = values[LARGE - 2];
    assertTrue(source.anyMatch(x -> x == late));
    assertFailsAt(
        9_000_000,
        () ->
            compute().range((long) LARGE).map(i -> refuse(i, 9_000_000)).scan(Long::sum).toArray());
  }

  @Test
  void anArrayNeedsLessOfTheDeviceThanItsSize() {
    int[] values = new int[100_000_000];
    Arrays.fill(values, 3);
    CudaMemoryPool pool = gpu.getMemoryPool();
    pool.setBudget(pool.getUsedBytes() + (140 << 20));
    try {
      assertThrows(CudaException.class, () -> CudaInts.of(gpu, values));
      assertEquals(300_000_000, compute().stream(values).sum());
      assertEquals(
          100_000_000,
          compute().stream(values).map(x -> x / 3).scan(Integer::sum).toArray()[99_999_999]);
    } finally {
      pool.setBudget(Long.MAX_VALUE);
    }
  }

  @Test
  void lengthsMayExceedAnInt() {
    long length = (1L << 31) + 12_345;
    CudaLongPipeline all = compute().range(length);
    assertEquals(length / 2 * length, all.sum());
    assertEquals(length - 1, all.reduce((left, right) -> right).orElseThrow());
    assertArrayEquals(
        LongStream.rangeClosed(0, length / 100_000_007).map(i -> i * 100_000_007).toArray(),
        all.filter(i -> i % 100_000_007 == 0).toArray());
    assertFailsAt(length - 9, () -> all.map(i -> refuse(i, length - 9)).count());
    assertTrue(compute().range(Long.MAX_VALUE).anyMatch(i -> i == length));

    CudaHalves buffer = arena.keep(CudaHalves.allocate(gpu, length));
    CudaCompute queued = CudaCompute.on(stream);
    queued.range(length).mapToFloat(i -> i % 1000).into(buffer);
    assertEquals(
        length,
        queued.stream(buffer)
            .mapToLong(x -> (long) x)
            .zip(queued.range(length), (x, i) -> x - i % 1000)
            .filter(x -> x == 0)
            .count());
    queued.range(length).mapToFloat(i -> (float) (i >> 22)).scan(Math::max).into(buffer);
    assertArrayEquals(
        new float[] {511, 512}, buffer.slice((1L << 31) - 1, (1L << 31) + 1).toArray());
  }
}
