package cudajvm.texture;

import cudajvm.CudaArgument;
import cudajvm.CudaDevice;
import cudajvm.CudaDeviceAttribute;
import cudajvm.CudaDim;
import cudajvm.CudaMemory;
import cudajvm.CudaObject;
import cudajvm.CudaTextureReference;
import cudajvm.internal.HandleKind;
import cudajvm.internal.RawObject;
import cudajvm.internal.Seam;

/**
 * A way to read storage through the sampling hardware. A kernel receives it as a {@code
 * cudaTextureObject_t}. The caller closes it, and until then it keeps its storage alive, even if
 * that is closed.
 */
public final class CudaTexture extends CudaObject implements CudaArgument, AutoCloseable {
  private final RawObject object;

  private CudaTexture(RawObject object) {
    super(object);
    this.object = object;
  }

  private static CudaTexture over(Storage storage, CudaSampler sampler, int levels) {
    return storage.open(HandleKind.TEXTURE, storage.sampledBy(sampler, levels), CudaTexture::new);
  }

  /** A texture over an array. */
  public static CudaTexture of(CudaArray array, CudaSampler sampler) {
    return over(Storage.of(array), sampler, 1);
  }

  /** A texture over all levels of an array. The sampler must have normalized coordinates. */
  public static CudaTexture of(CudaMipmappedArray array, CudaSampler sampler) {
    if (!sampler.isNormalized()) {
      throw new IllegalArgumentException("A mipmapped texture needs normalized coordinates");
    }
    Storage storage =
        Storage.of(array, Storage.MIPMAPPED, array.getRawHandle(), array.getDescriptor());
    return over(storage, sampler, array.getLevelCount());
  }

  /** A texture over a pitched image. */
  public static CudaTexture of(CudaPitchedBuffer image, CudaSampler sampler) {
    return ofPitched(
        image.getMemory(), image.getFormat(), image.getExtent(), image.getPitchBytes(), sampler);
  }

  /** A texture over aligned linear memory, which {@code tex1Dfetch} reads by index, unfiltered. */
  public static CudaTexture ofLinear(CudaMemory memory, CudaFormat format, CudaSampler sampler) {
    long size = memory.getSize();
    if (sampler.interpolates() || sampler.isNormalized()) {
      throw new IllegalArgumentException(
          "Linear memory takes no filter and no normalized coordinates");
    } else if (size == 0 || size % format.elementSize() != 0) {
      throw new IllegalArgumentException(
          size + " bytes are not one or more whole elements of " + format);
    }
    Limits.checkLinear(memory.getDevice(), format, size / format.elementSize());
    return over(
        new Storage(
            Seam.handleOf(memory), Storage.LINEAR, alignedAddress(memory), format, 1, size, 0, 0),
        sampler,
        1);
  }

  /**
   * A texture over an image in aligned linear memory, with an aligned pitch.
   *
   * @throws IndexOutOfBoundsException if the rows do not fit the pitch or the memory
   */
  public static CudaTexture ofPitched(
      CudaMemory memory, CudaFormat format, CudaDim extent, long pitchBytes, CudaSampler sampler) {
    CudaDevice device = memory.getDevice();
    if (extent.z() != 1) {
      throw new IllegalArgumentException(
          "A texture over pitched memory has two dimensions, not " + extent);
    }
    Limits.atMost(
        device,
        "width",
        CudaArrayDescriptor.positive(extent.x()),
        CudaDeviceAttribute.MAXIMUM_TEXTURE2D_LINEAR_WIDTH);
    Limits.atMost(
        device,
        "height",
        CudaArrayDescriptor.positive(extent.y()),
        CudaDeviceAttribute.MAXIMUM_TEXTURE2D_LINEAR_HEIGHT);
    Limits.atMost(device, "pitch", pitchBytes, CudaDeviceAttribute.MAXIMUM_TEXTURE2D_LINEAR_PITCH);
    Limits.aligned(device, "pitch", pitchBytes, CudaDeviceAttribute.TEXTURE_PITCH_ALIGNMENT);
    if ((long) extent.x() * format.elementSize() > pitchBytes
        || pitchBytes * extent.y() > memory.getSize()) {
      throw new IndexOutOfBoundsException(
          extent
              + " of "
              + format
              + " with a pitch of "
              + pitchBytes
              + " bytes does not fit "
              + memory);
    }
    return over(
        new Storage(
            Seam.handleOf(memory),
            Storage.PITCHED,
            alignedAddress(memory),
            format,
            2,
            extent.x(),
            extent.y(),
            pitchBytes),
        sampler,
        1);
  }

  private static long alignedAddress(CudaMemory memory) {
    Limits.aligned(
        memory.getDevice(), "address", memory.getAddress(), CudaDeviceAttribute.TEXTURE_ALIGNMENT);
    return memory.getAddress();
  }

  /**
   * Makes a module's reference read an array, in launches from now on. The module keeps the array
   * alive until it closes or the reference is bound again. A graph cannot run a kernel that uses a
   * reference.
   */
  public static void bind(CudaTextureReference reference, CudaArray array, CudaSampler sampler) {
    Storage storage = Storage.of(array);
    storage.bind(reference, storage.sampledBy(sampler, 1));
  }

  /** The CUtexObject, for other libraries or device memory. It is valid until this closes. */
  public long getRawHandle() {
    object.owner().requireOpen();
    return object.bits();
  }

  /** Releases the texture. Blocks until the device's queued work is done. */
  @Override
  public void close() {
    object.owner().close();
  }
}
