package cudajvm.compute;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import cudajvm.CudaArena;
import cudajvm.CudaDevice;
import cudajvm.CudaFloats;
import cudajvm.CudaGrid;
import cudajvm.CudaHalves;
import cudajvm.CudaInts;
import cudajvm.CudaStream;
import cudajvm.graph.CudaExecutableGraph;
import cudajvm.graph.CudaGraph;
import cudajvm.internal.bridge.Native;
import cudajvm.internal.runtime.Waits;
import cudajvm.testing.Blocker;
import cudajvm.testing.Neighbour;
import cudajvm.testing.OnGpu;
import java.util.Objects;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Kernels on a device: the contract, and then buffers, streams and graphs. */
@OnGpu
class KernelOnGpuTest extends KernelContract {
  private final CudaDevice gpu = CudaDevice.get(0);
  @AutoClose private final CudaArena arena = CudaArena.create(gpu);
  private final CudaStream stream = arena.keep(CudaStream.createNonBlocking(gpu));

  @Override
  CudaCompute compute() {
    return CudaCompute.on(gpu);
  }

  @ParameterizedTest
  @EnumSource
  void theTextbooksKernelsGiveTheJvmsBitsOnABusyDevice(Textbook algorithm) throws Exception {
    float[] expected = resultOf(algorithm, CudaCompute.onJvm());
    int n = smallSizeOf(algorithm);
    CudaFloats out = arena.floats(expected.length).on(stream);
    CudaCompute.Kernel kernel =
        algorithm.kernel(
            n,
            new Floats.InBuffer(arena.keep(CudaFloats.of(gpu, input(1)))),
            new Floats.InBuffer(arena.keep(CudaFloats.of(gpu, input(2)))),
            new Floats.InBuffer(out));
    CudaGrid grid = algorithm.grid(n).on(stream);
    compute().launch(grid, kernel);
    try (Neighbour neighbour = new Neighbour(gpu, 2)) {
      for (int round = 0; round < 3; round++) {
        try (Blocker blocker = new Blocker(stream)) {
          // Freeing what is put off could coincide with its start, and wait for it.
          Waits.await(Native.backlogDrain());
          blocker.start();
          out.fill(0);
          compute().launch(grid, kernel);
          blocker.assertStillRunning();
          assertArrayEquals(expected, out.toArray());
        }
      }
    }
  }

  @Test
  void aGraphReplaysAKernelAndItsException() {
    CudaInts values = arena.keep(CudaInts.of(gpu, IntStream.range(0, 64).toArray()));
    CudaCompute.Kernel kernel = t -> values.set(t.x(), t.reduce(values.get(t.x()), Math::addExact));
    CudaCompute.on(stream).launch(CudaGrid.of(1, 64), kernel);
    CudaGraph graph =
        arena.keep(
            CudaGraph.capture(
                stream, capture -> CudaCompute.on(stream).launch(CudaGrid.of(1, 64), kernel)));
    CudaExecutableGraph replay = arena.keep(graph.instantiate());
    for (int round = 1; round <= 3; round++) {
      replay.launch(stream);
      assertEquals(2016 << (6 * round), values.on(stream).get(5));
    }
    replay.launch(stream);
    assertThrows(ArithmeticException.class, stream::synchronize);
    stream.synchronize();
  }

  @Test
  void onTheJvmOverlappingBuffersAreOneMemory() {
    CudaInts all = arena.keep(CudaInts.zeros(gpu, 9));
    CudaInts later = all.slice(1);
    CudaHalves halves = arena.keep(CudaHalves.of(gpu, new float[8]));
    CudaCompute.onJvm()
        .launch(
            CudaGrid.of(1, 8),
            t -> {
              later.set(t.x(), t.x() + 1);
              halves.set(t.x(), 0.1f);
              t.syncBlock();
              Objects.checkIndex(all.get(t.x()) - t.x(), 1);
              Objects.checkIndex(halves.get(7 - t.x()) == 0.099975586f ? 0 : 1, 1);
            });
    assertArrayEquals(IntStream.range(0, 9).toArray(), all.toArray());
    assertThrows(
        CudaHazardException.class,
        () -> CudaCompute.onJvm().launch(CudaGrid.of(1, 8), t -> later.set(t.x(), all.get(t.x()))));
  }

  @Test
  void anIntIndexNeverWrapsAround() {
    long[] last = new long[1];
    CudaGrid wide = CudaGrid.covering((1L << 31) + 256, 256);
    Throwable thrown =
        assertThrows(ArithmeticException.class, () -> compute().launch(wide, t -> t.globalX()));
    assertArrayEquals(new long[] {1 << 23, 0, 0, 0, 0, 0}, Oracles.indicesOf(thrown));
    compute()
        .launch(
            wide,
            t -> {
              if (t.globalRank() > Integer.MAX_VALUE) {
                CudaAtomics.max(last, 0, t.globalRank());
              }
            });
    assertEquals((1L << 31) + 255, last[0]);
  }
}
