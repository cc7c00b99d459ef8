package cudajvm.testing;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import cudajvm.Cuda;
import cudajvm.CudaBuffer;
import cudajvm.CudaBytes;
import cudajvm.CudaDevice;
import cudajvm.CudaFloats;
import cudajvm.CudaFunction;
import cudajvm.CudaGrid;
import cudajvm.CudaImage;
import cudajvm.CudaMemory;
import cudajvm.CudaModule;
import cudajvm.CudaStream;
import cudajvm.blas.CudaBlas;
import cudajvm.compute.CudaCompute;
import cudajvm.debug.CudaDebugMode;
import cudajvm.internal.bridge.Native;
import cudajvm.internal.debug.ProbeTable;
import cudajvm.internal.runtime.Waits;
import cudajvm.junit.CudaTest;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.extension.TestInstancePreDestroyCallback;

/** A test that has a device, and must end with nothing open and no misuse of the driver. */
public abstract class DeviceTest {
  protected static final CudaGrid ONE = CudaGrid.of(1, 1);

  /** A disabled test is constructed, and so fills its fields, but has no {@code AfterEach}. */
  @RegisterExtension
  static final TestInstancePreDestroyCallback CLOSE_IF_DISABLED =
      context -> ((DeviceTest) context.getRequiredTestInstance()).closeKept();

  private static boolean hasAllocated;

  protected final CudaDevice gpu = CudaDevice.get(0);

  private final Deque<AutoCloseable> kept = new ConcurrentLinkedDeque<>();
  private CudaModule kernels;

  private final long strayBefore = strayObjectsAtStart();

  /** What failed tests have left, so that their failure is not repeated by every later one. */
  private final List<String> openBefore = openHandles();

  private static synchronized long strayObjectsAtStart() {
    if (!hasAllocated) {
      if (FakeDriver.isInUse()) {
        Cuda.getDevices().forEach(DeviceTest::makeWhatStaysForGood);
      } else {
        makeWhatStaysForGood(CudaDevice.get(0));
        // The first dot product loads a module.
        try (CudaFloats one = CudaFloats.of(CudaDevice.get(0), new float[1])) {
          CudaBlas.on(CudaDevice.get(0)).dot(one, one);
        }
      }
      hasAllocated = true;
    }
    // An object whose release is still queued would be counted, and be missing later. Freeing one
    // that is put off could also coincide with the start of a Blocker, and wait for that.
    Waits.await(Native.backlogDrain());
    Waits.await(Native.backlogDrain());
    return strayObjects();
  }

  /**
   * A device's first buffer makes a stream, its first typed one a pool, its first queued body a
   * table of failures, its first guarded one a spare stream, and its first graph in debug mode the
   * probes. None of them is the leak of the test that happens to come first.
   */
  private static void makeWhatStaysForGood(CudaDevice device) {
    CudaBuffer.allocate(device, 1).close();
    try (CudaBytes one = CudaBytes.of(device, new byte[1])) {
      CudaCompute.on(device.getDefaultStream()).forEach(1, i -> one.set(i, (byte) 1));
    }
    try (CudaDebugMode guarding = CudaDebugMode.turnOn()) {
      CudaBuffer.allocate(device, 2).close();
      ProbeTable.of(device.getOrdinal());
    }
  }

  /** Closes the object when the test ends. */
  protected <T extends AutoCloseable> T keep(T object) {
    kept.push(object);
    return object;
  }

  /** Collects what reaches the uncaught-exception handler until the test ends. */
  protected BlockingQueue<Throwable> catchUncaught() {
    BlockingQueue<Throwable> uncaught = new LinkedBlockingQueue<>();
    Thread.UncaughtExceptionHandler before = Thread.getDefaultUncaughtExceptionHandler();
    Thread.setDefaultUncaughtExceptionHandler((thread, e) -> uncaught.add(e));
    keep(() -> Thread.setDefaultUncaughtExceptionHandler(before));
    return uncaught;
  }

  /** Keeps a stream busy until the result is released, or the test ends. */
  protected Blocker blockerFor(CudaStream stream) {
    return keep(new Blocker(stream));
  }

  protected CudaStream nonBlocking() {
    return keep(CudaStream.createNonBlocking(gpu));
  }

  /** Skips the test on a card that has no clusters of so many blocks. */
  protected void assumeClustersOf(int blocks) {
    int major = gpu.getComputeCapability().getMajor();
    assumeTrue(major >= 9 && (blocks <= 8 || major <= 10), "The card has no such clusters");
  }

  protected CudaBuffer allocate(long size) {
    return keep(CudaBuffer.allocate(gpu, size));
  }

  protected CudaModule load(CudaImage image) {
    return keep(CudaModule.load(gpu, image));
  }

  /** The module of kernels.cu. */
  protected synchronized CudaModule kernels() {
    if (kernels == null) {
      kernels = load(Kernels.image("kernels.ptx"));
    }
    return kernels;
  }

  protected CudaFunction kernel(String name) {
    return kernels().getFunction(name);
  }

  protected static int[] ints(CudaMemory memory) {
    int[] values = new int[(int) (memory.getSize() / Integer.BYTES)];
    memory.copyTo(values);
    return values;
  }

  protected static long[] longs(CudaMemory memory) {
    long[] values = new long[(int) (memory.getSize() / Long.BYTES)];
    memory.copyTo(values);
    return values;
  }

  protected static byte[] bytes(CudaMemory memory) {
    byte[] values = new byte[(int) memory.getSize()];
    memory.copyTo(values);
    return values;
  }

  protected final void closeKept() throws Exception {
    // Some closes would wait for them.
    kept.stream().filter(Blocker.class::isInstance).forEach(it -> ((Blocker) it).release());
    while (!kept.isEmpty()) {
      kept.pop().close();
    }
  }

  @AfterEach
  protected final void nothingIsLeft() throws Exception {
    closeKept();
    List<String> open = new ArrayList<>(openHandles());
    if (getClass().isAnnotationPresent(CudaTest.class)) {
      // The extension closes the test's stream after this.
      open.remove("stream");
    }
    assertEquals(openBefore, open, "open handles");
    if (FakeDriver.isInUse()) {
      // A pool keeps closed buffers for a moment.
      Native.waitCancel(Native.backlogDrain());
      Checks.eventually("all is released", () -> strayObjects() == strayBefore);
      assertEquals("", FakeDriver.takeViolations());
    }
  }

  /** The staging slots and the typed buffers' pool stay for good. */
  public static List<String> openHandles() {
    return Stream.of(Native.openKinds())
        .filter(kind -> !kind.equals("staging slot") && !kind.equals("device's memory pool"))
        .sorted()
        .toList();
  }

  /** Each staging slot has one stream and one range of pinned memory. */
  private static long strayObjects() {
    long slots = Collections.frequency(List.of(Native.openKinds()), "staging slot");
    return FakeDriver.isInUse()
        ? FakeDriver.liveObjects() + FakeDriver.pinnedRanges() - 2 * slots
        : 0;
  }
}
