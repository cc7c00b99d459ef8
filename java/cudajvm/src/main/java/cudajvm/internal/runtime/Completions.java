package cudajvm.internal.runtime;

import cudajvm.internal.bridge.Native;
import cudajvm.internal.support.DaemonThreads;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Futures for the work of streams. One thread polls them all, so none depends on the driver's
 * thread for callbacks. It needs no heap for that.
 */
public final class Completions {
  /** Others add to it, and only the poller removes, both under its lock. */
  private static final Completion.Chain WAITING = new Completion.Chain();

  private static final CompletionThreads THREADS = new CompletionThreads();

  private static @Nullable Thread poller;

  private Completions() {}

  /** The completion's future, which follows the wait whose ticket {@code begin} gives. */
  public static <T> CompletableFuture<T> after(LongSupplier begin, Completion<T> completion) {
    Native.requireSpareStack();
    Thread thread = poller();
    completion.ticket = begin.getAsLong();
    synchronized (WAITING) {
      WAITING.add(completion);
    }
    LockSupport.unpark(thread);
    return completion.future;
  }

  private static Thread poller() {
    synchronized (WAITING) {
      if (poller == null) {
        Thread thread = new DaemonThreads("cudajvm-futures").newThread(Completions::pollForever);
        thread.start();
        poller = thread;
      }
      return poller;
    }
  }

  private static void pollForever() {
    while (true) {
      try {
        // A container may interrupt the threads that it finds, which would end all parking.
        Thread.interrupted();
        LockSupport.parkNanos(pollAll());
      } catch (OutOfMemoryError e) {
        // Linking a call for the first time can need heap. No future is lost by it.
      }
    }
  }

  /** Returns the nanoseconds until the next is due. */
  private static long pollAll() {
    long began = System.nanoTime();
    long pause = Long.MAX_VALUE;
    Completion<?> before = WAITING.head;
    for (Completion<?> each = before.next; each != null; each = before.next) {
      if (isOver(each, began)) {
        synchronized (WAITING) {
          WAITING.removeAfter(before);
        }
        THREADS.add(each);
      } else {
        pause = Math.min(pause, each.due - began);
        before = each;
      }
    }
    long polling = System.nanoTime() - began;
    // However many there are, polling takes a fifth of a CPU at most.
    return Math.max(Math.min(pause, THREADS.startIfNeeded()), 4 * polling);
  }

  private static boolean isOver(Completion<?> completion, long now) {
    if (completion.future.isDone()) {
      // Its caller has cancelled it.
      Native.waitCancel(completion.ticket);
      return true;
    }
    if (completion.due - now > 0) {
      return false;
    }
    long pause = completion.poll();
    completion.due = now + pause;
    return pause < 0;
  }
}
