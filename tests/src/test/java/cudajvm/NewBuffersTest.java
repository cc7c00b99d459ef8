package cudajvm;

import static cudajvm.testing.Checks.assertFails;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import cudajvm.debug.CudaDebugMode;
import cudajvm.graph.CudaExecutableGraph;
import cudajvm.graph.CudaGraph;
import cudajvm.testing.Blocker;
import cudajvm.testing.DeviceTest;
import cudajvm.testing.OnBoth;
import cudajvm.testing.OnGpu;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Buffers that are made on a stream, and access to single elements. */
class NewBuffersTest extends DeviceTest {
  private final CudaStream home = nonBlocking();
  private final CudaStream other = nonBlocking();

  @Test
  @OnBoth
  void getAndSetReachOneElementOfEachKind() {
    CudaArena arena = keep(CudaArena.create(home));
    CudaBytes bytes = arena.bytes(3);
    bytes.set(1, (byte) -2);
    assertArrayEquals(new byte[] {0, bytes.get(1), 0}, new byte[] {bytes.get(0), -2, bytes.get(2)});
    CudaShorts shorts = arena.shorts(2);
    shorts.set(1, (short) -3);
    CudaInts ints = arena.ints(2);
    ints.set(1, -4);
    CudaLongs longs = arena.longs(2);
    longs.set(1, -1L << 40);
    assertEquals(
        List.of((short) -3, -4, -1L << 40), List.of(shorts.get(1), ints.get(1), longs.get(1)));
    CudaFloats floats = arena.floats(2);
    floats.set(1, 0.1f);
    CudaDoubles doubles = arena.doubles(2);
    doubles.set(1, 0.1);
    CudaHalves halves = arena.halves(2);
    halves.set(1, 2049);
    CudaBfloat16s bfloat16s = arena.bfloat16s(2);
    bfloat16s.set(1, 257);
    assertEquals(
        List.of(0.1f, 0.1, 2048f, 256f),
        List.of(floats.get(1), doubles.get(1), halves.get(1), bfloat16s.get(1)));
    CudaRecords<CudaVectors.Int2> pairs = arena.records(CudaVectors.Int2.class, 3);
    pairs.slice(1).set(1, new CudaVectors.Int2(5, 6));
    assertEquals(
        List.of(new CudaVectors.Int2(0, 0), new CudaVectors.Int2(5, 6)),
        List.of(pairs.get(1), pairs.get(2)));
  }

  @ParameterizedTest
  @OnBoth
  @ValueSource(longs = {-1, 2, Long.MAX_VALUE})
  void anIndexOutsideIsRefused(long index) {
    CudaInts two = keep(CudaInts.zeros(gpu, 3)).slice(0, 2);
    assertFails(IndexOutOfBoundsException.class, () -> two.get(index), "length 2");
    assertFails(IndexOutOfBoundsException.class, () -> two.set(index, 1), "length 2");
  }

  @Test
  @OnGpu
  void getAndSetComeAfterASlowKernelOnAnotherStream() {
    CudaInts cell = keep(CudaInts.zeros(gpu, 1));
    for (int round = 1; round <= 3; round++) {
      kernel("putLater").launch(ONE.on(other), cell, round, 20);
      assertEquals(round, cell.get(0));
      kernel("putLater").launch(ONE.on(other), cell, round, 20);
      cell.set(0, -round);
      assertEquals(-round, cell.on(home).get(0));
    }
  }

  @Test
  @OnBoth
  void aStreamsNewBuffersDoNotWaitForTheDefaultStream() {
    // The first upload pins memory, which waits for the device.
    keep(CudaInts.of(home, new int[1])).on(home).get(0);
    keep(CudaInts.zeros(home, 1));
    Blocker blocker = blockerFor(gpu.getDefaultStream()).start();
    assertEquals(7, keep(CudaInts.of(home, new int[] {7})).on(home).get(0));
    assertEquals(0, keep(CudaInts.zeros(home, 1)).on(home).get(0));
    blocker.assertStillRunning();
  }

  @ParameterizedTest
  @OnGpu
  @ValueSource(booleans = {false, true})
  void aKernelOnAnotherStreamComesAfterTheClearing(boolean inDebugMode) {
    CudaFunction put = kernel("put");
    CudaInts scratch = keep(CudaInts.allocate(home, 1));
    for (int round = 1; round <= 3; round++) {
      kernel("putLater").launch(ONE.on(home), scratch, 0, 20);
      CudaInts cleared;
      try (CudaDebugMode mode = inDebugMode ? CudaDebugMode.turnOn() : null) {
        cleared = keep(CudaInts.zeros(home, 1 << 26));
      }
      put.launch(ONE.on(other), cleared.slice((1 << 26) - 1), round);
      assertEquals(round, cleared.get((1 << 26) - 1));
    }
  }

  @Test
  @OnGpu
  void aCaptureClearsItsOwnBufferInEachLaunch() {
    CudaInts seen = keep(CudaInts.of(gpu, new int[] {9}));
    CudaGraph graph =
        keep(
            CudaGraph.capture(
                home,
                capture -> {
                  try (CudaInts own = CudaInts.zeros(home, 1)) {
                    seen.on(home).queueCopyFrom(own);
                    own.on(home).fill(5);
                  }
                }));
    CudaExecutableGraph executable = keep(graph.instantiate());
    for (int round = 0; round < 3; round++) {
      executable.launch(home);
      assertEquals(0, seen.get(0));
    }
  }
}
