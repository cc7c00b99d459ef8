package cudajvm.compute.internal.math;

/**
 * Sines and their inverses with more bits than a double. Coefficients in hexadecimal are Chebyshev
 * fits.
 */
public final class Angles {
  static final double HALF_PI_HIGH = 0x1.921fb54442d18p0;
  static final double HALF_PI_LOW = 0x1.1a62633145c07p-54;

  /** HALF_PI_LOW in two parts. The first has 33 bits, so its multiples up to 2^20 are exact. */
  private static final double HALF_PI_SECOND = 0x1.1a626331p-54;

  private static final double HALF_PI_THIRD = 0x1.1701b839a252p-88;

  private static final double LARGE = 0x1p20;

  /** So many right angles, and a rest whose size is at most half of one. */
  record Reduced(int quadrant, Wide rest) {}

  private Angles() {}

  /** Of a number that is not negative. The rest of infinity is NaN. */
  static Reduced reduce(double x) {
    return x >= LARGE && x < Double.POSITIVE_INFINITY ? reduceLarge(x) : reduceSmall(x);
  }

  private static Reduced reduceSmall(double x) {
    if (x < 0.75) {
      return new Reduced(0, Wide.of(x));
    }
    Whole quadrants = Whole.nearest(x, 1 / HALF_PI_HIGH);
    double first = Math.fma(-quadrants.value(), HALF_PI_HIGH, x);
    double high = Math.fma(-quadrants.value(), HALF_PI_SECOND, first);
    double low = Math.fma(-quadrants.value(), HALF_PI_SECOND, first - high);
    return new Reduced(
        quadrants.number(), new Wide(high, Math.fma(-quadrants.value(), HALF_PI_THIRD, low)));
  }

  /**
   * Payne and Hanek's way: of the bits of 2 / pi, the higher ones only add whole turns. The next
   * 192 are multiplied with the mantissa, which gives the quadrant in two bits and then the rest.
   */
  private static Reduced reduceLarge(double x) {
    long mantissa = (Double.doubleToRawLongBits(x) & ((1L << 52) - 1)) | (1L << 52);
    int skipped = Math.getExponent(x) - 52 - 2;
    long top = 0;
    long middle = 0;
    long bottom = 0;
    for (int i = 0; i < 3; i++) {
      long bits = bitsOfTwoOverPi(skipped + Long.SIZE * i);
      long high = Math.multiplyHigh(mantissa, bits) + (bits < 0 ? mantissa : 0);
      top = middle;
      middle = bottom + high;
      top += Long.compareUnsigned(middle, high) < 0 ? 1 : 0;
      bottom = mantissa * bits;
    }
    // Read with its sign, the fraction is the distance from the nearest right angle.
    long first = (top << 2) | (middle >>> 62);
    long second = (middle << 2) | (bottom >>> 62);
    Wide fraction =
        Wide.sum((double) (first >> 32) * 0x1p-32, (double) (first & 0xFFFF_FFFFL) * 0x1p-64)
            .plus((double) (second >>> 32) * 0x1p-96)
            .plus((double) (second & 0xFFFF_FFFFL) * 0x1p-128);
    return new Reduced(
        (int) ((top >>> 62) + (first >>> 63)), fraction.times(new Wide(HALF_PI_HIGH, HALF_PI_LOW)));
  }

  /** The 64 bits that follow so many after the binary point. */
  private static long bitsOfTwoOverPi(int skipped) {
    int word = skipped >> 6;
    return (wordOfTwoOverPi(word) << skipped) | (wordOfTwoOverPi(word + 1) >>> 1 >>> ~skipped);
  }

  /** It is public so that it becomes a function of PTX, which could not check an array's index. */
  public static long wordOfTwoOverPi(int index) {
    return switch (index) {
      case 0 -> 0xA2F9836E4E441529L;
      case 1 -> 0xFC2757D1F534DDC0L;
      case 2 -> 0xDB6295993C439041L;
      case 3 -> 0xFE5163ABDEBBC561L;
      case 4 -> 0xB7246E3A424DD2E0L;
      case 5 -> 0x06492EEA09D1921CL;
      case 6 -> 0xFE1DEB1CB129A73EL;
      case 7 -> 0xE88235F52EBB4484L;
      case 8 -> 0xE99C7026B45F7E41L;
      case 9 -> 0x3991D639835339F4L;
      case 10 -> 0x9C845F8BBDF9283BL;
      case 11 -> 0x1FF897FFDE05980FL;
      case 12 -> 0xEF2F118B5A0A6D1FL;
      case 13 -> 0x6D367ECF27CB09B7L;
      case 14 -> 0x4F463F669E5FEA2DL;
      case 15 -> 0x7527BAC7EBE5F17BL;
      case 16 -> 0x3D0739F78A5292EAL;
      case 17 -> 0x6BFB5FB11F8D5D08L;
      case 18 -> 0x56033046FC7B6BABL;
      default -> 0;
    };
  }

  /** The sine of so many right angles and a number that is not negative. */
  static double sinAfter(int rightAngles, double x) {
    return x < LARGE ? roundedSin(rightAngles, reduceSmall(x)) : sinAfterLarge(rightAngles, x);
  }

  /** It is public so that it becomes a function of PTX. */
  public static double sinAfterLarge(int rightAngles, double x) {
    return roundedSin(rightAngles, reduce(x));
  }

  private static double roundedSin(int rightAngles, Reduced angle) {
    int quadrant = angle.quadrant + rightAngles;
    Wide rest = angle.rest;
    double size;
    if ((quadrant & 1) == 0) {
      double r = rest.high();
      double z = r * r;
      double bend = Math.fma(r, Math.fma(sinTail(z), z, -1 / 6.0), -0.5 * rest.low());
      size = r + Math.fma(z, bend, rest.low());
    } else {
      size = cosOfRest(rest).high();
    }
    return Double.longBitsToDouble(
        Double.doubleToRawLongBits(size) ^ ((long) (quadrant & 2) << 62));
  }

  /** The sine of so many right angles and a rest. */
  static Wide sin(int quadrant, Wide rest) {
    Wide size = (quadrant & 1) == 0 ? sinOfRest(rest) : cosOfRest(rest);
    return (quadrant & 2) == 0 ? size : size.negate();
  }

  /** With z = r^2, sin r is r - r^3 / 6 + r^5 times this. */
  private static double sinTail(double z) {
    double tail = -0x1.ab933c1a6452p-41;
    tail = Math.fma(tail, z, 0x1.61225a315315p-33);
    tail = Math.fma(tail, z, -0x1.ae6455332472dp-26);
    tail = Math.fma(tail, z, 0x1.71de3a550c541p-19);
    tail = Math.fma(tail, z, -0x1.a01a01a019ed4p-13);
    return Math.fma(tail, z, 0x1.1111111111111p-7);
  }

  private static Wide sinOfRest(Wide rest) {
    double r = rest.high();
    Wide square = Wide.product(r, r);
    double z = square.high();
    Wide factor = Wide.orderedSum(-1 / 6.0, Math.fma(sinTail(z), z, -0x1p-55 / 3));
    return Wide.orderedSum(r, rest.low() * (1 - z / 2)).plus(square.times(r).times(factor));
  }

  /** With z = r^2, cos r is 1 - r^2 / 2 + r^4 times this. */
  private static double cosTail(double z) {
    double tail = -0x1.907cd8ff5ede7p-37;
    tail = Math.fma(tail, z, 0x1.1eeb67d026ec6p-29);
    tail = Math.fma(tail, z, -0x1.27e4fa16cc2d1p-22);
    tail = Math.fma(tail, z, 0x1.a01a019f4ddfdp-16);
    tail = Math.fma(tail, z, -0x1.6c16c16c16963p-10);
    return Math.fma(tail, z, 0x1.5555555555555p-5);
  }

  private static Wide cosOfRest(Wide rest) {
    double r = rest.high();
    double z = r * r;
    double head = Math.fma(-0.5 * r, r, 1);
    double lost = Math.fma(-r, rest.low(), Math.fma(-0.5 * r, r, 1 - head));
    return Wide.orderedSum(head, Math.fma(z * z, cosTail(z), lost));
  }

  /** With z = x^2, asin x is x + x^3 times this, for x up to a half. */
  private static double asinTail(double z) {
    double tail = 0x1.d72b2bc8155f8p-6;
    tail = Math.fma(tail, z, -0x1.e6aaa8a0a04ccp-7);
    tail = Math.fma(tail, z, 0x1.1d189408314eep-6);
    tail = Math.fma(tail, z, 0x1.65a9c4dfcf8b2p-8);
    tail = Math.fma(tail, z, 0x1.52420b04b37bep-7);
    tail = Math.fma(tail, z, 0x1.782651caa6547p-7);
    tail = Math.fma(tail, z, 0x1.c9cf07674736ap-7);
    tail = Math.fma(tail, z, 0x1.1c4d35cf95421p-6);
    tail = Math.fma(tail, z, 0x1.6e8bb1c8209a2p-6);
    tail = Math.fma(tail, z, 0x1.f1c71c1db0623p-6);
    tail = Math.fma(tail, z, 0x1.6db6db6e31f13p-5);
    tail = Math.fma(tail, z, 0x1.3333333332ecap-4);
    return Math.fma(tail, z, 0x1.5555555555556p-3);
  }

  /**
   * The arc sine of x, plus no right angle or one. It is NaN if x is above 1 in size. For a size
   * above a half, that arc is a right angle less twice the arc of sqrt((1 - size) / 2).
   */
  static double asinAfter(int rightAngles, double x) {
    double size = Math.abs(x);
    double z = size > 0.5 ? Math.fma(size, -0.5, 0.5) : x * x;
    double bend = z * asinTail(z);
    if (!(size > 0.5)) {
      return rightAngles == 0 ? Math.fma(x, bend, x) : sum(rightAngles, x, x * bend);
    }
    double root = Math.sqrt(z);
    // Within 6 % of 1 / (2 * root), which is enough for what the root's rounding has lost.
    double slope = Double.longBitsToDouble((0x7FCE6L << 44) - Double.doubleToRawLongBits(root));
    double low = Math.fma(root, bend, Math.fma(-root, root, z) * slope);
    if (rightAngles == 0) {
      return Math.copySign(sum(1, -2 * root, -2 * low), x);
    }
    return x < 0 ? 2 * (root + low) : sum(2, -2 * root, -2 * low);
  }

  private static double sum(double rightAngles, double high, double low) {
    Wide head = Wide.orderedSum(rightAngles * HALF_PI_HIGH, high);
    return head.high() + (Math.fma(rightAngles, HALF_PI_LOW, head.low()) + low);
  }

  /**
   * The angle of a point in the first quadrant that is not the origin, nor near the ends of the
   * range of doubles.
   */
  static Wide angleOf(Wide y, Wide x) {
    boolean isSteep = y.high() > x.high();
    Wide slope = (isSteep ? x : y).dividedBy(isSteep ? y : x);
    // The nearest quarter has a known angle, and what remains has a slope of at most an eighth.
    double quarters = Math.rint(4 * slope.high());
    Wide rest = slope.plus(-quarters / 4).dividedBy(slope.times(quarters / 4).plus(1));
    double z = rest.high() * rest.high();
    double tail = -1 / 19.0;
    tail = Math.fma(tail, z, 1 / 17.0);
    tail = Math.fma(tail, z, -1 / 15.0);
    tail = Math.fma(tail, z, 1 / 13.0);
    tail = Math.fma(tail, z, -1 / 11.0);
    tail = Math.fma(tail, z, 1 / 9.0);
    tail = Math.fma(tail, z, -1 / 7.0);
    tail = Math.fma(tail, z, 1 / 5.0);
    tail = Math.fma(tail, z, -1 / 3.0);
    Wide angle = angleOfQuarters((int) quarters).plus(rest.plus(tail * z * rest.high()));
    return isSteep ? new Wide(HALF_PI_HIGH, HALF_PI_LOW).plus(angle.negate()) : angle;
  }

  private static Wide angleOfQuarters(int quarters) {
    return switch (quarters) {
      case 0 -> Wide.of(0);
      case 1 -> new Wide(0x1.f5b75f92c80ddp-3, 0x1.8ab6e3cf7afbdp-57);
      case 2 -> new Wide(0x1.dac670561bb4fp-2, 0x1.a2b7f222f65e2p-56);
      case 3 -> new Wide(0x1.4978fa3269ee1p-1, 0x1.2419a87f2a458p-56);
      default -> new Wide(HALF_PI_HIGH / 2, HALF_PI_LOW / 2);
    };
  }

  /** The angle of the point's mirror image in the y axis. */
  static Wide mirror(Wide angle) {
    return new Wide(2 * HALF_PI_HIGH, 2 * HALF_PI_LOW).plus(angle.negate());
  }
}
