package cudajvm;

import cudajvm.internal.HostMemory;
import cudajvm.internal.Region;
import java.nio.ByteBuffer;

/**
 * Host memory that cannot be paged out, so copies run at the link's full rate and can be queued;
 * see {@link CudaMemory#queueCopyFrom}. A kernel that uses it directly goes over the link.
 */
public final class CudaPinnedBuffer extends CudaHostBuffer {
  private CudaPinnedBuffer(Region region) {
    super(region);
  }

  /**
   * Allocates {@code size} bytes, whose content is undefined. Pinning is slow, so reuse the result.
   *
   * @throws IllegalArgumentException if the size is negative
   * @throws CudaException if that much cannot be pinned
   */
  public static CudaPinnedBuffer allocate(CudaDevice device, long size) {
    return HostMemory.pinned(
        device.getOrdinal(), CudaBuffer.checkedSize(size), CudaPinnedBuffer::new);
  }

  /**
   * Pins the remaining bytes of a direct buffer where they lie, and keeps it reachable until they
   * are released. The buffer itself stays usable throughout, and afterwards.
   *
   * @throws IllegalArgumentException if it is empty, read-only, not direct, or of an Arena
   * @throws CudaException if some of it is pinned already
   */
  public static CudaPinnedBuffer register(CudaDevice device, ByteBuffer buffer) {
    ByteBuffer range = buffer.slice();
    if (!range.isDirect() || range.isReadOnly() || !range.hasRemaining()) {
      throw new IllegalArgumentException(
          "Only a direct, writable buffer with bytes remaining can be registered, not " + buffer);
    }
    return HostMemory.registered(device.getOrdinal(), range, CudaPinnedBuffer::new);
  }
}
