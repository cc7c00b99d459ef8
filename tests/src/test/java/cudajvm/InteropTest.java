package cudajvm;

import static cudajvm.testing.Checks.assertFails;
import static cudajvm.testing.Checks.onAnotherThread;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import cudajvm.testing.DeviceTest;
import cudajvm.testing.FakeDriver;
import cudajvm.testing.Foreign;
import cudajvm.testing.OnBoth;
import java.time.Duration;
import java.util.function.IntConsumer;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Sharing a process with another CUDA library. */
@OnBoth
class InteropTest extends DeviceTest {
  @BeforeEach
  void useThePrimaryContext() {
    Foreign.call("cuCtxSetCurrent", gpu.getRawContext());
  }

  @Test
  void theContextIsThePrimaryOne() {
    assertEquals(Foreign.get("cuDevicePrimaryCtxRetain", Foreign.OUT, 0), gpu.getRawContext());
  }

  @Test
  void aForeignContextIsPutBackAfterSuccessAndFailure() throws Exception {
    onAnotherThread(
        () -> {
          long foreign = Foreign.get("cuCtxCreate_v2", Foreign.OUT, 0, 0);
          try (CudaBuffer buffer = CudaBuffer.of(gpu, new int[] {4, 5})) {
            assertArrayEquals(new int[] {4, 5}, ints(buffer));
          }
          assertEquals(foreign, Foreign.get("cuCtxGetCurrent", Foreign.OUT));
          assertFails(CudaException.class, () -> allocate(1L << 50));
          assertEquals(foreign, Foreign.get("cuCtxGetCurrent", Foreign.OUT));
          Foreign.call("cuCtxDestroy_v2", foreign);
        });
  }

  @Test
  void aLaunchOnAStreamWorksWhicheverContextIsCurrent() throws Exception {
    CudaBuffer out = keep(CudaBuffer.of(gpu, new int[3]));
    CudaGrid grid = ONE.on(keep(CudaStream.create(gpu)));
    CudaFunction put = kernel("put");
    IntConsumer checkLaunchOf =
        value -> {
          if (FakeDriver.isInUse()) {
            assertTrue(
                FakeDriver.lastLaunch().contains(" 0" + value + "000000"), FakeDriver::lastLaunch);
          } else {
            assertEquals(value, ints(out)[value - 1]);
          }
        };
    onAnotherThread(() -> put.launch(grid, out, 1));
    checkLaunchOf.accept(1);
    onAnotherThread(
        () -> {
          long foreign = Foreign.get("cuCtxCreate_v2", Foreign.OUT, 0, 0);
          put.launch(grid, out.slice(4), 2);
          checkLaunchOf.accept(2);
          put.launch(grid.withCooperative(true), out.slice(8), 3);
          assertEquals(foreign, Foreign.get("cuCtxGetCurrent", Foreign.OUT));
          Foreign.call("cuCtxDestroy_v2", foreign);
        });
    checkLaunchOf.accept(3);
  }

  @Test
  void foreignMemoryIsUsedAndNotOwned() {
    long address = Foreign.get("cuMemAlloc_v2", Foreign.OUT, 8);
    Foreign.call("cuMemsetD32Async", address, 9, 2, 0);
    CudaMemory wrapped = CudaMemory.wrap(gpu, address, 8);
    wrapped.slice(4).copyFrom(new int[] {3});
    kernel("idle").launch(ONE, wrapped, null, null, 0);
    assertArrayEquals(new int[] {9, 3}, ints(wrapped));
    Foreign.call("cuMemFree_v2", address);
  }

  @Test
  void impossibleRangesAreNotWrapped() {
    assertFails(IllegalArgumentException.class, () -> CudaMemory.wrap(gpu, 0, 1));
    assertFails(IllegalArgumentException.class, () -> CudaMemory.wrap(gpu, 256, -1));
    assertFails(IllegalArgumentException.class, () -> CudaMemory.wrap(gpu, -8, 16));
  }

  @Test
  void aForeignStreamOutlivesItsWrapper() {
    long raw = Foreign.get("cuStreamCreateWithPriority", Foreign.OUT, 1, -1);
    try (CudaStream wrapped = CudaStream.wrap(gpu, raw)) {
      assertEquals(raw, wrapped.getRawHandle());
      assertTrue(wrapped.isNonBlocking());
      assertEquals(-1, wrapped.getPriority());
    }
    Foreign.call("cuStreamSynchronize", raw);
    Foreign.call("cuStreamDestroy_v2", raw);
  }

  @Test
  void ourHandlesWorkInForeignCalls() {
    CudaBuffer buffer = allocate(4);
    CudaStream stream = keep(CudaStream.create(gpu));
    CudaEvent event = keep(CudaEvent.create(gpu));
    Foreign.call("cuMemsetD32Async", buffer.getAddress(), 77, 1, stream.getRawHandle());
    Foreign.call("cuEventRecord", event.getRawHandle(), stream.getRawHandle());
    event.synchronize();
    assertEquals(Duration.ZERO, event.elapsedSince(event));
    assertArrayEquals(new int[] {77}, ints(buffer));
    assertEquals(0, gpu.getDefaultStream().getRawHandle());
  }

  @Test
  @OnBoth
  void thePerThreadStreamIsRefused() {
    assertFails(
        IllegalArgumentException.class,
        () -> keep(CudaStream.wrap(gpu, 2)),
        "another stream on each thread");
  }
}
