package cudajvm;

import cudajvm.internal.Direction;
import cudajvm.internal.Handle;
import cudajvm.internal.HostData;
import cudajvm.internal.Peers;
import cudajvm.internal.Region;
import cudajvm.internal.Seam;
import java.nio.Buffer;

/**
 * A range of memory that a device can reach: a {@link CudaBuffer}, a {@link CudaHostBuffer}, a
 * {@link CudaGlobal}, a slice of one, or another library's. By itself it owns nothing. A kernel
 * receives it as a pointer.
 *
 * <p>Every copy begins at byte 0 of this memory; {@link #slice} reaches other places. A copy may be
 * shorter than the memory. A longer one, or a bad array range, throws {@link
 * IndexOutOfBoundsException} and copies nothing.
 *
 * <p>Copies and fills come after the earlier work of the default stream, or of the stream given to
 * {@link #on}. Whatever Java can see the result of <b>blocks</b> until it is done: a copy with an
 * array, a NIO buffer or a {@link CudaHostBuffer} at one end, and a fill of the last. All else is
 * only queued, and so are {@link #queueCopyFrom} and {@link #queueCopyTo}. If the other end of a
 * copy was given a stream too, the copy takes its place in the order of both streams.
 */
public sealed class CudaMemory extends CudaObject implements CudaArgument
    permits CudaBuffer, CudaGlobal, CudaHostBuffer {
  static {
    Seam.register(CudaMemory.class, Region.class, CudaMemory::new);
  }

  CudaMemory(Region region) {
    super(region);
  }

  /**
   * Shows memory that another library owns. The caller vouches that the range is valid for as long
   * as it is used.
   *
   * @throws IllegalArgumentException if the size is negative, or the address is 0 or overflows
   */
  public static CudaMemory wrap(CudaDevice device, long address, long size) {
    if (size < 0
        || (address == 0 && size > 0)
        || Long.compareUnsigned(address + size, address) < 0) {
      throw new IllegalArgumentException(
          size + " bytes at 0x" + Long.toHexString(address) + " are no range of memory");
    }
    return new CudaMemory(new Region(Handle.foreign(device.getOrdinal()), address, size));
  }

  final Region region() {
    return (Region) Seam.coreOf(this);
  }

  /** The size in bytes. It can be read after closing too. */
  public final long getSize() {
    return region().size();
  }

  /** The CUdeviceptr, for other libraries. It is valid until the owner closes. */
  public final long getAddress() {
    region().owner().requireOpen();
    return region().address();
  }

  /**
   * A view of the bytes from {@code from} up to {@code to}.
   *
   * @throws IndexOutOfBoundsException if that is not a range of this memory
   */
  public final CudaMemory slice(long from, long to) {
    region().owner().requireOpen();
    return new CudaMemory(region().slice(from, to));
  }

  /** A view of the bytes from {@code from} to the end. */
  public final CudaMemory slice(long from) {
    return slice(from, getSize());
  }

  /**
   * A view of the same bytes whose copies and fills go on this stream.
   *
   * @throws IllegalArgumentException if the stream is on another device
   */
  public final CudaMemory on(CudaStream stream) {
    region().owner().requireOpen();
    Seam.handleOf(stream).requireOpen();
    return new CudaMemory(region().on(Seam.handleOf(stream)));
  }

  /**
   * Copies all of {@code source}, on this memory's stream. A copy from another device also comes
   * after that device's default stream, and blocks.
   *
   * @throws IllegalArgumentException if the two overlap
   */
  public final void copyFrom(CudaMemory source) {
    copy(source.region(), region(), source, isOnHost() || source.isOnHost());
  }

  /**
   * Only queues what {@link #copyFrom(CudaMemory)} does, so that it can overlap other streams'
   * work. Leave host memory alone until the stream has got that far; closing it is safe. Between
   * two pinned buffers it blocks all the same.
   */
  public final void queueCopyFrom(CudaMemory source) {
    copy(source.region(), region(), source, false);
  }

  /** Only queues what {@link #copyTo(CudaMemory)} does, as {@link #queueCopyFrom} does. */
  public final void queueCopyTo(CudaMemory target) {
    copyInto(target, false);
  }

  private void copyInto(CudaMemory target, boolean wait) {
    if (target.getSize() > getSize()) {
      throw new IndexOutOfBoundsException(
          "The target has %s bytes, which the source's %s cannot fill. To fill only its start, use target.copyFrom(source)"
              .formatted(target.getSize(), getSize()));
    }
    if (Peers.isOfPeer(target.region().owner(), region().stream().device())) {
      throw new IllegalArgumentException(
          "The target is on device %s, but this copy runs on device %s. To cross devices, use target.copyFrom(source)"
              .formatted(target.region().owner().device(), region().stream().device()));
    }
    Region from = region().slice(0, target.getSize());
    copy(from, target.region().on(from.stream()), target, wait);
  }

  /** {@code other} is the end whose stream is not the copy's. */
  private static void copy(Region source, Region target, CudaMemory other, boolean wait) {
    target.checkCopyFrom(source);
    target.copyFrom(source, other.region().namedStream(), wait);
  }

  private boolean isOnHost() {
    return region().host() != null;
  }

  /**
   * Copies the remaining elements of any NIO buffer, and moves its position to its limit. Values
   * arrive intact whatever the buffer's byte order; the bytes of a ByteBuffer go as they are, and
   * the device is little-endian.
   */
  public final void copyFrom(Buffer source) {
    region().copyValues(Direction.TO_DEVICE, source);
  }

  /** Copies a whole array to the device. */
  public final void copyFrom(boolean[] source) {
    copyFrom(source, 0, source.length);
  }

  /** Copies the elements from {@code from} up to {@code to} to the device. */
  public final void copyFrom(boolean[] source, int from, int to) {
    region().copy(Direction.TO_DEVICE, HostData.of(source, from, to));
  }

  /** Copies a whole array to the device. */
  public final void copyFrom(byte[] source) {
    copyFrom(source, 0, source.length);
  }

  /** Copies the elements from {@code from} up to {@code to} to the device. */
  public final void copyFrom(byte[] source, int from, int to) {
    region().copy(Direction.TO_DEVICE, HostData.of(source, from, to));
  }

  /** Copies a whole array to the device. */
  public final void copyFrom(char[] source) {
    copyFrom(source, 0, source.length);
  }

  /** Copies the elements from {@code from} up to {@code to} to the device. */
  public final void copyFrom(char[] source, int from, int to) {
    region().copy(Direction.TO_DEVICE, HostData.of(source, from, to));
  }

  /** Copies a whole array to the device. */
  public final void copyFrom(short[] source) {
    copyFrom(source, 0, source.length);
  }

  /** Copies the elements from {@code from} up to {@code to} to the device. */
  public final void copyFrom(short[] source, int from, int to) {
    region().copy(Direction.TO_DEVICE, HostData.of(source, from, to));
  }

  /** Copies a whole array to the device. */
  public final void copyFrom(int[] source) {
    copyFrom(source, 0, source.length);
  }

  /** Copies the elements from {@code from} up to {@code to} to the device. */
  public final void copyFrom(int[] source, int from, int to) {
    region().copy(Direction.TO_DEVICE, HostData.of(source, from, to));
  }

  /** Copies a whole array to the device. */
  public final void copyFrom(long[] source) {
    copyFrom(source, 0, source.length);
  }

  /** Copies the elements from {@code from} up to {@code to} to the device. */
  public final void copyFrom(long[] source, int from, int to) {
    region().copy(Direction.TO_DEVICE, HostData.of(source, from, to));
  }

  /** Copies a whole array to the device. */
  public final void copyFrom(float[] source) {
    copyFrom(source, 0, source.length);
  }

  /** Copies the elements from {@code from} up to {@code to} to the device. */
  public final void copyFrom(float[] source, int from, int to) {
    region().copy(Direction.TO_DEVICE, HostData.of(source, from, to));
  }

  /** Copies a whole array to the device. */
  public final void copyFrom(double[] source) {
    copyFrom(source, 0, source.length);
  }

  /** Copies the elements from {@code from} up to {@code to} to the device. */
  public final void copyFrom(double[] source, int from, int to) {
    region().copy(Direction.TO_DEVICE, HostData.of(source, from, to));
  }

  /**
   * Fills all of {@code target}, on this memory's stream.
   *
   * @throws IllegalArgumentException if the two overlap, or the target is on another device; {@link
   *     #copyFrom(CudaMemory)} crosses devices
   */
  public final void copyTo(CudaMemory target) {
    copyInto(target, isOnHost() || target.isOnHost());
  }

  /**
   * Fills the remaining elements of any NIO buffer, as {@link #copyFrom(Buffer)} reads them.
   *
   * @throws java.nio.ReadOnlyBufferException if it is read-only
   */
  public final void copyTo(Buffer target) {
    region().copyValues(Direction.TO_HOST, target);
  }

  /** Fills a whole array from the device. */
  public final void copyTo(boolean[] target) {
    copyTo(target, 0, target.length);
  }

  /** Fills the elements from {@code from} up to {@code to} from the device. */
  public final void copyTo(boolean[] target, int from, int to) {
    region().copy(Direction.TO_HOST, HostData.of(target, from, to));
  }

  /** Fills a whole array from the device. */
  public final void copyTo(byte[] target) {
    copyTo(target, 0, target.length);
  }

  /** Fills the elements from {@code from} up to {@code to} from the device. */
  public final void copyTo(byte[] target, int from, int to) {
    region().copy(Direction.TO_HOST, HostData.of(target, from, to));
  }

  /** Fills a whole array from the device. */
  public final void copyTo(char[] target) {
    copyTo(target, 0, target.length);
  }

  /** Fills the elements from {@code from} up to {@code to} from the device. */
  public final void copyTo(char[] target, int from, int to) {
    region().copy(Direction.TO_HOST, HostData.of(target, from, to));
  }

  /** Fills a whole array from the device. */
  public final void copyTo(short[] target) {
    copyTo(target, 0, target.length);
  }

  /** Fills the elements from {@code from} up to {@code to} from the device. */
  public final void copyTo(short[] target, int from, int to) {
    region().copy(Direction.TO_HOST, HostData.of(target, from, to));
  }

  /** Fills a whole array from the device. */
  public final void copyTo(int[] target) {
    copyTo(target, 0, target.length);
  }

  /** Fills the elements from {@code from} up to {@code to} from the device. */
  public final void copyTo(int[] target, int from, int to) {
    region().copy(Direction.TO_HOST, HostData.of(target, from, to));
  }

  /** Fills a whole array from the device. */
  public final void copyTo(long[] target) {
    copyTo(target, 0, target.length);
  }

  /** Fills the elements from {@code from} up to {@code to} from the device. */
  public final void copyTo(long[] target, int from, int to) {
    region().copy(Direction.TO_HOST, HostData.of(target, from, to));
  }

  /** Fills a whole array from the device. */
  public final void copyTo(float[] target) {
    copyTo(target, 0, target.length);
  }

  /** Fills the elements from {@code from} up to {@code to} from the device. */
  public final void copyTo(float[] target, int from, int to) {
    region().copy(Direction.TO_HOST, HostData.of(target, from, to));
  }

  /** Fills a whole array from the device. */
  public final void copyTo(double[] target) {
    copyTo(target, 0, target.length);
  }

  /** Fills the elements from {@code from} up to {@code to} from the device. */
  public final void copyTo(double[] target, int from, int to) {
    region().copy(Direction.TO_HOST, HostData.of(target, from, to));
  }

  /** Queues a fill of the whole memory. */
  public final void fillByte(byte value) {
    fill(value, 1);
  }

  /** Queues a fill of the whole memory, whose size and address must be multiples of 2. */
  public final void fillChar(char value) {
    fill(value, 2);
  }

  /** Queues a fill of the whole memory, whose size and address must be multiples of 2. */
  public final void fillShort(short value) {
    fill(value, 2);
  }

  /** Queues a fill of the whole memory, whose size and address must be multiples of 4. */
  public final void fillInt(int value) {
    fill(value, 4);
  }

  /** Queues a fill of the whole memory, whose size and address must be multiples of 8. */
  public final void fillLong(long value) {
    fill(value, 8);
  }

  /** Queues a fill of the whole memory, whose size and address must be multiples of 4. */
  public final void fillFloat(float value) {
    fill(Float.floatToRawIntBits(value), 4);
  }

  /** Queues a fill of the whole memory, whose size and address must be multiples of 8. */
  public final void fillDouble(double value) {
    fill(Double.doubleToRawLongBits(value), 8);
  }

  private void fill(long bits, int width) {
    region().fill(bits, width, region().countOf(width));
  }

  @Override
  public String toString() {
    String address = Long.toHexString(region().address());
    return getClass().getSimpleName() + "[" + getSize() + " bytes at 0x" + address + "]";
  }
}
