package cudajvm.internal.runtime;

import cudajvm.internal.bridge.Callback;
import cudajvm.internal.bridge.Native;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;

/**
 * The failures that kernels have left in a {@link FailureTable}, until a {@link FailureScope}
 * throws them. The first wait that comes after a failed launch throws, and so does each that was
 * under way by then. If none of those was of the thread that launched, then that thread's next does
 * too.
 */
public final class KernelFailures {
  /** The timeline of a launch whose caller takes the failure itself, by its key. */
  static final long BLOCKING = -1;

  /** The timeline in a graph's node. Its source knows the true one. */
  static final long IN_GRAPH = 0;

  static final AtomicLong LAST_KEY = new AtomicLong();
  static final AtomicLong THROW_COUNT = new AtomicLong();
  static volatile boolean hasAnyBeenQueued;

  private static final int MOST_KEPT = 2 * FailureTable.SLOTS;

  /** Its lock guards it, its failures and the reading of the tables. */
  private static final List<KernelFailure> KEPT = new ArrayList<>();

  /** It is set before a table's flag is cleared, so whoever misses the flag sees this. */
  private static volatile boolean mayOweAny;

  /** Where a launch was queued. predecessors.rs has the meaning of the first two. */
  public record Place(long timeline, long epoch, long thread) {}

  private KernelFailures() {}

  static long newKey() {
    return LAST_KEY.incrementAndGet();
  }

  /** Comes before a launch is queued. It also frees the slots of earlier failures. */
  static Place takePlace(Handle stream, long timeline) {
    if (!hasAnyBeenQueued) {
      hasAnyBeenQueued = true;
    }
    long epoch = Native.streamTakePlace(stream.id());
    if (FailureTable.isAnyRaised()) {
      collect();
    }
    return new Place(timeline, epoch, Thread.currentThread().getId());
  }

  public static boolean mayHaveAny() {
    return FailureTable.isAnyRaised() || mayOweAny;
  }

  /** It does nothing on a thread that must not call the driver. */
  static void collect() {
    if (Callback.isRunning()) {
      return;
    }
    Native.requireSpareStack();
    List<FailureTable.Found> freed = new ArrayList<>();
    synchronized (KEPT) {
      mayOweAny = true;
      FailureTable.readAll().stream()
          .map(KernelFailure::new)
          .sorted()
          .forEachOrdered(it -> keep(it, freed));
    }
    freed.forEach(FailureTable.Found::freeSlot);
  }

  private static void keep(KernelFailure failure, List<FailureTable.Found> freed) {
    if (KEPT.stream().anyMatch(known -> known.absorb(failure, freed))) {
      return;
    } else if (failure.place == null) {
      failure.giveUpSlot(freed);
    }
    KEPT.stream().filter(it -> it.precedes(failure)).forEach(it -> it.giveUpSlot(freed));
    KEPT.add(failure);
    if (KEPT.size() > MOST_KEPT) {
      KernelFailure dropped = leastNeeded();
      dropped.giveUpSlot(freed);
      KEPT.remove(dropped);
    }
  }

  /** Lets a graph's node leave a new record, though its last has not been thrown. */
  static void freeSlotsOf(FailureSource source) {
    List<FailureTable.Found> freed = new ArrayList<>();
    synchronized (KEPT) {
      KEPT.stream()
          .filter(it -> it.word(FailureTable.SOURCE) == source.id)
          .forEach(it -> it.giveUpSlot(freed));
    }
    freed.forEach(FailureTable.Found::freeSlot);
  }

  /** One that was thrown, or else the latest of the stream that has the most. */
  private static KernelFailure leastNeeded() {
    Map<Long, Integer> counts = new HashMap<>();
    KernelFailure least = KEPT.get(0);
    int most = 1;
    for (KernelFailure failure : KEPT) {
      int count = counts.merge(failure.word(FailureTable.TIMELINE), 1, Integer::sum);
      if (failure.wasThrown()) {
        return failure;
      } else if (count > most) {
        most = count;
        least = failure;
      }
    }
    return least;
  }

  /** Frees what a blocking launch has left, whose failure does not count. */
  public static void discard(long key) {
    takeDue(FailureScope.NOTHING, key);
  }

  /** What a wait must throw, in the order of the launches. */
  static List<Supplier<Throwable>> takeDue(FailureScope scope, long key) {
    if (FailureTable.isAnyRaised()) {
      collect();
    } else if (!mayOweAny && THROW_COUNT.get() == scope.earlierThrows) {
      return List.of();
    }
    List<Supplier<Throwable>> due = new ArrayList<>();
    List<FailureTable.Found> freed = new ArrayList<>();
    synchronized (KEPT) {
      Collections.sort(KEPT);
      for (KernelFailure failure : KEPT) {
        boolean isOwn = scope.isOfThreadThatLaunched(failure);
        boolean isNew = failure.thrownAt > scope.earlierThrows || (failure.isOwed && isOwn);
        if (failure.key() == key || (isNew && scope.covers(failure))) {
          due.add(failure.take(THROW_COUNT.incrementAndGet(), isOwn, freed));
        }
      }
      mayOweAny = KEPT.stream().anyMatch(it -> it.isOwed);
    }
    freed.forEach(FailureTable.Found::freeSlot);
    return due;
  }
}
