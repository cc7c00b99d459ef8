package cudajvm;

import static cudajvm.testing.Checks.assertFails;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import cudajvm.debug.CudaDebugMode;
import cudajvm.testing.Blocker;
import cudajvm.testing.Checks;
import cudajvm.testing.DeviceTest;
import cudajvm.testing.OnBoth;
import cudajvm.testing.Task;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.Test;

@OnBoth
class PoolBudgetTest extends DeviceTest {
  private static final Duration LONG = Duration.ofSeconds(20);

  private final CudaMemoryPool pool = keep(CudaMemoryPool.create(gpu));
  private final CudaStream stream = nonBlocking();

  PoolBudgetTest() {
    assertEquals(Long.MAX_VALUE, pool.getBudget());
    pool.setBudget(1000);
  }

  @Test
  void whatDoesNotFitIsRefusedAndChangesNothing() throws Exception {
    keep(pool.allocate(600));
    assertFails(
        CudaException.class,
        () -> pool.allocate(401),
        "401 bytes",
        "budget is 1000 bytes",
        "have 600",
        "OUT_OF_MEMORY");
    assertFails(
        CudaException.class,
        () -> pool.allocate(401, stream, Duration.ofMillis(20)),
        "within 20 ms");
    assertFails(
        CudaException.class,
        () -> pool.allocate(1001, stream, Duration.ofDays(1)),
        "budget is 1000");
    assertFails(IllegalArgumentException.class, () -> pool.setBudget(-1), "-1 bytes");
    try (CudaDebugMode guards = CudaDebugMode.turnOn()) {
      pool.allocate(400, stream, Duration.ZERO).close();
    }
    assertEquals(List.of(600L, 1000L), List.of(pool.getUsedBytes(), pool.getPeakUsedBytes()));
    pool.setBudget(600);
    assertThrows(CudaException.class, () -> pool.allocate(400));
  }

  @Test
  void aClosedBufferCountsUntilItsWorkIsDone() throws Exception {
    Blocker blocker = blockerFor(stream).start();
    try (CudaBuffer former = pool.allocate(1000, stream)) {
      former.on(stream).fillByte((byte) 1);
    }
    // That stream's own next buffer comes after the work anyway.
    try (CudaBuffer next = pool.allocate(900, stream)) {
      next.on(stream).fillByte((byte) 2);
    }
    Task allocation = Task.start(() -> keep(pool.allocate(500))).awaitParked();
    blocker.assertStillRunning();
    allocation.join();
  }

  @Test
  void waitersAreServedInTurnAsBuffersAreClosed() throws Exception {
    CudaBuffer first = keep(pool.allocate(700));
    BlockingQueue<CudaBuffer> served = new LinkedBlockingQueue<>();
    Task large = Task.start(() -> served.add(keep(pool.allocate(900, stream, LONG)))).awaitParked();
    Task small = Task.start(() -> served.add(keep(pool.allocate(200, stream, LONG)))).awaitParked();
    first.close();
    large.join();
    assertFalse(small.letRun().isDone());
    served.take().close();
    small.join();
    assertEquals(200, served.take().getSize());
  }

  @Test
  void anInterruptEndsTheWait() throws Exception {
    keep(pool.allocate(1000));
    Task waiter =
        Task.start(
            () -> {
              assertThrows(InterruptedException.class, () -> pool.allocate(1, stream, LONG));
              assertFalse(Thread.interrupted());
            });
    waiter.awaitParked().interrupt();
    waiter.join();
  }

  @Test
  void tenantsShareABudgetThroughArenas() throws Exception {
    Checks.inParallel(
        6,
        index -> {
          try (CudaStream own = CudaStream.createNonBlocking(gpu)) {
            for (int round = 0; round < 50; round++) {
              try (CudaArena arena = CudaArena.create(pool, own, LONG)) {
                CudaInts values = arena.ints(100 + index);
                values.on(own).slice(1).fill(round);
                assertEquals(List.of(0, round), List.of(values.get(0), values.get(1)));
              }
            }
          }
          return null;
        });
    assertTrue(pool.getPeakUsedBytes() <= 1000);
    assertEquals(0, pool.getUsedBytes());
  }

  @Test
  void theDevicesPoolLimitsAllTypedBuffers() {
    CudaMemoryPool own = gpu.getMemoryPool();
    own.close();
    keep(() -> own.setBudget(Long.MAX_VALUE));
    own.setBudget(own.getUsedBytes() + 400);
    keep(CudaFloats.allocate(gpu, 100));
    assertFails(CudaException.class, () -> CudaBytes.zeros(gpu, 1), "budget");
  }
}
