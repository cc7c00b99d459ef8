package cudajvm.internal.runtime;

import cudajvm.internal.support.DaemonThreads;
import cudajvm.internal.support.Debug;
import cudajvm.internal.support.Log;
import cudajvm.internal.support.Privileged;
import java.lang.ref.PhantomReference;
import java.lang.ref.ReferenceQueue;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/**
 * Reports a handle that became unreachable while open. It frees nothing, because a kernel may have
 * kept the address. A Cleaner would do, but its lock is a tenth of a pooled allocation's cost.
 */
final class LeakWatch extends PhantomReference<Handle> {
  private static final String TRACE_PROPERTY = "cudajvm.traceLeaks";
  private static final boolean TRACING = Privileged.get(() -> Boolean.getBoolean(TRACE_PROPERTY));
  private static final int PAGE = 1024;

  /** By the bridge's slot, which no two open handles share. A watch fires only while it is here. */
  private static final Map<Integer, AtomicReferenceArray<@Nullable LeakWatch>> PAGES =
      new ConcurrentHashMap<>();

  private static final AtomicReferenceArray<@Nullable LeakWatch> FIRST_PAGE =
      new AtomicReferenceArray<>(PAGE);

  private static final ReferenceQueue<Handle> LEAKED = new ReferenceQueue<>();

  static {
    new DaemonThreads("cudajvm-leaks").newThread(LeakWatch::reportAll).start();
  }

  private final AtomicReferenceArray<@Nullable LeakWatch> page;
  private final int index;
  private final int device;
  private final String kind;
  private final @Nullable Throwable origin;
  private final Debug.@Nullable Period period = Debug.current();

  private LeakWatch(Handle handle, int slot, String kind) {
    super(handle, LEAKED);
    page =
        slot < PAGE
            ? FIRST_PAGE
            : PAGES.computeIfAbsent(slot / PAGE, key -> new AtomicReferenceArray<>(PAGE));
    index = slot % PAGE;
    device = handle.device();
    this.kind = kind;
    origin = TRACING || Debug.isOn() ? new Throwable("The " + kind + " was made here") : null;
    if (period != null && origin != null) {
      period.open.add(origin);
    }
  }

  static LeakWatch start(Handle handle, long id, String kind) {
    LeakWatch watch = new LeakWatch(handle, (int) id, kind);
    watch.page.setRelease(watch.index, watch);
    return watch;
  }

  /** Repeatable. */
  void cancel() {
    stop();
    leavePeriod();
  }

  void leavePeriod() {
    if (period != null) {
      period.open.remove(origin);
    }
  }

  /** Returns whether it was still watching. */
  private boolean stop() {
    return page.compareAndSet(index, this, null);
  }

  private static void reportAll() {
    while (true) {
      try {
        ((LeakWatch) LEAKED.remove()).report();
      } catch (InterruptedException | OutOfMemoryError e) {
        // A container may interrupt the threads that it finds, or the heap be full. Later leaks
        // must still be reported.
      }
    }
  }

  private void report() {
    if (stop()) {
      String message = "Never closed, and now unreachable: one " + kind + " on device " + device;
      Log.warn(
          origin == null
              ? message + ". -D" + TRACE_PROPERTY + "=true shows where it was made"
              : message,
          origin);
    }
  }
}
