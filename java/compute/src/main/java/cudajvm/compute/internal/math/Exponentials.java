package cudajvm.compute.internal.math;

/** Exponentials and logarithms with more bits than a double, by their Taylor series. */
final class Exponentials {
  private static final double LN2_HIGH = 0x1.62e42fefa39efp-1;
  private static final double LN2_LOW = 0x1.abc9e3b39803fp-56;
  private static final double SQRT2 = 0x1.6a09e667f3bcdp0;

  /** The number {@code (1 + fraction) * 2^exponent}. */
  record Scaled(Wide fraction, int exponent) {
    double rounded() {
      return Elementary.scale(fraction.plus(1).high(), exponent);
    }

    /** For a number well inside the range of doubles. */
    Wide minusOne() {
      double power = Elementary.powerOfTwo(exponent);
      return exponent == 0 ? fraction : fraction.timesPowerOfTwo(power).plus(Wide.sum(power, -1));
    }
  }

  private Exponentials() {}

  /** Of a number whose size is at most 800. */
  static Scaled exp(Wide x) {
    double halvings = Math.rint(x.high() * (1 / LN2_HIGH));
    Wide reduced =
        Wide.sum(Math.fma(-halvings, LN2_HIGH, x.high()), Math.fma(-halvings, LN2_LOW, x.low()));
    double r = reduced.high();
    double tail = 1 / 87_178_291_200.0;
    tail = Math.fma(tail, r, 1 / 6_227_020_800.0);
    tail = Math.fma(tail, r, 1 / 479_001_600.0);
    tail = Math.fma(tail, r, 1 / 39_916_800.0);
    tail = Math.fma(tail, r, 1 / 3_628_800.0);
    tail = Math.fma(tail, r, 1 / 362_880.0);
    tail = Math.fma(tail, r, 1 / 40_320.0);
    tail = Math.fma(tail, r, 1 / 5_040.0);
    tail = Math.fma(tail, r, 1 / 720.0);
    tail = Math.fma(tail, r, 1 / 120.0);
    tail = Math.fma(tail, r, 1 / 24.0);
    tail = Math.fma(tail, r, 1 / 6.0);
    Wide square = Wide.product(r, r);
    Wide head = Wide.orderedSum(r, square.high() / 2);
    double small = Math.fma(reduced.low(), 1 + r, head.low() + square.low() / 2);
    return new Scaled(
        Wide.orderedSum(head.high(), Math.fma(tail * r, square.high(), small)), (int) halvings);
  }

  /**
   * Of a finite number above 0. With m between the roots of a half and two, log m = 2 atanh((m - 1)
   * / (m + 1)).
   */
  static Wide log(double x) {
    int lift = x < Double.MIN_NORMAL ? 64 : 0;
    double normal = x * Elementary.powerOfTwo(lift);
    int exponent = Math.getExponent(normal);
    double mantissa =
        Double.longBitsToDouble(Double.doubleToRawLongBits(normal) - ((long) exponent << 52));
    if (mantissa > SQRT2) {
      mantissa /= 2;
      exponent++;
    }
    Wide logOfMantissa = twiceAtanh(Wide.of(mantissa - 1).dividedBy(Wide.sum(mantissa, 1)));
    return new Wide(LN2_HIGH, LN2_LOW).times(exponent - lift).plus(logOfMantissa);
  }

  /** Of a number whose size is at most 0.172. */
  static Wide twiceAtanh(Wide s) {
    Wide square = s.times(s);
    double z = square.high();
    double tail = 1 / 25.0;
    tail = Math.fma(tail, z, 1 / 23.0);
    tail = Math.fma(tail, z, 1 / 21.0);
    tail = Math.fma(tail, z, 1 / 19.0);
    tail = Math.fma(tail, z, 1 / 17.0);
    tail = Math.fma(tail, z, 1 / 15.0);
    tail = Math.fma(tail, z, 1 / 13.0);
    tail = Math.fma(tail, z, 1 / 11.0);
    tail = Math.fma(tail, z, 1 / 9.0);
    tail = Math.fma(tail, z, 1 / 7.0);
    tail = Math.fma(tail, z, 1 / 5.0);
    Wide factor = Wide.orderedSum(1 / 3.0, Math.fma(tail, z, 0x1p-54 / 3));
    return s.plus(s.times(square).times(factor)).timesPowerOfTwo(2);
  }
}
