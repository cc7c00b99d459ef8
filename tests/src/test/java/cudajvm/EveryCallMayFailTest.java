package cudajvm;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import cudajvm.graph.CudaExecutableGraph;
import cudajvm.graph.CudaGraph;
import cudajvm.graph.CudaOperation;
import cudajvm.testing.ChildJvm;
import cudajvm.testing.DeviceTest;
import cudajvm.testing.FakeDriver;
import cudajvm.testing.Foreign;
import cudajvm.testing.Kernels;
import cudajvm.testing.OnFakeDriver;
import cudajvm.testing.Slow;
import cudajvm.texture.CudaArray;
import cudajvm.texture.CudaArrayDescriptor;
import cudajvm.texture.CudaFormat;
import cudajvm.texture.CudaMipmappedArray;
import cudajvm.texture.CudaSampler;
import cudajvm.texture.CudaSurface;
import cudajvm.texture.CudaTexture;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * Each driver call of each main flow fails in turn, with a status that is newer than this library.
 */
@OnFakeDriver
@Slow
class EveryCallMayFailTest extends DeviceTest {
  private static final int STATUS = 5000;
  private static final CudaFormat INTS = CudaFormat.of(CudaFormat.Type.INT32, 1);

  /**
   * The calls of a fence on the whole device. One that only asks whether the device is idle takes a
   * failure for yes, and the cleanup thread logs those of the others. A release that cannot mark
   * its streams takes a fence instead.
   */
  private static final Set<String> OF_A_FENCE =
      Set.of(
          "cuCtxGetCurrent",
          "cuCtxGetId",
          "cuCtxSetCurrent",
          "cuCtxRecordEvent",
          "cuEventQuery",
          "cuEventRecord",
          "cuStreamQuery");

  private static final Map<Flow, Set<String>> MAY_BE_ABSORBED =
      Map.of(
          // A GPU without clusters may refuse to tell a kernel's cluster size.
          Flow.LINK_AND_LAUNCH,
          Set.of("cuFuncGetAttribute"),
          Flow.DROP_IN,
          Set.of("cuFuncGetAttribute"),
          // The mapping is made, and must be kept so that it can be undone.
          Flow.VIRTUAL_MEMORY,
          Set.of("cuMemRelease"));

  enum Flow {
    LINK_AND_LAUNCH,
    HOST_MEMORY,
    POOL,
    VIRTUAL_MEMORY,
    TENSOR_MAP,
    TEXTURE,
    GRAPH,
    CAPTURE,
    DROP_IN
  }

  @ParameterizedTest
  @EnumSource(Flow.class)
  void theFailureIsThrownAndNothingStays(Flow flow) throws Exception {
    // The first run takes the pinned memory that later ones reuse.
    run(flow);
    Set<String> absorbed = new TreeSet<>();
    for (int calls = 0; ; calls++) {
      FakeDriver.fail(FakeDriver.ANY, calls, STATUS);
      boolean hasThrown = true;
      try {
        run(flow);
        hasThrown = false;
      } catch (CudaException e) {
        assertEquals(
            List.of(STATUS, "CUDA_ERROR_5000"), List.of(e.getCode(), e.getName()), "call " + calls);
      } catch (com.ibm.cuda.CudaException e) {
        assertEquals(STATUS, Math.abs(e.code), "call " + calls);
      }
      if (FakeDriver.isFailurePending()) {
        break;
      } else if (!hasThrown) {
        absorbed.add(FakeDriver.lastFailedFunction());
      }
      nothingIsLeft();
    }
    FakeDriver.fail(FakeDriver.ANY, 0, 0);
    absorbed.removeAll(OF_A_FENCE);
    absorbed.removeAll(MAY_BE_ABSORBED.getOrDefault(flow, Set.of()));
    assertEquals(Set.of(), absorbed);
  }

  @ParameterizedTest
  @EnumSource(Flow.class)
  void aDriverForCuda120RunsTheSameFlows(Flow flow) throws Exception {
    assertEquals(
        "", new ChildJvm().driver("oldFakeDriver").run(EveryCallMayFailTest.class, flow.name()));
  }

  public static void main(String[] args) throws Exception {
    EveryCallMayFailTest test = new EveryCallMayFailTest();
    test.run(Flow.valueOf(args[0]));
    test.nothingIsLeft();
  }

  private void run(Flow flow) throws com.ibm.cuda.CudaException {
    switch (flow) {
      case LINK_AND_LAUNCH -> linkAndLaunch();
      case HOST_MEMORY -> hostMemory();
      case POOL -> pool();
      case VIRTUAL_MEMORY -> virtualMemory();
      case TENSOR_MAP -> tensorMap();
      case TEXTURE -> texture();
      case GRAPH -> graph();
      case CAPTURE -> capture();
      case DROP_IN -> dropIn();
    }
  }

  private void linkAndLaunch() {
    int[] values = IntStream.range(0, 100_000).toArray();
    try (CudaLinker linker = CudaLinker.create(gpu);
        CudaModule module =
            CudaModule.load(gpu, linker.add(Kernels.image("kernels.ptx")).complete());
        CudaStream stream = CudaStream.create(gpu);
        CudaEvent event = CudaEvent.create(gpu);
        CudaBuffer buffer = CudaBuffer.of(gpu, values)) {
      module.getGlobal("tally").copyFrom(new int[1]);
      module.getFunction("put").launch(ONE.withSharedMemory(50_000).on(stream), buffer, 0);
      event.record(stream);
      stream.whenDone().join();
      assertArrayEquals(values, ints(buffer));
    }
  }

  private void hostMemory() {
    try (CudaPinnedBuffer pinned = CudaPinnedBuffer.allocate(gpu, 4);
        CudaPinnedBuffer registered = CudaPinnedBuffer.register(gpu, Foreign.memory(4));
        CudaManagedBuffer managed = CudaManagedBuffer.allocate(gpu, 4)) {
      pinned.fillInt(7);
      managed.copyFrom(pinned);
      managed.copyTo(registered);
      assertEquals(7, registered.getInt(0));
    }
  }

  private void pool() {
    try (CudaMemoryPool pool = CudaMemoryPool.create(gpu);
        CudaStream stream = CudaStream.create(gpu);
        CudaBuffer alone = pool.allocate(4);
        CudaBuffer shared = pool.allocate(4, stream)) {
      alone.fillInt(3);
      shared.copyFrom(alone);
      assertArrayEquals(new int[] {3}, ints(shared));
    }
  }

  private void virtualMemory() {
    try (CudaVirtualBuffer buffer = CudaVirtualBuffer.reserve(gpu, 1L << 30)) {
      buffer.resize(4);
      buffer.getMemory().fillInt(3);
      buffer.grantAccess(CudaDevice.get(1));
      buffer.resize(5 << 20);
      assertArrayEquals(new int[] {3}, ints(buffer.getMemory().slice(0, 4)));
    }
  }

  private void tensorMap() {
    CudaTensorDescriptor row = CudaTensorDescriptor.of(new long[] {8}, new int[] {4});
    try (CudaBuffer buffer = CudaBuffer.allocate(gpu, 32);
        CudaTensorMap map = CudaTensorMap.of(CudaFloats.view(buffer), row)) {
      assertEquals(row, map.getDescriptor());
    }
  }

  private void texture() {
    CudaArrayDescriptor shape = CudaArrayDescriptor.of(INTS, 4).withSurfaceAccess(true);
    try (CudaMipmappedArray levels = CudaMipmappedArray.allocate(gpu, shape, 2);
        CudaArray array = CudaArray.allocate(gpu, shape);
        CudaTexture texture = CudaTexture.of(array, CudaSampler.defaults());
        CudaSurface surface = CudaSurface.of(array)) {
      array.copyFrom(new int[4]);
      levels.getLevel(0).copyFrom(array);
    }
  }

  private void graph() {
    try (CudaGraph child = CudaGraph.create(gpu);
        CudaGraph graph = CudaGraph.create(gpu);
        CudaBuffer buffer = CudaBuffer.allocate(gpu, 4);
        CudaEvent event = CudaEvent.create(gpu)) {
      child.add(CudaOperation.recordEvent(event), child.add(CudaOperation.fillInt(buffer, 1)));
      var host = graph.add(CudaOperation.host(() -> {}), graph.add(CudaOperation.child(child)));
      graph.addFree(graph.addAllocation(4, host));
      try (CudaExecutableGraph executable = graph.instantiate()) {
        executable.set(host, CudaOperation.host(() -> {}));
        executable.launch();
      }
    }
  }

  private void capture() {
    try (CudaBuffer buffer = CudaBuffer.allocate(gpu, 4);
        CudaEvent event = CudaEvent.create(gpu);
        CudaGraph graph =
            CudaGraph.capture(
                gpu,
                capture -> {
                  CudaStream side = capture.fork();
                  buffer.on(side).fillInt(1);
                  event.record(side);
                  capture.getStream().waitFor(event);
                  capture.getStream().addCallback(() -> {});
                })) {
      assertEquals(1, graph.getEdges().size());
    }
  }

  private static void dropIn() throws com.ibm.cuda.CudaException {
    var device = new com.ibm.cuda.CudaDevice(0);
    var module = new com.ibm.cuda.CudaModule(device, Kernels.bytes("kernels.ptx"));
    try (var stream = new com.ibm.cuda.CudaStream(device);
        var buffer = new com.ibm.cuda.CudaBuffer(device, 4)) {
      int[] values = {5};
      buffer.copyFrom(values);
      new com.ibm.cuda.CudaKernel(module, "put")
          .launch(new com.ibm.cuda.CudaGrid(1, 1, stream), buffer, 5);
      stream.synchronize();
      buffer.copyTo(values);
      assertEquals(5, values[0]);
    } finally {
      module.unload();
    }
  }
}
