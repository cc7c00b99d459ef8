package cudajvm.texture;

import cudajvm.CudaDim;
import cudajvm.internal.bridge.ArrayDescriptor;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The shape and format of an array. Immutable. Every size must be at least 1. */
public final class CudaArrayDescriptor {
  private static final int LAYERED = 1;
  private static final int SURFACE = 2;
  private static final int CUBEMAP = 4;
  private static final int FACES = 6;

  private final CudaFormat format;

  // As the driver has them: an unused dimension is 0, and the depth counts layers and faces.
  private final int width;
  private final int height;
  private final int depth;
  private final int flags;

  private CudaArrayDescriptor(CudaFormat format, int width, int height, int depth, int flags) {
    this.format = Objects.requireNonNull(format, "format");
    this.width = width;
    this.height = height;
    this.depth = depth;
    this.flags = flags;
  }

  /**
   * Describes a one-dimensional array.
   *
   * @param width in elements
   * @throws IllegalArgumentException if that is less than 1
   */
  public static CudaArrayDescriptor of(CudaFormat format, int width) {
    return new CudaArrayDescriptor(format, positive(width), 0, 0, 0);
  }

  /**
   * Describes a two-dimensional array, such as an image. Sizes count elements.
   *
   * @throws IllegalArgumentException if one is less than 1
   */
  public static CudaArrayDescriptor of(CudaFormat format, int width, int height) {
    return new CudaArrayDescriptor(format, positive(width), positive(height), 0, 0);
  }

  /**
   * Describes a three-dimensional array. Sizes count elements.
   *
   * @throws IllegalArgumentException if one is less than 1
   */
  public static CudaArrayDescriptor of(CudaFormat format, int width, int height, int depth) {
    return new CudaArrayDescriptor(format, positive(width), positive(height), positive(depth), 0);
  }

  /**
   * Describes a cubemap: six square faces, in the order +x, -x, +y, -y, +z, -z.
   *
   * @param side the width and height of a face, in elements
   * @throws IllegalArgumentException if that is less than 1
   */
  public static CudaArrayDescriptor cubemap(CudaFormat format, int side) {
    return new CudaArrayDescriptor(format, positive(side), side, FACES, CUBEMAP);
  }

  static int positive(int size) {
    if (size < 1) {
      throw new IllegalArgumentException("A size must be at least 1, not " + size);
    }
    return size;
  }

  /**
   * A copy that describes a stack of such 1D arrays, 2D arrays or cubemaps. A texture does not
   * interpolate between layers.
   *
   * @throws IllegalArgumentException if there is less than 1 layer, or the array is
   *     three-dimensional
   */
  public CudaArrayDescriptor withLayers(int layers) {
    if (getDimensions() == 3) {
      throw new IllegalArgumentException(
          "A volume (a 3D array) cannot have layers: only 1D and 2D arrays and cubemaps can");
    }
    long slices = (long) positive(layers) * (isCubemap() ? FACES : 1);
    if (slices > Integer.MAX_VALUE) {
      throw new IllegalArgumentException(
          layers + " layers of a cubemap are more than any device allows");
    }
    return new CudaArrayDescriptor(format, width, height, (int) slices, flags | LAYERED);
  }

  /**
   * A copy that does, or does not, let kernels write to the array through a {@link CudaSurface}.
   */
  public CudaArrayDescriptor withSurfaceAccess(boolean on) {
    return new CudaArrayDescriptor(
        format, width, height, depth, on ? flags | SURFACE : flags & ~SURFACE);
  }

  /** What each element holds. */
  public CudaFormat getFormat() {
    return format;
  }

  /** The size as copies see it: an unused dimension is 1, and z counts layers and faces. */
  public CudaDim getExtent() {
    return CudaDim.of(width, Math.max(1, height), Math.max(1, depth));
  }

  /** 1, 2 or 3, not counting layers and faces. */
  public int getDimensions() {
    return height == 0 ? 1 : depth == 0 || isLayered() || isCubemap() ? 2 : 3;
  }

  /** The number of layers, or 1 if it is not layered. */
  public int getLayers() {
    return isLayered() ? depth / (isCubemap() ? FACES : 1) : 1;
  }

  /** Whether it is a stack, even of one layer. */
  public boolean isLayered() {
    return (flags & LAYERED) != 0;
  }

  /** Whether it has six faces. */
  public boolean isCubemap() {
    return (flags & CUBEMAP) != 0;
  }

  /** Whether a surface can be made over it. */
  public boolean hasSurfaceAccess() {
    return (flags & SURFACE) != 0;
  }

  ArrayDescriptor toNative() {
    return new ArrayDescriptor(
        width, height, depth, format.type().element.arrayFormat, format.channels(), flags);
  }

  static CudaArrayDescriptor fromNative(ArrayDescriptor found) {
    for (CudaFormat.Type type : CudaFormat.Type.values()) {
      if (type.element.arrayFormat == found.format()) {
        return new CudaArrayDescriptor(
            CudaFormat.of(type, found.channels()),
            (int) found.width(),
            (int) found.height(),
            (int) found.depth(),
            found.flags());
      }
    }
    throw new IllegalArgumentException(
        "The array's format 0x" + Integer.toHexString(found.format()) + " is not supported");
  }

  private List<Object> settings() {
    return List.of(format, width, height, depth, flags);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof CudaArrayDescriptor that && settings().equals(that.settings());
  }

  @Override
  public int hashCode() {
    return settings().hashCode();
  }

  @Override
  public String toString() {
    return getExtent()
        + " of "
        + format
        + (isLayered() ? ", layered" : "")
        + (isCubemap() ? ", cubemap" : "")
        + (hasSurfaceAccess() ? ", surface" : "");
  }
}
