package cudajvm.internal.runtime;

import cudajvm.CudaException;
import cudajvm.internal.bridge.Native;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;
import java.util.function.Predicate;
import java.util.function.Supplier;

/**
 * One call's search for memory. It waits for what was closed, takes back what the devices' pools
 * keep, and at last frees what was forgotten. The call is tried again all the while, so it waits
 * only until there is enough. The caller holds no lock.
 */
public final class Shortage implements AutoCloseable {
  public static final int OUT_OF_MEMORY = 2;

  /** A release can set off others, such as a graph's of its buffers, so one drain may not do. */
  private static final int MOST_DRAINS = 3;

  /** A try that fails can take 40 ms, so the pause between two is a multiple of that time. */
  private static final int PAUSE_FOR_EACH_TRY = 4;

  private static final long SHORTEST_PAUSE = 1_000_000;

  /** That of the drain under way, or 0. */
  private long ticket;

  private int drains;
  private boolean hasCollected;
  private long lastTry = System.nanoTime();

  public static boolean isOutOfMemory(RuntimeException failure) {
    return failure instanceof CudaException status && status.getCode() == OUT_OF_MEMORY;
  }

  /** Makes the call, again and again if memory is short. */
  public static <T> T retrying(Supplier<T> call) {
    return retrying(call, Shortage::isOutOfMemory);
  }

  /** The same, for whichever failures the release of closed objects can cure. */
  public static <T> T retrying(Supplier<T> call, Predicate<RuntimeException> isCurable) {
    try {
      return call.get();
    } catch (RuntimeException e) {
      return retry(e, call, isCurable);
    }
  }

  /** As {@link #retrying}, without boxing the number, which could fail and lose it. */
  public static long retryingForId(LongSupplier entry) {
    try {
      return entry.getAsLong();
    } catch (RuntimeException e) {
      long[] id = new long[1];
      retry(
          e,
          () -> {
            id[0] = entry.getAsLong();
            return id;
          });
      return id[0];
    }
  }

  /** For a call that has failed once. It throws the failure unless that is a lack of memory. */
  public static <T> T retry(RuntimeException first, Supplier<T> call) {
    return retry(first, call, Shortage::isOutOfMemory);
  }

  private static <T> T retry(
      RuntimeException first, Supplier<T> call, Predicate<RuntimeException> isCurable) {
    RuntimeException failure = first;
    try (Shortage shortage = new Shortage()) {
      while (isCurable.test(failure) && shortage.relieve()) {
        try {
          return call.get();
        } catch (RuntimeException e) {
          failure = e;
        }
      }
    }
    throw failure;
  }

  /** Returns whether there is enough in the end. */
  public static boolean relieveUntil(BooleanSupplier isEnough) {
    try (Shortage shortage = new Shortage()) {
      while (!isEnough.getAsBoolean()) {
        if (!shortage.relieve()) {
          return false;
        }
      }
      return true;
    }
  }

  /**
   * For a limit that is met in ordinary use, and so must not cost a collection each time. Returns
   * whether the program is one that forgets buffers, which are then freed.
   */
  public static boolean freeKnownLeaks() {
    boolean leaks = LeakWatch.hasFoundLeaks();
    if (leaks) {
      LeakWatch.freeForgotten();
    }
    return leaks;
  }

  /** Returns false if nothing is left to try. */
  private boolean relieve() {
    return relieve(Long.MAX_VALUE);
  }

  /** As {@link #relieve()}, but it waits for the GPU only so many nanoseconds. */
  public boolean relieve(long nanos) {
    long pause = Math.max(SHORTEST_PAUSE, PAUSE_FOR_EACH_TRY * (System.nanoTime() - lastTry));
    // With no backlog one more try is still due: the last release may have ended just now.
    if (ticket == 0 && (drains == MOST_DRAINS || (!drain() && drains > 1))) {
      if (hasCollected) {
        return false;
      }
      hasCollected = true;
      LeakWatch.freeForgotten();
      drains = 0;
      drain();
    }
    if (ticket != 0 && Waits.awaitFor(ticket, Math.min(pause, nanos))) {
      ticket = 0;
    }
    DevicePool.trimAll();
    lastTry = System.nanoTime();
    return true;
  }

  private boolean drain() {
    drains++;
    ticket = Native.backlogDrain();
    return ticket != 0;
  }

  @Override
  public void close() {
    if (ticket != 0) {
      Native.waitCancel(ticket);
    }
  }
}
