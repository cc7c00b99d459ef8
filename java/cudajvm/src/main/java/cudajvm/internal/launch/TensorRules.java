package cudajvm.internal.launch;

import cudajvm.CudaDevice;
import cudajvm.CudaDeviceAttribute;
import cudajvm.CudaNumbers;
import cudajvm.CudaTensorDescriptor.Interleave;
import cudajvm.CudaTensorDescriptor.L2Promotion;
import cudajvm.CudaTensorDescriptor.Swizzle;
import cudajvm.internal.bridge.TensorMapParameters;
import cudajvm.internal.memory.Region;
import cudajvm.internal.types.ElementType;
import java.math.BigInteger;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The rules of cuTensorMapEncodeTiled, which itself says only "invalid argument", and checks no
 * bounds.
 */
public final class TensorRules {
  /** What a CudaTensorDescriptor holds. */
  public static final class Values {
    public final long[] sizes;
    public final int[] box;
    public long @Nullable [] strides;
    public int[] elementStrides;
    public Swizzle swizzle = Swizzle.NONE;
    public Interleave interleave = Interleave.NONE;
    public L2Promotion l2Promotion = L2Promotion.NONE;
    public boolean fillsWithNan;

    public Values(long[] sizes, int[] box, int[] elementStrides) {
      this.sizes = sizes;
      this.box = box;
      this.elementStrides = elementStrides;
    }

    public Values copy() {
      Values copy = new Values(sizes, box, elementStrides);
      copy.strides = strides;
      copy.swizzle = swizzle;
      copy.interleave = interleave;
      copy.l2Promotion = l2Promotion;
      copy.fillsWithNan = fillsWithNan;
      return copy;
    }
  }

  private TensorRules() {}

  /** Throws unless the buffer can be such a tensor. */
  public static TensorMapParameters check(CudaNumbers<?, ?, ?> buffer, Values tensor) {
    ElementType element = ElementType.of(buffer);
    int width = element.width;
    int alignment = tensor.interleave == Interleave.BYTES_32 ? 32 : 16;
    long address = Region.of(buffer).address();
    require(
        address % alignment == 0,
        "The tensor must begin at a multiple of %s bytes, but this slice begins at 0x%x",
        alignment,
        address);
    require(
        !element.isInteger() || !tensor.fillsWithNan,
        "A tensor of %s cannot be filled with NaN",
        buffer.getElementType());
    checkBox(tensor, width, buffer.getDevice());
    long[] sizes = tensor.sizes;
    long[] strides = new long[sizes.length - 1];
    BigInteger end = BigInteger.valueOf(sizes[0] * width);
    for (int i = 0; i < strides.length; i++) {
      long[] given = tensor.strides;
      BigInteger dense =
          BigInteger.valueOf(i == 0 ? width : strides[i - 1])
              .multiply(BigInteger.valueOf(sizes[i]));
      BigInteger stride = given == null ? dense : BigInteger.valueOf(given[i] * width);
      require(
          stride.bitLength() <= 40,
          "The stride of dimension %s must be under 2^40 bytes, but is %s",
          i + 1,
          stride);
      strides[i] = stride.longValue();
      require(
          strides[i] % alignment == 0,
          "The stride of dimension %s must be a multiple of %s bytes, but is %s. Pad the data, and"
              + " use withStrides",
          i + 1,
          alignment,
          stride);
      end = end.add(stride.multiply(BigInteger.valueOf(sizes[i + 1] - 1)));
    }
    if (end.compareTo(BigInteger.valueOf(Region.of(buffer).size())) > 0) {
      throw new IndexOutOfBoundsException(
          "A tensor of %s needs %s elements, but the buffer has only %s"
              .formatted(
                  Arrays.toString(sizes),
                  end.divide(BigInteger.valueOf(width)),
                  buffer.getLength()));
    }
    return new TensorMapParameters(
        element.tensorMapType,
        address,
        sizes,
        strides,
        tensor.box,
        tensor.elementStrides,
        tensor.interleave.ordinal(),
        tensor.swizzle.ordinal(),
        tensor.l2Promotion.ordinal(),
        tensor.fillsWithNan);
  }

  private static void checkBox(Values tensor, int width, CudaDevice device) {
    int[] box = tensor.box;
    int row = box[0] * width;
    // cuda.h asks this only of plain layouts, but the driver of all.
    require(
        row % 16 == 0,
        "The box's innermost size must be a multiple of 16 bytes, but %s elements have %s",
        box[0],
        row);
    if (tensor.interleave == Interleave.NONE) {
      int span = 16 << tensor.swizzle.ordinal();
      require(
          tensor.swizzle == Swizzle.NONE || row <= span,
          "The box's innermost size must fit the swizzle's %s bytes, but %s elements have %s",
          span,
          box[0],
          row);
    } else {
      require(
          box.length >= 3,
          "An interleaved tensor needs 3 dimensions or more, but has %s",
          box.length);
      require(
          tensor.interleave != Interleave.BYTES_32 || tensor.swizzle == Swizzle.BYTES_32,
          "An interleave of 32 bytes needs a swizzle of 32 bytes, not %s",
          tensor.swizzle);
    }
    long bytes =
        IntStream.range(0, box.length)
            .mapToLong(i -> Math.max(1, box[i] / tensor.elementStrides[i]))
            .reduce(width, (a, b) -> a * b);
    int room = device.getAttribute(CudaDeviceAttribute.MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    require(
        bytes <= room,
        "The box has %s bytes, but a block can have only %s of shared memory",
        bytes,
        room);
  }

  @SuppressWarnings("AnnotateFormatMethod") // That would add a dependency.
  private static void require(boolean holds, String message, Object... values) {
    if (!holds) {
      throw new IllegalArgumentException(message.formatted(values));
    }
  }
}
