package cudajvm.internal.runtime;

import cudajvm.internal.bridge.Native;
import cudajvm.internal.support.DaemonThreads;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Futures for the work of streams. One thread polls them all, so none depends on the driver's
 * thread for callbacks. It needs no heap for that, and keeps each until it has seen it done, so an
 * OutOfMemoryError only delays a future.
 */
public final class Completions {
  /** How long a finished future may stay incomplete before it is handed to a thread again. */
  private static final long RETRY_PAUSE = TimeUnit.MILLISECONDS.toNanos(100);

  /** The head of a list. Others append to it, and only the poller removes, both under its lock. */
  private static final Entry HEAD = new Entry();

  private static Entry tail = HEAD;
  private static @Nullable Thread poller;

  private Completions() {}

  private static final class Entry implements Runnable {
    final CompletableFuture<Void> future = new CompletableFuture<>();
    volatile @Nullable Entry next;

    /** 0 once the wait is over. */
    long ticket;

    long due = System.nanoTime();
    @Nullable Throwable failure;

    /** Returns the nanoseconds until the next step. */
    long step() {
      try {
        long pause = ticket == 0 ? -1 : Native.waitPoll(ticket, 0);
        if (pause >= 0) {
          return pause;
        }
      } catch (RuntimeException | Error e) {
        failure = e;
      }
      ticket = 0;
      try {
        DaemonThreads.COMPLETION.execute(this);
      } catch (OutOfMemoryError e) {
        // The next step tries again.
      }
      return RETRY_PAUSE;
    }

    @Override
    public void run() {
      if (failure == null) {
        future.complete(null);
      } else {
        future.completeExceptionally(failure);
      }
    }
  }

  public static CompletableFuture<Void> whenDone(Handle stream) {
    Native.requireSpareStack();
    Entry entry = new Entry();
    Thread thread = poller();
    entry.ticket = Native.streamWhenDone(stream.id());
    synchronized (HEAD) {
      tail.next = entry;
      tail = entry;
    }
    LockSupport.unpark(thread);
    return entry.future;
  }

  private static Thread poller() {
    synchronized (HEAD) {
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
        // Linking a call for the first time can need heap. No entry is lost by it.
      }
    }
  }

  /** Returns the nanoseconds until the next is due. */
  private static long pollAll() {
    long began = System.nanoTime();
    long pause = Long.MAX_VALUE;
    Entry before = HEAD;
    for (Entry entry = HEAD.next; entry != null; entry = before.next) {
      if (entry.future.isDone()) {
        remove(before, entry);
      } else {
        if (entry.due - began <= 0) {
          entry.due = began + entry.step();
        }
        pause = Math.min(pause, entry.due - began);
        before = entry;
      }
    }
    // However many there are, polling takes a fifth of a CPU at most.
    return Math.max(pause, 4 * (System.nanoTime() - began));
  }

  @SuppressWarnings("ReferenceEquality")
  private static void remove(Entry before, Entry entry) {
    // A future that its caller has cancelled still has a ticket.
    Native.waitCancel(entry.ticket);
    synchronized (HEAD) {
      before.next = entry.next;
      if (tail == entry) {
        tail = before;
      }
    }
  }
}
