package cudajvm.internal.memory;

import cudajvm.internal.support.DaemonThreads;
import cudajvm.internal.support.Privileged;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** The helpers of large copies. They start on first need, and end when idle. */
final class CopyThreads {
  /** How many threads one copy may use, counting the caller's. */
  static final int LIMIT = Privileged.get(CopyThreads::limit);

  private static final Executor HELPERS =
      new DaemonThreads("cudajvm-copy").pool(Math.max(1, LIMIT - 1));

  /** Copies often follow each other, and waking a helper takes about this long. */
  private static final long LINGER_NANOS = 100_000;

  /** The mailbox of each helper that is spinning for more work. */
  private static final Queue<AtomicReference<@Nullable Runnable>> LINGERING =
      new ConcurrentLinkedQueue<>();

  /** A helper that has stopped spinning leaves this in its mailbox. */
  @SuppressWarnings("UnnecessaryLambda") // It is never run.
  private static final Runnable GONE = () -> {};

  private CopyThreads() {}

  /** Does nothing if no helper is free. */
  static void execute(Runnable work) {
    for (var mailbox = LINGERING.poll(); mailbox != null; mailbox = LINGERING.poll()) {
      if (mailbox.compareAndSet(null, work)) {
        return;
      }
    }
    HELPERS.execute(
        () -> {
          for (Runnable next = work; next != null; next = linger()) {
            next.run();
          }
        });
  }

  private static @Nullable Runnable linger() {
    AtomicReference<@Nullable Runnable> mailbox = new AtomicReference<>();
    LINGERING.add(mailbox);
    long began = System.nanoTime();
    while (mailbox.get() == null && System.nanoTime() - began < LINGER_NANOS) {
      Thread.onSpinWait();
    }
    Runnable work = mailbox.getAndSet(GONE);
    if (work == null) {
      LINGERING.remove(mailbox);
    }
    return work;
  }

  private static int limit() {
    int wanted =
        Integer.getInteger("cudajvm.copyThreads", Runtime.getRuntime().availableProcessors());
    return Math.max(1, Math.min(StagingPool.LANES, wanted));
  }
}
