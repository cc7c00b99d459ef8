package cudajvm;

import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import cudajvm.graph.CudaGraph;
import cudajvm.testing.Blocker;
import cudajvm.testing.DeviceTest;
import cudajvm.testing.OnBoth;
import cudajvm.testing.Task;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The waits that take a timeout. */
@OnBoth
class TimeoutTest extends DeviceTest {
  private final CudaStream stream = nonBlocking();
  private final CudaEvent event = keep(CudaEvent.create(gpu));
  private final Blocker blocker = blockerFor(stream);

  private interface TimedWait {
    boolean synchronize(Duration timeout) throws InterruptedException;
  }

  private TimedWait behindBlocker(String kind) {
    blocker.start();
    event.record(stream);
    return switch (kind) {
      case "stream" -> stream::synchronize;
      case "event" -> event::synchronize;
      default -> gpu::synchronize;
    };
  }

  @ParameterizedTest
  @ValueSource(strings = {"stream", "event", "device"})
  void itTellsWhetherTheWorkEnded(String kind) throws Exception {
    TimedWait wait = behindBlocker(kind);
    for (Duration timeout :
        List.of(Duration.ofSeconds(Long.MIN_VALUE), Duration.ZERO, Duration.ofMillis(20))) {
      assertFalse(wait.synchronize(timeout));
    }
    blocker.assertStillRunning();
    assertTrue(wait.synchronize(ChronoUnit.FOREVER.getDuration()));
    assertTrue(blocker.hasEnded());
    assertTrue(wait.synchronize(Duration.ZERO));
  }

  @ParameterizedTest
  @ValueSource(strings = {"stream", "event", "device"})
  void anInterruptEndsItBeforeOrDuringAndClearsTheFlag(String kind) throws Exception {
    TimedWait wait = behindBlocker(kind);
    Task.Work isInterrupted =
        () -> {
          assertThrows(InterruptedException.class, () -> wait.synchronize(Duration.ofHours(1)));
          assertFalse(Thread.interrupted());
        };
    Task waiter = Task.start(isInterrupted).awaitParked();
    waiter.interrupt();
    waiter.join();
    blocker.assertStillRunning();
    gpu.synchronize();
    Thread.currentThread().interrupt();
    isInterrupted.run();
  }

  @Test
  void aCaptureThatHoldsUpTheDeviceDoesNotHoldUpTheTimeout() {
    Task.Work timesOut = () -> assertFalse(gpu.synchronize(Duration.ofMillis(20)));
    keep(CudaGraph.capture(gpu, capture -> assertDoesNotThrow(Task.start(timesOut)::join)));
  }
}
