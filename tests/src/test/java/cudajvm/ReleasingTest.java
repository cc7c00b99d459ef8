package cudajvm;

import static cudajvm.testing.Checks.assertFails;
import static cudajvm.testing.Checks.assertMentions;
import static cudajvm.testing.Checks.eventually;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import cudajvm.graph.CudaExecutableGraph;
import cudajvm.graph.CudaGraph;
import cudajvm.graph.CudaNode;
import cudajvm.graph.CudaOperation;
import cudajvm.internal.bridge.Native;
import cudajvm.internal.runtime.Waits;
import cudajvm.testing.Blocker;
import cudajvm.testing.ChildJvm;
import cudajvm.testing.DeviceTest;
import cudajvm.testing.FakeDriver;
import cudajvm.testing.Kernels;
import cudajvm.testing.Neighbour;
import cudajvm.testing.OnBoth;
import cudajvm.testing.OnFakeDriver;
import cudajvm.testing.OnGpu;
import cudajvm.testing.Task;
import cudajvm.texture.CudaArray;
import cudajvm.texture.CudaArrayDescriptor;
import cudajvm.texture.CudaFormat;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Closed memory comes back, on a device that is never idle too. */
class ReleasingTest extends DeviceTest {
  private CudaExecutableGraph executableThatFills(CudaMemory memory) {
    try (CudaGraph graph = CudaGraph.create(gpu)) {
      graph.add(CudaOperation.fillInt(memory.slice(0, 4), 1));
      return keep(graph.instantiate());
    }
  }

  @Test
  @OnGpu
  void aBacklogGoesInBatches() throws Exception {
    CudaMemoryPool pool = keep(CudaMemoryPool.create(gpu));
    CudaStream stream = nonBlocking();
    Neighbour neighbour = keep(new Neighbour(gpu, 20));
    List<CudaExecutableGraph> holders = new ArrayList<>();
    for (int i = 0; i < 200; i++) {
      try (CudaBuffer buffer = pool.allocate(16 << 20, stream)) {
        holders.add(executableThatFills(buffer));
      }
    }
    holders.forEach(CudaExecutableGraph::close);
    int before = neighbour.kernelsSoFar();
    eventually("the buffers are freed", () -> pool.getUsedBytes() == 0);
    int kernels = neighbour.kernelsSoFar() - before;
    assertTrue(kernels < 50, () -> "200 releases waited for " + kernels + " kernels");
  }

  @ParameterizedTest
  @OnGpu
  @ValueSource(strings = {"buffer", "pooled", "graph memory"})
  void aFailedAllocationDrainsTheBacklog(String kind) throws Exception {
    CudaMemoryPool pool = keep(CudaMemoryPool.create(gpu));
    CudaStream stream = nonBlocking();
    keep(new Neighbour(gpu, 20));
    long size = gpu.getFreeMemory() / 10 * 6;
    Supplier<CudaBuffer> allocate =
        () -> kind.equals("pooled") ? pool.allocate(size, stream) : allocate(size);
    for (int round = 0; round < 2; round++) {
      CudaBuffer buffer = keep(allocate.get());
      try (CudaExecutableGraph holder = executableThatFills(buffer)) {
        holder.launch(stream);
        buffer.close();
      }
    }
    if (kind.equals("graph memory")) {
      CudaGraph graph = keep(CudaGraph.create(gpu));
      graph.addFree(graph.addAllocation(size));
      keep(graph.instantiate()).launch(stream);
    }
    stream.synchronize();
  }

  @Test
  @OnGpu
  void aGraphThatCannotFitLosesNoMemory() {
    long size = gpu.getFreeMemory() / 10 * 6;
    CudaBuffer hog = allocate(size);
    CudaGraph graph = keep(CudaGraph.create(gpu));
    graph.addFree(graph.addAllocation(size));
    CudaExecutableGraph executable = keep(graph.instantiate());
    assertFails(CudaException.class, executable::launch, "out of memory", size + " bytes");
    assertFails(CudaException.class, () -> executable.upload(nonBlocking()), "out of memory");
    assertTrue(gpu.getFreeMemory() > size / 2);
    hog.close();
    executable.launch();
    gpu.synchronize();
  }

  @ParameterizedTest
  @OnGpu
  @ValueSource(booleans = {false, true})
  void aGraphIsRefusedByThePeakOfItsAllocations(boolean areInTurn) {
    long size = gpu.getFreeMemory() / 10 * 4;
    CudaGraph graph = keep(CudaGraph.create(gpu));
    CudaNode<?> last = null;
    for (int i = 0; i < 3; i++) {
      last =
          graph.addFree(
              areInTurn && last != null
                  ? graph.addAllocation(size, last)
                  : graph.addAllocation(size));
    }
    CudaExecutableGraph executable = keep(graph.instantiate());
    if (areInTurn) {
      executable.launch();
      gpu.synchronize();
    } else {
      assertFails(CudaException.class, executable::launch, "out of memory", 3 * size + " bytes");
      assertTrue(gpu.getFreeMemory() > 2 * size);
    }
  }

  @Test
  @OnFakeDriver
  void anAllocationFailsOnlyAfterTheReleasesThatWait() throws Exception {
    CudaStream stream = nonBlocking();
    Blocker blocker = blockerFor(stream);
    CudaBuffer buffer = allocate(4);
    CudaExecutableGraph holder = executableThatFills(buffer);
    buffer.close();
    Waits.await(Native.backlogDrain());
    blocker.start();
    holder.launch(stream);
    holder.close();
    long frees = FakeDriver.calls("cuMemFreeAsync");
    long size = gpu.getFreeMemory() + 1;
    Task allocation =
        Task.start(() -> assertThrows(CudaException.class, () -> allocate(size + 4)))
            .awaitParked()
            .letRun();
    assertFalse(allocation.isDone());
    blocker.assertStillRunning();
    allocation.join();
    assertEquals(frees + 1, FakeDriver.calls("cuMemFreeAsync"));
  }

  @ParameterizedTest
  @OnBoth
  @ValueSource(strings = {"buffer", "pinned", "managed", "array", "module"})
  void aCloseDoesNotWaitInsideTheDriverForAKernelThatCameLater(String kind) throws Exception {
    CudaStream stream = nonBlocking();
    CudaMemory cell = keep(CudaBuffer.of(gpu, new int[] {4})).on(nonBlocking());
    Blocker first = blockerFor(stream);
    Blocker second = blockerFor(stream);
    AutoCloseable subject =
        switch (kind) {
          case "buffer" -> allocate(4);
          case "pinned" -> keep(CudaPinnedBuffer.allocate(gpu, 4));
          case "managed" -> keep(CudaManagedBuffer.allocate(gpu, 4));
          case "module" -> load(Kernels.image("callee.ptx"));
          default ->
              keep(
                  CudaArray.allocate(
                      gpu, CudaArrayDescriptor.of(CudaFormat.of(CudaFormat.Type.INT32, 1), 4)));
        };
    first.start();
    subject.close();
    second.start();
    first.assertStillRunning();
    eventually("the first kernel ends", first::hasEnded);
    // This gives the cleanup thread the time to stall the driver, should it try.
    Thread.sleep(50);
    assertArrayEquals(new int[] {4}, ints(cell));
    second.assertStillRunning();
  }

  @Test
  @OnFakeDriver
  void whatIsPutOffUntilTheDeviceIsIdleIsBounded() throws Exception {
    CudaStream stream = nonBlocking();
    Blocker blocker = blockerFor(stream);
    Waits.await(Native.backlogDrain());
    long before = FakeDriver.pinnedBytes();
    blocker.start();
    CudaPinnedBuffer.allocate(gpu, 40 << 20).close();
    CudaPinnedBuffer second = CudaPinnedBuffer.allocate(gpu, 41 << 20);
    assertEquals(81 << 20, FakeDriver.pinnedBytes() - before);
    second.close();
    eventually("both are freed", () -> FakeDriver.pinnedBytes() == before);
    blocker.assertStillRunning();
  }

  @ParameterizedTest
  @OnBoth
  @ValueSource(strings = {"pinned", "managed", "array"})
  void whatIsPutOffServesTheNextOfItsShape(String kind) throws Exception {
    CudaMemory cell = keep(CudaBuffer.of(gpu, new int[] {4}));
    Blocker blocker = blockerFor(nonBlocking()).start();
    // Together they are far more than can be put off.
    for (int i = 0; i < 100; i++) {
      fourMebibytesOf(kind).close();
      assertArrayEquals(new int[] {4}, ints(cell));
    }
    blocker.assertStillRunning();
  }

  private AutoCloseable fourMebibytesOf(String kind) {
    return switch (kind) {
      case "pinned" -> CudaPinnedBuffer.allocate(gpu, 4 << 20);
      case "managed" -> CudaManagedBuffer.allocate(gpu, 4 << 20);
      default ->
          CudaArray.allocate(
              gpu, CudaArrayDescriptor.of(CudaFormat.of(CudaFormat.Type.INT32, 1), 1024, 1024));
    };
  }

  @ParameterizedTest
  @OnFakeDriver
  @CsvSource({"pinned, cuMemHostAlloc", "managed, cuMemAllocManaged", "array, cuArray3DCreate_v2"})
  void whatWasClosedJustNowServesTheNextOfItsShape(String kind, String function) throws Exception {
    Blocker blocker = blockerFor(nonBlocking()).start();
    long before = FakeDriver.calls(function);
    for (int i = 0; i < 100; i++) {
      fourMebibytesOf(kind).close();
    }
    assertEquals(before + 1, FakeDriver.calls(function));
    blocker.assertStillRunning();
  }

  @RepeatedTest(3)
  @OnBoth
  void whatWasClosedInUseServesTheNextOfItsShapeOnceThatUseIsOver() throws Exception {
    CudaStream stream = nonBlocking();
    Blocker user = blockerFor(stream);
    Blocker neighbour = blockerFor(nonBlocking());
    CudaFunction put = kernel("put");
    CudaPinnedBuffer closed = keep(CudaPinnedBuffer.allocate(gpu, 4 << 20));
    long mark = System.nanoTime();
    closed.putLong(8, mark);
    user.start();
    put.launch(ONE.on(stream), closed, 1);
    closed.close();
    neighbour.start();
    // By then the cleanup thread polls only now and then.
    Thread.sleep(200);
    user.assertStillRunning();
    stream.synchronize();
    assertEquals(mark, keep(CudaPinnedBuffer.allocate(gpu, 4 << 20)).getLong(8));
    neighbour.assertStillRunning();
  }

  @Test
  @OnBoth
  void aPooledBufferOfAClosedStreamNeitherBlocksALaunchNorItsClose() {
    CudaMemoryPool pool = keep(CudaMemoryPool.create(gpu));
    CudaStream home = nonBlocking();
    CudaStream other = nonBlocking();
    CudaFunction put = kernel("put");
    CudaBuffer buffer = keep(pool.allocate(4, home));
    Blocker blocker = blockerFor(nonBlocking()).start();
    home.close();
    put.launch(ONE.on(other), buffer, 1);
    other.synchronize();
    buffer.close();
    blocker.assertStillRunning();
  }

  @ParameterizedTest
  @OnGpu
  @ValueSource(strings = {"one stream", "two streams", "closed stream", "graph"})
  void aWaitForTheDeviceLetsAPoolGiveBackWhatWasFreed(String users) throws Exception {
    CudaMemoryPool pool = keep(CudaMemoryPool.create(gpu));
    pool.setReleaseThreshold(0);
    CudaStream stream = nonBlocking();
    try (CudaBuffer buffer = pool.allocate(64 << 20, stream)) {
      kernel("putLater")
          .launch(ONE.on(users.equals("two streams") ? nonBlocking() : stream), buffer, 1, 10);
      if (users.equals("graph")) {
        executableThatFills(buffer).close();
      }
    }
    if (users.equals("closed stream")) {
      stream.close();
    }
    gpu.synchronize();
    eventually("the pool is empty", () -> pool.getReservedBytes() == 0);
  }

  @Test
  @OnBoth
  void viewsOfClosedPinnedBuffersStayBounded() throws Exception {
    assertEquals("", new ChildJvm().flags("-Xmx64m").run(Views.class));
  }

  static final class Views {
    public static void main(String[] args) {
      for (int i = 0; i < 50; i++) {
        try (CudaPinnedBuffer buffer = CudaPinnedBuffer.allocate(CudaDevice.get(0), 8 << 20)) {
          buffer.asByteBuffer().put(0, (byte) 1);
        }
        assertTrue(DeviceTest.openHandles().size() <= 20, DeviceTest.openHandles()::toString);
      }
    }
  }

  @Test
  @OnFakeDriver
  void aFailureToPinNamesViewsAsACause() throws Exception {
    assertMentions(new ChildJvm().run(FailToPin.class), "asByteBuffer", "DisableExplicitGC");
  }

  static final class FailToPin {
    public static void main(String[] args) {
      FakeDriver.fail("cuMemHostAlloc", 0, 2);
      System.out.print(
          assertThrows(CudaException.class, () -> CudaBuffer.of(CudaDevice.get(0), new int[1])));
    }
  }
}
