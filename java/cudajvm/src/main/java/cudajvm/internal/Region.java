package cudajvm.internal;

import java.lang.ref.Reference;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A range of memory that a device can reach, and the stream on which its copies and fills go.
 *
 * @param namedStream the one given to {@code on}, if any
 * @param host Java's own access to it, if it has any
 */
public record Region(
    Handle owner, long address, long size, @Nullable Handle namedStream, @Nullable HostMemory host)
    implements Word {

  /** A range that uses the default stream. */
  public Region(Handle owner, long address, long size) {
    this(owner, address, size, null, null);
  }

  /** Allocates. */
  public static <T> T allocate(int device, long size, Function<Region, T> wrap) {
    return Opening.allocate(
        device,
        HandleKind.BUFFER,
        Flight.allocation(device, "buffer", size),
        () -> Native.bufferAllocate(device, size),
        owner -> wrap.apply(new Region(owner, Native.bufferAddress(owner.id()), size)));
  }

  /** Allocates from a pool, in a stream's order. */
  public static <T> T allocate(Handle pool, Handle stream, long size, Function<Region, T> wrap) {
    long from = pool.id();
    Recorder recorder = Recorder.of(stream);
    if (recorder != null) {
      return size == 0
          ? allocate(pool.device(), 0, wrap)
          : wrap.apply(recorder.allocate(stream, size));
    }
    long[] address = new long[1];
    return Opening.allocate(
        pool.device(),
        HandleKind.POOLED_BUFFER,
        Flight.allocation(pool.device(), "pooled buffer", size),
        () -> Native.poolAllocate(from, stream.id(), size, address),
        owner -> wrap.apply(new Region(owner, address[0], size)));
  }

  public Handle stream() {
    return namedStream != null ? namedStream : Handle.defaultStream(owner.device());
  }

  @Override
  public long bits() {
    return address;
  }

  public Region slice(long from, long to) {
    Objects.checkFromToIndex(from, to, size);
    return new Region(owner, address + from, to - from, namedStream, host);
  }

  public Region on(Handle stream) {
    stream.requireDeviceOf(owner);
    return new Region(owner, address, size, stream, host);
  }

  public Region withoutStream() {
    return new Region(owner, address, size, null, host);
  }

  /**
   * How many elements fill this. Throws IllegalArgumentException unless they are whole and aligned.
   */
  public long countOf(int width) {
    if (size % width != 0 || address % width != 0) {
      throw new IllegalArgumentException(
          "%s bytes at 0x%x are not a whole number of aligned elements of %s bytes"
              .formatted(size, address, width));
    }
    return size / width;
  }

  /** Throws unless all of {@code source} fits here, and lies apart from where it would go. */
  public void checkCopyFrom(Region source) {
    source.owner.requireOpen();
    if (source.size > size) {
      throw new IndexOutOfBoundsException(
          "The source has %s bytes, which do not fit in the target's %s"
              .formatted(source.size, size));
    } else if (hasWork(source.size) && Math.abs(source.address - address) < source.size) {
      throw new IllegalArgumentException("The source and the target of the copy overlap");
    }
  }

  /**
   * Queues a fill with the low {@code width} bytes of {@code value}, and waits if Java can see it.
   */
  public void fill(long value, int width, long count) {
    if (hasWork(Math.multiplyExact(count, width))) {
      Handle stream = stream();
      Recorder recorder = Recorder.of(stream);
      if (recorder == null) {

        Native.memoryFill(stream.id(), owner.id(), address, value, width, count);
        if (host != null) {
          Ordering.awaitEarlierWork(stream, owner);
        }
      } else {
        recorder.fill(slice(0, count * width), value, width);
      }
    }
  }

  /** Queues a copy of all of {@code source} to the start of this, and waits if told to. */
  public void copyFrom(Region source, boolean wait) {
    copyFrom(source, source.namedStream, wait);
  }

  /**
   * The same on this memory's stream. {@code other} is the stream that the copy's other end names.
   */
  public void copyFrom(Region source, @Nullable Handle other, boolean wait) {
    source.owner.requireOpen();
    if (other != null) {
      other.requireOpen();
    }
    if (!hasWork(source.size)) {
      return;
    }
    Handle stream = stream();
    Recorder recorder = Recorder.of(stream);
    if (recorder != null && wait) {
      throw new IllegalStateException(
          "A copy that blocks cannot be captured. Use queueCopyFrom or queueCopyTo");
    }
    Ordering.follow(stream, other);
    if (recorder == null) {
      copyInDriver(source, stream, wait);
    } else {
      recorder.copy(this, source);
    }
    if (!wait) {
      Ordering.follow(other, stream);
    }
  }

  private void copyInDriver(Region source, Handle stream, boolean wait) {
    int device = (source.owner.isPortable() ? stream : source.owner).device();
    try (Flight.Span span =
        Flight.copy(stream.device(), wait ? "between buffers" : "queued", source.size)) {
      Ordering.beforeCopy(stream, source.owner, owner, wait);
      Waits.await(
          Native.memoryCopy(
              stream.id(),
              owner.id(),
              address,
              device,
              source.owner.id(),
              source.address,
              source.size,
              wait));
    }
  }

  private boolean isPinned() {
    return owner.kind() == HandleKind.PINNED_BUFFER;
  }

  /** Copies between the start of this and Java's memory, and waits. */
  public void copy(Direction direction, HostData data) {
    if (!hasHostWork(data.size())) {
      return;
    }
    try (Flight.Span span = Flight.copy(stream().device(), direction.words, data.size())) {
      if (host == null || !isPinned()) {
        Transfer.run(this, direction, data);
      } else {
        Ordering.awaitEarlierWork(stream(), owner);
        host.copy(direction, address, data);
      }
    }
  }

  /** Copies a buffer's remaining elements by value, waits, and moves its position to its limit. */
  public void copyValues(Direction direction, Buffer buffer) {
    Element element = Element.of(buffer);
    if (host == null && buffer.isDirect() && element.isInDeviceOrder(buffer)) {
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
    if (hasHostWork(bytes)) {
      try (Flight.Span span = Flight.copy(stream().device(), direction.words, bytes)) {
        ByteBuffer memory =
            direct instanceof ByteBuffer plain ? plain : Native.hostBytes(direct, element.width());
        long pinned = Native.hostPinnedAddress(owner.device(), memory, offset, bytes);
        if (pinned != 0) {
          Ordering.beforeCopy(stream(), null, owner, /* wait= */ true);
          copyPinned(direction, pinned, bytes);
        } else {
          ByteBuffer shared = Transfer.mayUseHelpers(bytes) ? Native.hostBytes(memory, 1) : memory;
          Transfer.run(this, direction, new BufferData(Element.BYTE, shared, offset, bytes));
        }
      } finally {
        Reference.reachabilityFence(direct);
      }
    }
    direct.position(limit);
  }

  /** One driver call, and a wait. The caller keeps the pinned memory alive. */
  void copyPinned(Direction direction, long pinned, int bytes) {
    if (direction == Direction.TO_DEVICE) {
      Waits.await(Native.memoryUpload(stream().id(), owner.id(), address, pinned, bytes));
    } else {
      Waits.await(Native.memoryDownload(stream().id(), owner.id(), address, pinned, bytes));
    }
  }

  private boolean hasHostWork(long bytes) {
    if (Recorder.current() != null) {
      throw Recorder.refusalOfJavaMemory();
    }
    return hasWork(bytes);
  }

  /** The range check of every operation. An empty one passes it too, and then does nothing. */
  private boolean hasWork(long bytes) {
    if (bytes < 0 || bytes > size) {
      throw new IndexOutOfBoundsException(
          bytes + " bytes do not fit in " + size + " bytes of device memory");
    }
    owner.requireOpen();
    stream().requireOpen();
    return bytes > 0;
  }
}
