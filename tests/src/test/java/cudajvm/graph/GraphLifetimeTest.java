package cudajvm.graph;

import static cudajvm.testing.Checks.assertFails;
import static cudajvm.testing.Checks.assertMentions;
import static cudajvm.testing.Checks.eventually;
import static cudajvm.testing.Checks.inParallel;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;

import cudajvm.CudaBuffer;
import cudajvm.CudaDevice;
import cudajvm.CudaEvent;
import cudajvm.CudaException;
import cudajvm.CudaFunction;
import cudajvm.CudaMemoryPool;
import cudajvm.CudaModule;
import cudajvm.CudaPinnedBuffer;
import cudajvm.CudaStream;
import cudajvm.CudaStruct;
import cudajvm.testing.Blocker;
import cudajvm.testing.ChildJvm;
import cudajvm.testing.Kernels;
import cudajvm.testing.OnBoth;
import cudajvm.testing.OnFakeDriver;
import cudajvm.testing.OnGpu;
import cudajvm.testing.Task;
import cudajvm.texture.CudaArray;
import cudajvm.texture.CudaArrayDescriptor;
import cudajvm.texture.CudaCopy;
import cudajvm.texture.CudaCopyEnd;
import cudajvm.texture.CudaFormat;
import cudajvm.texture.CudaSampler;
import cudajvm.texture.CudaTexture;
import java.lang.ref.WeakReference;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class GraphLifetimeTest extends GraphTest {
  private static final long LARGE = 1L << 30;

  /** Other processes may share the device, so only most of a large buffer is looked for. */
  private void assertEventuallyFree(long before) throws InterruptedException {
    eventually("the memory is released", () -> gpu.getFreeMemory() > before - LARGE / 2);
  }

  @ParameterizedTest
  @OnGpu
  @ValueSource(booleans = {false, true})
  void whatNodesUseOutlivesItsClosing(boolean captured) throws Exception {
    long before = gpu.getFreeMemory();
    CudaGraph original;
    try (CudaModule module = CudaModule.load(gpu, Kernels.image("kernels.ptx"));
        CudaBuffer values = CudaBuffer.allocate(gpu, LARGE);
        CudaPinnedBuffer pinned = CudaPinnedBuffer.allocate(gpu, 4);
        CudaEvent event = CudaEvent.create(gpu)) {
      values.fillInt(2);
      pinned.putInt(0, 100);
      CudaFunction sum = module.getFunction("sumSpan");
      CudaStruct span = CudaStruct.of(10, values);
      if (captured) {
        original =
            CudaGraph.capture(
                gpu,
                capture -> {
                  values.queueCopyFrom(pinned);
                  sum.launch(ONE, cell, span);
                });
      } else {
        original = CudaGraph.create(gpu);
        var copied = original.add(CudaOperation.copy(pinned, values));
        original.add(
            CudaOperation.launch(sum, ONE, cell, span),
            original.add(CudaOperation.recordEvent(event), copied));
      }
    }
    CudaGraph copy = original.copy();
    original.close();
    graph.add(CudaOperation.child(copy));
    copy.close();
    try (CudaExecutableGraph executable = graph.instantiate()) {
      graph.close();
      System.gc();
      try (CudaBuffer successor = CudaBuffer.allocate(gpu, LARGE)) {
        successor.fillInt(-1);
        run(executable);
      }
      assertEquals(118, take());
      assertTrue(gpu.getFreeMemory() < before - LARGE / 2);
    }
    assertEventuallyFree(before);
  }

  @Test
  @OnGpu
  void whatNodesUseOutlivesItsLastReference() throws Exception {
    new ChildJvm().run(Forgetful.class);
  }

  static final class Forgetful {
    public static void main(String[] args) throws InterruptedException {
      CudaBuffer out = CudaBuffer.allocate(CudaDevice.get(0), 4);
      for (boolean captured : List.of(false, true)) {
        CudaExecutableGraph executable = summing(out, captured);
        for (int i = 0; i < 3; i++) {
          System.gc();
          Thread.sleep(20);
          out.fillInt(0);
          executable.launch();
          assertArrayEquals(new int[] {3}, ints(out));
        }
      }
    }

    private static CudaExecutableGraph summing(CudaBuffer out, boolean captured) {
      CudaDevice gpu = out.getDevice();
      CudaFunction sum = CudaModule.load(gpu, Kernels.image("kernels.ptx")).getFunction("sumSpan");
      CudaStruct span = CudaStruct.of(2, CudaBuffer.of(gpu, new int[] {1, 2}));
      try (CudaGraph graph =
          captured
              ? CudaGraph.capture(gpu, capture -> sum.launch(ONE, out, span))
              : CudaGraph.create(gpu)) {
        if (!captured) {
          graph.add(CudaOperation.launch(sum, ONE, out, span));
        }
        return graph.instantiate();
      }
    }
  }

  @Test
  @OnGpu
  void arraysTexturesAndPooledBuffersAreKeptToo() {
    CudaFormat format = CudaFormat.of(CudaFormat.Type.INT32, 1);
    CudaMemoryPool pool = keep(CudaMemoryPool.create(gpu));
    try (CudaArray array = CudaArray.allocate(gpu, CudaArrayDescriptor.of(format, 2));
        CudaTexture texture = CudaTexture.of(array, CudaSampler.defaults());
        CudaBuffer pooled = pool.allocate(8, stream)) {
      pooled.copyFrom(new int[] {4, 5});
      var copied =
          graph.add(CudaOperation.copy(CudaCopy.of(CudaCopyEnd.of(pooled), CudaCopyEnd.of(array))));
      graph.add(CudaOperation.launch(compiled("fetch"), ONE, cell, texture), copied);
    }
    keep(pool.allocate(8, stream)).fillInt(-1);
    run(graph);
    assertEquals(5, take());
  }

  @Test
  @OnGpu
  void closingEverythingInFlightLetsTheLaunchFinish() throws Exception {
    CountDownLatch reached = new CountDownLatch(1);
    try (CudaBuffer scratch = CudaBuffer.allocate(gpu, 4);
        CudaEvent event = CudaEvent.create(gpu)) {
      var recorded =
          graph.add(CudaOperation.recordEvent(event), graph.add(putLater(scratch, 7, 150)));
      graph.add(
          CudaOperation.copy(scratch, cell),
          graph.add(CudaOperation.host(reached::countDown), recorded));
      try (CudaExecutableGraph executable = graph.instantiate()) {
        executable.launch(stream);
      }
    }
    graph.close();
    kernels().close();
    System.gc();
    reached.await();
    assertEquals(7, take());
  }

  private static WeakReference<Runnable> counting(
      AtomicInteger count, Consumer<CudaOperation.Host> use) {
    Runnable action = count::incrementAndGet;
    use.accept(CudaOperation.host(action));
    return new WeakReference<>(action);
  }

  private static void assertCollected(WeakReference<?> reference) throws InterruptedException {
    eventually(
        "the Runnable is let go",
        () -> {
          System.gc();
          return reference.refersTo(null);
        });
  }

  @Test
  @OnBoth
  void aHostNodeSurvivesAThousandLaunchesAndIsThenLetGo() throws Exception {
    AtomicInteger count = new AtomicInteger();
    WeakReference<Runnable> action = counting(count, graph::add);
    CudaExecutableGraph executable = graph.instantiate();
    graph.close();
    for (int i = 0; i < 1000; i++) {
      executable.launch(stream);
      if (i % 400 == 0) {
        System.gc();
      }
    }
    executable.close();
    assertCollected(action);
    assertEquals(1000, count.get());
  }

  @Test
  @OnBoth
  void aReplacedHostNodeStillServesItsLaunchesAndIsThenLetGo() throws Exception {
    CompletableFuture<Void> gate = new CompletableFuture<>();
    var node = graph.add(CudaOperation.host(() -> {}), graph.add(CudaOperation.host(gate::join)));
    CudaExecutableGraph executable = keep(graph.instantiate());
    AtomicInteger count = new AtomicInteger();
    WeakReference<Runnable> action = counting(count, host -> executable.set(node, host));
    executable.launch(stream);
    executable.set(node, CudaOperation.host(() -> count.addAndGet(10)));
    System.gc();
    gate.complete(null);
    run(executable);
    assertEquals(11, count.get());
    assertCollected(action);
  }

  @Test
  @OnBoth
  void whatAHostNodeThrowsIsReportedAndItMayCloseItsGraph() {
    BlockingQueue<Throwable> uncaught = catchUncaught();
    RuntimeException thrown = new RuntimeException("on purpose");
    AtomicReference<CudaExecutableGraph> executable = new AtomicReference<>();
    CudaNode<?> node =
        graph.add(
            CudaOperation.host(
                () -> {
                  throw thrown;
                }));
    node = graph.add(CudaOperation.host(() -> executable.get().launch()), node);
    node = graph.add(CudaOperation.host(() -> executable.get().close()), node);
    graph.add(CudaOperation.host(graph::close), node);
    executable.set(graph.instantiate());
    run(executable.get());
    assertSame(thrown, uncaught.poll());
    assertMentions(uncaught.remove().getMessage(), "must not call CUDA");
    assertNull(uncaught.poll());
    assertFails(IllegalStateException.class, graph::getNodes, "closed");
  }

  @ParameterizedTest
  @OnGpu
  @ValueSource(booleans = {false, true})
  void allocationNodesNeverLeak(boolean freed) throws Exception {
    long before = gpu.getFreeMemory();
    var allocation = graph.addAllocation(LARGE);
    var used = graph.add(put(allocation.getOperation().getMemory(), 1), allocation);
    if (freed) {
      graph.addFree(allocation, used);
    }
    for (int round = 0; round < 3; round++) {
      try (CudaExecutableGraph executable = graph.instantiate()) {
        for (int i = 0; i < 200; i++) {
          executable.launch(stream);
        }
        stream.synchronize();
        assertTrue(gpu.getFreeMemory() > before - 3 * LARGE);
        executable.launch(stream);
      }
      assertEventuallyFree(before);
    }
  }

  @ParameterizedTest
  @OnBoth
  @ValueSource(strings = {"unfreed", "freed", "conditional"})
  void aGraphOfOneExecutableGetsTheNextWhileTheClosedOneRuns(String kind) throws Exception {
    AtomicInteger launches = new AtomicInteger();
    var counted = graph.add(CudaOperation.host(launches::incrementAndGet));
    switch (kind) {
      case "unfreed" -> graph.addAllocation(4, counted);
      case "freed" -> graph.addFree(graph.addAllocation(4, counted));
      default -> bodyOf(graph.addIf(graph.createCondition(1), counted)).add(put(cell, 1));
    }
    for (int round = 1; round <= 3; round++) {
      try (Blocker blocker = new Blocker(stream)) {
        try (CudaExecutableGraph first = graph.instantiate()) {
          first.launch(stream);
          stream.synchronize();
          blocker.start();
          first.launch(stream);
        }
        Task second = Task.start(() -> run(graph)).letRun();
        blocker.release();
        second.join();
      }
      assertEquals(3 * round, launches.get());
    }
  }

  @ParameterizedTest
  @OnBoth
  @ValueSource(booleans = {false, true})
  void aCaptureMayWaitForAClosedExecutable(boolean isExposed) throws Exception {
    graph.addAllocation(4);
    CudaStream other = nonBlocking();
    Blocker blocker = blockerFor(stream);
    try (CudaExecutableGraph first = graph.instantiate()) {
      run(first);
      if (isExposed) {
        first.getRawHandle();
      }
      blocker.start();
      first.launch(stream);
    }
    AtomicReference<CudaExecutableGraph> second = new AtomicReference<>();
    Task capturing =
        Task.start(
            () -> keep(CudaGraph.capture(other, capture -> second.set(keep(graph.instantiate())))));
    capturing.letRun();
    blocker.release();
    capturing.join();
    run(second.get());
  }

  @Test
  @OnBoth
  void anExecutableWhoseMemoryIsStillPointedToIsNamed() {
    var allocation = graph.addAllocation(4);
    try (CudaGraph other = CudaGraph.create(gpu)) {
      try (CudaExecutableGraph first = graph.instantiate()) {
        run(first);
        other.add(put(first.getMemory(allocation), 1));
      }
      assertFails(IllegalStateException.class, graph::instantiate, "still open points");
    }
    run(graph);
  }

  @Test
  @OnBoth
  void threadsBuildCopyChangeAndLaunchAtOnce() throws Exception {
    AtomicInteger count = new AtomicInteger();
    var root = graph.add(CudaOperation.host(count::incrementAndGet));
    CudaExecutableGraph shared = keep(graph.instantiate());
    CudaGraph other = keep(CudaGraph.create(gpu));
    inParallel(
        6,
        index -> {
          for (int i = 0; i < 40; i++) {
            graph.add(put(cell, i), root);
            shared.set(root, CudaOperation.host(count::incrementAndGet));
            shared.launch(stream);
            try (CudaGraph copy = graph.copy()) {
              run(copy);
            }
            other.remove(other.add(CudaOperation.child(graph)));
          }
          return null;
        });
    stream.synchronize();
    assertEquals(List.of(2 * 6 * 40, 1 + 6 * 40), List.of(count.get(), graph.getNodes().size()));
  }

  @Test
  @OnFakeDriver
  void objectsOfAnotherDeviceAreRefused() {
    CudaDevice second = CudaDevice.get(1);
    CudaGraph theirs = keep(CudaGraph.create(second));
    List<CudaOperation> ours =
        List.of(
            put(cell, 1),
            CudaOperation.fillInt(cell, 0),
            CudaOperation.copy(allocate(4), cell),
            CudaOperation.child(graph),
            CudaOperation.recordEvent(keep(CudaEvent.create(gpu))));
    ours.forEach(
        it ->
            assertFails(
                IllegalArgumentException.class,
                () -> theirs.add(it),
                "on device 0",
                "on device 1"));
    CudaExecutableGraph executable = keep(theirs.instantiate());
    assertFails(IllegalArgumentException.class, () -> executable.launch(stream), "on device 1");
    assertFails(IllegalArgumentException.class, () -> executable.update(graph), "on device 1");
  }

  @Test
  @OnFakeDriver
  void aDriverForCuda120LacksOnlyConditionals() throws Exception {
    assertEquals("", new ChildJvm().driver("oldFakeDriver").run(OnCuda120.class));
  }

  static final class OnCuda120 {
    private OnCuda120() {}

    public static void main(String[] args) {
      CudaDevice gpu = CudaDevice.get(0);
      AtomicInteger count = new AtomicInteger();
      try (CudaGraph graph =
              CudaGraph.capture(
                  gpu, capture -> capture.getStream().addCallback(count::incrementAndGet));
          CudaExecutableGraph executable = graph.instantiate()) {
        executable.launch();
        gpu.synchronize();
        assertEquals(1, count.get());
        assertFails(CudaException.class, () -> graph.createCondition(0), "CUDA 12.4 or later");
      }
    }
  }
}
