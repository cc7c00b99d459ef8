package cudajvm;

import static cudajvm.testing.Checks.assertFails;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import cudajvm.testing.Blocker;
import cudajvm.testing.Checks;
import cudajvm.testing.DeviceTest;
import cudajvm.testing.FakeDriver;
import cudajvm.testing.Kernels;
import cudajvm.testing.OnBoth;
import cudajvm.testing.OnFakeDriver;
import cudajvm.testing.OnGpu;
import java.lang.management.ManagementFactory;
import java.lang.ref.WeakReference;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class CudaCallTest extends DeviceTest {
  private final CudaFunction idle = kernel("idle");
  private final CudaBuffer buffer = allocate(4);

  private CudaCall threePointers() {
    return idle.call(ONE).with(buffer).with(null).with(buffer);
  }

  @Test
  @OnFakeDriver
  void theDriverGetsWhatLaunchWouldGiveIt() {
    CudaGrid grid = CudaGrid.of(3, 64).on(nonBlocking());
    threePointers().with(1).launch();
    idle.launch(grid, null, buffer, buffer, -7);
    String expected = FakeDriver.lastLaunch();
    threePointers().with(2).launch();
    idle.call(grid).with(null).with(buffer).with(buffer).with(-7).launch();
    assertEquals(expected, FakeDriver.lastLaunch());
  }

  @Test
  @OnFakeDriver
  void everyChangeOfAPreparedLaunchCounts() {
    CudaStream[] streams = {nonBlocking(), gpu.getDefaultStream()};
    CudaBuffer[] buffers = {buffer, null, allocate(8)};
    CudaLaunch often = idle.prepare(ONE, buffer, buffer, buffer, 0);
    for (int i = 0; i < 300; i++) {
      CudaGrid grid = CudaGrid.of(1 + i % 5, 1 + i % 7).withSharedMemory(i % 4).on(streams[i % 2]);
      idle.prepare(grid, buffer, buffers[i % 3], buffer, i / 2).launch();
      String expected = FakeDriver.lastLaunch();
      often.setGrid(grid).set(1, buffers[i % 3]).set(3, i / 2).launch();
      assertEquals(expected, FakeDriver.lastLaunch());
    }
    buffers[2].close();
    assertFails(IllegalStateException.class, often::launch, "Argument 1 of idle is closed");
  }

  @Test
  @OnGpu
  void andTheKernelGetsEachOfThem() {
    CudaStream stream = nonBlocking();
    CudaBuffer out = allocate(4 * 300);
    CudaLaunch put = kernel("put").prepare(ONE.on(stream), out, 0);
    Blocker blocker = blockerFor(stream).start();
    for (int i = 0; i < 300; i++) {
      put.set(0, out.slice(4 * i)).set(1, 7 * i).launch();
    }
    blocker.assertStillRunning();
    assertArrayEquals(IntStream.range(0, 300).map(i -> 7 * i).toArray(), ints(out.on(stream)));
  }

  record Wide(long first, long second) {}

  record Padded(byte first, long second) {}

  @Test
  @OnFakeDriver
  void aRecordsPaddingKeepsNothingOfTheThreadsLastRecord() {
    String code = Kernels.HEADER + ".entry k(.param .align 8 .b8 p[16]) { ret; }";
    CudaFunction kernel = keep(CudaModule.load(gpu, CudaImage.of(code))).getFunction("k");
    kernel.launch(ONE, new Wide(-1, 3));
    kernel.launch(ONE, new Padded((byte) 1, 2));
    Checks.assertMentions(FakeDriver.lastLaunch(), " 01000000000000000200000000000000");
  }

  @Test
  @OnBoth
  void noArgumentOfAnEarlierCallStandsInForAMissingOne() {
    threePointers().with(1).launch();
    assertFails(
        IllegalArgumentException.class, threePointers()::launch, "takes 4 arguments, but 3");
    assertFails(IllegalArgumentException.class, () -> threePointers().with(1).with(2), "but 5");
    assertFails(
        IllegalArgumentException.class, () -> threePointers().with(1L), "must have 4 bytes");
    CudaCall once = threePointers().with(1);
    once.launch();
    assertFails(IllegalStateException.class, once::launch, "has been launched");
    assertFails(IllegalStateException.class, () -> once.with(1), "has been launched");
  }

  @Test
  @OnBoth
  void anArgumentThatWasClosedSinceTheLastCallIsNamed() {
    threePointers().with(1).launch();
    buffer.close();
    assertFails(
        IllegalStateException.class,
        () -> threePointers().with(1).launch(),
        "Argument 0 of idle is closed");
  }

  @Test
  @OnFakeDriver
  void aCallInsideAnotherLeavesThatAlone() {
    CudaCall outer = threePointers();
    idle.call(CudaGrid.of(9, 9)).with(null).with(null).with(null).with(0).launch();
    outer.with(5).launch();
    String given = FakeDriver.lastLaunch();
    idle.launch(ONE, buffer, null, buffer, 5);
    assertEquals(FakeDriver.lastLaunch(), given);
  }

  @Test
  @OnBoth
  void callsAllocateNothingAfterACollectionEither() {
    CudaFunction put = kernel("put");
    CudaMemory other = allocate(4);
    var threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
    long least = Long.MAX_VALUE;
    // Linking and compiling allocate on this thread now and then; one clean round is the proof.
    for (int round = 0; round < 5; round++) {
      System.gc();
      long before = threads.getCurrentThreadAllocatedBytes();
      threePointers().with(1000 + round).launch();
      put.call(ONE).with(other).with(2000 + round).launch();
      least = Math.min(least, threads.getCurrentThreadAllocatedBytes() - before);
    }
    assertEquals(0, least);
  }

  @Test
  @OnBoth
  void noThreadKeepsTheArguments() throws Exception {
    CudaMemory slice = buffer.slice(0, 4);
    WeakReference<Object> watch = new WeakReference<>(slice);
    idle.call(ONE).with(slice).with(null).with(null).with(0).launch();
    slice = null;
    Checks.eventually(
        "the argument is collected",
        () -> {
          System.gc();
          return watch.get() == null;
        });
  }
}
