package cudajvm;

import static cudajvm.testing.Checks.assertFails;
import static cudajvm.testing.Checks.assertMentions;
import static cudajvm.testing.Checks.eventually;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;

import cudajvm.testing.DeviceTest;
import cudajvm.testing.OnBoth;
import cudajvm.testing.OnGpu;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class CudaStreamTest extends DeviceTest {
  private final CudaStream stream = keep(CudaStream.create(gpu));
  private final BlockingQueue<Throwable> uncaught = catchUncaught();

  @Test
  @OnBoth
  void flagsAndPrioritiesAreReadBack() {
    assertFalse(stream.isNonBlocking());
    assertEquals(0, stream.getPriority());
    assertEquals(-2, keep(CudaStream.create(gpu, -2)).getPriority());
    CudaStream urgent = keep(CudaStream.createNonBlocking(gpu, Integer.MIN_VALUE));
    assertTrue(urgent.isNonBlocking());
    assertEquals(gpu.getGreatestStreamPriority(), urgent.getPriority());
  }

  @Test
  @OnBoth
  void theDefaultStreamCannotBeClosed() {
    gpu.getDefaultStream().close();
    gpu.getDefaultStream().synchronize();
    assertTrue(gpu.getDefaultStream().isDone());
  }

  @Test
  @OnBoth
  void tenThousandCallbacksRunInOrderWhateverSomeOfThemDo() {
    List<Integer> order = Collections.synchronizedList(new ArrayList<>());
    RuntimeException thrown = new RuntimeException("on purpose");
    for (int i = 0; i < 10_000; i++) {
      int index = i;
      stream.addCallback(
          () -> {
            order.add(index);
            if (index == 17) {
              throw thrown;
            } else if (index == 18) {
              stream.synchronize();
            }
          });
      if (i % 2500 == 0) {
        System.gc();
      }
    }
    stream.synchronize();
    assertEquals(IntStream.range(0, 10_000).boxed().toList(), order);
    assertSame(thrown, uncaught.poll());
    CudaException refused = assertInstanceOf(CudaException.class, uncaught.poll());
    assertEquals(800, refused.getCode());
    assertMentions(refused.getMessage(), "callback must not call CUDA");
    assertNull(uncaught.poll());
  }

  @Test
  @OnBoth
  void aCallbackMayCloseThingsAndIsThenLetGo() throws Exception {
    CudaBuffer buffer = allocate(4);
    Runnable action = buffer::close;
    WeakReference<Runnable> watched = new WeakReference<>(action);
    stream.addCallback(action);
    stream.addCallback(stream::close);
    action = null;
    gpu.synchronize();
    assertFails(IllegalStateException.class, buffer::getAddress);
    assertNull(uncaught.poll());
    eventually(
        "the callback is collected",
        () -> {
          System.gc();
          return watched.get() == null;
        });
  }

  @Test
  @OnBoth
  void aFutureWaitsForEarlierWorkAndItsDependentsMayCallCuda() throws Exception {
    CudaBuffer buffer = keep(CudaBuffer.of(gpu, new int[] {3}));
    CompletableFuture<Void> gate = new CompletableFuture<>();
    stream.addCallback(gate::join);
    CompletableFuture<int[]> result;
    try {
      result =
          stream
              .whenDone()
              .thenApply(
                  done -> {
                    stream.whenDone().join();
                    return ints(buffer);
                  });
      assertFalse(stream.isDone());
      assertFalse(result.isDone());
    } finally {
      gate.complete(null);
    }
    assertArrayEquals(new int[] {3}, result.get(30, TimeUnit.SECONDS));
  }

  @Test
  @OnBoth
  void timingNeedsTwoRecordedEventsWithTiming() {
    CudaEvent timed = keep(CudaEvent.create(gpu));
    CudaEvent untimed = keep(CudaEvent.createWithoutTiming(gpu));
    assertTrue(timed.isDone());
    assertFails(CudaException.class, () -> timed.elapsedSince(timed), "must have been recorded");
    timed.record(stream);
    untimed.record();
    untimed.synchronize();
    assertFails(CudaException.class, () -> untimed.elapsedSince(timed), "with timing");
  }

  @Test
  @OnGpu
  void eventsTimeWorkAndOrderStreams() {
    CudaBuffer first = keep(CudaBuffer.of(gpu, new int[1]));
    CudaBuffer second = allocate(4);
    CudaStream other = keep(CudaStream.createNonBlocking(gpu));
    CudaEvent start = keep(CudaEvent.create(gpu));
    CudaEvent end = keep(CudaEvent.create(gpu));
    CudaFunction later = kernel("putLater");
    start.record(stream);
    later.launch(ONE.on(stream), first, 9, 500);
    end.record(stream);
    other.waitFor(end);
    second.on(other).copyFrom(first);
    assertFalse(end.isDone() || other.isDone());
    assertFails(CudaException.class, () -> end.elapsedSince(start), "Synchronize both");
    assertArrayEquals(new int[] {9}, ints(second.on(other)));
    assertTrue(end.elapsedSince(start).toMillis() >= 499);
  }

  @Test
  @OnGpu
  void workAndFuturesOutliveTheirStream() throws Exception {
    CudaBuffer out = allocate(4);
    kernel("putLater").launch(ONE.on(stream), out, 4, 200);
    CompletableFuture<Void> done = stream.whenDone();
    stream.close();
    done.get(30, TimeUnit.SECONDS);
    assertArrayEquals(new int[] {4}, ints(out.on(keep(CudaStream.createNonBlocking(gpu)))));
  }
}
