package cudajvm.internal.types;

import cudajvm.CudaObject;
import cudajvm.internal.Internals;
import cudajvm.internal.runtime.Handle;
import cudajvm.internal.runtime.ScalarArgument;
import org.jspecify.annotations.Nullable;

/** The Java values that a kernel sees as one scalar: boxed primitives, pointers and null. */
public final class Scalars {
  private Scalars() {}

  /** The size in bytes, which is also the alignment, or 0 if the value is no scalar. */
  public static int size(@Nullable Object value) {
    if (value instanceof Integer || value instanceof Float) {
      return 4;
    } else if (value == null
        || value instanceof Long
        || value instanceof Double
        || argument(value) != null) {
      return 8;
    } else if (value instanceof Short || value instanceof Character) {
      return 2;
    }
    return value instanceof Byte || value instanceof Boolean ? 1 : 0;
  }

  /** A scalar's bits, in the low {@link #size} bytes. */
  public static long bits(@Nullable Object value) {
    ScalarArgument argument = argument(value);
    if (argument != null) {
      return argument.bits();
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
  public static @Nullable Object withBits(@Nullable Object sample, long bits) {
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

  public static @Nullable Handle owner(@Nullable Object value) {
    ScalarArgument argument = argument(value);
    return argument == null ? null : argument.owner();
  }

  public static String typeName(@Nullable Object value) {
    return value == null ? "null pointer" : value.getClass().getSimpleName();
  }

  private static @Nullable ScalarArgument argument(@Nullable Object value) {
    return value instanceof CudaObject object
            && Internals.backingOf(object) instanceof ScalarArgument argument
        ? argument
        : null;
  }
}
