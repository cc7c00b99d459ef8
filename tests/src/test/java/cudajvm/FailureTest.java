package cudajvm;

import static cudajvm.testing.Checks.assertFails;
import static cudajvm.testing.Checks.assertMentions;
import static cudajvm.testing.Checks.eventually;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import cudajvm.testing.ChildJvm;
import cudajvm.testing.DeviceTest;
import cudajvm.testing.FakeDriver;
import cudajvm.testing.Foreign;
import cudajvm.testing.Kernels;
import cudajvm.testing.OnBoth;
import cudajvm.testing.OnFakeDriver;
import cudajvm.testing.OnGpu;
import cudajvm.testing.Slow;
import cudajvm.texture.CudaArray;
import cudajvm.texture.CudaArrayDescriptor;
import cudajvm.texture.CudaFormat;
import java.lang.ref.Reference;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.logging.Logger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What happens when the driver fails. */
@Slow
class FailureTest extends DeviceTest {
  @Test
  @OnBoth
  void aFaultIsMarkedCitedAndFailsPendingFutures() throws Exception {
    assertEquals("", new ChildJvm().run(Fault.class));
  }

  static final class Fault {
    public static void main(String[] args) throws Exception {
      BlockingQueue<Throwable> uncaught = new LinkedBlockingQueue<>();
      Thread.setDefaultUncaughtExceptionHandler((thread, e) -> uncaught.add(e));
      Thread.currentThread().setUncaughtExceptionHandler((thread, e) -> e.printStackTrace());
      CudaDevice gpu = CudaDevice.get(0);
      CudaModule module = CudaModule.load(gpu, Kernels.image("kernels.ptx"));
      CudaStream stream = CudaStream.create(gpu);
      CudaBuffer buffer = CudaBuffer.of(gpu, new int[4 << 20]);
      assertFails(CudaException.class, () -> CudaBuffer.allocate(gpu, 1L << 50));

      // The gate keeps the fault from happening before everything is queued.
      CudaFunction put = module.getFunction("put");
      CompletableFuture<Void> gate = new CompletableFuture<>();
      CountDownLatch held = new CountDownLatch(1);
      stream.addCallback(
          () -> {
            held.countDown();
            gate.join();
          });
      held.await();
      put.launch(ONE.on(stream), null, 1);
      CountDownLatch called = new CountDownLatch(1);
      CompletableFuture<Void> pending = stream.whenDone();
      stream.addCallback(called::countDown);
      if (FakeDriver.isInUse()) {
        FakeDriver.fault(0, 700);
      }
      gate.complete(null);

      Throwable failure =
          assertThrows(ExecutionException.class, () -> pending.get(20, TimeUnit.SECONDS))
              .getCause();
      assertEquals(700, assertInstanceOf(CudaFaultException.class, failure).getCode());
      assertTrue(called.await(20, TimeUnit.SECONDS));
      assertInstanceOf(CudaFaultException.class, uncaught.poll(20, TimeUnit.SECONDS));
      assertFails(
          CudaFaultException.class,
          () -> CudaBuffer.allocate(gpu, 4),
          "allocate 4 bytes",
          "An earlier fault",
          "ILLEGAL_ADDRESS");
      assertFails(CudaFaultException.class, () -> ints(buffer), "An earlier fault");
      assertFails(CudaFaultException.class, () -> put.launch(ONE, buffer, 1), "An earlier fault");
      for (AutoCloseable object : List.of(buffer, module, stream)) {
        try {
          object.close();
        } catch (CudaFaultException e) {
          assertMentions(e.getMessage(), "An earlier fault");
        }
        object.close();
      }
      assertFails(IllegalStateException.class, buffer::getAddress);
    }
  }

  @Test
  @OnFakeDriver
  void aStatusThatMayBeAFaultIsNoneIfTheDeviceStillWorks() throws Exception {
    assertEquals("", new ChildJvm().run(FalseAlarm.class));
  }

  static final class FalseAlarm {
    public static void main(String[] args) {
      for (int status : new int[] {911, 5000}) {
        FakeDriver.fail("cuMemAlloc_v2", 0, status);
        CudaException e =
            assertFails(CudaException.class, () -> CudaBuffer.allocate(CudaDevice.get(0), 4));
        assertFalse(e.getMessage().contains("unusable"), e.getMessage());
      }
    }
  }

  @Test
  @OnBoth
  void aResetByAnotherLibraryIsFoundBeforeFreedMemoryIsTouched() throws Exception {
    assertEquals("", new ChildJvm().run(Reset.class));
  }

  static final class Reset {
    public static void main(String[] args) {
      CudaDevice gpu = CudaDevice.get(0);
      CudaBuffer buffer = CudaBuffer.of(gpu, new int[1 << 20]);
      buffer.copyFrom(new int[1]);
      CudaStream stream = CudaStream.create(gpu);
      CudaModule module = CudaModule.load(gpu, Kernels.image("kernels.ptx"));
      CudaLaunch launch = module.getFunction("bare").prepare(ONE.on(stream));
      Foreign.call("cuDevicePrimaryCtxReset_v2", 0);
      Foreign.get("cuDevicePrimaryCtxRetain", Foreign.OUT, 0);
      for (Runnable use :
          List.<Runnable>of(
              () -> buffer.copyFrom(new int[1]),
              () -> ints(buffer),
              launch::launch,
              stream::synchronize)) {
        assertFails(CudaFaultException.class, use::run, "Another library reset");
      }
      Reference.reachabilityFence(module);
    }
  }

  @ParameterizedTest
  @OnGpu
  @CsvSource({
    "CUDA_VISIBLE_DEVICES, '0,0'",
    "CUDA_VISIBLE_DEVICES, none",
    "CUDA_DEVICE_ORDER, fastest"
  })
  void aSettingThatKeepsTheDriverFromStartingIsNamed(String name, String value) throws Exception {
    assertMentions(
        new ChildJvm().environment(name, value).run(Reason.class),
        name + " is \"" + value + "\", and must");
  }

  static final class Reason {
    public static void main(String[] args) {
      System.out.print(Cuda.getUnavailableReason());
    }
  }

  @Test
  @OnFakeDriver
  void aStatusThatNobodyKnowsIsAnOrdinaryException() {
    FakeDriver.fail("cuMemAlloc_v2", 0, 5000);
    CudaException e =
        assertFails(CudaException.class, () -> allocate(4), "unrecognized error code");
    assertEquals(
        List.of(5000, "CUDA_ERROR_5000", ""), List.of(e.getCode(), e.getName(), e.getLog()));
  }

  @Test
  @OnBoth
  void runningOutOfMemoryTellsWhatWasAskedWhatIsFreeAndWhatIsHeld() throws Exception {
    String said = new ChildJvm().run(OutOfMemory.class);
    assertMentions(
        said,
        "allocate 1125899906842624 bytes",
        "holds 103 MiB there in buffers and arrays",
        "and 5 MiB of pinned");
    assertTrue(said.matches("(?s).*The device has [1-9]\\d+ of [1-9]\\d+ MiB free.*"), said);
    assertEquals(!FakeDriver.isInUse(), said.matches("(?s).* [1-9]\\d+ MiB in pools.*"), said);
  }

  static final class OutOfMemory {
    public static void main(String[] args) {
      CudaDevice gpu = CudaDevice.get(0);
      CudaBuffer.allocate(gpu, 7 << 20).close();
      CudaFormat pixels = CudaFormat.of(CudaFormat.Type.INT32, 1);
      try (CudaBuffer buffer = CudaBuffer.allocate(gpu, 99 << 20);
          CudaArray array = CudaArray.allocate(gpu, CudaArrayDescriptor.of(pixels, 1024, 1024));
          CudaPinnedBuffer pinned = CudaPinnedBuffer.allocate(gpu, 5 << 20);
          CudaMemoryPool pool = CudaMemoryPool.create(gpu);
          CudaBuffer pooled = pool.allocate(20 << 20)) {
        System.out.print(
            assertThrows(CudaException.class, () -> CudaBuffer.allocate(gpu, 1L << 50))
                .getMessage());
      }
    }
  }

  @Test
  @OnFakeDriver
  void closeThrowsTheDriversErrorOnceAndALateReleaseLogsIt() throws Exception {
    CudaEvent early = CudaEvent.create(gpu);
    CudaEvent late = CudaEvent.create(gpu);

    FakeDriver.fail("cuEventDestroy_v2", 0, 999);
    assertFails(CudaException.class, early::close, "destroy an event");
    early.close();

    BlockingQueue<String> logged = new LinkedBlockingQueue<>();
    Logger logger = Logger.getLogger("cudajvm");
    logger.setFilter(record -> !logged.add(record.getMessage()));
    keep(() -> logger.setFilter(null));
    FakeDriver.fail("cuEventDestroy_v2", 0, 999);
    gpu.getDefaultStream().addCallback(late::close);
    assertMentions(logged.poll(20, TimeUnit.SECONDS), "destroy an event", "999");
  }

  @Test
  @OnFakeDriver
  void aCopyFailsCleanlyWhenNoMemoryCanBePinned() throws Exception {
    assertEquals("", new ChildJvm().flags("-Dcudajvm.copyThreads=1").run(NothingToPin.class));
  }

  static final class NothingToPin {
    public static void main(String[] args) throws InterruptedException {
      for (int attempt = 0; attempt < 40; attempt++) {
        FakeDriver.fail("cuMemHostAlloc", 0, 2);
        assertFails(
            CudaException.class,
            () -> CudaBuffer.of(CudaDevice.get(0), new int[1000]),
            "pinned memory");
      }
      int[] values = IntStream.range(0, 4 << 20).toArray();
      for (int attempt = 0; attempt < 20; attempt++) {
        FakeDriver.fail("cuMemHostAlloc", attempt % 2, 2);
        assertFails(
            CudaException.class, () -> CudaBuffer.of(CudaDevice.get(0), values), "pinned memory");
        eventually("nothing stays pinned", () -> FakeDriver.pinnedBytes() == 0);
      }
      try (CudaBuffer buffer = CudaBuffer.of(CudaDevice.get(0), values)) {
        assertArrayEquals(values, ints(buffer));
      }
      assertEquals(6 << 20, FakeDriver.pinnedBytes(), "one thread takes one lane");
      CudaBuffer.of(CudaDevice.get(0), new int[1000]).close();
      assertEquals((6 << 20) + (4 << 20), FakeDriver.pinnedBytes());
    }
  }
}
