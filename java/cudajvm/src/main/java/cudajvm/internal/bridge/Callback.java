package cudajvm.internal.bridge;

import cudajvm.internal.support.DaemonThreads;
import cudajvm.internal.support.Privileged;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Java code that the driver's thread runs once a stream's earlier work has ended or failed. */
public final class Callback {
  /** How long a stream is held back for the uncaught-exception handler. */
  private static final long HANDLER_MILLIS = 250;

  /** The driver's threads that have run a callback. They run no other Java code. */
  private static final Set<Thread> DRIVER_THREADS = ConcurrentHashMap.newKeySet();

  /** A callback has called System.exit. */
  private static volatile boolean isExiting;

  static {
    Privileged.get(ExitWatch::install);
  }

  private final int device;
  private final Runnable action;

  public Callback(int device, Runnable action) {
    this.device = device;
    this.action = action;
  }

  /** Whether this thread is in a callback, where it must not wait for a lock. */
  public static boolean isRunning() {
    return !DRIVER_THREADS.isEmpty() && DRIVER_THREADS.contains(Thread.currentThread());
  }

  /** Runs work at once, or on another thread if this one is in a callback. */
  public static void outside(Runnable work) {
    if (isRunning()) {
      DaemonThreads.COMPLETION.execute(work);
    } else {
      work.run();
    }
  }

  /**
   * A callback that calls System.exit waits for the shutdown hooks, so a hook must not wait for it.
   */
  public static void requireNoneIsExiting() {
    if (isExiting) {
      throw new IllegalStateException(
          "Gave up waiting for the GPU: a stream callback has called System.exit, so the work"
              + " behind it will never run");
    }
  }

  /** A shutdown hook that does no work. The thread that calls System.exit starts the hooks. */
  private static final class ExitWatch extends Thread {
    ExitWatch() {
      super(null, null, "cudajvm-exit", 0, false);
      setContextClassLoader(null);
    }

    @Override
    public synchronized void start() {
      isExiting = isRunning();
    }

    static boolean install() {
      try {
        Runtime.getRuntime().addShutdownHook(new ExitWatch());
        return true;
      } catch (IllegalStateException alreadyExiting) {
        return false;
      }
    }
  }

  /** Called by the bridge with the stream's status. */
  void fire(int status) {
    try {
      DRIVER_THREADS.add(Thread.currentThread());
      if (status != 0) {
        DaemonThreads.COMPLETION.execute(
            () -> Native.deviceRaise(device, status, "reach a callback"));
      }
    } catch (OutOfMemoryError e) {
      // The action runs all the same, and a fault shows again in the next call.
    }
    try {
      action.run();
    } catch (Throwable e) {
      report(e);
    }
  }

  /** The handler runs on another thread, since it may exit or wait for this very stream. */
  private static void report(Throwable thrown) {
    Thread thread = Thread.currentThread();
    Thread.UncaughtExceptionHandler handler = thread.getUncaughtExceptionHandler();
    try {
      FutureTask<Void> task =
          new FutureTask<>(() -> handler.uncaughtException(thread, thrown), null);
      DaemonThreads.COMPLETION.execute(task);
      task.get(HANDLER_MILLIS, TimeUnit.MILLISECONDS);
    } catch (ExecutionException | TimeoutException | InterruptedException e) {
      // The JVM too ignores what a handler throws, and a slow one goes on by itself.
    }
  }
}
