package cudajvm;

import static cudajvm.testing.Checks.assertFails;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;

import cudajvm.graph.CudaExecutableGraph;
import cudajvm.graph.CudaGraph;
import cudajvm.graph.CudaOperation;
import cudajvm.internal.bridge.Native;
import cudajvm.internal.runtime.Waits;
import cudajvm.testing.Blocker;
import cudajvm.testing.DeviceTest;
import cudajvm.testing.Kernels;
import cudajvm.testing.OnFakeDriver;
import cudajvm.testing.Task;
import cudajvm.texture.CudaArray;
import cudajvm.texture.CudaArrayDescriptor;
import cudajvm.texture.CudaFormat;
import cudajvm.texture.CudaSampler;
import cudajvm.texture.CudaSurface;
import cudajvm.texture.CudaTexture;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@OnFakeDriver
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

    gpu.disablePeerAccess(other);
    gpu.disablePeerAccess(other);
  }

  private void enablePeerAccess() {
    gpu.enablePeerAccess(other);
    keep(() -> gpu.disablePeerAccess(other));
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void whatAPeersKernelMayUseIsFreedAfterThatKernel(boolean isExposed) throws Exception {
    enablePeerAccess();
    CudaBuffer far = keep(CudaBuffer.allocate(other, 4));
    CudaFunction put = kernel("put");
    CudaStream stream = nonBlocking();
    Blocker blocker = blockerFor(stream);
    Waits.await(Native.backlogDrain());
    blocker.start();
    put.launch(ONE.on(stream), isExposed ? far.getAddress() : far, 1);
    long free = other.getFreeMemory();
    far.close();
    Task drain = Task.start(() -> Waits.await(Native.backlogDrain())).awaitParked();
    assertEquals(free, other.getFreeMemory());
    blocker.assertStillRunning();
    drain.join();
    assertEquals(free + 4, other.getFreeMemory());
  }

  @Test
  void endingPeerAccessWaitsForTheKernelsThatMayUseIt() throws Exception {
    enablePeerAccess();
    Blocker blocker = blockerFor(nonBlocking()).start();
    Task closer = Task.start(() -> gpu.disablePeerAccess(other)).awaitParked();
    blocker.assertStillRunning();
    closer.join();
  }

  @Test
  void preparedLaunchesAndGraphsThrowOncePeerAccessHasEnded() {
    enablePeerAccess();
    CudaBuffer far = keep(CudaBuffer.allocate(other, 4));
    CudaLaunch launch = kernel("put").prepare(ONE, far, 1);
    CudaGraph child = keep(CudaGraph.capture(gpu, capture -> launch.launch()));
    CudaExecutableGraph executable =
        keep(
            keep(CudaGraph.capture(gpu, capture -> capture.add(CudaOperation.child(child))))
                .instantiate());
    for (Runnable use : List.<Runnable>of(launch::launch, executable::launch)) {
      gpu.disablePeerAccess(other);
      assertFails(IllegalArgumentException.class, use::run, "device 1", "Enable peer access");
      gpu.enablePeerAccess(other);
      use.run();
    }
  }

  @Test
  void peerAccessCoversNoTextureAndNoMemoryOfAGraph() {
    enablePeerAccess();
    CudaArrayDescriptor shape =
        CudaArrayDescriptor.of(CudaFormat.of(CudaFormat.Type.INT32, 1), 4).withSurfaceAccess(true);
    CudaArray array = keep(CudaArray.allocate(other, shape));
    CudaGraph graph = keep(CudaGraph.create(other));
    var allocation = graph.addAllocation(4);
    CudaExecutableGraph executable = keep(graph.instantiate());
    executable.launch();
    for (Object argument :
        List.of(
            keep(CudaTexture.of(array, CudaSampler.defaults())),
            keep(CudaSurface.of(array)),
            allocation.getOperation().getMemory(),
            executable.getMemory(allocation))) {
      assertFails(
          IllegalArgumentException.class,
          () -> kernel("put").prepare(ONE, argument, 1),
          "Peer access does not cover");
    }
  }

  @Test
  void managedMemoryIsCheckedForTheDeviceThatUsesIt() {
    CudaManagedBuffer managed = keep(CudaManagedBuffer.allocate(gpu, 4));
    CudaFunction put =
        keep(CudaModule.load(other, Kernels.image("kernels.ptx"))).getFunction("put");
    CudaBuffer far = keep(CudaBuffer.allocate(other, 4));
    kernel("put").launch(ONE, managed, 1);
    for (Runnable use :
        List.<Runnable>of(
            () -> put.launch(ONE, managed, 1),
            () -> far.copyFrom(managed),
            () -> keep(CudaGraph.create(other)).add(CudaOperation.fillInt(managed, 1)),
            () -> managed.prefetchToDevice(other.getDefaultStream()))) {
      assertFails(CudaException.class, use::run, "device 1 lacks", "CONCURRENT_MANAGED_ACCESS");
    }
  }

  @Test
  void aCopyAcrossComesAfterTheSourcesStreamWhicheverEndAsksForIt() throws Exception {
    CudaStream stream = keep(CudaStream.createNonBlocking(other));
    CudaInts far = keep(CudaInts.allocate(other, 3)).on(stream);
    CudaInts near = keep(CudaInts.allocate(gpu, 2));
    List<Runnable> copies =
        List.of(
            () -> near.copyFrom(far.slice(0, 2)),
            () -> far.copyTo(near),
            () -> far.queueCopyTo(near));
    int value = 0;
    for (Runnable copy : copies) {
      far.fill(++value);
      Blocker blocker = blockerFor(stream).start();
      Task copier = Task.start(copy::run).awaitParked();
      blocker.assertStillRunning();
      copier.join();
      assertArrayEquals(new int[] {value, value}, near.toArray());
    }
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
