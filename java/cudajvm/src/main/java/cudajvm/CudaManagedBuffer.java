package cudajvm;

import cudajvm.internal.HostMemory;
import cudajvm.internal.Native;
import cudajvm.internal.Region;
import cudajvm.internal.Seam;

/**
 * Memory whose pages move to whichever processor touches them. Prefetching and advice only change
 * the speed, and act on whole pages. A range outside throws {@link IndexOutOfBoundsException}.
 */
public final class CudaManagedBuffer extends CudaHostBuffer {
  /** How memory will be used. "The device" is the buffer's own. */
  public enum Advice {
    /** Each processor that reads a page keeps a copy, and writes are slow. */
    READ_MOSTLY(1, false),
    /** Undoes {@link #READ_MOSTLY}. */
    NOT_READ_MOSTLY(2, false),
    /** Pages stay on the device if they can. */
    PREFER_DEVICE(3, false),
    /** Pages stay on the host if they can. */
    PREFER_HOST(3, true),
    /** Undoes either preference. */
    PREFER_NEITHER(4, false),
    /** The device reaches pages where they are, without a fault. */
    ACCESSED_BY_DEVICE(5, false),
    /** Undoes {@link #ACCESSED_BY_DEVICE}. */
    NOT_ACCESSED_BY_DEVICE(6, false),
    /** The host reaches pages where they are, if it can, without a fault. */
    ACCESSED_BY_HOST(5, true),
    /** Undoes {@link #ACCESSED_BY_HOST}. */
    NOT_ACCESSED_BY_HOST(6, true);

    private final int code;
    private final boolean ofHost;

    Advice(int code, boolean ofHost) {
      this.code = code;
      this.ofHost = ofHost;
    }
  }

  private CudaManagedBuffer(Region region) {
    super(region);
  }

  /**
   * Allocates {@code size} bytes, whose content is undefined.
   *
   * @throws IllegalArgumentException if the size is negative
   * @throws CudaException if the host may not touch such memory while the device runs, as under WSL
   */
  public static CudaManagedBuffer allocate(CudaDevice device, long size) {
    return HostMemory.managed(
        device.getOrdinal(), CudaBuffer.checkedSize(size), CudaManagedBuffer::new);
  }

  /** Queues the move of all pages to the stream's device. */
  public void prefetchToDevice(CudaStream stream) {
    prefetchToDevice(stream, 0, getSize());
  }

  /** Queues the move of a range to the stream's device. */
  public void prefetchToDevice(CudaStream stream, long from, long to) {
    prefetch(stream, from, to, false);
  }

  /** Queues the move of all pages to the host. */
  public void prefetchToHost(CudaStream stream) {
    prefetchToHost(stream, 0, getSize());
  }

  /** Queues the move of a range to the host. */
  public void prefetchToHost(CudaStream stream, long from, long to) {
    prefetch(stream, from, to, true);
  }

  private void prefetch(CudaStream stream, long from, long to, boolean toHost) {
    long queue = Seam.handleOf(stream).id();
    if (slice(from, to).getSize() > 0) {
      Native.hostPrefetch(region().owner().id(), queue, from, to - from, toHost);
    }
  }

  /** Advises on all pages. */
  public void advise(Advice advice) {
    advise(advice, 0, getSize());
  }

  /** Advises on a range. */
  public void advise(Advice advice, long from, long to) {
    int code = advice.code;
    if (slice(from, to).getSize() > 0) {
      Native.hostAdvise(region().owner().id(), from, to - from, code, advice.ofHost);
    }
  }
}
