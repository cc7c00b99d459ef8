package cudajvm.testing;

import static org.junit.jupiter.api.Assertions.assertThrowsExactly;
import static org.junit.jupiter.api.Assertions.assertTrue;

import cudajvm.internal.bridge.Native;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.function.Executable;

/** Assertions and ways to run things that many tests share. */
public final class Checks {
  private Checks() {}

  /** The work of one of several threads. */
  public interface Worker<T> {
    T run(int index) throws Exception;
  }

  /** Asserts the exact type of a failure, and phrases of its message. */
  public static <T extends Throwable> T assertFails(
      Class<T> type, Executable call, String... phrases) {
    T thrown = assertThrowsExactly(type, call);
    assertMentions(thrown.getMessage(), phrases);
    return thrown;
  }

  public static void assertMentions(String text, String... phrases) {
    for (String phrase : phrases) {
      assertTrue(text.contains(phrase), () -> "No \"" + phrase + "\" in: " + text);
    }
  }

  /** Waits for what another thread is about to do. The limit only keeps a failure from hanging. */
  public static void eventually(String what, BooleanSupplier condition)
      throws InterruptedException {
    for (long began = System.nanoTime(); !condition.getAsBoolean(); ) {
      assertTrue(
          System.nanoTime() - began < TimeUnit.SECONDS.toNanos(30),
          () -> "Never happened: " + what);
      Thread.sleep(5);
    }
  }

  /** Runs the collector until no dead view of host memory keeps it open. */
  public static void awaitViews() throws InterruptedException {
    eventually(
        "the views are collected",
        () -> {
          System.gc();
          return Stream.of(Native.openKinds())
              .noneMatch(kind -> kind.matches("(pinned|managed) buffer"));
        });
  }

  /** Starts new threads together, and returns their results. */
  public static <T> List<T> inParallel(int threads, Worker<T> worker) throws Exception {
    CyclicBarrier start = new CyclicBarrier(threads);
    List<FutureTask<T>> tasks = new ArrayList<>();
    for (int i = 0; i < threads; i++) {
      int index = i;
      FutureTask<T> task =
          new FutureTask<>(
              () -> {
                start.await();
                return worker.run(index);
              });
      tasks.add(task);
      Thread thread = new Thread(task);
      thread.setDaemon(true);
      thread.start();
    }
    List<T> results = new ArrayList<>();
    for (FutureTask<T> task : tasks) {
      results.add(task.get(100, TimeUnit.SECONDS));
    }
    return results;
  }

  /** Needs JDK 21. */
  public static ExecutorService virtualThreads() throws ReflectiveOperationException {
    return (ExecutorService)
        Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
  }

  public static void onAnotherThread(Runnable work) throws Exception {
    inParallel(
        1,
        index -> {
          work.run();
          return null;
        });
  }
}
