package cudajvm;

import cudajvm.internal.memory.HostMemory;
import cudajvm.internal.memory.Region;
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

  /**
   * A little-endian NIO view of all the bytes, which is the fastest access in a loop. It does not
   * wait for queued work. It stays valid after closing: the memory is then freed once this view,
   * and all made from it, have been collected.
   *
   * @throws IllegalArgumentException if the buffer has 2 GiB or more
   * @throws IllegalStateException if this object is closed
   */
  public final ByteBuffer asByteBuffer() {
    return asByteBuffer(0, getSize());
  }

  /**
   * A little-endian NIO view of a range, which is the fastest access in a loop. It does not wait
   * for queued work. It stays valid after closing: the memory is then freed once this view, and all
   * made from it, have been collected.
   *
   * @param from the first byte
   * @param to the byte after the last
   * @throws IndexOutOfBoundsException if that is not a range of this buffer
   * @throws IllegalArgumentException if it has 2 GiB or more
   * @throws IllegalStateException if this object is closed
   */
  public final ByteBuffer asByteBuffer(long from, long to) {
    return host.view(from, to);
  }

  /**
   * Reads a byte. It does not wait for queued work, so synchronize first.
   *
   * @param offset in bytes from the start
   * @throws IndexOutOfBoundsException if that is outside the buffer
   * @throws IllegalStateException if this object is closed
   */
  public final byte getByte(long offset) {
    return (byte) host.get(offset, 1);
  }

  /**
   * Writes a byte. It does not wait for queued work, so synchronize first.
   *
   * @param offset in bytes from the start
   * @throws IndexOutOfBoundsException if that is outside the buffer
   * @throws IllegalStateException if this object is closed
   */
  public final void putByte(long offset, byte value) {
    host.put(offset, 1, value);
  }

  /**
   * Reads a little-endian value. It does not wait for queued work, so synchronize first.
   *
   * @param offset of the value's first byte, in bytes from the start; it need not be aligned
   * @throws IndexOutOfBoundsException if the value would reach outside the buffer
   * @throws IllegalStateException if this object is closed
   */
  public final short getShort(long offset) {
    return (short) host.get(offset, 2);
  }

  /**
   * Writes a little-endian value. It does not wait for queued work, so synchronize first.
   *
   * @param offset of the value's first byte, in bytes from the start; it need not be aligned
   * @throws IndexOutOfBoundsException if the value would reach outside the buffer
   * @throws IllegalStateException if this object is closed
   */
  public final void putShort(long offset, short value) {
    host.put(offset, 2, value);
  }

  /**
   * Reads a little-endian value. It does not wait for queued work, so synchronize first.
   *
   * @param offset of the value's first byte, in bytes from the start; it need not be aligned
   * @throws IndexOutOfBoundsException if the value would reach outside the buffer
   * @throws IllegalStateException if this object is closed
   */
  public final int getInt(long offset) {
    return (int) host.get(offset, 4);
  }

  /**
   * Writes a little-endian value. It does not wait for queued work, so synchronize first.
   *
   * @param offset of the value's first byte, in bytes from the start; it need not be aligned
   * @throws IndexOutOfBoundsException if the value would reach outside the buffer
   * @throws IllegalStateException if this object is closed
   */
  public final void putInt(long offset, int value) {
    host.put(offset, 4, value);
  }

  /**
   * Reads a little-endian value. It does not wait for queued work, so synchronize first.
   *
   * @param offset of the value's first byte, in bytes from the start; it need not be aligned
   * @throws IndexOutOfBoundsException if the value would reach outside the buffer
   * @throws IllegalStateException if this object is closed
   */
  public final long getLong(long offset) {
    return host.get(offset, 8);
  }

  /**
   * Writes a little-endian value. It does not wait for queued work, so synchronize first.
   *
   * @param offset of the value's first byte, in bytes from the start; it need not be aligned
   * @throws IndexOutOfBoundsException if the value would reach outside the buffer
   * @throws IllegalStateException if this object is closed
   */
  public final void putLong(long offset, long value) {
    host.put(offset, 8, value);
  }

  /**
   * Reads a little-endian value. It does not wait for queued work, so synchronize first.
   *
   * @param offset of the value's first byte, in bytes from the start; it need not be aligned
   * @throws IndexOutOfBoundsException if the value would reach outside the buffer
   * @throws IllegalStateException if this object is closed
   */
  public final float getFloat(long offset) {
    return Float.intBitsToFloat((int) host.get(offset, 4));
  }

  /**
   * Writes a little-endian value. It does not wait for queued work, so synchronize first.
   *
   * @param offset of the value's first byte, in bytes from the start; it need not be aligned
   * @throws IndexOutOfBoundsException if the value would reach outside the buffer
   * @throws IllegalStateException if this object is closed
   */
  public final void putFloat(long offset, float value) {
    host.put(offset, 4, Float.floatToRawIntBits(value));
  }

  /**
   * Reads a little-endian value. It does not wait for queued work, so synchronize first.
   *
   * @param offset of the value's first byte, in bytes from the start; it need not be aligned
   * @throws IndexOutOfBoundsException if the value would reach outside the buffer
   * @throws IllegalStateException if this object is closed
   */
  public final double getDouble(long offset) {
    return Double.longBitsToDouble(host.get(offset, 8));
  }

  /**
   * Writes a little-endian value. It does not wait for queued work, so synchronize first.
   *
   * @param offset of the value's first byte, in bytes from the start; it need not be aligned
   * @throws IndexOutOfBoundsException if the value would reach outside the buffer
   * @throws IllegalStateException if this object is closed
   */
  public final void putDouble(long offset, double value) {
    host.put(offset, 8, Double.doubleToRawLongBits(value));
  }

  /**
   * Frees the memory after the work that uses it, and does not wait for that. A NIO view, a graph,
   * a texture or a record keeps it alive. Closing a registered buffer does block until the device's
   * queued work is done, so that its ByteBuffer is the caller's again. Closing again does nothing.
   *
   * <p>CUDA functions: {@code cuMemFreeHost}, {@code cuMemHostUnregister}, {@code cuMemFree}.
   */
  @Override
  public final void close() {
    host.close();
  }
}
