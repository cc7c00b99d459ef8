package cudajvm;

import cudajvm.internal.Internals;
import cudajvm.internal.bridge.Native;
import cudajvm.internal.memory.Room;
import cudajvm.internal.queue.Allocator;
import cudajvm.internal.runtime.Handle;
import cudajvm.internal.runtime.HandleKind;
import cudajvm.internal.runtime.Opening;
import cudajvm.internal.runtime.Shortage;
import cudajvm.internal.support.Ranges;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.Semaphore;
import org.jspecify.annotations.Nullable;

/**
 * Device memory that is allocated and freed without waiting, and at a fraction of the usual cost.
 * The caller closes it, and each buffer. Any stream of the device may use those.
 *
 * <p>A pool may have a {@linkplain #setBudget budget}, and an allocation may wait for room.
 *
 * <pre>{@code
 * try (CudaMemoryPool pool = CudaMemoryPool.create(gpu);
 *     CudaBuffer scratch = pool.allocate(4L * n, stream)) {
 *   function.launch(grid.on(stream), n, scratch);
 * }
 * }</pre>
 */
public final class CudaMemoryPool extends CudaObject implements AutoCloseable {
  // The values of CUmemPool_attribute.
  private static final int RELEASE_THRESHOLD = 4;
  private static final int RESERVED = 5;
  private static final int PEAK_RESERVED = 6;
  private static final int USED = 7;
  private static final int PEAK_USED = 8;

  private final Handle handle;
  private final boolean isShared;

  /** The allocations that wait for room take turns. */
  private final Semaphore turn = new Semaphore(1, true);

  CudaMemoryPool(Handle handle, boolean isShared) {
    super(handle);
    this.isShared = isShared;
    this.handle = handle;
  }

  /**
   * Creates an empty pool, which grows on demand and keeps what it has until it is trimmed or
   * closed. The caller closes the result.
   *
   * <p>CUDA function: {@code cuMemPoolCreate}.
   *
   * @throws CudaException if the device has no stream-ordered allocator
   */
  public static CudaMemoryPool create(CudaDevice device) {
    int ordinal = device.getOrdinal();
    return Opening.open(
        ordinal,
        HandleKind.MEMORY_POOL,
        () -> Native.poolCreate(ordinal, /* isShared= */ false),
        handle -> new CudaMemoryPool(handle, /* isShared= */ false));
  }

  /**
   * Allocates a buffer, with undefined content, in the order of the default stream. It blocks only
   * if memory is short while closed buffers still hold some. The caller closes the result.
   *
   * <p>CUDA function: {@code cuMemAllocFromPoolAsync}.
   *
   * @param size in bytes; it may be 0
   * @throws IllegalArgumentException if the size is negative
   * @throws CudaException if the device is out of memory, or the budget is used up
   * @throws IllegalStateException if this object is closed
   */
  public CudaBuffer allocate(long size) {
    return allocate(size, getDevice().getDefaultStream());
  }

  /**
   * Allocates a buffer, with undefined content, in the order of a stream. It blocks only if memory
   * is short while closed buffers still hold some. The caller closes the result. In a capture this
   * adds an allocation node, and closing the buffer there adds its free.
   *
   * <p>CUDA function: {@code cuMemAllocFromPoolAsync}.
   *
   * @param size in bytes; it may be 0
   * @throws IllegalArgumentException if the size is negative, or the stream is on another device
   * @throws CudaException if the device is out of memory, or the budget is used up
   * @throws IllegalStateException if the pool or the stream is closed
   */
  public CudaBuffer allocate(long size, CudaStream stream) {
    return allocatorOn(stream, null).allocate(CudaBuffer.checkedSize(size), CudaBuffer::new);
  }

  /**
   * Allocates a buffer, with undefined content, in the order of a stream. If the budget or the
   * device has no room, it blocks until other buffers are closed and their work is done. Calls that
   * wait are served in the order of their arrival. The caller closes the result.
   *
   * <p>CUDA function: {@code cuMemAllocFromPoolAsync}.
   *
   * @param size in bytes; it may be 0
   * @param timeout how long to wait; zero or less only tries
   * @throws InterruptedException if the thread is interrupted before or while it waits; that clears
   *     its flag
   * @throws CudaException if the time runs out, and at once if the whole budget or device is
   *     smaller
   * @throws IllegalArgumentException if the size is negative, or the stream is on another device
   * @throws IllegalStateException if the pool or the stream is closed
   * @since 0.3.0
   */
  public CudaBuffer allocate(long size, CudaStream stream, Duration timeout)
      throws InterruptedException {
    Allocator allocator = allocatorOn(stream, Objects.requireNonNull(timeout, "timeout"));
    try {
      return allocator.allocate(CudaBuffer.checkedSize(size), CudaBuffer::new);
    } catch (CudaException e) {
      if (Shortage.isOutOfMemory(e) && Thread.interrupted()) {
        throw new InterruptedException(e.getMessage());
      }
      throw e;
    }
  }

  Allocator allocatorOn(CudaStream stream, @Nullable Duration timeout) {
    Handle queue = Internals.handleOf(stream);
    queue.requireDeviceOf(handle);
    handle.requireOpen();
    return new Allocator(queue, handle, timeout == null ? null : new Room.Patience(turn, timeout));
  }

  /**
   * The most bytes that the pool's buffers may have. At first that is {@link Long#MAX_VALUE}.
   *
   * @throws IllegalStateException if this object is closed
   * @since 0.3.0
   */
  public long getBudget() {
    return Native.poolBudget(handle.id());
  }

  /**
   * Limits the bytes that the pool's buffers may have. A closed buffer counts until its work is
   * done, and an allocation waits for that. One that open buffers leave no room for throws {@link
   * CudaException}, unless it has a timeout. Open buffers are not affected, nor are those of
   * captures.
   *
   * @param bytes 0 or more
   * @throws IllegalArgumentException if that is negative
   * @throws IllegalStateException if this object is closed
   * @since 0.3.0
   */
  public void setBudget(long bytes) {
    Native.poolSetBudget(handle.id(), Ranges.byteCount("A pool's budget", bytes));
  }

  /**
   * How many bytes the pool may keep once closed buffers are freed. At first there is no limit.
   *
   * <p>CUDA function: {@code cuMemPoolGetAttribute}.
   *
   * @throws IllegalStateException if this object is closed
   */
  public long getReleaseThreshold() {
    return Native.poolAttribute(handle.id(), RELEASE_THRESHOLD);
  }

  /**
   * Makes each later free give unused memory back to the device, until the pool has no more than
   * this.
   *
   * <p>CUDA function: {@code cuMemPoolSetAttribute}.
   *
   * @param bytes 0 or more
   * @throws IllegalArgumentException if that is negative
   * @throws IllegalStateException if this object is closed
   */
  public void setReleaseThreshold(long bytes) {
    Native.poolSetAttribute(handle.id(), RELEASE_THRESHOLD, checked(bytes));
  }

  /**
   * Gives unused memory back to the device now, as far as it can. A closed buffer counts as unused
   * once its work is done. It does not block.
   *
   * <p>CUDA function: {@code cuMemPoolTrimTo}.
   *
   * @param bytes how much the pool may keep
   * @throws IllegalArgumentException if that is negative
   * @throws IllegalStateException if this object is closed
   */
  public void trimTo(long bytes) {
    Native.poolTrim(handle.id(), checked(bytes));
  }

  private static long checked(long bytes) {
    return Ranges.byteCount("The size that a pool keeps", bytes);
  }

  /**
   * How many bytes the pool's open buffers have now.
   *
   * @throws IllegalStateException if this object is closed
   */
  public long getUsedBytes() {
    return Native.poolAttribute(handle.id(), USED);
  }

  /**
   * How many bytes the pool has taken from the device, whether or not a buffer has them.
   *
   * <p>CUDA function: {@code cuMemPoolGetAttribute}.
   *
   * @throws IllegalStateException if this object is closed
   */
  public long getReservedBytes() {
    return Native.poolAttribute(handle.id(), RESERVED);
  }

  /**
   * The most bytes that the pool's buffers have had at once, since {@link #resetPeaks}.
   *
   * @throws IllegalStateException if this object is closed
   */
  public long getPeakUsedBytes() {
    return Native.poolAttribute(handle.id(), PEAK_USED);
  }

  /**
   * The most bytes that the pool has held from the device, since {@link #resetPeaks}.
   *
   * <p>CUDA function: {@code cuMemPoolGetAttribute}.
   *
   * @throws IllegalStateException if this object is closed
   */
  public long getPeakReservedBytes() {
    return Native.poolAttribute(handle.id(), PEAK_RESERVED);
  }

  /**
   * Starts the peaks of used and of reserved bytes afresh.
   *
   * <p>CUDA function: {@code cuMemPoolSetAttribute}.
   *
   * @throws IllegalStateException if this object is closed
   */
  public void resetPeaks() {
    Native.poolSetAttribute(handle.id(), PEAK_USED, 0);
    Native.poolSetAttribute(handle.id(), PEAK_RESERVED, 0);
  }

  /**
   * Releases the pool without waiting. Its open buffers stay usable, and its memory goes back with
   * the last of them. Closing again, or closing a device's own pool, does nothing.
   *
   * <p>CUDA function: {@code cuMemPoolDestroy}.
   */
  @Override
  public void close() {
    if (!isShared) {
      handle.close();
    }
  }
}
