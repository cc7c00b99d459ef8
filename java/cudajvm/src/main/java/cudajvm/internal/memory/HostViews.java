package cudajvm.internal.memory;

import cudajvm.internal.bridge.Native;
import cudajvm.internal.runtime.Shortage;
import cudajvm.internal.runtime.Waits;
import cudajvm.internal.support.Flight;
import java.lang.ref.Cleaner;
import java.lang.ref.PhantomReference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Views of host memory whose handles are closed once neither they nor any slice or view of them is
 * reachable.
 */
public final class HostViews {
  private final ThreadFactory cleanerThreads;
  private final Set<Allocation> allocations = ConcurrentHashMap.newKeySet();
  private final AtomicLong heldBytes = new AtomicLong();
  private @Nullable Cleaner cleaner;

  /** The collector does not count pinned memory, so it is run when this much is held. */
  private volatile long collectAbove = Runtime.getRuntime().maxMemory();

  /** Being a reference too, it lets {@link #collect} find dead views before the cleaner does. */
  private final class Allocation extends PhantomReference<ByteBuffer> {
    final long id;
    final int size;

    Allocation(ByteBuffer buffer, long id) {
      super(buffer, null);
      this.id = id;
      size = buffer.capacity();
    }

    /** Repeatable. Whoever finds it gone from the set knows that its release is on the way. */
    void free() {
      Native.discard(id);
      if (allocations.remove(this)) {
        heldBytes.addAndGet(-size);
      }
    }
  }

  /** The one cleaner thread starts with the first successful allocation. */
  public HostViews(ThreadFactory cleanerThreads) {
    this.cleanerThreads = cleanerThreads;
  }

  /** A little-endian buffer whose content is undefined. */
  public ByteBuffer allocate(int device, int size) {
    Native.requireSpareStack();
    return viewOf(
        allocate(device, "pinned buffer", size, () -> Native.hostPin(device, size, /* guard= */ 0)),
        0,
        size);
  }

  /** Runs the collector first if dead views may hold much, and again if memory runs out. */
  long allocate(int device, String kind, long size, LongSupplier allocation) {
    if (heldBytes.get() > 0 && heldBytes.get() + size > collectAbove) {
      collect();
    }
    long id = 0;
    try (Flight.Span span = Flight.allocation(device, kind, size)) {
      try {
        id = allocation.getAsLong();
      } catch (RuntimeException e) {
        if (!Shortage.isOutOfMemory(e)) {
          throw e;
        }
        collect();
        Waits.await(Native.backlogDrain());
        id = Shortage.retryingForId(allocation);
      }
      return id;
    } catch (Error e) {
      Native.discard(id);
      throw e;
    }
  }

  /** Takes over the handle, even if it fails. The caller has spare stack. */
  ByteBuffer viewOf(long id, long offset, int size) {
    try {
      Native.hostLend(id);
      ByteBuffer buffer = Native.hostView(id, offset, size).order(ByteOrder.LITTLE_ENDIAN);
      Allocation allocation = new Allocation(buffer, id);
      cleaner().register(buffer, allocation::free);
      allocations.add(allocation);
      heldBytes.addAndGet(size);
      return buffer;
    } catch (RuntimeException | Error e) {
      Native.discard(id);
      throw e;
    }
  }

  private synchronized Cleaner cleaner() {
    if (cleaner == null) {
      cleaner = Cleaner.create(cleanerThreads);
    }
    return cleaner;
  }

  private void collect() {
    System.gc();
    for (Allocation allocation : allocations) {
      if (allocation.refersTo(null)) {
        allocation.free();
      }
    }
    collectAbove = Math.max(Runtime.getRuntime().maxMemory(), 2 * heldBytes.get());
  }
}
