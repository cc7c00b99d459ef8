package cudajvm.internal.memory;

import cudajvm.CudaObject;
import cudajvm.internal.Internals;
import cudajvm.internal.bridge.Native;
import cudajvm.internal.runtime.Handle;
import cudajvm.internal.runtime.ScalarArgument;
import cudajvm.internal.runtime.Waits;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A range of memory that a device can reach, and the stream on which its copies and fills go. It is
 * a value: the queue's classes act on it.
 *
 * @param namedStream the one given to {@code on}, if any
 * @param host Java's own access to it, if it has any
 */
public record Region(
    Handle owner, long address, long size, @Nullable Handle namedStream, @Nullable HostMemory host)
    implements ScalarArgument {

  /** A range that uses the default stream. */
  public Region(Handle owner, long address, long size) {
    this(owner, address, size, null, null);
  }

  /** The region of a CudaRange. */
  public static Region of(CudaObject memory) {
    return (Region) Internals.backingOf(memory);
  }

  public Handle stream() {
    return namedStream != null ? namedStream : Handle.defaultStream(owner.device());
  }

  @Override
  public long bits() {
    return address;
  }

  /** Blocks until Java may copy this by a route that is on no stream. */
  public void awaitAllUses() {
    Waits.await(Native.memoryAllUses(stream().id(), owner.id()));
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
          "The size and the address must be multiples of %s bytes to hold whole, aligned elements, but the memory has %s bytes at 0x%x"
              .formatted(width, size, address));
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
    }
    requireUsable(source.size);
    if (Math.abs(source.address - address) < source.size) {
      throw new IllegalArgumentException(
          "The source and the target of the copy overlap: both have %s bytes, at 0x%x and 0x%x"
              .formatted(source.size, source.address, address));
    }
  }

  /**
   * The check before every operation, even an empty one: this many bytes fit, and nothing is
   * closed.
   */
  public void requireUsable(long bytes) {
    if (bytes < 0 || bytes > size) {
      throw new IndexOutOfBoundsException(
          bytes + " bytes do not fit in " + size + " bytes of device memory");
    }
    owner.requireOpen();
    if (namedStream != null) {
      namedStream.requireOpen();
    }
  }
}
