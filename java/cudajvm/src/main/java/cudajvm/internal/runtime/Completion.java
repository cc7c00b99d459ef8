package cudajvm.internal.runtime;

import cudajvm.internal.bridge.Native;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * A future that follows a stream's work. {@link Completions} polls it until that work is done, and
 * then one of the {@link CompletionThreads} settles and completes it. Those two steps can be
 * repeated after an OutOfMemoryError, so a full heap only delays or fails the future.
 *
 * <p>This class itself has no value to give. A subclass fetches one.
 */
public class Completion<T> {
  final CompletableFuture<T> future = new CompletableFuture<>();

  /** Its successor in the one {@link Chain} that it is in. */
  volatile @Nullable Completion<?> next;

  long ticket;

  /** When to poll next, by {@link System#nanoTime}. */
  long due = System.nanoTime();

  private @Nullable T value;
  private @Nullable Throwable failure;
  private boolean isFetched;

  private final FailureScope scope;

  /** The future fails if a kernel in the scope has. */
  public Completion(FailureScope scope) {
    this.scope = scope;
  }

  /** Gives the future's value. It must wait for no stream and no other future. */
  protected @Nullable T fetch() {
    return null;
  }

  /** Whether {@link #fetch} may take a millisecond or more. */
  protected boolean isSlow() {
    return false;
  }

  /** Frees what {@link #fetch} needed, whether that ran or not. It may be called again. */
  protected void release() {}

  /** Returns the nanoseconds until the next poll, or a negative number once the wait is over. */
  final long poll() {
    try {
      return Native.waitPoll(ticket, 0);
    } catch (RuntimeException | Error e) {
      failure = e;
      return -1;
    }
  }

  /** Finds the value or the failure, and frees what was held for it. It runs no caller's code. */
  final void settle() {
    if (!isFetched && failure == null && !future.isDone()) {
      isFetched = true;
      try {
        scope.check();
        value = fetch();
      } catch (Throwable e) {
        failure = e;
      }
    }
    try {
      release();
    } catch (OutOfMemoryError e) {
      throw e;
    } catch (RuntimeException | Error e) {
      failure = failure == null ? e : failure;
    }
  }

  /** Runs the future's dependents, which may block for any time. */
  final void complete() {
    if (failure == null) {
      future.complete(value);
    } else {
      future.completeExceptionally(failure);
    }
  }

  /** A queue that needs no heap. Its user holds a lock to change it, but none to walk it. */
  static final class Chain {
    /** A placeholder that comes before the first. */
    final Completion<?> head = new Completion<Void>(FailureScope.NOTHING);

    private Completion<?> tail = head;

    boolean isEmpty() {
      return head.next == null;
    }

    void add(Completion<?> completion) {
      tail.next = completion;
      tail = completion;
    }

    /** Takes out the successor of {@code before}, if it has one. */
    @Nullable Completion<?> removeAfter(Completion<?> before) {
      Completion<?> removed = before.next;
      if (removed != null) {
        before.next = removed.next;
        removed.next = null;
        if (before.next == null) {
          tail = before;
        }
      }
      return removed;
    }
  }
}
