package cudajvm.compute.internal.math;

/**
 * Exponentials and logarithms with more bits than a double, unless they are rounded. Coefficients
 * in hexadecimal are Chebyshev fits.
 */
final class Exponentials {
  private static final double LN2_HIGH = 0x1.62e42fefa39efp-1;
  private static final double LN2_LOW = 0x1.abc9e3b39803fp-56;

  /** The first 42 bits of log 2, so its product with any exponent is exact. */
  private static final double LN2_SHORT = 0x1.62e42fefa38p-1;

  private static final double LN2_REST = 0x1.ef35793c7673p-45;
  private static final int HIGH_WORD_OF_ROOT_OF_HALF = 0x3FE6A09E;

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

  /** exp r is 1 + r + r^2 / 2 + r^3 times this, for r up to half of log 2 in size. */
  private static double expTail(double r) {
    double tail = 0x1.1f66dec0e1b49p-29;
    tail = Math.fma(tail, r, 0x1.af38a71e36ec5p-26);
    tail = Math.fma(tail, r, 0x1.27e4e1f4ca572p-22);
    tail = Math.fma(tail, r, 0x1.71de0daf78b18p-19);
    tail = Math.fma(tail, r, 0x1.a01a01a47af8ap-16);
    tail = Math.fma(tail, r, 0x1.a01a01a7c3d6p-13);
    tail = Math.fma(tail, r, 0x1.6c16c16c167e1p-10);
    tail = Math.fma(tail, r, 0x1.11111111109b4p-7);
    tail = Math.fma(tail, r, 0x1.5555555555555p-5);
    return Math.fma(tail, r, 0x1.5555555555556p-3);
  }

  /** For a result that is a normal double. */
  static double roundedExp(double x) {
    Whole halvings = Whole.nearest(x, 1 / LN2_HIGH);
    double high = Math.fma(-halvings.value(), LN2_HIGH, x);
    double low = -halvings.value() * LN2_LOW;
    double r = high + low;
    Wide head = Wide.orderedSum(1, high);
    double rest = Math.fma(r * r, Math.fma(expTail(r), r, 0.5), head.low() + low);
    return (head.high() + rest) * Elementary.powerOfTwo(halvings.number());
  }

  /** Of a number whose size is at most 800. */
  static Scaled exp(Wide x) {
    double halvings = Math.rint(x.high() * (1 / LN2_HIGH));
    Wide reduced =
        Wide.sum(Math.fma(-halvings, LN2_HIGH, x.high()), Math.fma(-halvings, LN2_LOW, x.low()));
    double r = reduced.high();
    double tail = expTail(r);
    Wide square = Wide.product(r, r);
    Wide head = Wide.orderedSum(r, square.high() / 2);
    double small = Math.fma(reduced.low(), 1 + r, head.low() + square.low() / 2);
    return new Scaled(
        Wide.orderedSum(head.high(), Math.fma(tail * r, square.high(), small)), (int) halvings);
  }

  /** A finite number above 0, as a mantissa between the roots of a half and two. */
  private record Split(double mantissa, int exponent) {
    static Split of(double x) {
      boolean isSubnormal = x < Double.MIN_NORMAL;
      long bits = Double.doubleToRawLongBits(isSubnormal ? x * 0x1p64 : x);
      int exponent = ((int) (bits >> 32) - HIGH_WORD_OF_ROOT_OF_HALF) >> 20;
      return new Split(
          Double.longBitsToDouble(bits - ((long) exponent << 52)),
          isSubnormal ? exponent - 64 : exponent);
    }
  }

  /** Of a finite number above 0. For its mantissa m, log m = 2 atanh((m - 1) / (m + 1)). */
  static Wide log(double x) {
    Split split = Split.of(x);
    Wide ratio = Wide.of(split.mantissa - 1).dividedBy(Wide.sum(split.mantissa, 1));
    return new Wide(LN2_HIGH, LN2_LOW).times(split.exponent).plus(twiceAtanh(ratio));
  }

  /** With f = m - 1, twice the ratio is f - f * ratio, which hides the division's rounding. */
  static double roundedLog(double x) {
    Split split = Split.of(x);
    double f = split.mantissa - 1;
    double ratio = f / (2 + f);
    double z = ratio * ratio;
    double halfSquare = 0.5 * f * f;
    double low = Math.fma(ratio, Math.fma(z, atanhTail(z), halfSquare), split.exponent * LN2_REST);
    Wide head = Wide.orderedSum(split.exponent * LN2_SHORT, f);
    return head.high() + (head.low() + Math.fma(-0.5 * f, f, low));
  }

  /** With z = s^2, 2 atanh s is 2 s + s^3 times this. */
  private static double atanhTail(double z) {
    double tail = 0x1.2b5a8aca255fdp-3;
    tail = Math.fma(tail, z, 0x1.39fe31c77715cp-3);
    tail = Math.fma(tail, z, 0x1.7462b61242bb4p-3);
    tail = Math.fma(tail, z, 0x1.c71c62e0922bcp-3);
    tail = Math.fma(tail, z, 0x1.2492492df5266p-2);
    tail = Math.fma(tail, z, 0x1.99999999952bfp-2);
    return Math.fma(tail, z, 0x1.5555555555558p-1);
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
