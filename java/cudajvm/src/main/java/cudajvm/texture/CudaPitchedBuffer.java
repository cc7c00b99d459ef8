package cudajvm.texture;

import cudajvm.CudaArgument;
import cudajvm.CudaBuffer;
import cudajvm.CudaDevice;
import cudajvm.CudaDeviceAttribute;
import cudajvm.CudaDim;
import cudajvm.CudaMemory;
import cudajvm.CudaObject;
import cudajvm.internal.Internals;

/**
 * Linear device memory whose rows are padded so that each is aligned for kernels and textures. The
 * caller closes it. A kernel receives it as a pointer, and needs the pitch beside it.
 */
public final class CudaPitchedBuffer extends CudaObject implements CudaArgument, AutoCloseable {
  private final CudaBuffer buffer;
  private final CudaFormat format;
  private final CudaDim extent;
  private final long pitchBytes;

  private CudaPitchedBuffer(CudaBuffer buffer, CudaFormat format, CudaDim extent, long pitchBytes) {
    super(Internals.backingOf(buffer));
    this.buffer = buffer;
    this.format = format;
    this.extent = extent;
    this.pitchBytes = pitchBytes;
  }

  /**
   * Allocates an image or a volume with aligned rows, whose content is undefined. The caller closes
   * the result.
   *
   * <p>CUDA function: {@code cuMemAlloc}.
   *
   * @param extent in elements
   * @throws IllegalArgumentException if a size is 0, or a row is longer than the device allows
   * @throws cudajvm.CudaException if the device is out of memory
   */
  public static CudaPitchedBuffer allocate(CudaDevice device, CudaFormat format, CudaDim extent) {
    long row = (long) CudaArrayDescriptor.positive(extent.x()) * format.elementSize();
    long rows =
        (long) CudaArrayDescriptor.positive(extent.y()) * CudaArrayDescriptor.positive(extent.z());
    int boundary = device.getAttribute(CudaDeviceAttribute.TEXTURE_ALIGNMENT);
    long pitch = (row + boundary - 1) / boundary * boundary;
    Limits.atMost(device, "pitch", pitch, CudaDeviceAttribute.MAX_PITCH);
    if (rows > Long.MAX_VALUE / pitch) {
      throw new IllegalArgumentException("The size of " + extent + " elements overflows a long");
    }
    return new CudaPitchedBuffer(CudaBuffer.allocate(device, pitch * rows), format, extent, pitch);
  }

  /** What each element holds. */
  public CudaFormat getFormat() {
    return format;
  }

  /** The size in elements, without padding. */
  public CudaDim getExtent() {
    return extent;
  }

  /** The distance from one row to the next, in bytes. */
  public long getPitchBytes() {
    return pitchBytes;
  }

  /**
   * A view of all the bytes as linear memory, with the padding of each row.
   *
   * @throws IllegalStateException if this object is closed
   */
  public CudaMemory getMemory() {
    return buffer.slice(0);
  }

  /**
   * Frees the memory after the work that uses it, and does not wait for that. Closing again does
   * nothing.
   *
   * <p>CUDA functions: {@code cuMemFreeAsync}, {@code cuMemFree}.
   */
  @Override
  public void close() {
    buffer.close();
  }
}
