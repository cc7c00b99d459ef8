package cudajvm.internal;

import java.lang.ref.Reference;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.util.Objects;

/** A range of device memory, and the stream on which its copies and fills go. */
public record Region(Handle owner, long address, long size, Handle stream) implements Word {
  /** Up to here the driver copies pageable memory as fast as staging would. */
  private static final int LARGEST_UNSTAGED = 1 << 20;

  /** A range that uses the default stream. */
  public Region(Handle owner, long address, long size) {
    this(owner, address, size, Handle.defaultStream(owner.device()));
  }

  /** Allocates. The size is read as unsigned. */
  public static Region allocate(int device, long size) {
    long id = Native.bufferAllocate(device, size);
    return new Region(Handle.of(id, device, "buffer"), Native.bufferAddress(id), size);
  }

  @Override
  public long bits() {
    return address;
  }

  public Region slice(long from, long to) {
    Objects.checkFromToIndex(from, to, size);
    return new Region(owner, address + from, to - from, stream);
  }

  public Region on(Handle stream) {
    stream.requireDeviceOf(owner);
    return new Region(owner, address, size, stream);
  }

  /** Queues a fill with the low {@code width} bytes of {@code value}. */
  public void fill(long value, int width, long count) {
    if (hasWork(Math.multiplyExact(count, width))) {
      Native.memoryFill(stream.id(), owner.id(), address, value, width, count);
    }
  }

  /** Queues a copy of all of {@code source} to the start of this. */
  public void copyFrom(Region source) {
    long from = source.owner.id();
    if (hasWork(source.size)) {
      int device = source.owner.device();
      Native.memoryCopy(
          stream.id(), owner.id(), address, device, from, source.address, source.size);
    }
  }

  /** Copies between the start of this and Java's memory, and waits. */
  public void copy(Direction direction, HostData data) {
    if (hasWork(data.size())) {
      Transfer.run(this, direction, data);
    }
  }

  /** Copies a buffer's remaining elements by value, waits, and moves its position to its limit. */
  public void copyValues(Direction direction, Buffer buffer) {
    Element element = Element.of(buffer);
    if (buffer.isDirect() && element.isInDeviceOrder(buffer)) {
      copyBytes(direction, buffer);
      return;
    }
    int limit = buffer.limit();
    try {
      copy(direction, BufferData.remainingOf(buffer, direction));
    } finally {
      // A direct buffer is read through a view that does not keep it alive.
      Reference.reachabilityFence(buffer);
    }
    buffer.position(limit);
  }

  /** As {@link #copyValues}, but takes a direct buffer's bytes as they lie, whatever its order. */
  public void copyBytes(Direction direction, Buffer direct) {
    Element element = Element.of(direct);
    int limit = direct.limit();
    int position = BufferData.usablePosition(direct, limit, direction);
    int offset = Math.multiplyExact(position, element.width());
    int bytes = Math.multiplyExact(limit - position, element.width());
    if (hasWork(bytes)) {
      try {
        ByteBuffer memory =
            direct instanceof ByteBuffer plain ? plain : Native.hostBytes(direct, element.width());
        if (bytes <= LARGEST_UNSTAGED || Native.hostIsPinned(owner.device(), memory)) {
          copyDirectly(direction, memory, offset, bytes);
        } else {
          ByteBuffer shared = Native.hostBytes(memory, 1);
          Transfer.run(this, direction, new BufferData(Element.BYTE, shared, offset, bytes));
        }
      } finally {
        Reference.reachabilityFence(direct);
      }
    }
    direct.position(limit);
  }

  /** One driver call, and a wait. */
  void copyDirectly(Direction direction, ByteBuffer memory, int offset, int bytes) {
    if (direction == Direction.TO_DEVICE) {
      Native.memoryUpload(stream.id(), owner.id(), address, memory, offset, bytes);
    } else {
      Native.memoryDownload(stream.id(), owner.id(), address, memory, offset, bytes);
    }
  }

  /** The range check of every operation. An empty one passes it too, and then does nothing. */
  private boolean hasWork(long bytes) {
    if (bytes < 0 || bytes > size) {
      throw new IndexOutOfBoundsException(
          bytes + " bytes do not fit in " + size + " bytes of device memory");
    }
    owner.requireOpen();
    stream.requireOpen();
    return bytes > 0;
  }
}
