package cudajvm.internal;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Pinned memory for one chunk of a {@link Transfer}. One thread uses it at a time. */
final class StagingSlot {
  static final int CAPACITY = 4 << 20;

  private final long id;
  private final ByteBuffer memory;
  private long offset;

  /** The size of the chunk under way, or 0. */
  private int bytes;

  /** The slot is never closed, so its view cannot dangle. */
  StagingSlot(long id) {
    this.id = id;
    memory = Native.slotMemory(id).order(ByteOrder.LITTLE_ENDIAN);
  }

  ByteBuffer memory() {
    return memory;
  }

  void start(Region region, Direction direction, HostData data, long offset, int bytes) {
    this.offset = offset;
    this.bytes = bytes;
    if (direction == Direction.TO_DEVICE) {
      data.move(direction, offset, memory, bytes);
      Native.slotUpload(id, region.owner().id(), region.address() + offset, bytes);
    } else {
      Native.slotDownload(id, region.owner().id(), region.address() + offset, bytes);
    }
  }

  /** Completes the chunk under way, if there is one. */
  void finish(Direction direction, HostData data) {
    int finished = bytes;
    if (finished > 0) {
      bytes = 0;
      Native.slotFinish(id);
      if (direction == Direction.TO_HOST) {
        data.move(direction, offset, memory, finished);
      }
    }
  }

  /** Lets the DMA end after a failure, so that the slot's next user has it alone. */
  void abandon(Throwable failure) {
    if (bytes > 0) {
      bytes = 0;
      try {
        Native.slotFinish(id);
      } catch (RuntimeException e) {
        failure.addSuppressed(e);
      }
    }
  }
}
