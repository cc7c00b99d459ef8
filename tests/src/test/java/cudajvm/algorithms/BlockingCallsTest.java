package cudajvm.algorithms;

import static cudajvm.testing.Checks.assertFails;
import static org.junit.jupiter.api.Assertions.assertEquals;

import cudajvm.CudaBytes;
import cudajvm.CudaDoubles;
import cudajvm.CudaFloats;
import cudajvm.CudaFunction;
import cudajvm.CudaInts;
import cudajvm.CudaLongs;
import cudajvm.CudaStream;
import cudajvm.blas.CudaBlas;
import cudajvm.graph.CudaGraph;
import cudajvm.testing.Blocker;
import cudajvm.testing.DeviceTest;
import cudajvm.testing.Neighbour;
import cudajvm.testing.OnGpu;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.ToDoubleFunction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The calls of the algorithms and of cuBLAS that return a number. */
@OnGpu
class BlockingCallsTest extends DeviceTest {
  private final CudaAlgorithms algorithms = keep(CudaAlgorithms.load(gpu));
  private final CudaBlas blas = CudaBlas.on(gpu);

  @Test
  void intsAreAddedAsLongs() {
    CudaInts values = keep(CudaInts.allocate(gpu, 50_000_000));
    values.fill(400);
    assertEquals(20_000_000_000L, algorithms.sum(values));
    values.fill(Integer.MIN_VALUE);
    assertEquals(3L * Integer.MIN_VALUE, algorithms.sum(values.slice(0, 3)));
  }

  /** Each gives the value of the second of two floats, the first being 0. */
  private List<ToDoubleFunction<CudaFloats>> calls() {
    CudaFloats ones = keep(CudaFloats.of(gpu, new float[] {1, 1}));
    CudaBytes flags = keep(CudaBytes.of(gpu, new byte[] {0, 1}));
    CudaFloats kept = keep(CudaFloats.allocate(gpu, 1));
    CudaLongs count = keep(CudaLongs.allocate(gpu, 1));
    return List.of(
        algorithms::sum,
        algorithms::max,
        x -> algorithms.min(x.slice(1)),
        x -> algorithms.compact(x, flags, kept) * kept.toArray()[0],
        x -> algorithms.quantiles(x, 1)[0],
        x -> algorithms.groupBy(flags, 2).sum(x)[1],
        x -> algorithms.groupBy(flags, 2).max(x)[1],
        x ->
            Arrays.stream(algorithms.histogram(x, -0.5, 127.5, 128))
                    .skip(1)
                    .takeWhile(it -> it == 0)
                    .count()
                + 1,
        x -> algorithms.unique(x.slice(1), kept, count) * kept.toArray()[0],
        x -> blas.dot(ones, x),
        blas::norm);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void eachComesAfterASlowKernelOnAnotherStream(boolean isPooled) throws Exception {
    CudaStream slow = nonBlocking();
    CudaFunction putLater = kernel("putLater");
    CudaFloats x = isPooled ? keep(CudaFloats.allocate(gpu, 2)) : CudaFloats.view(allocate(8));
    x.copyFrom(new float[2]);
    List<ToDoubleFunction<CudaFloats>> calls = calls();
    // Loading code waits for the device, and would hide a missing wait.
    calls.forEach(it -> it.applyAsDouble(x));
    keep(new Neighbour(gpu, 2));
    float value = 0;
    for (ToDoubleFunction<CudaFloats> call : calls) {
      for (int round = 0; round < 3; round++) {
        putLater.launch(ONE.on(slow), x.slice(1).asBytes(), Float.floatToRawIntBits(++value), 20);
        assertEquals(value, call.applyAsDouble(round == 0 ? x : x.on(slow)));
      }
    }
    putLater.launch(ONE.on(slow), x.asBytes(), Float.floatToRawIntBits(99), 20);
    assertEquals(0, algorithms.argmax(x));
  }

  @Test
  void noneWaitsForAStreamThatHasNotUsedItsBuffers() {
    CudaFloats x = keep(CudaFloats.of(gpu, new float[] {0, 4}));
    List<ToDoubleFunction<CudaFloats>> calls = calls();
    calls.forEach(it -> it.applyAsDouble(x));
    Blocker blocker = blockerFor(nonBlocking()).start();
    calls.forEach(it -> assertEquals(4, it.applyAsDouble(x)));
    blocker.assertStillRunning();
  }

  @Test
  void aRefusedCallLeavesNoNodeInACapture() {
    CudaFloats x = keep(CudaFloats.allocate(gpu, 1 << 20));
    CudaDoubles doubles = keep(CudaDoubles.allocate(gpu, 2));
    CudaFloats one = keep(CudaFloats.allocate(gpu, 1));
    CudaAlgorithms closed = CudaAlgorithms.load(gpu);
    closed.close();
    List<Executable> refused =
        new ArrayList<>(
            List.of(
                () -> blas.norm(doubles),
                () -> algorithms.argmin(x),
                () -> closed.max(x, one),
                () -> closed.sort(x)));
    calls().forEach(call -> refused.add(() -> call.applyAsDouble(x.slice(0, 2))));
    CudaGraph graph =
        keep(
            CudaGraph.capture(
                gpu,
                capture -> refused.forEach(it -> assertFails(IllegalStateException.class, it))));
    assertEquals(List.of(), graph.getNodes());
  }
}
