package cudajvm.compute.internal.translate;

import static cudajvm.compute.internal.ptx.Kind.DOUBLE;
import static cudajvm.compute.internal.ptx.Kind.FLOAT;
import static cudajvm.compute.internal.ptx.Kind.INT;
import static cudajvm.compute.internal.ptx.Kind.LONG;
import static cudajvm.compute.internal.ptx.Kind.PREDICATE;

import cudajvm.compute.internal.ptx.Kind;
import java.util.HexFormat;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A number or a condition: a constant, or else a register. Only a {@link Merge} rewrites one. */
final class Scalar implements Value {
  static final Scalar ZERO = of(0);
  static final Scalar ONE = of(1);

  final Kind kind;

  /** Of a constant. An int has its sign extended. */
  final long bits;

  private final @Nullable String register;

  private Scalar(Kind kind, long bits, @Nullable String register) {
    this.kind = kind;
    this.bits = bits;
    this.register = register;
  }

  static Scalar in(Kind kind, String register) {
    return new Scalar(kind, 0, register);
  }

  static Scalar ofBits(Kind kind, long bits) {
    return new Scalar(kind, kind.isWide() ? bits : (int) bits, null);
  }

  static Scalar of(int value) {
    return ofBits(INT, value);
  }

  static Scalar ofLong(long value) {
    return ofBits(LONG, value);
  }

  static Scalar ofCondition(boolean holds) {
    return ofBits(PREDICATE, holds ? 1 : 0);
  }

  static Scalar ofBox(Object box) {
    Number number = widen(box);
    if (number instanceof Float value) {
      return ofBits(FLOAT, Float.floatToRawIntBits(value));
    } else if (number instanceof Double value) {
      return ofBits(DOUBLE, Double.doubleToRawLongBits(value));
    }
    return ofBits(number instanceof Long ? LONG : INT, number.longValue());
  }

  /** A boxed primitive as the JVM computes with it: an int stands for all narrower types. */
  static Number widen(Object box) {
    if (box instanceof Boolean flag) {
      return flag ? 1 : 0;
    } else if (box instanceof Character letter) {
      return (int) letter;
    } else if (box instanceof Byte || box instanceof Short) {
      return ((Number) box).intValue();
    }
    return (Number) box;
  }

  /** The box of a primitive that has these bits. */
  static Object box(Class<?> primitive, long bits) {
    return switch (primitive.descriptorString()) {
      case "Z" -> bits != 0;
      case "B" -> (byte) bits;
      case "C" -> (char) bits;
      case "S" -> (short) bits;
      case "I" -> (int) bits;
      case "F" -> Float.intBitsToFloat((int) bits);
      case "D" -> Double.longBitsToDouble(bits);
      default -> bits;
    };
  }

  boolean isConstant() {
    return register == null;
  }

  boolean is(long constant) {
    return isConstant() && bits == constant;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Scalar that
        && kind == that.kind
        && bits == that.bits
        && Objects.equals(register, that.register);
  }

  @Override
  public int hashCode() {
    return Objects.hash(kind, bits, register);
  }

  /** As an operand of PTX. */
  @Override
  public String toString() {
    if (register != null) {
      return register;
    }
    return switch (kind) {
      case FLOAT -> "0f" + HexFormat.of().toHexDigits((int) bits);
      case DOUBLE -> "0d" + HexFormat.of().toHexDigits(bits);
      default -> bits == Long.MIN_VALUE ? "0x8000000000000000" : Long.toString(bits);
    };
  }
}
