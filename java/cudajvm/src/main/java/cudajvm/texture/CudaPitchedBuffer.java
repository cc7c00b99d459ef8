package cudajvm.texture;

import cudajvm.CudaArgument;
import cudajvm.CudaBuffer;
import cudajvm.CudaDevice;
import cudajvm.CudaDeviceAttribute;
import cudajvm.CudaDim;
import cudajvm.CudaMemory;
import cudajvm.CudaObject;
import cudajvm.internal.Seam;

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
    super(Seam.coreOf(buffer));
    this.buffer = buffer;
    this.format = format;
    this.extent = extent;
    this.pitchBytes = pitchBytes;
  }

  /**
   * Allocates an image or a volume, whose content is undefined.
   *
   * @throws IllegalArgumentException if a size is 0, or the rows are past the device's limit
   */
  public static CudaPitchedBuffer allocate(CudaDevice device, CudaFormat format, CudaDim extent) {
    long row = (long) CudaArrayDescriptor.positive(extent.x()) * format.elementSize();
    long rows =
        (long) CudaArrayDescriptor.positive(extent.y()) * CudaArrayDescriptor.positive(extent.z());
    int boundary = device.getAttribute(CudaDeviceAttribute.TEXTURE_ALIGNMENT);
    long pitch = (row + boundary - 1) / boundary * boundary;
    Limits.atMost(device, "pitch", pitch, CudaDeviceAttribute.MAX_PITCH);
    if (rows > Long.MAX_VALUE / pitch) {
      throw new IllegalArgumentException("No device holds " + extent + " elements");
    }
    return new CudaPitchedBuffer(CudaBuffer.allocate(device, pitch * rows), format, extent, pitch);
  }

  /** What each element holds. */
  public CudaFormat getFormat() {
    return format;
  }

  /** The size, without padding. */
  public CudaDim getExtent() {
    return extent;
  }

  /** The distance from one row to the next, in bytes. */
  public long getPitchBytes() {
    return pitchBytes;
  }

  /** A view of all the bytes, with the padding. */
  public CudaMemory getMemory() {
    return buffer.slice(0);
  }

  /** Frees the memory, as {@link CudaBuffer#close} does. */
  @Override
  public void close() {
    buffer.close();
  }
}
