package cudajvm;

import cudajvm.internal.Handle;
import cudajvm.internal.HandleKind;
import cudajvm.internal.Native;
import cudajvm.internal.Opening;
import cudajvm.internal.Region;
import cudajvm.internal.Seam;

/**
 * Device memory that is allocated and freed in a stream's order, without waiting and at a fraction
 * of the usual cost. The caller closes it, and each buffer.
 *
 * <p>Any stream of the device may use a buffer. Its first use there is put behind the work that the
 * allocating stream has by then, and closing frees the memory after all streams that used it.
 * Closing blocks only if those were more than 64, or if a texture or a graph had the buffer. Giving
 * it to either of these blocks until the allocating stream is done.
 */
public final class CudaMemoryPool extends CudaObject implements AutoCloseable {
  // The values of CUmemPool_attribute.
  private static final int RELEASE_THRESHOLD = 4;
  private static final int RESERVED = 5;
  private static final int PEAK_RESERVED = 6;
  private static final int USED = 7;
  private static final int PEAK_USED = 8;

  private final Handle handle;

  private CudaMemoryPool(Handle handle) {
    super(handle);
    this.handle = handle;
  }

  /** An empty pool, which grows on demand and keeps what it has until it is trimmed or closed. */
  public static CudaMemoryPool create(CudaDevice device) {
    int ordinal = device.getOrdinal();
    return Opening.open(
        ordinal, HandleKind.MEMORY_POOL, () -> Native.poolCreate(ordinal), CudaMemoryPool::new);
  }

  /** Allocates in the order of the default stream. */
  public CudaBuffer allocate(long size) {
    return allocate(size, getDevice().getDefaultStream());
  }

  /**
   * Allocates {@code size} bytes, whose content is undefined, in the order of a stream. In a
   * capture this adds an allocation node, and closing the buffer there adds its free.
   *
   * @throws IllegalArgumentException if the size is negative, or the stream is on another device
   * @throws CudaException if the device is out of memory
   */
  public CudaBuffer allocate(long size, CudaStream stream) {
    Handle queue = Seam.handleOf(stream);
    queue.requireDeviceOf(handle);
    return Region.allocate(handle, queue, CudaBuffer.checkedSize(size), CudaBuffer::new);
  }

  /** The bytes that the pool may keep when a stream, an event or the device is synchronized. */
  public long getReleaseThreshold() {
    return Native.poolFigure(handle.id(), RELEASE_THRESHOLD);
  }

  /**
   * Makes each later synchronization give back the unused memory above this many bytes.
   *
   * @throws IllegalArgumentException if that is negative
   */
  public void setReleaseThreshold(long bytes) {
    Native.poolSetFigure(handle.id(), RELEASE_THRESHOLD, checked(bytes));
  }

  /**
   * Gives back unused memory until at most this many bytes are left, as far as it can. A free
   * counts once a synchronization has seen it.
   *
   * @throws IllegalArgumentException if that is negative
   */
  public void trimTo(long bytes) {
    Native.poolTrim(handle.id(), checked(bytes));
  }

  private static long checked(long bytes) {
    if (bytes < 0) {
      throw new IllegalArgumentException("A pool cannot keep " + bytes + " bytes");
    }
    return bytes;
  }

  /** The bytes in its buffers. */
  public long getUsedBytes() {
    return Native.poolFigure(handle.id(), USED);
  }

  /** The bytes that it has taken from the device. */
  public long getReservedBytes() {
    return Native.poolFigure(handle.id(), RESERVED);
  }

  /** The most that {@link #getUsedBytes} has been since the last reset. */
  public long getPeakUsedBytes() {
    return Native.poolFigure(handle.id(), PEAK_USED);
  }

  /** The most that {@link #getReservedBytes} has been since the last reset. */
  public long getPeakReservedBytes() {
    return Native.poolFigure(handle.id(), PEAK_RESERVED);
  }

  /** Starts both peaks afresh. */
  public void resetPeaks() {
    Native.poolSetFigure(handle.id(), PEAK_USED, 0);
    Native.poolSetFigure(handle.id(), PEAK_RESERVED, 0);
  }

  /** Releases the pool without waiting. Its open buffers stay usable, and it goes with the last. */
  @Override
  public void close() {
    handle.close();
  }
}
