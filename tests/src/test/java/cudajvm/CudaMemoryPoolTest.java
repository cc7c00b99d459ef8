package cudajvm;

import static cudajvm.testing.Checks.assertFails;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import cudajvm.graph.CudaExecutableGraph;
import cudajvm.graph.CudaGraph;
import cudajvm.internal.memory.Region;
import cudajvm.testing.DeviceTest;
import cudajvm.testing.FakeDriver;
import cudajvm.testing.Kernels;
import cudajvm.testing.OnBoth;
import cudajvm.testing.OnFakeDriver;
import cudajvm.testing.OnGpu;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CudaMemoryPoolTest extends DeviceTest {
  private static final int MEBIBYTE = 1 << 20;

  private final CudaMemoryPool pool = keep(CudaMemoryPool.create(gpu));
  private final CudaStream home = keep(CudaStream.createNonBlocking(gpu));
  private final CudaStream other = keep(CudaStream.createNonBlocking(gpu));

  @Test
  @OnBoth
  void buffersAreOrdinaryAndOutliveTheirPoolAndStream() {
    CudaBuffer buffer = keep(pool.allocate(8, home));
    pool.allocate(0).close();
    assertFails(IllegalArgumentException.class, () -> pool.allocate(-1), "-1 bytes");
    assertFails(CudaException.class, () -> pool.allocate(1L << 50), "OUT_OF_MEMORY");
    pool.close();
    home.close();
    buffer.fillInt(3);
    assertArrayEquals(new int[] {3, 3}, ints(buffer));
    assertFails(IllegalStateException.class, () -> pool.allocate(4), "memory pool is closed");
  }

  @Test
  @OnFakeDriver
  void aClosedBufferServesTheNextOfItsSizeAndNoneCostsAWaitForTheDevice() {
    kernels();
    pool.allocate(4, home).close();
    long allocations = FakeDriver.calls("cuMemAllocFromPoolAsync");
    long waits = FakeDriver.calls("cuCtxRecordEvent");
    try (CudaBuffer buffer = pool.allocate(4, home)) {
      kernel("put").launch(ONE.on(home), buffer, 1);
    }
    assertEquals(allocations, FakeDriver.calls("cuMemAllocFromPoolAsync"));
    try (CudaBuffer buffer = pool.allocate(4, home)) {
      buffer.on(other).fillInt(1);
      buffer.on(other).fillInt(2);
    }
    try (CudaBuffer buffer = pool.allocate(4, home)) {
      buffer.on(other).fillInt(1);
      other.close();
    }
    assertEquals(waits, FakeDriver.calls("cuCtxRecordEvent"));
  }

  @Test
  @OnFakeDriver
  void anotherDeviceMayCopyABufferButNotTouchIt() {
    CudaDevice second = CudaDevice.get(1);
    CudaBuffer buffer = keep(pool.allocate(4));
    buffer.fillInt(6);
    CudaBuffer theirs = keep(CudaBuffer.allocate(second, 4));
    theirs.copyFrom(buffer);
    assertArrayEquals(new int[] {6}, ints(theirs));
    assertFails(
        IllegalArgumentException.class,
        () -> pool.allocate(4, second.getDefaultStream()),
        "device 1");
    second.enablePeerAccess(gpu);
    keep(() -> second.disablePeerAccess(gpu));
    CudaFunction put =
        keep(CudaModule.load(second, Kernels.image("kernels.ptx"))).getFunction("put");
    assertFails(
        IllegalArgumentException.class,
        () -> put.launch(ONE, buffer, 1),
        "Peer access does not cover");
  }

  @ParameterizedTest
  @OnGpu
  @ValueSource(strings = {"open", "closed", "graph"})
  void aBufferThatAnotherStreamStillUsesIsNotReused(String user) {
    CudaFunction putLater = kernel("putLater");
    try (CudaBuffer buffer = pool.allocate(MEBIBYTE, home)) {
      if (user.equals("graph")) {
        try (CudaGraph graph =
                CudaGraph.capture(gpu, capture -> putLater.launch(ONE, buffer, 1, 200));
            CudaExecutableGraph executable = graph.instantiate()) {
          executable.launch(other);
        }
      } else {
        putLater.launch(ONE.on(other), buffer, 1, 200);
      }
      if (user.equals("closed")) {
        other.close();
      }
    }
    CudaBuffer next = keep(pool.allocate(MEBIBYTE, home));
    next.on(home).fillInt(2);
    gpu.synchronize();
    assertArrayEquals(new int[] {2}, ints(next.slice(0, 4)));
  }

  @ParameterizedTest
  @OnGpu
  @ValueSource(ints = {4, 9 * MEBIBYTE})
  void anotherStreamWaitsForTheMemorysFormerUser(int size) {
    long address;
    try (CudaBuffer former = pool.allocate(size, home)) {
      address = Region.of(former).address();
      kernel("putLater").launch(ONE.on(home), former, 1, 200);
    }
    // The driver makes a large buffer of the former one, though their sizes differ.
    CudaBuffer next = keep(pool.allocate(Math.max(4, size - 512), home));
    assertEquals(address, Region.of(next).address());
    next.on(other).copyFrom(new int[(int) next.getSize() / 4]);
    gpu.synchronize();
    assertArrayEquals(new int[] {0}, ints(next.slice(0, 4)));
  }

  @Test
  @OnGpu
  void closingDoesNotWait() {
    CompletableFuture<Void> gate = new CompletableFuture<>();
    try (CudaBuffer buffer = pool.allocate(4, home)) {
      other.addCallback(gate::join);
      buffer.on(other).fillInt(1);
    }
    home.synchronize();
    assertFalse(other.isDone());
    gate.complete(null);
  }

  @Test
  @OnGpu
  void theFiguresFollowUseTrimAndThreshold() {
    long size = 200L * MEBIBYTE;
    assertEquals(Long.MAX_VALUE, pool.getReleaseThreshold());
    try (CudaBuffer buffer = pool.allocate(size)) {
      assertEquals(buffer.getSize(), pool.getUsedBytes());
    }
    gpu.synchronize();
    assertEquals(List.of(0L, size), List.of(pool.getUsedBytes(), pool.getPeakUsedBytes()));
    assertTrue(pool.getReservedBytes() >= size);
    pool.trimTo(0);
    assertEquals(0, pool.getReservedBytes());
    assertTrue(pool.getPeakReservedBytes() >= size);
    pool.resetPeaks();
    assertEquals(List.of(0L, 0L), List.of(pool.getPeakUsedBytes(), pool.getPeakReservedBytes()));
    pool.setReleaseThreshold(0);
    pool.allocate(size).close();
    gpu.synchronize();
    assertEquals(List.of(0L, 0L), List.of(pool.getReleaseThreshold(), pool.getReservedBytes()));
    for (CudaStream stream : List.of(keep(CudaStream.create(gpu)), nonBlocking())) {
      pool.allocate(size, stream).close();
      stream.synchronize();
      assertEquals(0, pool.getReservedBytes());
    }
    assertFails(IllegalArgumentException.class, () -> pool.trimTo(-1), "-1 bytes");
  }
}
