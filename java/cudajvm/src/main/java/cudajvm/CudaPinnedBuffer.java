package cudajvm;

import cudajvm.internal.memory.HostMemory;
import cudajvm.internal.memory.Region;
import java.nio.ByteBuffer;

/**
 * Host memory that the operating system cannot page out, so the GPU can read and write it by
 * itself. Copies to and from it run at the full rate of the link, and can overlap other work. A
 * kernel that uses it directly goes over the link. The caller closes it.
 *
 * <pre>{@code
 * try (CudaPinnedBuffer host = CudaPinnedBuffer.allocate(gpu, 4L * values.length)) {
 *   host.asByteBuffer().asFloatBuffer().put(values);
 *   data.on(stream).queueCopyFrom(host);
 *   stream.synchronize();
 * }
 * }</pre>
 */
public final class CudaPinnedBuffer extends CudaHostBuffer {
  private CudaPinnedBuffer(Region region) {
    super(region);
  }

  /**
   * Allocates pinned host memory, whose content is undefined. The caller closes the result. Pinning
   * is slow, so reuse it.
   *
   * <p>CUDA function: {@code cuMemHostAlloc}.
   *
   * @param size in bytes; it may be 0
   * @throws IllegalArgumentException if the size is negative
   * @throws CudaException if that much cannot be pinned
   */
  public static CudaPinnedBuffer allocate(CudaDevice device, long size) {
    return HostMemory.pinned(
        device.getOrdinal(), CudaBuffer.checkedSize(size), CudaPinnedBuffer::new);
  }

  /**
   * Pins the remaining bytes of a direct buffer where they lie, and keeps the buffer reachable
   * until they are unpinned. The caller closes the result. The buffer itself stays usable
   * throughout, and afterwards.
   *
   * <p>CUDA function: {@code cuMemHostRegister}.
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
