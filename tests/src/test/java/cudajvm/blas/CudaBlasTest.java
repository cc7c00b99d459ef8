package cudajvm.blas;

import static cudajvm.testing.Checks.assertFails;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import cudajvm.CudaBfloat16s;
import cudajvm.CudaDoubles;
import cudajvm.CudaFloats;
import cudajvm.CudaHalves;
import cudajvm.CudaNumbers;
import cudajvm.CudaStream;
import cudajvm.graph.CudaGraph;
import cudajvm.graph.CudaOperation;
import cudajvm.testing.Blocker;
import cudajvm.testing.Checks;
import cudajvm.testing.DeviceTest;
import cudajvm.testing.Neighbour;
import cudajvm.testing.OnGpu;
import cudajvm.testing.Replay;
import java.util.List;
import java.util.Random;
import java.util.function.LongFunction;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** The results, beside the CPU's. */
@OnGpu
class CudaBlasTest extends DeviceTest {
  private final CudaStream stream = nonBlocking();
  private final CudaBlas blas = CudaBlas.on(stream);
  private final Random random = new Random(18);

  private final LongFunction<CudaFloats> floats = length -> CudaFloats.allocate(gpu, length);
  private final LongFunction<CudaDoubles> doubles = length -> CudaDoubles.allocate(gpu, length);
  private final LongFunction<CudaHalves> halves = length -> CudaHalves.allocate(gpu, length);
  private final LongFunction<CudaBfloat16s> bfloat16s =
      length -> CudaBfloat16s.allocate(gpu, length);

  /** Often 0 or 1. No sum of products gets past the 256 that a bfloat16 can count to. */
  private int size() {
    return random.nextInt(5) == 0 ? random.nextInt(2) : 2 + random.nextInt(59);
  }

  private void replay(Runnable work, Sample<?>... operands) {
    Replay.directlyAndFromGraph(
        stream,
        () -> List.of(operands).forEach(Sample::reset),
        work,
        () -> List.of(operands).forEach(Sample::check));
  }

  private static void expectProduct(
      double alpha, Sample<?> a, Sample<?> b, double beta, Sample<?> c) {
    for (int batch = 0; batch < c.matrix.getBatchCount(); batch++) {
      for (int i = 0; i < c.matrix.getRows(); i++) {
        for (int j = 0; j < c.matrix.getColumns(); j++) {
          double sum = 0;
          for (int k = 0; k < a.matrix.getColumns(); k++) {
            sum += a.get(batch, i, k) * b.get(batch, k, j);
          }
          c.expect(batch, i, j, alpha * sum + beta * c.get(batch, i, j));
        }
      }
    }
  }

  private <B extends CudaNumbers<?, ?, B>, C extends CudaNumbers<?, ?, C>> void products(
      LongFunction<B> factors, LongFunction<C> results) {
    for (int round = 0; round < 40; round++) {
      int count = round % 2 == 0 ? 1 : 2 + random.nextInt(4);
      int m = size();
      int n = size();
      int k = size();
      double alpha = random.nextBoolean() ? 1 : -0.5;
      double beta = random.nextInt(3) - 1;
      try (var a = new Sample<>(factors, random, random.nextInt(3) == 0 ? 1 : count, m, k);
          var b = new Sample<>(factors, random, random.nextInt(3) == 0 ? 1 : count, k, n);
          var c = new Sample<>(results, random, count, m, n)) {
        expectProduct(alpha, a, b, beta, c);
        replay(() -> blas.gemm(alpha, a.matrix, b.matrix, beta, c.matrix), a, b, c);
      }
    }
  }

  @Test
  void gemmOfEveryTypeOrderAndBatch() {
    products(floats, floats);
    products(doubles, doubles);
    products(halves, halves);
    products(halves, floats);
    products(bfloat16s, bfloat16s);
    products(bfloat16s, floats);
  }

  private <B extends CudaNumbers<?, ?, B>> void vectors(LongFunction<B> type, double precision) {
    for (int round = 0; round < 15; round++) {
      int m = size();
      int n = size();
      try (var a = new Sample<>(type, random, 1, m, n);
          var x = new Sample<>(type, random, 1, n, 1);
          var y = new Sample<>(type, random, 1, m, 1);
          var z = new Sample<>(type, random, 1, 1, n);
          B result = type.apply(2)) {
        expectProduct(-1, a, x, 2, y);
        replay(() -> blas.gemv(-1, a.matrix, x.matrix, 2, y.matrix), a, x, y);

        double dot = IntStream.range(0, n).mapToDouble(i -> x.get(0, i, 0) * z.get(0, 0, i)).sum();
        double norm =
            Math.sqrt(IntStream.range(0, n).mapToDouble(i -> Math.pow(x.get(0, i, 0), 2)).sum());
        z.reset();
        assertEquals(dot, blas.dot(x.matrix, z.matrix), 1e-9);
        assertEquals(norm, blas.norm(x.matrix), norm * precision);
        Replay.directlyAndFromGraph(
            stream,
            () -> result.asBytes().on(stream).fillByte((byte) -1),
            () -> {
              blas.dot(x.matrix, z.matrix, result.slice(0, 1));
              blas.norm(x.matrix, result.slice(1));
            },
            () ->
                assertArrayEquals(
                    new double[] {dot, norm}, Sample.read(result), norm * precision + 1e-9));

        IntStream.range(0, n)
            .forEach(i -> z.expect(0, 0, i, 0.5 * (3 * x.get(0, i, 0) + z.get(0, 0, i))));
        replay(
            () -> {
              blas.axpy(3, x.matrix, z.matrix);
              blas.scale(0.5, z.matrix);
            },
            x,
            z);
      }
    }
  }

  @Test
  void vectorsOfEveryTypeAndStride() {
    vectors(floats, 1e-6);
    vectors(doubles, 1e-14);
    vectors(halves, 1e-3);
    vectors(bfloat16s, 1e-2);
  }

  private CudaFloats of(float... values) {
    return keep(CudaFloats.of(gpu, values));
  }

  @Test
  void buffersServeAsVectorsOnTheDefaultStream() {
    CudaBlas plain = CudaBlas.on(gpu);
    CudaFloats x = of(3, 0, 4);
    CudaFloats y = of(Float.NaN, Float.NaN);
    plain.gemv(CudaMatrix.of(of(1, 2, 3, 4, 5, 6), 2, 3), x, y);
    assertArrayEquals(new float[] {15, 36}, y.toArray());
    plain.axpy(2, x.slice(1), y);
    plain.scale(-1, y);
    assertArrayEquals(new float[] {-15, -44}, y.toArray());
    assertEquals(List.of(5.0, 25.0), List.of(plain.norm(x), plain.dot(x, x)));
  }

  @Test
  void halvesAreAddedInFloat() {
    int terms = 60_000;
    CudaHalves ones = keep(CudaHalves.allocate(gpu, 8L * terms));
    CudaHalves sums = keep(CudaHalves.allocate(gpu, 64));
    ones.on(stream).fill(1);
    CudaMatrix<CudaHalves> a = CudaMatrix.of(ones, 8, terms);
    blas.gemm(a, a.transpose(), CudaMatrix.of(sums, 8, 8));
    assertEquals(
        List.of((double) terms), DoubleStream.of(Sample.read(sums)).distinct().boxed().toList());
  }

  @Test
  void tf32IsUsedOnlyOnRequest() {
    assumeTrue(gpu.getComputeCapability().getMajor() >= 8, "The card has no TF32");
    int n = 512;
    float fine = 1 + 0x1p-13f;
    CudaFloats a = keep(CudaFloats.allocate(gpu, n * n));
    CudaFloats b = keep(CudaFloats.allocate(gpu, n * n));
    CudaFloats c = keep(CudaFloats.allocate(gpu, n * n));
    a.on(stream).fill(fine);
    b.on(stream).fill(1);
    for (boolean on : new boolean[] {false, true, false}) {
      blas.withTf32(on)
          .gemm(CudaMatrix.of(a, n, n), CudaMatrix.of(b, n, n), CudaMatrix.of(c, n, n));
      assertEquals(on ? n : n * fine, c.slice(77, 78).toArray()[0]);
    }
  }

  @Test
  void aVectorMayBeLongerThanAnIntCanCount() {
    long length = (1L << 31) + 5;
    CudaHalves x = keep(CudaHalves.allocate(stream, length)).on(stream);
    x.fill(0);
    x.slice(length - 1).fill(3);
    blas.scale(2, x);
    assertEquals(List.of(36.0, 6.0), List.of(blas.dot(x, x), blas.norm(x.slice(6))));
    assertEquals(6, blas.norm(x));
    CudaHalves result = keep(CudaHalves.allocate(stream, 1));
    assertFails(
        IllegalArgumentException.class, () -> blas.norm(x.slice(5), result), "at most 2147483647");
    CudaHalves y = keep(CudaHalves.allocate(stream, length)).on(stream);
    y.fill(1);
    blas.axpy(2, x, y);
    assertArrayEquals(new float[] {1, 13}, y.slice(length - 2).toArray());
  }

  /** A long dot product takes two kernels, with its partial sums in the workspace between them. */
  @Test
  void threadsShareHandlesAndStreamsOnABusyDevice() throws Exception {
    int length = 1 << 20;
    try (Neighbour neighbour = new Neighbour(gpu, 2)) {
      Checks.inParallel(
          8,
          index -> {
            try (CudaStream own = CudaStream.createNonBlocking(gpu);
                CudaFloats x = CudaFloats.allocate(own, length);
                CudaFloats results = CudaFloats.allocate(own, 100)) {
              CudaBlas mine = index < 4 ? blas : CudaBlas.on(own);
              x.on(index < 4 ? stream : own).fill(index % 4);
              for (int i = 0; i < 100; i++) {
                mine.dot(x, x, results.slice(i, i + 1));
              }
              assertEquals(
                  List.of(Math.pow(index % 4, 2) * length),
                  DoubleStream.of(Sample.read(results)).distinct().boxed().toList(),
                  "thread " + index);
            }
            return null;
          });
    }
  }

  @Test
  void aSlowStreamHoldsUpNoOtherAndKeepsWhatWasClosed() {
    CudaStream slow = nonBlocking();
    CudaFloats x = CudaFloats.of(gpu, new float[] {1, 2});
    CudaFloats y = of(3, 4);
    CudaFloats unrelated = of(3, 4);
    CudaFloats late = of(0);
    // These load the kernels.
    blas.dot(y, y, late);
    assertEquals(11, blas.dot(x, y));
    Blocker blocker = blockerFor(slow).start();
    CudaBlas.on(slow).dot(x, y, late);
    x.close();
    assertEquals(25, blas.dot(unrelated, unrelated));
    keep(CudaFloats.allocate(stream, 2)).on(stream).fill(-1);
    blocker.assertStillRunning();
    assertArrayEquals(new float[] {11}, late.toArray());
  }

  @Test
  void aCapturedProductTakesTheGraphsMemoryAndAllocatesNoneOfItsOwn() {
    int n = 1024;
    CudaFloats ones = CudaFloats.allocate(stream, n * n);
    ones.on(stream).fill(1);
    CudaMatrix<CudaFloats> a = CudaMatrix.of(ones, n, n);
    CudaFloats result = of(0);
    CudaGraph graph =
        keep(
            CudaGraph.capture(
                stream,
                capture -> {
                  try (CudaFloats square = CudaFloats.allocate(stream, n * n)) {
                    blas.gemm(a, a, CudaMatrix.of(square, n, n));
                    blas.norm(square, result);
                  }
                }));
    ones.close();
    assertEquals(
        1,
        graph.getNodes().stream()
            .filter(it -> it.getOperation().getKind() == CudaOperation.Kind.ALLOCATION)
            .count());
    keep(graph.instantiate()).launch(stream);
    assertEquals(n * n, result.toArray()[0], 1);
  }
}
