package cudajvm.internal.memory;

import cudajvm.CudaException;
import cudajvm.internal.bridge.Native;
import cudajvm.internal.runtime.Handle;
import cudajvm.internal.runtime.Shortage;
import cudajvm.internal.runtime.Waits;
import java.time.Duration;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongSupplier;

/** An allocation's wait for room in a pool's budget, or on its device. */
public final class Room {
  /** The value of a CUmemPool_attribute. */
  private static final int USED = 7;

  private static final long SHORTEST_PAUSE = 50_000;
  private static final long LONGEST_PAUSE = 4_000_000;

  /** A waiter pauses for this fraction of the time that it has waited. */
  private static final int PAUSE_DIVISOR = 16;

  /**
   * How long an allocation waits for open buffers to be closed.
   *
   * @param turn is fair and has one permit, so that small allocations cannot starve a large one
   */
  public record Patience(Semaphore turn, Duration timeout) {}

  private final Handle pool;
  private final long size;
  private final LongSupplier entry;
  private final long began = System.nanoTime();

  /** {@code entry} gives the new buffer's id, or 0 if the budget has no room. */
  Room(Handle pool, long size, LongSupplier entry) {
    this.pool = pool;
    this.size = size;
    this.entry = entry;
  }

  /** Waits only for the work on buffers that are closed. */
  long awaitClosed() {
    boolean hasCollected = false;
    while (true) {
      if (used() > budget() - size) {
        if (hasCollected || !Shortage.freeKnownLeaks()) {
          throw refusal("");
        }
        hasCollected = true;
      }
      long id = Shortage.retryingForId(entry);
      if (id != 0) {
        return id;
      }
      Waits.pause(pause());
    }
  }

  /** An interrupt ends the wait as the timeout does, and leaves the thread's flag set. */
  long await(Patience patience) {
    if (size > budget()) {
      throw refusal("");
    }
    long nanos = Math.max(0, TimeUnit.NANOSECONDS.convert(patience.timeout()));
    String within = " within " + TimeUnit.NANOSECONDS.toMillis(nanos) + " ms";
    try {
      if (!patience.turn().tryAcquire(nanos, TimeUnit.NANOSECONDS)) {
        throw refusal(within + ", since earlier allocations are still waiting");
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw refusal(" before an interrupt");
    }
    try (Shortage shortage = new Shortage()) {
      return awaitInTurn(shortage, nanos, within);
    } finally {
      patience.turn().release();
    }
  }

  private long awaitInTurn(Shortage shortage, long nanos, String within) {
    while (true) {
      long tried = System.nanoTime();
      RuntimeException failure = null;
      try {
        long id = entry.getAsLong();
        if (id != 0) {
          return id;
        }
      } catch (RuntimeException e) {
        if (!Shortage.isOutOfMemory(e) || size > Native.deviceTotalMemory(pool.device())) {
          throw e;
        }
        failure = e;
      }
      long now = System.nanoTime();
      long left = nanos - (now - began);
      if (left <= 0 || Thread.currentThread().isInterrupted()) {
        throw failure != null ? failure : refusal(left <= 0 ? within : " before an interrupt");
      } else if (failure == null || !shortage.relieve(left)) {
        // A try that the device refuses takes all its free memory for a moment, so those are rare.
        LockSupport.parkNanos(Room.class, Math.min(left, Math.max(pause(), 4 * (now - tried))));
      }
    }
  }

  private long pause() {
    long waited = System.nanoTime() - began;
    return Math.max(SHORTEST_PAUSE, Math.min(LONGEST_PAUSE, waited / PAUSE_DIVISOR));
  }

  private long used() {
    return Native.poolAttribute(pool.id(), USED);
  }

  private long budget() {
    return Native.poolBudget(pool.id());
  }

  private RuntimeException refusal(String when) {
    try {
      Native.systemRaise(
          Shortage.OUT_OF_MEMORY,
          "Could not allocate %s bytes from a pool%s: its budget is %s bytes, of which open buffers have %s"
              .formatted(size, when, budget(), used()));
      throw new AssertionError("The entry always throws");
    } catch (CudaException e) {
      return e;
    }
  }
}
