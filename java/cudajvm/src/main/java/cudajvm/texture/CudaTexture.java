package cudajvm.texture;

import cudajvm.CudaArgument;
import cudajvm.CudaDevice;
import cudajvm.CudaDeviceAttribute;
import cudajvm.CudaDim;
import cudajvm.CudaObject;
import cudajvm.CudaRange;
import cudajvm.CudaTextureReference;
import cudajvm.CudaTypedBuffer;
import cudajvm.internal.Internals;
import cudajvm.internal.bridge.Native;
import cudajvm.internal.bridge.ResourceDescriptor;
import cudajvm.internal.memory.Region;
import cudajvm.internal.runtime.HandleKind;
import cudajvm.internal.runtime.RawObject;

/**
 * A way to read storage through the sampling hardware. A kernel receives it as a {@code
 * cudaTextureObject_t}. The caller closes it, and until then it keeps its storage alive, even if
 * that is closed.
 *
 * <pre>{@code
 * try (CudaTexture texture = CudaTexture.of(tile, bilinear)) {
 *   function.launch(grid, texture, out);
 * }
 * }</pre>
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

  /**
   * Creates a texture, through which kernels sample an array. The caller closes the result. It
   * keeps its storage alive until then.
   *
   * <p>CUDA function: {@code cuTexObjectCreate}.
   *
   * @throws IllegalStateException if the storage is closed
   * @throws IllegalArgumentException if the sampler does not suit the array's format
   */
  public static CudaTexture of(CudaArray array, CudaSampler sampler) {
    return over(Storage.of(array), sampler, 1);
  }

  /**
   * Creates a texture, through which kernels sample all levels of a mipmapped array. The caller
   * closes the result. It keeps its storage alive until then.
   *
   * <p>CUDA function: {@code cuTexObjectCreate}.
   *
   * @throws IllegalStateException if the storage is closed
   * @throws IllegalArgumentException if the sampler lacks normalized coordinates, or does not suit
   *     the format
   */
  public static CudaTexture of(CudaMipmappedArray array, CudaSampler sampler) {
    if (!sampler.isNormalized()) {
      throw new IllegalArgumentException("A mipmapped texture needs normalized coordinates");
    }
    Storage storage =
        Storage.of(
            array,
            new ResourceDescriptor.MipmappedArray(
                Native.arrayRawHandle(Internals.handleOf(array).id())),
            array.getDescriptor());
    return over(storage, sampler, array.getLevelCount());
  }

  /**
   * Creates a texture, through which kernels sample a two-dimensional pitched buffer. The caller
   * closes the result. It keeps its storage alive until then.
   *
   * <p>CUDA function: {@code cuTexObjectCreate}.
   *
   * @throws IllegalStateException if the storage is closed
   * @throws IllegalArgumentException if the buffer is a volume or too large, or the sampler does
   *     not suit its format
   */
  public static CudaTexture of(CudaPitchedBuffer image, CudaSampler sampler) {
    return ofPitched(
        image.getMemory(), image.getFormat(), image.getExtent(), image.getPitchBytes(), sampler);
  }

  /**
   * Creates a texture over linear memory, which a kernel reads by index with {@code tex1Dfetch}.
   * The caller closes the result. It keeps its storage alive until then.
   *
   * <p>CUDA function: {@code cuTexObjectCreate}.
   *
   * @throws IllegalStateException if the storage is closed
   * @throws IllegalArgumentException if the sampler filters or has normalized coordinates, or the
   *     memory is misaligned, too large, or not a whole number of elements
   */
  public static CudaTexture ofLinear(CudaRange memory, CudaFormat format, CudaSampler sampler) {
    long size = memory.getSize();
    if (sampler.interpolates() || sampler.isNormalized()) {
      throw new IllegalArgumentException(
          "Linear memory takes no filter and no normalized coordinates");
    } else if (size == 0 || size % format.elementSize() != 0) {
      throw new IllegalArgumentException(
          "The memory must hold one or more whole elements of %s, which have %s bytes each, but it has %s bytes"
              .formatted(format, format.elementSize(), size));
    }
    Limits.checkLinear(memory.getDevice(), format, size / format.elementSize());
    ResourceDescriptor resource =
        new ResourceDescriptor.Linear(
            alignedAddress(memory), format.type().element.arrayFormat, format.channels(), size);
    return over(new Storage(Internals.handleOf(memory), resource, format, 1), sampler, 1);
  }

  /**
   * Creates a texture, through which kernels sample an image in linear memory. The caller closes
   * the result. It keeps its storage alive until then.
   *
   * <p>CUDA function: {@code cuTexObjectCreate}.
   *
   * @param extent in elements, with a depth of 1
   * @param pitchBytes from the start of one row to the start of the next
   * @throws IllegalStateException if the storage is closed
   * @throws IndexOutOfBoundsException if the rows do not fit the pitch or the memory
   * @throws IllegalArgumentException if the address or the pitch is misaligned, a size is past a
   *     limit, or the sampler does not suit the format
   */
  public static CudaTexture ofPitched(
      CudaRange memory, CudaFormat format, CudaDim extent, long pitchBytes, CudaSampler sampler) {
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
    ResourceDescriptor resource =
        new ResourceDescriptor.Pitched(
            alignedAddress(memory),
            format.type().element.arrayFormat,
            format.channels(),
            extent.x(),
            extent.y(),
            pitchBytes);
    return over(new Storage(Internals.handleOf(memory), resource, format, 2), sampler, 1);
  }

  private static long alignedAddress(CudaRange memory) {
    Region region = Region.of(memory);
    region.owner().requireOpen();
    Limits.aligned(
        memory.getDevice(), "address", region.address(), CudaDeviceAttribute.TEXTURE_ALIGNMENT);
    return region.address();
  }

  /**
   * Makes a module's texture reference read an array, in launches from now on. The module keeps the
   * array alive until it is closed or the reference is bound again. A graph cannot run a kernel
   * that uses a reference.
   *
   * <p>CUDA function: {@code cuTexRefSetArray}.
   *
   * @throws IllegalArgumentException if the array is on another device, or the sampler does not
   *     suit its format
   * @throws IllegalStateException if the array or the module is closed
   */
  public static void bind(CudaTextureReference reference, CudaArray array, CudaSampler sampler) {
    Storage storage = Storage.of(array);
    storage.bind(reference, storage.sampledBy(sampler, 1));
  }

  /**
   * The {@code CUtexObject}, for other CUDA libraries or for storing in device memory. It is valid
   * until this texture is closed. All the device's work counts as its use from then on, as after
   * {@link cudajvm.CudaRange#getAddress}.
   *
   * @throws IllegalStateException if this object is closed
   */
  public long getRawHandle() {
    object.owner().expose();
    return object.bits();
  }

  /**
   * Releases the texture after the work that uses it, and does not wait for that. Closing again
   * does nothing.
   *
   * <p>CUDA function: {@code cuTexObjectDestroy}.
   */
  @Override
  public void close() {
    object.owner().close();
  }

  /**
   * Creates a texture over a typed buffer, which a kernel reads by index with {@code tex1Dfetch}.
   * The format is that of the elements, with signed integers. The caller closes the result. It
   * keeps the buffer's memory alive until then.
   *
   * <p>CUDA function: {@code cuTexObjectCreate}.
   *
   * @throws IllegalStateException if the buffer is closed
   * @throws IllegalArgumentException if no format has such elements, the sampler filters or has
   *     normalized coordinates, or the buffer is misaligned or too large
   * @since 0.2.0
   */
  public static CudaTexture ofLinear(CudaTypedBuffer<?, ?> buffer, CudaSampler sampler) {
    return ofLinear(buffer, ElementFormats.of(buffer), sampler);
  }
}
