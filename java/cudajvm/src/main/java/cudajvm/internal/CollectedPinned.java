package cudajvm.internal;

import java.lang.ref.PhantomReference;
import java.lang.ref.ReferenceQueue;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.LongSupplier;

/**
 * Views of host memory whose handles are closed once neither they nor any slice or view of them is
 * reachable.
 */
public final class CollectedPinned {
  private final ThreadFactory cleanerThreads;
  private final ReferenceQueue<ByteBuffer> dead = new ReferenceQueue<>();
  private final Set<Allocation> allocations = ConcurrentHashMap.newKeySet();
  private final AtomicLong heldBytes = new AtomicLong();
  private final AtomicBoolean cleaning = new AtomicBoolean();

  /** Held while freeing, so that a thread that needs the memory can wait for the cleaner. */
  private final Lock freeing = new ReentrantLock();

  /** The collector cannot feel pinned memory, so it is run when this much is held. */
  private volatile long collectAbove = Runtime.getRuntime().maxMemory();

  private final class Allocation extends PhantomReference<ByteBuffer> {
    final long id;
    final int size;

    Allocation(ByteBuffer buffer, long id) {
      super(buffer, dead);
      this.id = id;
      size = buffer.capacity();
    }
  }

  /** The one cleaner thread starts with the first successful allocation. */
  public CollectedPinned(ThreadFactory cleanerThreads) {
    this.cleanerThreads = cleanerThreads;
  }

  /** A little-endian buffer whose content is undefined. */
  public ByteBuffer allocate(int device, int size) {
    return viewOf(
        allocate(device, "pinned buffer", size, () -> Native.hostPin(device, size)), 0, size);
  }

  /** Runs the collector first if dead views may hold much, and again if the allocation fails. */
  long allocate(int device, String kind, long size, LongSupplier allocation) {
    if (heldBytes.get() > 0 && heldBytes.get() + size > collectAbove) {
      collect();
    }
    try (Flight.Span span = Flight.allocation(device, kind, size)) {
      return allocation.getAsLong();
    } catch (RuntimeException e) {
      collect();
      return allocation.getAsLong();
    }
  }

  /** Takes over the handle. */
  ByteBuffer viewOf(long id, long offset, int size) {
    ByteBuffer buffer = Native.hostView(id, offset, size).order(ByteOrder.LITTLE_ENDIAN);
    heldBytes.addAndGet(size);
    allocations.add(new Allocation(buffer, id));
    if (cleaning.compareAndSet(false, true)) {
      cleanerThreads.newThread(this::clean).start();
    }
    return buffer;
  }

  private void collect() {
    System.gc();
    for (Allocation allocation : allocations) {
      if (allocation.refersTo(null)) {
        free(allocation);
      }
    }
    collectAbove = Math.max(Runtime.getRuntime().maxMemory(), 2 * heldBytes.get());
  }

  private void clean() {
    while (true) {
      try {
        free((Allocation) dead.remove());
      } catch (InterruptedException e) {
        // Nothing may stop this thread: there is no other way to free the memory.
      }
    }
  }

  private void free(Allocation allocation) {
    freeing.lock();
    try {
      if (allocations.contains(allocation)) {
        heldBytes.addAndGet(-allocation.size);
        Native.close(allocation.id);
      }
    } catch (RuntimeException e) {
      // Only a ruined device refuses, and the program hears of that from its own calls.
    } finally {
      allocations.remove(allocation);
      freeing.unlock();
    }
  }
}
