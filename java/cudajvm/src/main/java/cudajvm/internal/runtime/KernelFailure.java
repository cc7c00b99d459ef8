package cudajvm.internal.runtime;

import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One record of a {@link FailureTable}, and who has been told. {@link KernelFailures} guards it.
 */
final class KernelFailure implements Comparable<KernelFailure> {
  final int device;

  /** Null if it is unknown, and then every wait on the device counts. */
  final KernelFailures.@Nullable Place place;

  /** The count of throws when it was first thrown. */
  long thrownAt = Long.MAX_VALUE;

  /** Whether the thread that launched has yet to be told. */
  boolean isOwed = true;

  private FailureTable.Found found;

  /**
   * While a launch runs, its slot must stay taken. A thread with a higher index would otherwise
   * take it anew, and could overwrite a record that nobody has read.
   */
  private boolean holdsSlot = true;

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

  /** In the order of the launches. The spare slot's key comes last. */
  @Override
  public int compareTo(KernelFailure other) {
    return Long.compareUnsigned(key(), other.key());
  }

  boolean wasThrown() {
    return thrownAt != Long.MAX_VALUE;
  }

  /** A graph's node and the spare slot have the same key each time. */
  private boolean recurs() {
    return place == null || word(FailureTable.TIMELINE) == KernelFailures.IN_GRAPH;
  }

  /** Adds its slot to those to free, unless that is done. */
  void giveUpSlot(List<FailureTable.Found> freed) {
    if (holdsSlot) {
      holdsSlot = false;
      freed.add(found);
    }
  }

  /** Whether its launch must have ended before that of a later record began. */
  boolean precedes(KernelFailure later) {
    return !recurs()
        && word(FailureTable.TIMELINE) > 0
        && word(FailureTable.TIMELINE) == later.word(FailureTable.TIMELINE);
  }

  /** Takes in a later record of the same launch, and returns false for any other. */
  boolean absorb(KernelFailure later, List<FailureTable.Found> freed) {
    if (key() != later.key() || !Objects.equals(place, later.place) || (recurs() && wasThrown())) {
      return false;
    } else if (!holdsSlot || later.found.slot() != found.slot()) {
      later.giveUpSlot(freed);
    }
    if (later.word(FailureTable.POSITION) < word(FailureTable.POSITION)) {
      found = new FailureTable.Found(found.table(), found.slot(), later.found.record());
    }
    return true;
  }

  /** Notes a throw. The result makes the exception, which may run a user's code. */
  Supplier<Throwable> take(
      long throwCount, boolean isForOwnThread, List<FailureTable.Found> freed) {
    // Another thread may not have freed the slot yet, which a graph's next launch needs.
    holdsSlot |= recurs();
    giveUpSlot(freed);
    long[] record = found.record();
    FailureSource maker = source != null ? source : FailureSource.withId(word(FailureTable.SOURCE));
    source = null;
    isOwed &= !isForOwnThread;
    thrownAt = Math.min(thrownAt, throwCount);
    return () ->
        maker != null
            ? maker.exceptionOf.apply(record)
            : new IllegalStateException(
                "Java code has thrown on the GPU, and its class or its graph is gone");
  }
}
