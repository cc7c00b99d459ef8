package cudajvm;

import static cudajvm.testing.Checks.eventually;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import cudajvm.graph.CudaGraph;
import cudajvm.graph.CudaOperation;
import cudajvm.testing.Blocker;
import cudajvm.testing.ChildJvm;
import cudajvm.testing.DeviceTest;
import cudajvm.testing.Kernels;
import cudajvm.testing.OnBoth;
import cudajvm.testing.Slow;
import cudajvm.testing.Task;
import cudajvm.texture.CudaArray;
import cudajvm.texture.CudaArrayDescriptor;
import cudajvm.texture.CudaFormat;
import cudajvm.texture.CudaSampler;
import cudajvm.texture.CudaTexture;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Running out of stack or heap at any point does no lasting damage. */
@OnBoth
@Slow
class JvmErrorsTest {
  private static boolean isHeapFull;

  /** Each opens things, uses them and closes them. */
  private static Map<String, Runnable> flows(CudaDevice gpu) {
    CudaImage image = Kernels.image("callee.ptx");
    CudaArrayDescriptor shape = CudaArrayDescriptor.of(CudaFormat.of(CudaFormat.Type.INT32, 1), 4);
    int[] large = IntStream.range(0, 1 << 19).toArray();
    Map<String, Runnable> flows = new LinkedHashMap<>();
    flows.put(
        "copies",
        () -> {
          try (CudaBuffer buffer = CudaBuffer.of(gpu, large)) {
            int[] seen = new int[5000];
            buffer.copyTo(seen, 0, 2);
            buffer.copyTo(seen);
            if (seen[4999] != 4999) {
              throw new IllegalStateException("Wrong data");
            }
          }
        });
    flows.put(
        "host memory",
        () -> {
          try (CudaPinnedBuffer pinned = CudaPinnedBuffer.allocate(gpu, 8)) {
            pinned.putInt(0, pinned.getInt(4));
            pinned.copyTo(new int[2]);
          }
        });
    flows.put(
        "streams",
        () -> {
          try (CudaStream stream = CudaStream.create(gpu);
              CudaEvent event = CudaEvent.create(gpu);
              CudaMemoryPool pool = CudaMemoryPool.create(gpu);
              CudaBuffer pooled = pool.allocate(4, stream)) {
            event.record(stream);
            CompletableFuture<Void> done = stream.whenDone();
            // A future is delayed until there is heap, which this very thread is holding.
            for (int tries = 0; isHeapFull && !done.isDone() && tries < 50; tries++) {
              LockSupport.parkNanos(1_000_000);
            }
            if (!isHeapFull || done.isDone()) {
              done.join();
            }
          }
        });
    flows.put(
        "refusal",
        () -> {
          try {
            gpu.getAttribute(99_999);
            throw new IllegalStateException("The failure was lost");
          } catch (CudaException expected) {
            gpu.getName();
          }
        });
    flows.put("code", () -> CudaModule.load(gpu, image).close());
    flows.put(
        "textures",
        () -> {
          try (CudaArray array = CudaArray.allocate(gpu, shape);
              CudaTexture texture = CudaTexture.of(array, CudaSampler.defaults())) {
            array.copyFrom(new int[4]);
          }
        });
    flows.put(
        "graphs",
        () -> {
          try (CudaGraph child =
                  CudaGraph.capture(gpu, capture -> capture.fork().addCallback(() -> {}));
              CudaGraph graph = CudaGraph.create(gpu)) {
            graph.add(CudaOperation.child(child));
            graph.instantiate().close();
          }
        });
    return flows;
  }

  private static void assertUnharmed(Map<String, Runnable> flows) throws Exception {
    assertEquals(List.of(), DeviceTest.openHandles());
    // With one lane lost for each error, these would hang.
    for (Runnable flow : flows.values()) {
      Task.start(flow::run).join();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"-Xint", "-Xmixed"})
  void aStackOverflowLeaksNothing(String mode) throws Exception {
    assertEquals("", new ChildJvm().flags(mode, "-Xss400k").run(Overflow.class));
  }

  static final class Overflow {
    private static int overflows;

    /** Tries the flow at every depth from the deepest on, until it has room. */
    private static void descend(Runnable flow) {
      try {
        descend(flow);
      } catch (StackOverflowError e) {
        overflows++;
        flow.run();
      }
    }

    public static void main(String[] args) throws Exception {
      Map<String, Runnable> flows = flows(CudaDevice.get(0));
      flows.values().forEach(Runnable::run);
      try (CudaBuffer buffer = CudaBuffer.allocate(CudaDevice.get(0), 1 << 20)) {
        int[] values = new int[20_000];
        for (int round = 0; round < 15; round++) {
          descend(() -> buffer.copyFrom(values));
          descend(() -> buffer.copyTo(values, 0, 1));
        }
      }
      for (Runnable flow : flows.values()) {
        for (int round = 0; round < 3; round++) {
          descend(flow);
        }
      }
      assertTrue(overflows > 200, "overflows: " + overflows);
      assertUnharmed(flows);
    }
  }

  @Test
  void aFullHeapLeaksNothing() throws Exception {
    assertEquals(
        "",
        new ChildJvm().flags("-Xmx16m", "-XX:+UseSerialGC", "-XX:-UseTLAB").run(Shortage.class));
  }

  /** Holds all of the heap, and lets go of it in crumbs. */
  private static final class Ballast {
    Object[] chain;

    void fill() {
      for (int length = 1 << 16; length > 0; length /= 4) {
        try {
          while (true) {
            Object[] link = new Object[length];
            link[0] = chain;
            chain = link;
          }
        } catch (OutOfMemoryError e) {
          // Smaller pieces fill the rest.
        }
      }
    }
  }

  static final class Shortage {
    public static void main(String[] args) throws Exception {
      // Other threads run out too.
      Thread.setDefaultUncaughtExceptionHandler((thread, e) -> {});
      Thread.currentThread().setUncaughtExceptionHandler((thread, e) -> e.printStackTrace());
      Map<String, Runnable> flows = flows(CudaDevice.get(0));
      flows.values().forEach(Runnable::run);
      Runnable[] all = flows.values().toArray(Runnable[]::new);
      byte[][] crumbs = new byte[40][160];
      Ballast ballast = new Ballast();
      // The first call needs heap, to link it.
      LockSupport.parkNanos(1);
      isHeapFull = true;
      ballast.fill();
      int failures = 0;
      for (int crumb = 0; crumb < crumbs.length; crumb++) {
        crumbs[crumb] = null;
        for (Runnable flow : all) {
          try {
            flow.run();
          } catch (OutOfMemoryError | IllegalArgumentException e) {
            // The second is from a try block that meets the JVM's one spare error twice.
            failures++;
          }
        }
      }
      ballast.chain = null;
      isHeapFull = false;
      assertTrue(failures > 10, "failures: " + failures);
      assertUnharmed(flows);
    }
  }

  @Test
  void futuresAndCallbacksOutlastAFullHeap() throws Exception {
    assertEquals(
        "",
        new ChildJvm().flags("-Xmx16m", "-XX:+UseSerialGC", "-XX:-UseTLAB").run(FullHeap.class));
  }

  static final class FullHeap {
    public static void main(String[] args) throws Exception {
      Thread.setDefaultUncaughtExceptionHandler((thread, e) -> {});
      Thread.currentThread().setUncaughtExceptionHandler((thread, e) -> e.printStackTrace());
      try (CudaStream stream = CudaStream.createNonBlocking(CudaDevice.get(0));
          CudaInts buffer = CudaInts.zeros(stream, 16);
          Blocker rehearsal = new Blocker(stream);
          Blocker blocker = new Blocker(stream)) {
        List<String> before = DeviceTest.openHandles();
        blocker.start();
        List<CompletableFuture<?>> futures = new ArrayList<>();
        for (int i = 0; i < 20; i++) {
          futures.add(stream.whenDone());
          futures.add(buffer.on(stream).toArrayAsync());
        }
        CountDownLatch called = new CountDownLatch(1);
        stream.addCallback(called::countDown);
        // The first call of each of these needs heap, to link it.
        rehearsal.release();
        Thread.sleep(1);
        byte[][] crumbs = new byte[50][32];
        Ballast ballast = new Ballast();
        ballast.fill();
        blocker.release();
        Thread.sleep(500);
        // With a little heap, a future gets part of the way.
        for (int crumb = 0; crumb < crumbs.length; crumb++) {
          crumbs[crumb] = null;
          Thread.sleep(20);
        }
        ballast.chain = null;
        eventually("all complete or fail", () -> futures.stream().allMatch(Future::isDone));
        assertTrue(called.await(20, TimeUnit.SECONDS));
        assertEquals(before, DeviceTest.openHandles());
        assertEquals(16, buffer.toArrayAsync().join().length);
      }
    }
  }
}
