package cudajvm;

import static cudajvm.testing.Checks.assertFails;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;

import cudajvm.graph.CudaGraph;
import cudajvm.graph.CudaOperation;
import cudajvm.testing.Blocker;
import cudajvm.testing.Checks;
import cudajvm.testing.DeviceTest;
import cudajvm.testing.FakeDriver;
import cudajvm.testing.OnBoth;
import cudajvm.testing.OnFakeDriver;
import cudajvm.testing.OnGpu;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Small uploads, and downloads that give a future. */
class WithoutWaitingTest extends DeviceTest {
  private final CudaStream home = nonBlocking();
  private final CudaStream other = nonBlocking();
  private final Blocker blocker = blockerFor(home);

  private CudaInts atHome(int length) {
    return keep(CudaInts.allocate(home, length)).on(home);
  }

  private static int[] filled(int length, int value) {
    int[] values = new int[length];
    Arrays.fill(values, value);
    return values;
  }

  /** Asserts that the call ends only after the long kernel. */
  private <T> T waitsForBlocker(Supplier<T> call) {
    CompletableFuture<T> result = CompletableFuture.supplyAsync(call);
    assertThrows(TimeoutException.class, () -> result.get(100, TimeUnit.MILLISECONDS));
    blocker.assertStillRunning();
    return result.join();
  }

  @ParameterizedTest
  @OnBoth
  @ValueSource(ints = {1, 4097, 128 << 10})
  void anUploadTakesItsDataAndOtherStreamsComeAfterIt(int length) {
    CudaInts buffer = atHome(length);
    CudaInts copy = keep(CudaInts.allocate(other, length)).on(other);
    // The first upload pins memory, which waits for the device.
    buffer.copyFrom(new int[1]);
    blocker.start();

    int[] values = filled(length, 5);
    buffer.copyFrom(values);
    Arrays.fill(values, -1);
    copy.queueCopyFrom(buffer.on(other));

    blocker.assertStillRunning();
    assertArrayEquals(filled(length, 5), copy.toArray());
  }

  @Test
  @OnBoth
  void itBlocksWhileAnotherStreamUsesTheBuffer() {
    CudaInts buffer = atHome(4);
    blocker.start();
    buffer.fill(1);
    waitsForBlocker(
        () -> {
          buffer.on(other).copyFrom(filled(4, 2));
          return null;
        });
    assertArrayEquals(filled(4, 2), buffer.toArray());
  }

  @Test
  @OnBoth
  void anotherLibraryGetsTheAddressOnlyWhenTheDataIsThere() {
    CudaInts buffer = atHome(4);
    buffer.copyFrom(filled(4, 1));
    blocker.start();
    buffer.copyFrom(filled(4, 2));
    CudaMemory foreign =
        CudaMemory.wrap(gpu, waitsForBlocker(buffer.asBytes()::getAddress), 16).on(other);
    assertArrayEquals(filled(4, 2), ints(foreign));
  }

  @Test
  @OnGpu
  void aCaptureWaitsForThatToo() {
    CudaInts buffer = atHome(4);
    buffer.copyFrom(filled(4, 1));
    blocker.start();
    buffer.copyFrom(filled(4, 2));
    keep(waitsForBlocker(() -> CudaGraph.capture(gpu, capture -> buffer.asBytes().getAddress())));
  }

  @Test
  @OnGpu
  void aCallbackThatAsksForTheAddressLeavesTheUploadItsMemory() throws Exception {
    CudaInts buffer = atHome(1000);
    CudaInts later = keep(CudaInts.allocate(other, 100_000)).on(other);
    buffer.copyFrom(filled(1000, 1));
    blocker.start();
    buffer.copyFrom(filled(1000, 2));

    var uncaught = catchUncaught();
    other.addCallback(buffer.asBytes()::getAddress);
    Checks.assertMentions(uncaught.poll(5, TimeUnit.SECONDS).getMessage(), "must not call CUDA");
    // These go round all the memory that uploads have.
    for (int i = 0; i < 20; i++) {
      later.copyFrom(filled(100_000, 3));
      other.synchronize();
    }
    waitsForBlocker(buffer.asBytes()::getAddress);
    assertArrayEquals(filled(1000, 2), buffer.toArray());
  }

  @Test
  @OnBoth
  void uploadsThatFindNoRoomBlockAndLoseNothing() {
    Random random = new Random(1);
    List<CudaInts> buffers =
        IntStream.range(0, 400)
            .mapToObj(i -> atHome(1 + random.nextInt(1 << (1 + i % 17))))
            .toList();
    buffers.get(0).copyFrom(new int[1]);
    blocker.start();
    waitsForBlocker(
        () -> {
          buffers.forEach(it -> it.copyFrom(filled((int) it.getLength(), it.hashCode())));
          return null;
        });
    buffers.forEach(
        it -> assertArrayEquals(filled((int) it.getLength(), it.hashCode()), it.toArray()));
  }

  @Test
  @OnFakeDriver
  void aFailedPollOfAnEarlierUploadDoesNotFailALaterOne() {
    CudaInts buffer = atHome(4);
    blocker.start();
    // Each takes one of the 128 parts of the scratch memory, so that the next must poll them.
    for (int i = 0; i < 128; i++) {
      buffer.copyFrom(filled(4, i));
    }
    FakeDriver.fail("cuEventQuery", 0, 5000);
    waitsForBlocker(
        () -> {
          buffer.copyFrom(filled(4, -1));
          return null;
        });
    assertArrayEquals(filled(4, -1), buffer.toArray());
  }

  @Test
  @OnBoth
  void threadsShareTheMemoryForUploads() throws Exception {
    Checks.inParallel(
        6,
        index -> {
          Random random = new Random(index);
          try (CudaStream stream = CudaStream.createNonBlocking(gpu)) {
            for (int round = 0; round < 300; round++) {
              int[] values = filled(1 + random.nextInt(1 << random.nextInt(18)), random.nextInt());
              try (CudaInts buffer = CudaInts.allocate(stream, values.length)) {
                buffer.on(stream).copyFrom(values);
                assertArrayEquals(values, buffer.on(stream).toArray());
              }
            }
          }
          return null;
        });
  }

  @ParameterizedTest
  @OnBoth
  @ValueSource(ints = {3, 1 << 20})
  void aFutureHasWhatTheEarlierWorkLeftThoughTheBufferIsWrittenAndClosed(int length) {
    CudaInts buffer = CudaInts.allocate(home, length);
    blocker.start();
    buffer.on(home).fill(1);
    CompletableFuture<int[]> first = buffer.on(other).toArrayAsync();
    buffer.on(home).fill(2);
    CompletableFuture<int[]> second = buffer.on(home).slice(1).toArrayAsync();
    buffer.on(home).fill(3);
    buffer.close();

    assertFalse(first.isDone() || second.isDone());
    blocker.assertStillRunning();
    assertArrayEquals(filled(length, 1), first.join());
    assertArrayEquals(filled(length - 1, 2), second.join());
  }

  @Test
  @OnBoth
  void aFutureDoesNotWaitForLaterWork() {
    CudaInts buffer = atHome(100_000);
    buffer.fill(4);
    // The first staged copy pins memory, which waits for the device.
    buffer.toArray();
    CompletableFuture<int[]> values = buffer.toArrayAsync();
    blocker.start();
    assertArrayEquals(filled(100_000, 4), values.join());
    blocker.assertStillRunning();
  }

  @Test
  @OnGpu
  void aFutureComesAfterAGraphOnAnyStream() {
    CudaInts buffer = keep(CudaInts.of(gpu, new int[4]));
    CudaGraph graph = keep(CudaGraph.create(gpu));
    graph.add(CudaOperation.fill(buffer, 9));
    var executable = keep(graph.instantiate());
    blocker.start();
    executable.launch(home);
    CompletableFuture<int[]> values = buffer.on(other).toArrayAsync();
    blocker.assertStillRunning();
    assertArrayEquals(filled(4, 9), values.join());
  }

  private record Pair(int first, double second) {}

  @Test
  @OnBoth
  void everyKindOfElementComesInAFuture() {
    Pair[] pairs = {new Pair(1, 2), new Pair(3, 4)};
    assertArrayEquals(pairs, keep(CudaRecords.of(gpu, pairs)).toArrayAsync().join());
    assertArrayEquals(
        new float[] {0.5f}, keep(CudaHalves.of(gpu, new float[] {0.5f})).toArrayAsync().join());
    assertEquals(0, keep(CudaLongs.allocate(gpu, 0)).toArrayAsync().join().length);
  }

  @Test
  @OnBoth
  void aCancelledFutureFreesItsSnapshot() throws Exception {
    CudaInts buffer = atHome(4);
    List<String> before = openHandles();
    blocker.start();
    buffer.toArrayAsync().cancel(true);
    blocker.assertStillRunning();
    Checks.eventually("the snapshot is closed", () -> openHandles().equals(before));
  }

  @Test
  @OnGpu
  void aCaptureRefusesBothAndPinning() {
    CudaInts buffer = keep(CudaInts.allocate(gpu, 4));
    for (Runnable copy :
        List.<Runnable>of(buffer::toArrayAsync, () -> buffer.copyFrom(new int[4]), gpu::pinHeap)) {
      assertFails(
          IllegalStateException.class,
          () -> CudaGraph.capture(gpu, capture -> copy.run()),
          "cannot be captured");
    }
  }
}
