package cudajvm.internal.runtime;

import cudajvm.internal.bridge.Callback;
import cudajvm.internal.bridge.Native;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongSupplier;

/**
 * Where every thread waits for the GPU. No entry does: it spins briefly, and returns a ticket
 * unless that was enough. The waiter then polls the ticket, and parks for as long as each poll
 * says, which frees a virtual thread's carrier. wait.rs has the schedule.
 */
public final class Waits {
  /**
   * Changed under the class's lock, which unlike an atomic takes no call that could overflow the
   * stack.
   */
  private static volatile int waiters;

  private Waits() {}

  /** Ignores interrupts, and keeps the thread's flag. */
  public static void await(long ticket) {
    if (ticket != 0) {
      awaitFor(ticket, Long.MAX_VALUE);
    }
  }

  /**
   * Returns whether the wait ended within so many nanoseconds. If not, the ticket stays valid. It
   * ignores interrupts, and keeps the thread's flag.
   */
  public static boolean awaitFor(long ticket, long nanos) {
    long began = System.nanoTime();
    boolean interrupted = false;
    try {
      while (!poll(ticket, nanos - (System.nanoTime() - began))) {
        interrupted |= Thread.interrupted();
        if (System.nanoTime() - began >= nanos) {
          return false;
        }
      }
      return true;
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  /** Begins a wait, and returns whether it ended in time. */
  public static boolean await(LongSupplier begin, Duration timeout) throws InterruptedException {
    long nanos = TimeUnit.NANOSECONDS.convert(timeout);
    if (Thread.interrupted()) {
      throw new InterruptedException();
    }
    long ticket = begin.getAsLong();
    if (ticket == 0 || poll(ticket, nanos)) {
      return true;
    }
    Native.waitCancel(ticket);
    if (Thread.interrupted()) {
      throw new InterruptedException();
    }
    return false;
  }

  /**
   * Comes before a call that would wait for the device inside the driver, and stall other threads.
   */
  public static void awaitOutsideDriver(int device) {
    await(Native.deviceWaitOutsideDriver(device));
  }

  /** Parks for so long. It ignores interrupts, and keeps the thread's flag. */
  public static void pause(long nanos) {
    boolean interrupted = false;
    for (long end = System.nanoTime() + nanos; end - System.nanoTime() > 0; ) {
      interrupted |= Thread.interrupted();
      LockSupport.parkNanos(Waits.class, end - System.nanoTime());
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  /** Returns false if the time has run out, or the thread is interrupted. */
  @SuppressWarnings("ThreadPriorityCheck") // Yielding lets other virtual threads have the carrier.
  private static boolean poll(long ticket, long timeout) {
    long began = System.nanoTime();
    synchronized (Waits.class) {
      waiters++;
    }
    try {
      for (long pause; (pause = Native.waitPoll(ticket, waiters - 1)) >= 0; ) {
        long waited = System.nanoTime() - began;
        if (waited >= timeout || Thread.currentThread().isInterrupted()) {
          return false;
        } else if (pause == 0) {
          Thread.yield();
        } else {
          Callback.requireNoneIsExiting();
          LockSupport.parkNanos(Waits.class, Math.min(pause, timeout - waited));
        }
      }
      return true;
    } finally {
      synchronized (Waits.class) {
        waiters--;
      }
    }
  }
}
