package cudajvm;

import static cudajvm.testing.Checks.assertFails;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;

import cudajvm.testing.DeviceTest;
import cudajvm.testing.Kernels;
import cudajvm.testing.OnStandIn;
import cudajvm.testing.StandIn;
import org.junit.jupiter.api.Test;

@OnStandIn
class TwoDevicesTest extends DeviceTest {
  private final CudaDevice other = CudaDevice.get(1);

  @Test
  void memoryIsCopiedAcrossWithNoSetUp() {
    CudaBuffer far = keep(CudaBuffer.of(other, new int[] {1, 2}));
    CudaBuffer near = allocate(8);
    near.copyFrom(far);
    assertArrayEquals(new int[] {1, 2}, ints(near));
    assertSame(other, far.slice(4).getDevice());
  }

  @Test
  void anArgumentOnAnotherDeviceNeedsPeerAccess() {
    CudaBuffer far = keep(CudaBuffer.allocate(other, 4));
    assertFails(
        IllegalArgumentException.class,
        () -> kernel("put").launch(ONE, far, 1),
        "Argument 0 of put is on device 1",
        "peer access");
    assertFails(
        IllegalArgumentException.class,
        () -> kernel("sumSpan").launch(ONE, null, CudaStruct.of(1, far)),
        "Argument 1");
    assertTrue(gpu.canAccessPeer(other));
    gpu.enablePeerAccess(other);
    gpu.enablePeerAccess(other);
    kernel("put").launch(ONE, far, 1);

    long waits = StandIn.calls("cuCtxSynchronize");
    far.close();
    assertEquals(waits + 1, StandIn.calls("cuCtxSynchronize"), "the release waits for the peer");
    gpu.disablePeerAccess(other);
    gpu.disablePeerAccess(other);
  }

  @Test
  void streamsAndEventsStayOnTheirDevice() {
    CudaStream far = keep(CudaStream.create(other));
    CudaEvent near = keep(CudaEvent.create(gpu));
    String phrase = "stream is on device 1";
    assertFails(IllegalArgumentException.class, () -> kernel("bare").launch(ONE.on(far)), phrase);
    assertFails(
        IllegalArgumentException.class,
        () -> kernel("bare").launch(ONE.on(other.getDefaultStream())),
        phrase);
    assertFails(IllegalArgumentException.class, () -> allocate(4).on(far), phrase);
    assertFails(IllegalArgumentException.class, () -> near.record(far), phrase);
    assertFails(
        IllegalArgumentException.class, () -> near.elapsedSince(keep(CudaEvent.create(other))));
    assertFails(
        IllegalArgumentException.class,
        () -> CudaStream.wrap(gpu, far.getRawHandle()),
        "primary context of device 0");
    near.record();
    far.waitFor(near);
  }

  @Test
  void theModuleCacheTellsDevicesApart() {
    CudaModuleCache<String> cache = keep(CudaModuleCache.create());
    CudaImage image = Kernels.image("callee.ptx");
    for (CudaDevice device : Cuda.getDevices()) {
      assertSame(device, cache.get(device, "k", it -> CudaModule.load(it, image)).getDevice());
    }
    assertFails(
        IllegalArgumentException.class,
        () -> cache.get(other, "wrong", it -> CudaModule.load(gpu, image)),
        "CudaDevice[1]");
  }
}
