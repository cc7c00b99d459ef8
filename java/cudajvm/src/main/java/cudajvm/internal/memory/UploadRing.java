package cudajvm.internal.memory;

import cudajvm.CudaException;
import cudajvm.internal.bridge.Native;
import cudajvm.internal.runtime.Handle;
import cudajvm.internal.runtime.Waits;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * A device's pinned memory for uploads that return before their data has arrived. It is taken on
 * first need, and kept. No one waits for room: an upload that finds none blocks on another route.
 */
final class UploadRing {
  private static final int CAPACITY = 3 << 20;
  private static final int LARGEST = 512 << 10;

  /** Above this the transfer from a pinned heap is over sooner than the copy into the ring. */
  private static final int LARGEST_WITH_PINNED_HEAP = 64 << 10;

  /**
   * Each takes two of the 1,021 places in a stream's queue, and a full queue blocks in the driver.
   */
  private static final int MOST_PARTS = 128;

  private static final int CACHE_LINE = 128;
  private static final Map<Integer, UploadRing> RINGS = new ConcurrentHashMap<>();

  private final long address;
  private final ByteBuffer memory;

  /** The oldest comes first. It is its own lock, under which the driver is never called. */
  private final Deque<Part> parts = new ArrayDeque<>(MOST_PARTS + 1);

  private static final class Part {
    static final long BEING_FILLED = -1;

    final int start;
    final int end;
    volatile long ticket = BEING_FILLED;

    Part(int start, int end) {
      this.start = start;
      this.end = end;
    }

    boolean isFree(int device) {
      try {
        return ticket != BEING_FILLED && Native.waitPoll(ticket, 0) < 0;
      } catch (CudaException ofAnotherUpload) {
        // The failed poll does not tell whether that upload is over. After a fault this throws too.
        ticket = Native.deviceSynchronize(device);
        return false;
      }
    }
  }

  private UploadRing(long slot) {
    address = Native.slotAddress(slot);
    memory = Native.slotMemory(slot);
  }

  private static UploadRing of(int device) {
    UploadRing ring = RINGS.get(device);
    if (ring != null) {
      return ring;
    }
    long slot = Native.slotCreate(device, CAPACITY);
    try {
      UploadRing own = new UploadRing(slot);
      UploadRing first = RINGS.putIfAbsent(device, own);
      slot = first == null ? 0 : slot;
      return first == null ? own : first;
    } finally {
      Native.discard(slot);
    }
  }

  /**
   * Queues an upload if the data is small, there is room, and all later work on the buffer, on any
   * stream, would come after it.
   */
  static boolean tryUpload(Region region, HostData data) {
    Handle stream = region.stream();
    Handle owner = region.owner();
    if (data.size() > (PinnedHeap.isOn() ? LARGEST_WITH_PINNED_HEAP : LARGEST)
        || !isPrivate(stream, owner)) {
      return false;
    }
    Native.requireSpareStack();
    // A reset of the context has freed the ring.
    Native.deviceCheckContext(stream.device());
    long ticket = of(stream.device()).queue(region, data);
    if (ticket == 0) {
      return false;
    }
    owner.setLastUpload(ticket);
    // Another thread may have begun to use the buffer before the upload was queued.
    if (!isPrivate(stream, owner)) {
      Waits.await(ticket);
    }
    return true;
  }

  private static boolean isPrivate(Handle stream, Handle owner) {
    return !owner.isExposed() && Native.memoryIsOnlyOn(stream.id(), owner.id());
  }

  /** Returns the upload's ticket, or 0 if there is no room. */
  private long queue(Region region, HostData data) {
    int bytes = (int) data.size();
    Part part = reserve(region.stream().device(), (bytes + CACHE_LINE - 1) & -CACHE_LINE);
    if (part == null) {
      return 0;
    }
    long ticket = 0;
    try {
      data.move(
          Direction.TO_DEVICE,
          0,
          memory.slice(part.start, bytes).order(ByteOrder.LITTLE_ENDIAN),
          bytes);
      ticket =
          Native.memoryQueueUpload(
              region.stream().id(),
              region.owner().id(),
              region.address(),
              address + part.start,
              bytes);
      return ticket;
    } finally {
      part.ticket = ticket;
    }
  }

  @SuppressWarnings("ReferenceEquality")
  private @Nullable Part reserve(int device, int bytes) {
    while (true) {
      Part oldest;
      synchronized (parts) {
        int start = roomFor(bytes);
        if (start >= 0) {
          Part part = new Part(start, start + bytes);
          parts.add(part);
          return part;
        }
        oldest = parts.getFirst();
      }
      if (!oldest.isFree(device)) {
        return null;
      }
      synchronized (parts) {
        if (parts.peekFirst() == oldest) {
          parts.removeFirst();
        }
      }
    }
  }

  /** Where so many bytes are free behind the newest part, or -1. */
  private int roomFor(int bytes) {
    if (parts.isEmpty() || parts.size() == MOST_PARTS) {
      return parts.isEmpty() ? 0 : -1;
    }
    int head = parts.getLast().end;
    int tail = parts.getFirst().start;
    if (head <= tail) {
      return head + bytes <= tail ? head : -1;
    }
    return head + bytes <= CAPACITY ? head : bytes <= tail ? 0 : -1;
  }
}
