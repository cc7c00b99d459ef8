package cudajvm;

import cudajvm.internal.HostMemory;
import cudajvm.internal.Region;
import java.nio.ByteBuffer;
import java.util.Objects;

/**
 * Memory that Java and every device can both reach. The caller closes it. Kernels take it as a
 * pointer, and its slices do too.
 *
 * <p>The {@code get} and {@code put} methods and the NIO views are little-endian, and do not wait
 * for queued work: synchronize first. An offset outside throws {@link IndexOutOfBoundsException}.
 */
public abstract sealed class CudaHostBuffer extends CudaMemory implements AutoCloseable
    permits CudaPinnedBuffer, CudaManagedBuffer {
  private final HostMemory host;

  CudaHostBuffer(Region region) {
    super(region);
    host = Objects.requireNonNull(region.host());
  }

  /** A view of all the bytes, as {@link #asByteBuffer(long, long)} makes one. */
  public final ByteBuffer asByteBuffer() {
    return asByteBuffer(0, getSize());
  }

  /**
   * A view of the bytes from {@code from} up to {@code to}, which is the fastest access in a loop.
   * It stays valid after closing: the memory is then freed once the collector has found this view,
   * and all made from it, unreachable.
   *
   * @throws IllegalArgumentException if that is 2 GiB or more
   */
  public final ByteBuffer asByteBuffer(long from, long to) {
    return host.view(from, to);
  }

  /** Reads the byte at this byte. */
  public final byte getByte(long offset) {
    return (byte) host.get(offset, 1);
  }

  /** Writes the byte at this byte. */
  public final void putByte(long offset, byte value) {
    host.put(offset, 1, value);
  }

  /** Reads the short at this byte. */
  public final short getShort(long offset) {
    return (short) host.get(offset, 2);
  }

  /** Writes the short at this byte. */
  public final void putShort(long offset, short value) {
    host.put(offset, 2, value);
  }

  /** Reads the int at this byte. */
  public final int getInt(long offset) {
    return (int) host.get(offset, 4);
  }

  /** Writes the int at this byte. */
  public final void putInt(long offset, int value) {
    host.put(offset, 4, value);
  }

  /** Reads the long at this byte. */
  public final long getLong(long offset) {
    return host.get(offset, 8);
  }

  /** Writes the long at this byte. */
  public final void putLong(long offset, long value) {
    host.put(offset, 8, value);
  }

  /** Reads the float at this byte. */
  public final float getFloat(long offset) {
    return Float.intBitsToFloat((int) host.get(offset, 4));
  }

  /** Writes the float at this byte. */
  public final void putFloat(long offset, float value) {
    host.put(offset, 4, Float.floatToRawIntBits(value));
  }

  /** Reads the double at this byte. */
  public final double getDouble(long offset) {
    return Double.longBitsToDouble(host.get(offset, 8));
  }

  /** Writes the double at this byte. */
  public final void putDouble(long offset, double value) {
    host.put(offset, 8, Double.doubleToRawLongBits(value));
  }

  /**
   * Releases the memory, unless a view or a graph still has it. Blocks until queued work is done,
   * since that may use it. If the device is busy again by then, the memory is given back later,
   * when that stalls no other thread.
   */
  @Override
  public final void close() {
    host.close();
  }
}
