package cudajvm.internal.runtime;

import cudajvm.internal.support.DaemonThreads;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Completes the futures whose streams are done, on a few threads. A future's dependent may block,
 * even for another future, so a thread is added whenever the queue stands still. Only a few slow
 * fetches run at once, since more threads would not make them faster, and quick ones pass them.
 */
final class CompletionThreads implements Runnable {
  private static final int FEW = 4;
  private static final long STANDSTILL = TimeUnit.MILLISECONDS.toNanos(1);
  private static final long PAUSE_FOR_HEAP = TimeUnit.MILLISECONDS.toNanos(100);

  private final Completion.Chain quick = new Completion.Chain();
  private final Completion.Chain slow = new Completion.Chain();
  private int threads;
  private int slowFetches;

  /** When a thread last started or took a completion, by {@link System#nanoTime}. */
  private long lastProgress;

  synchronized void add(Completion<?> completion) {
    (completion.isSlow() ? slow : quick).add(completion);
  }

  /**
   * Starts a thread if the queue needs one. Returns the nanoseconds until it must be asked again.
   */
  long startIfNeeded() {
    synchronized (this) {
      if (quick.isEmpty() && slow.isEmpty()) {
        return Long.MAX_VALUE;
      }
      long now = System.nanoTime();
      boolean hasWork = !quick.isEmpty() || slowFetches < FEW;
      if (!hasWork || (threads >= FEW && now - lastProgress < STANDSTILL)) {
        return STANDSTILL;
      }
      threads++;
      lastProgress = now;
    }
    try {
      DaemonThreads.COMPLETION.execute(this);
      return STANDSTILL;
    } catch (OutOfMemoryError e) {
      synchronized (this) {
        threads--;
      }
      return PAUSE_FOR_HEAP;
    }
  }

  @Override
  public void run() {
    for (Completion<?> completion = take(); completion != null; completion = take()) {
      while (!trySettle(completion)) {
        LockSupport.parkNanos(PAUSE_FOR_HEAP);
      }
      if (completion.isSlow()) {
        synchronized (this) {
          slowFetches--;
        }
      }
      while (!tryComplete(completion)) {
        LockSupport.parkNanos(PAUSE_FOR_HEAP);
      }
      // One future's dependent must not interrupt the next one's.
      Thread.interrupted();
    }
  }

  /** Null ends the thread's turn. */
  private synchronized @Nullable Completion<?> take() {
    Completion<?> taken = quick.removeAfter(quick.head);
    if (taken == null && slowFetches < FEW && !slow.isEmpty()) {
      slowFetches++;
      taken = slow.removeAfter(slow.head);
    }
    if (taken == null) {
      threads--;
    } else {
      lastProgress = System.nanoTime();
    }
    return taken;
  }

  private static boolean trySettle(Completion<?> completion) {
    try {
      completion.settle();
      return true;
    } catch (OutOfMemoryError e) {
      return false;
    }
  }

  private static boolean tryComplete(Completion<?> completion) {
    try {
      completion.complete();
      return true;
    } catch (OutOfMemoryError e) {
      return false;
    }
  }
}
