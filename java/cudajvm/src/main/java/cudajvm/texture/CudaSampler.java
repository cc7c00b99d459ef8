package cudajvm.texture;

import cudajvm.internal.bridge.TextureDescriptor;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * How a texture is read. Immutable: each {@code with} method returns a new value. Settings that do
 * not suit each other or the storage are refused when the texture is made.
 *
 * <pre>{@code
 * CudaSampler smooth =
 *     CudaSampler.defaults().withFilter(Filter.LINEAR).withReadMode(ReadMode.NORMALIZED_FLOAT);
 * }</pre>
 */
public final class CudaSampler {
  // The CU_TRSF flags.
  private static final int READ_AS_INTEGER_FLAG = 0x01;
  private static final int NORMALIZED_FLAG = 0x02;
  private static final int SRGB_FLAG = 0x10;
  private static final int EXACT_TRILINEAR_FLAG = 0x20;

  private static final CudaSampler DEFAULTS =
      new CudaSampler(
          Collections.nCopies(3, AddressMode.CLAMP),
          Filter.POINT,
          Filter.POINT,
          READ_AS_INTEGER_FLAG,
          Collections.nCopies(4, 0d));

  private final List<AddressMode> modes;
  private final Filter filter;
  private final Filter mipmapFilter;
  private final int flags;
  private final List<Double> border;

  /** What lies outside the storage. */
  public enum AddressMode {
    // In the order of CUaddress_mode.

    /** The storage again. It needs normalized coordinates. */
    WRAP,
    /** The nearest edge. */
    CLAMP,
    /** The storage, mirrored. It needs normalized coordinates. */
    MIRROR,
    /** The border colour. */
    BORDER
  }

  /** What lies between elements, or between mipmap levels. */
  public enum Filter {
    // In the order of CUfilter_mode.

    /** The nearest one. */
    POINT,
    /** A blend, with weights of 8 bits. The texture must give floats. */
    LINEAR
  }

  /** What a kernel gets from integer elements. Half and float elements always give floats. */
  public enum ReadMode {
    /** The integers. */
    INTEGER,
    /** Floats from 0 to 1, or from -1 if signed. It takes 8 or 16-bit elements. */
    NORMALIZED_FLOAT
  }

  private CudaSampler(
      List<AddressMode> modes, Filter filter, Filter mipmapFilter, int flags, List<Double> border) {
    this.modes = modes;
    this.filter = Objects.requireNonNull(filter, "filter");
    this.mipmapFilter = Objects.requireNonNull(mipmapFilter, "filter");
    this.flags = flags;
    this.border = border;
  }

  /**
   * A sampler that clamps at the edges, takes the nearest element, counts coordinates in elements,
   * and reads integers as they are.
   */
  public static CudaSampler defaults() {
    return DEFAULTS;
  }

  /** A copy that says what a kernel reads outside the storage, along all axes. */
  public CudaSampler withAddressMode(AddressMode mode) {
    return withAddressModes(mode, mode, mode);
  }

  /** A copy that says what a kernel reads outside the storage, along each axis. */
  public CudaSampler withAddressModes(AddressMode x, AddressMode y, AddressMode z) {
    return new CudaSampler(List.of(x, y, z), filter, mipmapFilter, flags, border);
  }

  /**
   * A copy that says what a kernel reads outside the storage under {@link AddressMode#BORDER}, in
   * place of zeros. The four values are those that the kernel gets for the channels.
   */
  public CudaSampler withBorderColor(double red, double green, double blue, double alpha) {
    return new CudaSampler(modes, filter, mipmapFilter, flags, List.of(red, green, blue, alpha));
  }

  /**
   * A copy that says what a kernel reads between elements, whose centres are at 0.5, 1.5 and so on.
   */
  public CudaSampler withFilter(Filter filter) {
    return new CudaSampler(modes, filter, mipmapFilter, flags, border);
  }

  /** A copy that says what a kernel reads between two levels of a mipmapped array. */
  public CudaSampler withMipmapFilter(Filter mipmapFilter) {
    return new CudaSampler(modes, filter, mipmapFilter, flags, border);
  }

  /**
   * A copy whose coordinates run from 0 to 1 across the storage, or else count elements. A
   * mipmapped array, {@code WRAP} and {@code MIRROR} need the first.
   */
  public CudaSampler withNormalizedCoordinates(boolean enabled) {
    return withFlag(NORMALIZED_FLAG, enabled);
  }

  /**
   * A copy that says whether a kernel gets integer elements as integers, or as floats scaled to 1.
   */
  public CudaSampler withReadMode(ReadMode mode) {
    return withFlag(READ_AS_INTEGER_FLAG, mode.equals(ReadMode.INTEGER));
  }

  /**
   * A copy that does, or does not, turn sRGB values into linear light before filtering. It needs
   * {@code UINT8} elements and {@link ReadMode#NORMALIZED_FLOAT}.
   */
  public CudaSampler withSrgb(boolean enabled) {
    return withFlag(SRGB_FLAG, enabled);
  }

  private CudaSampler withFlag(int flag, boolean enabled) {
    return new CudaSampler(
        modes, filter, mipmapFilter, enabled ? flags | flag : flags & ~flag, border);
  }

  boolean interpolates() {
    return filter == Filter.LINEAR || mipmapFilter == Filter.LINEAR;
  }

  boolean isNormalized() {
    return (flags & NORMALIZED_FLAG) != 0;
  }

  /** Checks the sampler against its storage, and gives it as entries take it. */
  TextureDescriptor toNative(CudaFormat format, int dimensions, int levels) {
    // The hardware samples a row as an image of height 1, and would blend in a border above it.
    List<AddressMode> modes = new ArrayList<>(this.modes);
    Collections.fill(modes.subList(dimensions, modes.size()), AddressMode.CLAMP);
    CudaFormat.Type type = format.type();
    boolean givesIntegers = type.element.isInteger() && (flags & READ_AS_INTEGER_FLAG) != 0;
    if (givesIntegers && interpolates()) {
      throw new IllegalArgumentException(
          "Linear filtering cannot give integers: use ReadMode.NORMALIZED_FLOAT or a float format");
    } else if (type.element.isInteger() && !givesIntegers && type.element.width == 4) {
      throw new IllegalArgumentException(
          "ReadMode.NORMALIZED_FLOAT takes 8 or 16 bits, not " + type);
    } else if ((flags & SRGB_FLAG) != 0 && (type != CudaFormat.Type.UINT8 || givesIntegers)) {
      throw new IllegalArgumentException("sRGB takes UINT8 with ReadMode.NORMALIZED_FLOAT");
    } else if (!isNormalized()
        && (modes.contains(AddressMode.WRAP) || modes.contains(AddressMode.MIRROR))) {
      // The hardware would silently clamp.
      throw new IllegalArgumentException("WRAP and MIRROR need normalized coordinates");
    }
    int sent =
        (givesIntegers ? flags : flags & ~READ_AS_INTEGER_FLAG)
            | (levels > 1 ? EXACT_TRILINEAR_FLAG : 0);
    // The hardware hands the border's bits to the kernel as they are.
    int[] bits =
        border.stream()
            .mapToInt(
                it -> givesIntegers ? (int) it.longValue() : Float.floatToIntBits(it.floatValue()))
            .toArray();
    return new TextureDescriptor(
        modes.get(0).ordinal(),
        modes.get(1).ordinal(),
        modes.get(2).ordinal(),
        filter.ordinal(),
        mipmapFilter.ordinal(),
        sent,
        levels,
        bits[0],
        bits[1],
        bits[2],
        bits[3]);
  }

  private List<Object> settings() {
    return List.of(modes, filter, mipmapFilter, flags, border);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof CudaSampler sampler && settings().equals(sampler.settings());
  }

  @Override
  public int hashCode() {
    return settings().hashCode();
  }
}
