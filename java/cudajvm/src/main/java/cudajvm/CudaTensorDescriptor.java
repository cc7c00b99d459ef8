package cudajvm;

import cudajvm.internal.launch.TensorRules.Values;
import java.util.Arrays;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * The shape of a tensor, and of the box that a kernel moves at a time. It is immutable. Each list
 * begins with the innermost dimension, whose elements lie side by side: for a row-major matrix, the
 * columns. {@link CudaTensorMap#of} checks the rules that depend on the type of the elements.
 *
 * @since 0.2.0
 */
public final class CudaTensorDescriptor {
  private static final int MOST_DIMENSIONS = 5;

  /** How 16-byte pieces are shuffled in shared memory, to avoid conflicts between its banks. */
  public enum Swizzle {
    // In the order of CUtensorMapSwizzle.
    /** The box lies there as it is. */
    NONE,
    /** Within spans of 32 bytes. */
    BYTES_32,
    /** Within spans of 64 bytes. */
    BYTES_64,
    /** Within spans of 128 bytes. */
    BYTES_128
  }

  /** How many bytes of channels lie together, in layouts such as NC/8HWC8. */
  public enum Interleave {
    // In the order of CUtensorMapInterleave.
    /** The layout is a plain one. */
    NONE,
    /** 16 bytes. */
    BYTES_16,
    /** 32 bytes. */
    BYTES_32
  }

  /** How many bytes the L2 cache fetches at a time. */
  public enum L2Promotion {
    // In the order of CUtensorMapL2promotion.
    /** Only what is asked for. */
    NONE,
    /** 64 bytes. */
    BYTES_64,
    /** 128 bytes. */
    BYTES_128,
    /** 256 bytes. */
    BYTES_256
  }

  /** Never changed once this object has it. */
  private final Values values;

  private CudaTensorDescriptor(Values values) {
    this.values = values;
  }

  Values values() {
    return values;
  }

  /**
   * A tensor with no gaps, of which a kernel moves one box at a time.
   *
   * @param sizes the elements along each of 1 to 5 dimensions, each from 1 to 2^32
   * @param box the same for the box, each from 1 to 256
   * @throws IllegalArgumentException if a count or a size is outside those limits
   */
  public static CudaTensorDescriptor of(long[] sizes, int[] box) {
    long[] own = sizes.clone();
    if (own.length < 1 || own.length > MOST_DIMENSIONS) {
      throw new IllegalArgumentException("A tensor has 1 to 5 dimensions, not " + own.length);
    }
    requireEach("tensor's size", own, own.length, 1L << 32);
    int[] ones = IntStream.generate(() -> 1).limit(own.length).toArray();
    return new CudaTensorDescriptor(
        new Values(own, checked("box's size", box, own.length, 256), ones));
  }

  private CudaTensorDescriptor with(Consumer<Values> change) {
    Values copy = values.copy();
    change.accept(copy);
    return new CudaTensorDescriptor(copy);
  }

  private static int[] checked(String name, int[] given, int count, long most) {
    int[] own = given.clone();
    requireEach(name, IntStream.of(own).asLongStream().toArray(), count, most);
    return own;
  }

  private static void requireEach(String name, long[] given, int count, long most) {
    if (given.length != count) {
      throw new IllegalArgumentException(
          "The %s needs %s numbers, but has %s".formatted(name, count, given.length));
    } else if (LongStream.of(given).anyMatch(it -> it < 1 || it > most)) {
      throw new IllegalArgumentException(
          "The %s must be from 1 to %s in each dimension, but is %s"
              .formatted(name, most, Arrays.toString(given)));
    }
  }

  /**
   * A copy whose dimensions have gaps.
   *
   * @param strides the elements from one index to the next, for each dimension but the first
   * @throws IllegalArgumentException if there are too few or too many, or one is not positive
   */
  public CudaTensorDescriptor withStrides(long... strides) {
    long[] own = strides.clone();
    requireEach("stride", own, values.sizes.length - 1, 1L << 40);
    return with(it -> it.strides = own);
  }

  /**
   * A copy that moves only some elements of the box.
   *
   * @param steps for each dimension, 1 for every element, 2 for every second one, and so on up to 8
   * @throws IllegalArgumentException if there are too few or too many, or one is outside that range
   */
  public CudaTensorDescriptor withElementStrides(int... steps) {
    int[] own = checked("element stride", steps, values.sizes.length, 8);
    return with(it -> it.elementStrides = own);
  }

  /** A copy whose box is shuffled in shared memory. The box's innermost size must fit the span. */
  public CudaTensorDescriptor withSwizzle(Swizzle swizzle) {
    return with(it -> it.swizzle = Objects.requireNonNull(swizzle, "swizzle"));
  }

  /** A copy for an interleaved layout, which needs three dimensions or more. */
  public CudaTensorDescriptor withInterleave(Interleave interleave) {
    return with(it -> it.interleave = Objects.requireNonNull(interleave, "interleave"));
  }

  /** A copy for which the L2 cache fetches more at a time. */
  public CudaTensorDescriptor withL2Promotion(L2Promotion promotion) {
    return with(it -> it.l2Promotion = Objects.requireNonNull(promotion, "promotion"));
  }

  /**
   * A copy that loads NaN, or else the usual 0, for what lies outside a tensor of floating numbers.
   */
  public CudaTensorDescriptor withNanFill(boolean on) {
    return with(it -> it.fillsWithNan = on);
  }

  /** Such as {@code CudaTensorDescriptor[[640, 480] in boxes of [32, 8]]}. */
  @Override
  public String toString() {
    return "CudaTensorDescriptor["
        + Arrays.toString(values.sizes)
        + " in boxes of "
        + Arrays.toString(values.box)
        + "]";
  }
}
