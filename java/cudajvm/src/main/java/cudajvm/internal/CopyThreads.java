package cudajvm.internal;

import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** The helpers of large copies. They start on first need, and end when idle. */
final class CopyThreads {
  /** How many threads one copy may use, counting the caller's. */
  static final int LIMIT = Privileged.get(CopyThreads::limit);

  private static final ThreadPoolExecutor HELPERS = helpers(Math.max(1, LIMIT - 1));

  private CopyThreads() {}

  static void execute(Runnable work) {
    HELPERS.execute(work);
  }

  private static int limit() {
    int halfOfTheCores = (Runtime.getRuntime().availableProcessors() + 1) / 2;
    int wanted = Integer.getInteger("cudajvm.copyThreads", halfOfTheCores);
    return Math.max(1, Math.min(StagingPool.LANES, wanted));
  }

  private static ThreadPoolExecutor helpers(int count) {
    ThreadPoolExecutor helpers =
        new ThreadPoolExecutor(
            count,
            count,
            10,
            TimeUnit.SECONDS,
            new LinkedBlockingQueue<>(),
            new DaemonThreads("cudajvm-copy"));
    helpers.allowCoreThreadTimeOut(true);
    return helpers;
  }
}
