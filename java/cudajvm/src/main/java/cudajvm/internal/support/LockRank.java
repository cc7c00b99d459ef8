package cudajvm.internal.support;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.ReentrantLock;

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

  private record Taken(LockRank rank, Object lock) {
    boolean isHeld() {
      return lock instanceof ReentrantLock it ? it.isHeldByCurrentThread() : Thread.holdsLock(lock);
    }
  }

  /** The locks that this thread has taken, and perhaps let go of since. */
  private static final ThreadLocal<List<Taken>> TAKEN = ThreadLocal.withInitial(ArrayList::new);

  /** Returns a monitor or a ReentrantLock of this rank, which the caller is about to take. */
  public <T> T check(T lock) {
    if (IS_CHECKED) {
      List<Taken> taken = TAKEN.get();
      taken.removeIf(it -> !it.isHeld());
      for (Taken it : taken) {
        if (it.rank.compareTo(this) > 0 || (it.rank == this && this != GRAPH)) {
          throw new AssertionError(
              "A lock of rank " + this + " was taken under one of rank " + it.rank);
        }
      }
      taken.add(new Taken(this, lock));
    }
    return lock;
  }
}
