package cudajvm.internal.support;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/** Makes threads that keep neither the JVM nor their creator's class loader alive. */
public record DaemonThreads(String name) implements ThreadFactory {
  /**
   * Runs what follows a callback or a future, where CUDA may be called again. It is unbounded,
   * since one task may wait for another.
   */
  public static final Executor COMPLETION =
      new DaemonThreads("cudajvm-completion").pool(Integer.MAX_VALUE);

  @Override
  public Thread newThread(Runnable work) {
    return Privileged.get(() -> daemon(work));
  }

  /**
   * Threads that start on need and end after 5 idle seconds. Work for which none can be had is
   * dropped. There is no queue, whose waiting threads would wake one another in turn, which is
   * slower.
   */
  public Executor pool(int most) {
    return new ThreadPoolExecutor(
        0,
        most,
        5,
        TimeUnit.SECONDS,
        new SynchronousQueue<>(),
        this,
        new ThreadPoolExecutor.DiscardPolicy());
  }

  /** Does some work on a new thread. */
  public <T> CompletableFuture<T> start(Supplier<T> work) {
    return CompletableFuture.supplyAsync(work, task -> newThread(task).start());
  }

  /** Waits for the result of {@link #start}, and throws what the work threw, without a wrapper. */
  public static <T> T join(CompletableFuture<T> started) {
    try {
      return started.join();
    } catch (CompletionException e) {
      if (e.getCause() instanceof Error error) {
        throw error;
      }
      throw e.getCause() instanceof RuntimeException failure ? failure : e;
    }
  }

  private Thread daemon(Runnable work) {
    Thread thread = new Thread(null, work, name, 0, false);
    thread.setDaemon(true);
    thread.setContextClassLoader(DaemonThreads.class.getClassLoader());
    return thread;
  }
}
