package cudajvm.internal.memory;

import cudajvm.internal.bridge.Native;
import cudajvm.internal.runtime.Waits;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Pinned memory for one chunk of a {@link Transfer}. One thread uses it at a time. */
final class StagingSlot {
  /** Just above the size from which the JDK itself copies past the caches. */
  static final int CAPACITY = 3 << 20;

  /**
   * The part at the slot's end through which data is written past the caches. It fits the
   * processor's L1 cache.
   */
  private static final int BOUNCE = 16 << 10;

  private final long id;
  private final ByteBuffer memory;
  private final ByteBuffer bounce;

  /** Where the chunk under way lies in the data, and where in this slot. */
  private long offset;

  private int position;

  private int lastDownload;

  /** The size of the chunk under way, or 0. */
  private int bytes;

  /** The slot is never closed, so its view cannot dangle. */
  StagingSlot(long id) {
    this.id = id;
    memory = Native.slotMemory(id).order(ByteOrder.LITTLE_ENDIAN);
    bounce = at(CAPACITY - BOUNCE);
  }

  ByteBuffer memory() {
    return memory;
  }

  private ByteBuffer at(int position) {
    return memory.slice(position, CAPACITY - position).order(ByteOrder.LITTLE_ENDIAN);
  }

  /** {@code dmaBound} tells that an upload waits more for the DMA than for this thread. */
  void start(
      Region region, Direction direction, HostData data, long offset, int bytes, boolean dmaBound) {
    this.offset = offset;
    this.bytes = bytes;
    if (direction == Direction.TO_DEVICE) {
      fill(data, dmaBound);
      Native.slotUpload(id, region.owner().id(), region.address() + offset, 0, bytes);
    } else {
      // The GPU is slow to write lines that a CPU core still has from the last read, so each
      // download uses another part of the slot.
      position = position + lastDownload + bytes > CAPACITY ? 0 : position + lastDownload;
      lastDownload = (bytes + 4095) & -4096;
      Native.slotDownload(id, region.owner().id(), region.address() + offset, position, bytes);
    }
  }

  /**
   * The GPU is slow to read lines that are dirty in a CPU core's cache. Writing past it costs time
   * too, and is needless for a chunk that is large enough to push itself out.
   */
  private void fill(HostData data, boolean dmaBound) {
    if (!dmaBound || bytes > CAPACITY - BOUNCE) {
      data.move(Direction.TO_DEVICE, offset, memory, bytes);
      return;
    }
    for (int done = 0; done < bytes; done += BOUNCE) {
      int piece = Math.min(BOUNCE, bytes - done);
      data.move(Direction.TO_DEVICE, offset + done, bounce, piece);
      Native.slotWriteThrough(id, CAPACITY - BOUNCE, done, piece);
    }
  }

  /** Completes the chunk under way, if there is one. */
  void finish(Direction direction, HostData data) {
    int finished = bytes;
    if (finished > 0) {
      bytes = 0;
      Waits.await(Native.slotFinish(id));
      if (direction == Direction.TO_HOST) {
        data.move(direction, offset, at(position), finished);
      }
    }
  }

  /** Lets the DMA end after a failure, so that the slot's next user has it alone. */
  void abandon() {
    if (bytes > 0) {
      bytes = 0;
      try {
        Waits.await(Native.slotFinish(id));
      } catch (RuntimeException | OutOfMemoryError e) {
        // The first failure is the cause, and is being thrown.
      }
    }
  }
}
