package cudajvm.internal.runtime;

import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One record of a {@link FailureTable}, and who has been told. {@link KernelFailures} guards it.
 */
final class KernelFailure {
  final int device;

  /** Null if it is unknown, and then every wait on the device counts. */
  final KernelFailures.@Nullable Place place;

  /** The count of throws when it was first thrown. */
  long thrownAt = Long.MAX_VALUE;

  /** Whether the thread that launched has yet to be told. */
  boolean isOwed = true;

  private FailureTable.Found found;

  /** Once this is thrown, it keeps its source, and so a class loader, no longer. */
  private @Nullable FailureSource source;

  KernelFailure(FailureTable.Found found) {
    this.found = found;
    device = found.table().device();
    source = FailureSource.withId(word(FailureTable.SOURCE));
    long timeline = word(FailureTable.TIMELINE);
    if (key() == FailureTable.SPARE_KEY) {
      place = null;
    } else if (timeline == KernelFailures.IN_GRAPH) {
      place = source == null ? null : source.place;
    } else {
      place =
          new KernelFailures.Place(timeline, word(FailureTable.EPOCH), word(FailureTable.THREAD));
    }
  }

  long word(int index) {
    return found.record()[index];
  }

  long key() {
    return word(FailureTable.KEY);
  }

  boolean wasThrown() {
    return thrownAt != Long.MAX_VALUE;
  }

  /** A graph's node and the spare slot have the same key each time. */
  private boolean recurs() {
    return place == null || word(FailureTable.TIMELINE) == KernelFailures.IN_GRAPH;
  }

  /** Takes in a later record of the same launch, and returns false for any other. */
  boolean absorb(KernelFailure later) {
    if (key() != later.key() || !Objects.equals(place, later.place) || (recurs() && wasThrown())) {
      return false;
    } else if (later.word(FailureTable.POSITION) < word(FailureTable.POSITION)) {
      found = later.found;
    }
    return true;
  }

  /** Notes a throw. The result makes the exception, which may run a user's code. */
  Supplier<Throwable> take(long throwCount, boolean isForOwnThread) {
    FailureTable.Found taken = found;
    FailureSource maker = source != null ? source : FailureSource.withId(word(FailureTable.SOURCE));
    boolean recurs = recurs();
    source = null;
    isOwed &= !isForOwnThread;
    thrownAt = Math.min(thrownAt, throwCount);
    return () -> {
      if (recurs) {
        // The thread that has read it may not have freed the slot yet, which the next launch needs.
        taken.freeSlot();
      }
      return maker != null
          ? maker.exceptionOf.apply(taken.record())
          : new IllegalStateException(
              "Java code has thrown on the GPU, and its class or its graph is gone");
    };
  }
}
