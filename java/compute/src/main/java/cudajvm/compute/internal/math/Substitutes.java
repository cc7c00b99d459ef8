package cudajvm.compute.internal.math;

import org.jspecify.annotations.Nullable;

/** Methods of the JDK whose own code needs objects, or fields that cudajvm cannot read. */
public final class Substitutes {
  private Substitutes() {}

  /** For {@code Objects.equals}, which compares identities first. */
  public static boolean equals(@Nullable Object first, @Nullable Object second) {
    return first == null ? second == null : first.equals(second);
  }

  public static int checkIndex(int index, int length) {
    return (int) checkIndex(index, (long) length);
  }

  public static long checkIndex(long index, long length) {
    if (index < 0 || index >= length) {
      throw new IndexOutOfBoundsException("Index " + index + " out of bounds for length " + length);
    }
    return index;
  }

  /** The product is exact in double, so it is rounded once. */
  public static float scalb(float value, int exponent) {
    return (float) (value * Elementary.powerOfTwo(Math.max(-400, Math.min(400, exponent))));
  }

  public static double scalb(double value, int exponent) {
    return Elementary.scale(value, exponent);
  }
}
