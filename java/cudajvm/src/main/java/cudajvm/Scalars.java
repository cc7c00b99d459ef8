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

  /** A boxed primitive of the sample's type with these bits, or else the sample itself. */
  static @Nullable Object withBits(@Nullable Object sample, long bits) {
    if (sample instanceof Integer) {
      return (int) bits;
    } else if (sample instanceof Long) {
      return bits;
    } else if (sample instanceof Float) {
      return Float.intBitsToFloat((int) bits);
    } else if (sample instanceof Double) {
      return Double.longBitsToDouble(bits);
    } else if (sample instanceof Short) {
      return (short) bits;
    } else if (sample instanceof Character) {
      return (char) bits;
    } else if (sample instanceof Byte) {
      return (byte) bits;
    }
    return sample instanceof Boolean ? (Object) (bits != 0) : sample;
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
