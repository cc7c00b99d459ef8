package cudajvm;

import static cudajvm.testing.Checks.assertFails;
import static cudajvm.testing.Checks.assertMentions;
import static cudajvm.testing.Checks.eventually;
import static cudajvm.testing.Checks.inParallel;
import static cudajvm.testing.Checks.onAnotherThread;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import cudajvm.graph.CudaExecutableGraph;
import cudajvm.graph.CudaGraph;
import cudajvm.interop.CudaScope;
import cudajvm.testing.Blocker;
import cudajvm.testing.Checks;
import cudajvm.testing.ChildJvm;
import cudajvm.testing.DeviceTest;
import cudajvm.testing.Kernels;
import cudajvm.testing.OnBoth;
import cudajvm.testing.OnGpu;
import cudajvm.testing.Slow;
import cudajvm.texture.CudaArray;
import cudajvm.texture.CudaArrayDescriptor;
import cudajvm.texture.CudaFormat;
import java.lang.ref.Reference;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.logging.Logger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledForJreRange;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Closing, racing with closing, forgetting to close, and moving between threads. */
@Slow
class LifetimeTest extends DeviceTest {
  private record Subject(AutoCloseable owner, Runnable use) {}

  private Subject subject(String kind) {
    switch (kind) {
      case "buffer", "slice", "large copy", "argument" -> {
        CudaBuffer buffer = allocate(5 << 20);
        CudaMemory slice = buffer.slice(4, 8);
        CudaFunction put = kernel("put");
        Map<String, Runnable> uses =
            Map.of(
                "buffer",
                () -> buffer.copyFrom(new int[1]),
                "slice",
                () -> slice.fillInt(1),
                "large copy",
                () -> bytes(buffer),
                "argument",
                () -> put.launch(ONE, slice, 1));
        return new Subject(buffer, uses.get(kind));
      }
      case "module", "function", "global" -> {
        CudaModule module = load(Kernels.image("kernels.ptx"));
        CudaGlobal global = module.getGlobal("tally");
        CudaLaunch launch = module.getFunction("bare").prepare(ONE);
        Map<String, Runnable> uses =
            Map.of(
                "module",
                () -> module.getFunction("bare"),
                "function",
                launch::launch,
                "global",
                () -> ints(global));
        return new Subject(module, uses.get(kind));
      }
      case "stream" -> {
        CudaStream stream = keep(CudaStream.create(gpu));
        return new Subject(stream, kernel("bare").prepare(ONE.on(stream))::launch);
      }
      case "event" -> {
        CudaEvent event = keep(CudaEvent.create(gpu));
        return new Subject(event, event::record);
      }
      default -> {
        CudaLinker linker = keep(CudaLinker.create(gpu));
        CudaImage empty = CudaImage.of(Kernels.HEADER);
        return new Subject(linker, () -> linker.add(empty));
      }
    }
  }

  @ParameterizedTest
  @OnBoth
  @ValueSource(
      strings = {
        "buffer",
        "slice",
        "large copy",
        "argument",
        "module",
        "function",
        "global",
        "stream",
        "event",
        "linker"
      })
  void aCallThatRacesCloseFinishesOrThrows(String kind) throws Exception {
    for (int round = 0; round < 10; round++) {
      Subject subject = subject(kind);
      CountDownLatch used = new CountDownLatch(3);
      inParallel(
          5,
          index -> {
            if (index < 2) {
              assertTrue(used.await(30, TimeUnit.SECONDS));
              subject.owner().close();
              return null;
            }
            return assertFails(
                IllegalStateException.class,
                () -> {
                  while (true) {
                    subject.use().run();
                    used.countDown();
                  }
                },
                "closed");
          });
      subject.owner().close();
      assertFails(IllegalStateException.class, subject.use()::run, "is closed");
    }
    gpu.synchronize();
  }

  @Test
  @OnGpu
  void aBufferOrAModuleThatIsClosedOutlastsItsKernel() {
    CudaStream stream = nonBlocking();
    CudaFunction later = kernel("putLater");
    Blocker blocker = blockerFor(stream).start();
    CudaBuffer used = allocate(4);
    CudaBuffer kept = allocate(4);
    later.launch(ONE.on(stream), used, 1, 30);
    later.launch(ONE.on(stream), kept, 3, 30);
    used.close();
    kernels().close();
    CudaBuffer next = keep(CudaBuffer.of(gpu, new int[] {2}));
    blocker.assertStillRunning();
    gpu.synchronize();
    assertArrayEquals(new int[] {2}, ints(next));
    assertArrayEquals(new int[] {3}, ints(kept));
  }

  @Test
  @OnBoth
  void eachStepMayRunOnANewThread() throws Exception {
    CudaBuffer buffer = inParallel(1, index -> CudaBuffer.of(gpu, new int[] {0, 6})).get(0);
    onAnotherThread(() -> kernel("idle").launch(ONE, buffer, null, null, 0));
    onAnotherThread(() -> buffer.copyFrom(buffer.slice(4)));
    onAnotherThread(() -> assertArrayEquals(new int[] {6, 6}, ints(buffer)));
    onAnotherThread(buffer::close);
  }

  @Test
  @OnGpu
  @EnabledForJreRange(minVersion = 21)
  void aThousandVirtualThreadsYieldBetweenSteps() throws Exception {
    CudaFunction put = kernel("put");
    ExecutorService threads = Checks.virtualThreads();
    List<Future<Integer>> results = new ArrayList<>();
    for (int i = 0; i < 1000; i++) {
      int value = i;
      results.add(
          threads.submit(
              () -> {
                try (CudaBuffer buffer = CudaBuffer.allocate(gpu, value % 50 == 0 ? 8 << 20 : 4)) {
                  Thread.yield();
                  put.launch(ONE, buffer, value);
                  Thread.sleep(1);
                  int seen = ints(buffer)[0];
                  Thread.yield();
                  return seen;
                }
              }));
    }
    for (int i = 0; i < 1000; i++) {
      assertEquals(i, results.get(i).get(60, TimeUnit.SECONDS));
    }
  }

  @Test
  @OnBoth
  void aLeakIsLoggedOnceAndMemoryWhoseAddressWasGivenOutStays() throws Exception {
    String said = new ChildJvm().run(Leak.class);
    assertEquals(1, said.lines().filter(line -> line.contains("Never closed")).count(), said);
    assertMentions(said, "one buffer on device 0", "-Dcudajvm.traceLeaks=true");
    assertMentions(
        new ChildJvm().flags("-Dcudajvm.traceLeaks=true").run(Leak.class),
        "CudaBuffer.of(",
        "Leak.main(");
  }

  @Test
  @OnBoth
  void forgottenMemoryIsFreedUnlessItsAddressWasLent() throws Exception {
    String said = new ChildJvm().run(Forget.class);
    assertEquals(7, said.lines().filter(line -> line.contains("Never closed")).count(), said);
  }

  static final class Forget {
    record Pointer(CudaInts target) {}

    public static void main(String[] args) throws Exception {
      CudaDevice gpu = CudaDevice.get(0);
      CudaPinnedBuffer.allocate(gpu, 4).putInt(0, 1);
      CudaManagedBuffer.allocate(gpu, 4);
      CudaVirtualBuffer.reserve(gpu, 4).resize(4);
      CudaArray.allocate(gpu, CudaArrayDescriptor.of(CudaFormat.of(CudaFormat.Type.INT32, 1), 4));
      CudaRecords.of(gpu, new Pointer[] {new Pointer(CudaInts.zeros(gpu, 1))});
      CudaScope.run(gpu.getDefaultStream(), scope -> scope.addressOf(CudaInts.zeros(gpu, 2)));
      eventually(
          "only the lent buffer is left",
          () -> {
            System.gc();
            return openHandles().equals(List.of("buffer"));
          });
      Thread.sleep(300);
      assertEquals(8, gpu.getMemoryPool().getUsedBytes());
    }
  }

  static final class Leak {
    public static void main(String[] args) throws Exception {
      CudaDevice gpu = CudaDevice.get(0);
      CudaEvent.create(gpu).close();
      CudaMemory reachable = CudaBuffer.allocate(gpu, 8).slice(4);
      long address = CudaBuffer.of(gpu, new int[] {8}).getAddress();
      AtomicBoolean logged = new AtomicBoolean();
      Logger logger = Logger.getLogger("cudajvm");
      logger.setFilter(
          record -> {
            System.out.println(record.getMessage());
            Optional.ofNullable(record.getThrown()).ifPresent(Throwable::printStackTrace);
            logged.set(true);
            return false;
          });
      eventually(
          "the leak is logged",
          () -> {
            System.gc();
            return logged.get();
          });
      // Had it been private, it would be freed by now.
      Thread.sleep(300);
      assertArrayEquals(new int[] {8}, ints(CudaMemory.wrap(gpu, address, 4)));
      Reference.reachabilityFence(List.of(logger, reachable));
    }
  }

  @ParameterizedTest
  @OnBoth
  @ValueSource(strings = {"return", "exit"})
  void theJvmEndsWithWorkAndCallbacksPending(String way) throws Exception {
    assertEquals("", new ChildJvm().run(Leave.class, way));
  }

  static final class Leave {
    static final List<Object> KEPT = new ArrayList<>();

    public static void main(String[] args) throws InterruptedException {
      CudaDevice gpu = CudaDevice.get(0);
      CudaModule module = CudaModule.load(gpu, Kernels.image("kernels.ptx"));
      CudaBuffer buffer = CudaBuffer.of(gpu, new int[4 << 20]);
      CudaStream stream = CudaStream.create(gpu);
      KEPT.addAll(List.of(module, buffer, stream));
      stream.whenDone().join();
      for (int i = 0; i < 200; i++) {
        module.getFunction("putLater").launch(ONE.on(stream), buffer, 1, 1);
        stream.addCallback(Thread::yield);
      }
      // A kernel that would outlast the test, and threads that wait for it in every way.
      CudaPinnedBuffer pinned = CudaPinnedBuffer.allocate(gpu, 4);
      CudaMemoryPool pool = CudaMemoryPool.create(gpu);
      CudaBuffer pooled = pool.allocate(4, stream);
      CudaLaunch endless =
          module.getFunction("putLater").prepare(ONE.on(stream), pooled, 1, 600_000);
      CudaGraph graph =
          CudaGraph.capture(
              stream,
              capture -> {
                endless.launch();
                stream.addCallback(Thread::yield);
              });
      try (graph;
          CudaExecutableGraph executable = graph.instantiate()) {
        executable.launch(stream);
      }
      KEPT.addAll(List.of(pinned, pool, pooled));
      for (Runnable wait : List.<Runnable>of(gpu::synchronize, pinned::close, () -> ints(buffer))) {
        Thread thread = new Thread(wait);
        thread.setDaemon(true);
        thread.start();
      }
      Thread.sleep(100);
      if (args[0].equals("exit")) {
        System.exit(0);
      }
    }
  }
}
