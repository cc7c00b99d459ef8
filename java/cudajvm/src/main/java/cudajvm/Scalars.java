package cudajvm;

import cudajvm.internal.Handle;
import cudajvm.internal.Seam;
import cudajvm.internal.Word;
import org.jspecify.annotations.Nullable;

/** The Java values that a kernel sees as one scalar: boxed primitives, pointers and null. */
final class Scalars {
  private Scalars() {}

  /** The size in bytes, which is also the alignment, or 0 if the value is no scalar. */
  static int size(@Nullable Object value) {
    if (value instanceof Integer || value instanceof Float) {
      return 4;
    } else if (value == null
        || value instanceof Long
        || value instanceof Double
        || word(value) != null) {
      return 8;
    } else if (value instanceof Short || value instanceof Character) {
      return 2;
    }
    return value instanceof Byte || value instanceof Boolean ? 1 : 0;
  }

  /** A scalar's bits, in the low {@link #size} bytes. */
  static long bits(@Nullable Object value) {
    Word word = word(value);
    if (word != null) {
      return word.bits();
    } else if (value instanceof Float number) {
      return Float.floatToRawIntBits(number);
    } else if (value instanceof Double number) {
      return Double.doubleToRawLongBits(number);
    } else if (value instanceof Number number) {
      return number.longValue();
    } else if (value instanceof Character character) {
      return character;
    }
    return Boolean.TRUE.equals(value) ? 1 : 0;
  }

  static @Nullable Handle owner(@Nullable Object value) {
    Word word = word(value);
    return word == null ? null : word.owner();
  }

  private static @Nullable Word word(@Nullable Object value) {
    if (value instanceof CudaMemory memory) {
      // The common case skips the slower tests for interfaces.
      return memory.region();
    }
    return value instanceof CudaObject object && Seam.coreOf(object) instanceof Word word
        ? word
        : null;
  }
}
