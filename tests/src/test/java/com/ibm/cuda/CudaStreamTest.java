package com.ibm.cuda;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import cudajvm.testing.OnBoth;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;

class CudaStreamTest extends DropInTest {
  @Test
  @OnBoth
  void flagsAreTheDriversToJudge() throws CudaException {
    CudaStream stream = keep(new CudaStream(DEVICE, CudaStream.FLAG_NON_BLOCKING, -100));
    assertEquals(
        List.of(1, DEVICE.getGreatestStreamPriority()),
        List.of(stream.getFlags(), stream.getPriority()));
    assertEquals(0, keep(new CudaStream(DEVICE)).getFlags());
    assertCode(11, () -> new CudaStream(DEVICE, 2, 0));
    assertCode(11, () -> new CudaStream(DEVICE, 1 << 20, 0));
    assertCode(11, () -> new CudaEvent(DEVICE, CudaEvent.FLAG_INTERPROCESS));
    assertCode(11, () -> new CudaEvent(DEVICE, 8));
    CudaEvent untimed = keep(new CudaEvent(DEVICE, 7));
    CudaEvent unrecorded = keep(new CudaEvent(DEVICE));
    untimed.record(DEVICE);
    untimed.synchronize();
    assertCode(33, () -> untimed.elapsedTimeSince(untimed));
    assertCode(33, () -> unrecorded.elapsedTimeSince(unrecorded));
  }

  @Test
  @OnBoth
  void pendingWorkIsACodeToQueryAndAFailureToTiming() throws CudaException {
    CudaStream stream = keep(new CudaStream(DEVICE));
    CudaStream follower = keep(new CudaStream(DEVICE, CudaStream.FLAG_NON_BLOCKING, 0));
    CudaEvent start = keep(new CudaEvent(DEVICE));
    CudaEvent end = keep(new CudaEvent(DEVICE));
    CompletableFuture<Void> gate = new CompletableFuture<>();
    start.record(stream);
    stream.addCallback(gate::join);
    try {
      end.record(stream);
      follower.waitFor(end);
      assertEquals(List.of(34, 34, 34), List.of(stream.query(), end.query(), follower.query()));
      assertCode(34, () -> end.elapsedTimeSince(start));
    } finally {
      gate.complete(null);
    }
    follower.synchronize();
    assertEquals(List.of(0, 0), List.of(stream.query(), end.query()));
    assertTrue(end.elapsedTimeSince(start) >= 0);
  }

  @Test
  @OnBoth
  void callbacksRunOnTheNamedDaemonAndTheirFailuresAreReported() throws CudaException {
    List<Object> seen = new CopyOnWriteArrayList<>();
    Thread.UncaughtExceptionHandler before = Thread.getDefaultUncaughtExceptionHandler();
    Thread.setDefaultUncaughtExceptionHandler((thread, e) -> seen.add(e.getMessage()));
    keep(() -> Thread.setDefaultUncaughtExceptionHandler(before));
    CudaStream stream = keep(new CudaStream(DEVICE));
    stream.addCallback(() -> seen.add(Thread.currentThread().getName()));
    stream.addCallback(
        () -> {
          throw new IllegalStateException("on purpose");
        });
    stream.addCallback(() -> seen.add(stream.query()));
    DEVICE.addCallback(() -> seen.add(Thread.currentThread().isDaemon()));
    DEVICE.synchronize();
    assertEquals(List.of("cuda4j-callback", "on purpose", 70, true), seen);
  }

  @Test
  @OnBoth
  void aClosedOneIsRefusedAsReceiverAndAsArgument() throws CudaException {
    CudaStream stream = new CudaStream(DEVICE);
    CudaEvent event = new CudaEvent(DEVICE);
    stream.close();
    stream.close();
    event.close();
    event.close();
    assertThrows(NullPointerException.class, () -> stream.addCallback(null));
    assertClosed(() -> stream.addCallback(() -> {}));
    assertClosed(stream::query);
    assertClosed(stream::getFlags);
    assertClosed(stream::synchronize);
    assertClosed(event::query);
    assertClosed(() -> event.record(DEVICE));
    assertClosed(() -> keep(new CudaStream(DEVICE)).waitFor(event));
    assertClosed(() -> keep(new CudaEvent(DEVICE)).record(stream));
    assertClosed(() -> keep(new CudaEvent(DEVICE)).elapsedTimeSince(event));
  }
}
