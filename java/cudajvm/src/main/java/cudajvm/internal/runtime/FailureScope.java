package cudajvm.internal.runtime;

import cudajvm.internal.bridge.Native;
import java.util.Arrays;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The launches that one wait waits for. It is made before the wait, and checked once that has
 * ended. See {@link KernelFailures}.
 */
public final class FailureScope {
  /** It has no launch, so a process that has queued none that can fail pays nothing. */
  public static final FailureScope NOTHING = new FailureScope(-1, new long[0]);

  private static final int MOST_SUPPRESSED = 8;

  final long earlierThrows = KernelFailures.THROW_COUNT.get();
  private final long lastKey = KernelFailures.LAST_KEY.get();
  private final long thread = Thread.currentThread().getId();
  private final int device;

  /** Pairs of a timeline and an epoch, or null for all work of the device. */
  private final long @Nullable [] predecessors;

  private FailureScope(int device, long @Nullable [] predecessors) {
    this.device = device;
    this.predecessors = predecessors;
  }

  public static FailureScope ofDevice(int device) {
    return KernelFailures.hasAnyBeenQueued ? new FailureScope(device, null) : NOTHING;
  }

  public static FailureScope ofStream(Handle stream) {
    return KernelFailures.hasAnyBeenQueued
        ? new FailureScope(stream.device(), Native.streamPredecessors(stream.id()))
        : NOTHING;
  }

  public static FailureScope ofEvent(Handle event) {
    return KernelFailures.hasAnyBeenQueued
        ? new FailureScope(event.device(), Native.eventPredecessors(event.id()))
        : NOTHING;
  }

  /** For a read of memory. A default stream stands for no stream. */
  public static FailureScope ofRead(Handle stream, List<Handle> owners) {
    return KernelFailures.hasAnyBeenQueued ? ofBlockingLaunch(stream, owners) : NOTHING;
  }

  /** As {@link #ofRead}, for a launch that will be checked by its key. */
  public static FailureScope ofBlockingLaunch(Handle stream, List<Handle> owners) {
    if (!KernelFailures.hasAnyBeenQueued) {
      return new FailureScope(stream.device(), new long[0]);
    }
    boolean isNamed = stream.kind() != HandleKind.DEFAULT_STREAM;
    long[] all = isNamed ? Native.streamPredecessors(stream.id()) : new long[0];
    for (Handle owner : owners) {
      long[] more = owner.isInsideGraph() ? null : Native.allocationPredecessors(owner.id());
      if (more == null) {
        return new FailureScope(stream.device(), null);
      }
      all = Arrays.copyOf(all, all.length + more.length);
      System.arraycopy(more, 0, all, all.length - more.length, more.length);
    }
    return new FailureScope(stream.device(), all);
  }

  boolean covers(KernelFailure failure) {
    KernelFailures.Place place = failure.place;
    if (place != null && place.timeline() == KernelFailures.BLOCKING) {
      return false;
    } else if (place == null || predecessors == null) {
      return failure.device == device && failure.key() <= lastKey;
    }
    for (int i = 0; i < predecessors.length; i += 2) {
      if (predecessors[i] == place.timeline() && predecessors[i + 1] >= place.epoch()) {
        return true;
      }
    }
    return false;
  }

  boolean isOfThreadThatLaunched(KernelFailure failure) {
    return failure.place == null || failure.place.thread() == thread;
  }

  /** Throws the first failure of its launches, with the next few as suppressed ones. */
  public void check() {
    if (!equals(NOTHING)) {
      checkWith(0);
    }
  }

  /** Checks if the wait has ended, and returns whether it has. */
  public boolean checkIf(boolean hasEnded) {
    if (hasEnded) {
      check();
    }
    return hasEnded;
  }

  /** As {@link #check}, also for the blocking launch that has this key. */
  public void checkWith(long key) {
    List<Supplier<Throwable>> due = KernelFailures.takeDue(this, key);
    if (due.isEmpty()) {
      return;
    }
    Throwable first = due.get(0).get();
    for (int i = 1; i < due.size() && i <= MOST_SUPPRESSED; i++) {
      Throwable next = due.get(i).get();
      if (!next.equals(first)) {
        first.addSuppressed(next);
      }
    }
    throw FailureScope.<RuntimeException>asItIs(first);
  }

  /** In Kotlin and Scala, a kernel may throw a checked exception. */
  @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"})
  private static <E extends Throwable> E asItIs(Throwable exception) throws E {
    throw (E) exception;
  }
}
