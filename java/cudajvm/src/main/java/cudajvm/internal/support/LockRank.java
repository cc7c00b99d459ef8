package cudajvm.internal.support;

import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * The order in which a thread takes Java's locks, so that none can deadlock. They all come before
 * the Rust core's, in lock.rs. A lock with no rank guards a few fields, and none is taken under it.
 *
 * <p>No lock is held across user code. None is held across a wait for the GPU either, except in
 * debug mode. The order is checked where the environment has CUDAJVM_CHECK_LOCKS, as in the tests.
 */
public enum LockRank {
  /** In debug mode, a launch and the wait for it. */
  SUPERVISOR,
  /** One executable graph. A launch holds it while the driver's queue is full. */
  EXECUTABLE,
  /** One graph and its bodies. The lock of a private copy is taken inside the original's. */
  GRAPH,
  /** One linker or virtual buffer, during a driver call. */
  OBJECT;

  private static final boolean IS_CHECKED =
      Privileged.get(() -> System.getenv("CUDAJVM_CHECK_LOCKS") != null);

  private static final LockRank[] ALL = values();

  /** For each rank, a lock that this thread has taken, and perhaps let go of since. */
  private static final ThreadLocal<@Nullable Object[]> TAKEN =
      ThreadLocal.withInitial(() -> new Object[ALL.length]);

  /** Returns a monitor or a ReentrantLock of this rank, which the caller is about to take. */
  public <T> T check(T lock) {
    if (IS_CHECKED) {
      @Nullable Object[] taken = TAKEN.get();
      for (int later = ordinal() + (this == GRAPH ? 1 : 0); later < ALL.length; later++) {
        if (isHeld(taken[later])) {
          throw new AssertionError(
              "A lock of rank " + this + " was taken under one of rank " + ALL[later]);
        }
      }
      if (!isHeld(taken[ordinal()])) {
        taken[ordinal()] = lock;
      }
    }
    return lock;
  }

  private static boolean isHeld(@Nullable Object lock) {
    return lock instanceof ReentrantLock it
        ? it.isHeldByCurrentThread()
        : lock != null && Thread.holdsLock(lock);
  }
}
