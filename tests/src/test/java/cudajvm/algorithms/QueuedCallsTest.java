package cudajvm.algorithms;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import cudajvm.CudaDoubles;
import cudajvm.CudaFloats;
import cudajvm.CudaInts;
import cudajvm.CudaLongs;
import cudajvm.blas.CudaMatrix;
import cudajvm.graph.CudaGraph;
import cudajvm.testing.Blocker;
import cudajvm.testing.OnGpu;
import org.junit.jupiter.api.Test;

/** The calls that write to buffers, one after another on a stream. */
@OnGpu
class QueuedCallsTest extends AlgorithmsTest {
  private final CudaInts keys = keep(CudaInts.of(gpu, new int[] {2, 0, 1, 3}));
  private final CudaFloats values = keep(CudaFloats.zeros(gpu, 4));
  private final CudaFloats first = keep(CudaFloats.zeros(gpu, 4));
  private final CudaFloats second = keep(CudaFloats.zeros(gpu, 4));
  private final CudaLongs counts = keep(CudaLongs.zeros(gpu, 7));
  private final CudaDoubles numbers = keep(CudaDoubles.of(gpu, new double[] {0.5, 0}));

  private void queueAll(float value) {
    values.on(stream).fill(value);
    values.on(stream).slice(3).fill(5 * value);
    algorithms.gather(values, keys, first);
    algorithms.scatter(first, keys, second);
    algorithms.groupBy(keys, 4).sum(second, first);
    algorithms.unique(first, second, counts.slice(0, 4), counts.slice(4, 5));
    algorithms.histogram(first, 0, 6 * value, counts.slice(5));
    algorithms.rows(CudaMatrix.of(first, 2, 2)).sum(second.slice(0, 2));
    algorithms.quantiles(second.slice(0, 2), numbers.slice(0, 1), numbers.slice(1));
  }

  private void check(float value) {
    assertEquals(4 * value, numbers.get(1));
    assertArrayEquals(new long[] {3, 1, 0, 0, 2, 3, 1}, counts.toArray());
  }

  @Test
  void noneWaitsForASlowKernelInFront() {
    queueAll(1);
    for (int round = 2; round <= 4; round++) {
      Blocker blocker = blockerFor(stream).start();
      queueAll(round);
      blocker.assertStillRunning();
      check(round);
    }
  }

  @Test
  void theFirstUseMayBeInACapture() {
    CudaGraph graph = keep(CudaGraph.capture(stream, capture -> queueAll(3)));
    keep(graph.instantiate()).launch(stream);
    check(3);
  }
}
