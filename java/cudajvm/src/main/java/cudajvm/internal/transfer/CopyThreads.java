package cudajvm.internal.transfer;

import cudajvm.internal.support.DaemonThreads;
import cudajvm.internal.support.Privileged;
import java.util.concurrent.Executor;

/** The helpers of large copies. They start on first need, and end when idle. */
final class CopyThreads {
  /** How many threads one copy may use, counting the caller's. */
  static final int LIMIT = Privileged.get(CopyThreads::limit);

  private static final Executor HELPERS =
      new DaemonThreads("cudajvm-copy").pool(Math.max(1, LIMIT - 1));

  private CopyThreads() {}

  /** Does nothing if no helper is free. */
  static void execute(Runnable work) {
    HELPERS.execute(work);
  }

  private static int limit() {
    int mostOfTheCores = Runtime.getRuntime().availableProcessors() * 2 / 3;
    int wanted = Integer.getInteger("cudajvm.copyThreads", mostOfTheCores);
    return Math.max(1, Math.min(StagingPool.LANES, wanted));
  }
}
