package cudajvm;

import cudajvm.internal.Direction;
import cudajvm.internal.HostData;
import cudajvm.internal.Region;

/**
 * Device memory that the caller owns and closes. One that is dropped unclosed is logged and stays
 * allocated, because a kernel may have kept its address.
 *
 * <p>The factories throw {@link CudaException} if the device is out of memory.
 */
public final class CudaBuffer extends CudaMemory implements AutoCloseable {
  CudaBuffer(Region region) {
    super(region);
  }

  /**
   * Allocates {@code size} bytes, whose content is undefined. The size may be 0.
   *
   * @throws IllegalArgumentException if it is negative
   */
  public static CudaBuffer allocate(CudaDevice device, long size) {
    return Region.allocate(device.getOrdinal(), checkedSize(size), CudaBuffer::new);
  }

  static long checkedSize(long size) {
    if (size < 0) {
      throw new IllegalArgumentException("A buffer cannot have " + size + " bytes");
    }
    return size;
  }

  /** Allocates a copy of an array. Blocks as {@link #copyFrom(boolean[])} does. */
  public static CudaBuffer of(CudaDevice device, boolean[] values) {
    return holding(device, HostData.of(values, 0, values.length));
  }

  /** Allocates a copy of an array. Blocks as {@link #copyFrom(byte[])} does. */
  public static CudaBuffer of(CudaDevice device, byte[] values) {
    return holding(device, HostData.of(values, 0, values.length));
  }

  /** Allocates a copy of an array. Blocks as {@link #copyFrom(char[])} does. */
  public static CudaBuffer of(CudaDevice device, char[] values) {
    return holding(device, HostData.of(values, 0, values.length));
  }

  /** Allocates a copy of an array. Blocks as {@link #copyFrom(short[])} does. */
  public static CudaBuffer of(CudaDevice device, short[] values) {
    return holding(device, HostData.of(values, 0, values.length));
  }

  /** Allocates a copy of an array. Blocks as {@link #copyFrom(int[])} does. */
  public static CudaBuffer of(CudaDevice device, int[] values) {
    return holding(device, HostData.of(values, 0, values.length));
  }

  /** Allocates a copy of an array. Blocks as {@link #copyFrom(long[])} does. */
  public static CudaBuffer of(CudaDevice device, long[] values) {
    return holding(device, HostData.of(values, 0, values.length));
  }

  /** Allocates a copy of an array. Blocks as {@link #copyFrom(float[])} does. */
  public static CudaBuffer of(CudaDevice device, float[] values) {
    return holding(device, HostData.of(values, 0, values.length));
  }

  /** Allocates a copy of an array. Blocks as {@link #copyFrom(double[])} does. */
  public static CudaBuffer of(CudaDevice device, double[] values) {
    return holding(device, HostData.of(values, 0, values.length));
  }

  private static CudaBuffer holding(CudaDevice device, HostData values) {
    CudaBuffer buffer = allocate(device, values.size());
    try {
      buffer.region().copy(Direction.TO_DEVICE, values);
      return buffer;
    } catch (RuntimeException | Error e) {
      try (buffer) {
        throw e;
      }
    }
  }

  /**
   * Frees the memory. Unless it is a {@link CudaMemoryPool}'s, blocks until the device's queued
   * work is done, since that may use it.
   */
  @Override
  public void close() {
    region().owner().close();
  }
}
