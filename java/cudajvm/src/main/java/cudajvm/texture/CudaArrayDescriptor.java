package cudajvm.texture;

import cudajvm.CudaDim;
import java.util.Arrays;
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

  /** A row. */
  public static CudaArrayDescriptor of(CudaFormat format, int width) {
    return new CudaArrayDescriptor(format, positive(width), 0, 0, 0);
  }

  /** An image. */
  public static CudaArrayDescriptor of(CudaFormat format, int width, int height) {
    return new CudaArrayDescriptor(format, positive(width), positive(height), 0, 0);
  }

  /** A volume. */
  public static CudaArrayDescriptor of(CudaFormat format, int width, int height, int depth) {
    return new CudaArrayDescriptor(format, positive(width), positive(height), positive(depth), 0);
  }

  /** Six square faces, in the order +x, -x, +y, -y, +z, -z. */
  public static CudaArrayDescriptor cubemap(CudaFormat format, int side) {
    return new CudaArrayDescriptor(format, positive(side), side, FACES, CUBEMAP);
  }

  static int positive(int size) {
    if (size < 1) {
      throw new IllegalArgumentException("A size must be at least 1, not " + size);
    }
    return size;
  }

  /** A stack of such rows, images or cubemaps, between which nothing is interpolated. */
  public CudaArrayDescriptor withLayers(int layers) {
    if (getDimensions() == 3) {
      throw new IllegalArgumentException("A volume cannot have layers");
    }
    long slices = (long) positive(layers) * (isCubemap() ? FACES : 1);
    if (slices > Integer.MAX_VALUE) {
      throw new IllegalArgumentException("No device takes " + layers + " layers");
    }
    return new CudaArrayDescriptor(format, width, height, (int) slices, flags | LAYERED);
  }

  /** Lets kernels write to the array through a surface. */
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

  long[] toNative() {
    return new long[] {width, height, depth, format.type().code, format.channels(), flags};
  }

  static CudaArrayDescriptor fromNative(long[] fields) {
    CudaFormat.Type type =
        Arrays.stream(CudaFormat.Type.values())
            .filter(it -> it.code == fields[3])
            .findAny()
            .orElseThrow(
                () ->
                    new IllegalArgumentException(
                        "The array's format 0x"
                            + Long.toHexString(fields[3])
                            + " is not supported"));
    return new CudaArrayDescriptor(
        CudaFormat.of(type, (int) fields[4]),
        (int) fields[0],
        (int) fields[1],
        (int) fields[2],
        (int) fields[5]);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof CudaArrayDescriptor that && Arrays.equals(toNative(), that.toNative());
  }

  @Override
  public int hashCode() {
    return Arrays.hashCode(toNative());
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
