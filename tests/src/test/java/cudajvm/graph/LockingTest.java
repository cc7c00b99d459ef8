package cudajvm.graph;

import static cudajvm.testing.Checks.assertFails;
import static cudajvm.testing.Checks.assertMentions;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import cudajvm.CudaBuffer;
import cudajvm.CudaDevice;
import cudajvm.CudaMemoryPool;
import cudajvm.CudaModule;
import cudajvm.CudaModuleCache;
import cudajvm.CudaPinnedBuffer;
import cudajvm.CudaStream;
import cudajvm.testing.Blocker;
import cudajvm.testing.ChildJvm;
import cudajvm.testing.Kernels;
import cudajvm.testing.OnBoth;
import cudajvm.testing.OnGpu;
import cudajvm.testing.Slow;
import cudajvm.testing.Task;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** No thread's wait for the GPU, and no user's code, holds a lock that another thread needs. */
@Slow
class LockingTest extends GraphTest {
  private final CudaStream busy = nonBlocking();
  private final CudaMemoryPool pool = keep(CudaMemoryPool.create(gpu));

  /** Adds a callback that waits for the result to be completed, and then acts. */
  private CompletableFuture<Void> holdUntilTold(Consumer<Runnable> add, Runnable action) {
    CompletableFuture<Void> told = new CompletableFuture<>();
    keep(() -> told.complete(null));
    add.accept(
        () -> {
          told.join();
          action.run();
        });
    return told;
  }

  /** Launches until the queue is full, and beyond. */
  private Task overfill(CudaExecutableGraph executable) throws InterruptedException {
    Task filler = Task.start(() -> IntStream.range(0, 3000).forEach(i -> executable.launch(busy)));
    assertFalse(filler.letRun().isDone());
    return filler;
  }

  @Test
  @OnBoth
  void aGraphTakesAPooledBufferWithoutWaitingForItsStream() throws Exception {
    CompletableFuture<Void> close = holdUntilTold(busy::addCallback, graph::close);
    try (CudaBuffer former = pool.allocate(4, busy)) {
      former.on(busy).fillInt(1);
    }
    graph.add(CudaOperation.fillInt(keep(pool.allocate(4, busy)), 1));
    keep(graph.instantiate());
    assertFalse(busy.isDone());
    close.complete(null);
    busy.synchronize();
  }

  @Test
  @OnGpu
  void aHostNodeClosesItsGraphWhileAChangeWaitsBehindALaunch() throws Exception {
    CompletableFuture<Void> close =
        holdUntilTold(code -> graph.add(CudaOperation.host(code)), graph::close);
    CudaNode<CudaOperation.Launch> node = graph.add(put(cell, 1));
    CudaOperation.Launch other = put(cell, 2);
    CudaExecutableGraph executable = keep(graph.instantiate());
    Task filler = overfill(executable);
    Task changer =
        Task.start(
            () -> {
              try {
                executable.set(node, other);
              } catch (IllegalStateException e) {
                assertMentions(e.getMessage(), "closed");
              }
            });
    changer.letRun();
    close.complete(null);
    changer.join();
    filler.join();
  }

  @Test
  @OnBoth
  void aCaptureTakesAChildThatAnotherThreadGivesABufferOfAClosedStream() {
    CudaBuffer buffer = keep(pool.allocate(4, busy));
    busy.close();
    CudaGraph parent =
        CudaGraph.capture(
            stream,
            capture -> {
              assertDoesNotThrow(
                  Task.start(() -> graph.add(CudaOperation.fillInt(buffer, 1)))::join);
              capture.add(CudaOperation.child(graph));
            });
    assertMentions(keep(parent).toDot(), "fill of 4 bytes");
  }

  @ParameterizedTest
  @OnGpu
  @ValueSource(strings = {"setEnabled", "instantiate"})
  void aLaunchThatWaitsForRoomHoldsUpNoOtherGraph(String bystander) throws Exception {
    CudaOperation.Launch put = put(cell, 1);
    CudaNode<?> node = graph.add(put);
    CudaExecutableGraph executable = keep(graph.instantiate());
    Blocker blocker = blockerFor(busy).start();
    Task filler = overfill(executable);
    Task stuck =
        Task.start(
                bystander.equals("setEnabled")
                    ? () -> executable.setEnabled(node, false)
                    : () -> keep(graph.instantiate()))
            .letRun();
    try (CudaGraph unrelated = CudaGraph.create(gpu)) {
      unrelated.add(put, unrelated.add(put));
    }
    blocker.assertStillRunning();
    stuck.join();
    filler.join();
  }

  @Test
  @OnBoth
  void closingAnExecutableWithAHostNodeHoldsUpNoCapture() throws Exception {
    graph.add(CudaOperation.host(() -> {}));
    CudaExecutableGraph executable = keep(graph.instantiate());
    Blocker blocker = blockerFor(busy).start();
    graph.close();
    executable.close();
    Task waiter = Task.start(gpu::synchronize).letRun();
    keep(CudaGraph.capture(stream, capture -> cell.on(stream).fillInt(1)));
    blocker.assertStillRunning();
    waiter.join();
  }

  @Test
  @OnBoth
  void overlappingCapturesStarveNoWaitForTheDevice() throws Exception {
    AtomicBoolean stop = new AtomicBoolean();
    CountDownLatch started = new CountDownLatch(6);
    Task.Work captures =
        () -> {
          while (!stop.get()) {
            CudaGraph.capture(gpu, capture -> LockSupport.parkNanos(20_000_000)).close();
            started.countDown();
          }
        };
    List<Task> capturers = new ArrayList<>();
    try {
      for (int i = 0; i < 6; i++) {
        capturers.add(Task.start(captures));
        Thread.sleep(3);
      }
      started.await();
      Task.start(() -> IntStream.range(0, 20).forEach(i -> gpu.synchronize())).join();
    } finally {
      stop.set(true);
    }
    for (Task capturer : capturers) {
      capturer.join();
    }
  }

  @Test
  @OnBoth
  void aCapturesBodyMayWaitForAThreadThatLoadsAndCloses() {
    Task.Work work =
        () -> {
          CudaBuffer.allocate(gpu, 4).close();
          CudaPinnedBuffer.allocate(gpu, 4).close();
          CudaModule.load(gpu, Kernels.image("callee.ptx")).close();
        };
    keep(CudaGraph.capture(stream, capture -> assertDoesNotThrow(Task.start(work)::join)));
  }

  @Test
  @OnBoth
  void aCallbackClosesAModuleCacheWhoseLoaderWaitsForIt() throws Exception {
    CudaModuleCache<String> cache = CudaModuleCache.create();
    CompletableFuture<Void> close = holdUntilTold(busy::addCallback, cache::close);
    Function<CudaDevice, CudaModule> loader =
        device -> {
          close.complete(null);
          busy.synchronize();
          return CudaModule.load(device, Kernels.image("callee.ptx"));
        };
    Task.start(
            () ->
                assertFails(
                    IllegalStateException.class, () -> cache.get(gpu, "k", loader), "closed"))
        .join();
  }

  @ParameterizedTest
  @OnBoth
  @ValueSource(strings = {"handler", "callback"})
  void aShutdownHookThatSynchronizesEndsWhoeverExits(String who) throws Exception {
    ChildJvm.Ending ending = new ChildJvm().end(Exit.class.getName(), who);
    assertEquals(7, ending.status(), ending.output());
    assertMentions(
        ending.output(), who.equals("handler") ? "synchronized" : "has called System.exit");
  }

  static final class Exit {
    public static void main(String[] args) throws InterruptedException {
      CudaDevice gpu = CudaDevice.get(0);
      Thread hook =
          new Thread(
              () -> {
                gpu.synchronize();
                System.out.print("synchronized");
              });
      hook.setUncaughtExceptionHandler((thread, e) -> System.out.print(e));
      Runtime.getRuntime().addShutdownHook(hook);
      Thread.setDefaultUncaughtExceptionHandler((thread, e) -> System.exit(7));
      gpu.getDefaultStream()
          .addCallback(
              () -> {
                if (args[0].equals("callback")) {
                  System.exit(7);
                }
                throw new IllegalStateException("on purpose");
              });
      Thread.currentThread().join();
    }
  }
}
