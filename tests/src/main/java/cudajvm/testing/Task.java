package cudajvm.testing;

import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;

/** Work on a thread of its own, which a test can watch. */
public final class Task {
  /** Work that may throw anything. */
  public interface Work {
    void run() throws Exception;
  }

  private final FutureTask<Void> result;
  private final Thread thread;

  private Task(Callable<Void> work, long stackSize) {
    result = new FutureTask<>(work);
    thread = new Thread(null, result, "task", stackSize);
    thread.setDaemon(true);
    thread.start();
  }

  public static Task start(Work work) {
    return start(0, work);
  }

  /** A stack size of 0 is the usual one. */
  public static Task start(long stackSize, Work work) {
    return new Task(
        () -> {
          work.run();
          return null;
        },
        stackSize);
  }

  /** Returns once the thread has parked with a timeout, as a wait for the GPU does. */
  public Task awaitParked() throws Exception {
    Checks.eventually(
        "the thread parks", () -> isDone() || thread.getState() == Thread.State.TIMED_WAITING);
    if (isDone()) {
      join();
      throw new AssertionError("The thread has ended without parking");
    }
    return this;
  }

  /** Gives the thread time to block in any way. A test must pass whether or not that was enough. */
  public Task letRun() throws InterruptedException {
    thread.join(150);
    return this;
  }

  public boolean isDone() {
    return result.isDone();
  }

  public void interrupt() {
    thread.interrupt();
  }

  /** The limit only keeps a failure from hanging. */
  public void join() throws Exception {
    result.get(30, TimeUnit.SECONDS);
  }
}
