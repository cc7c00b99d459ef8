package cudajvm.compute.internal.math;

/** Sines and arc tangents with more bits than a double, by their Taylor series. */
final class Angles {
  static final double HALF_PI_HIGH = 0x1.921fb54442d18p0;
  static final double HALF_PI_LOW = 0x1.1a62633145c07p-54;
  private static final double HALF_PI_LOWEST = -0x1.f1976b7ed8fbcp-110;

  /** So many right angles, and a rest whose size is at most half of one. */
  record Reduced(int quadrant, Wide rest) {}

  private Angles() {}

  /** Of a finite number that is not negative. */
  static Reduced reduce(double x) {
    if (x >= 0x1p30) {
      return reduceLarge(x);
    }
    double quadrants = Math.rint(x * (1 / HALF_PI_HIGH));
    Wide second = Wide.product(-quadrants, HALF_PI_LOW);
    Wide rest = Wide.sum(Math.fma(-quadrants, HALF_PI_HIGH, x), second.high());
    return new Reduced(
        (int) quadrants, rest.plus(Math.fma(-quadrants, HALF_PI_LOWEST, second.low())));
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

  /** An array would need a check of its index, which a function of PTX cannot make. */
  private static long wordOfTwoOverPi(int index) {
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

  /** The sine of so many right angles and a rest. */
  static Wide sin(int quadrant, Wide rest) {
    Wide size = (quadrant & 1) == 0 ? sinOfRest(rest) : cosOfRest(rest);
    return (quadrant & 2) == 0 ? size : size.negate();
  }

  private static Wide sinOfRest(Wide rest) {
    double r = rest.high();
    Wide square = Wide.product(r, r);
    double z = square.high();
    double tail = 1 / 355_687_428_096_000.0;
    tail = Math.fma(tail, z, -1 / 1_307_674_368_000.0);
    tail = Math.fma(tail, z, 1 / 6_227_020_800.0);
    tail = Math.fma(tail, z, -1 / 39_916_800.0);
    tail = Math.fma(tail, z, 1 / 362_880.0);
    tail = Math.fma(tail, z, -1 / 5_040.0);
    tail = Math.fma(tail, z, 1 / 120.0);
    Wide rise = square.times(r).times(Wide.orderedSum(-1 / 6.0, Math.fma(tail, z, -0x1p-55 / 3)));
    return Wide.orderedSum(r, rest.low() * (1 - z / 2)).plus(rise);
  }

  private static Wide cosOfRest(Wide rest) {
    double r = rest.high();
    Wide square = Wide.product(r, r);
    double z = square.high();
    double tail = -1 / 6_402_373_705_728_000.0;
    tail = Math.fma(tail, z, 1 / 20_922_789_888_000.0);
    tail = Math.fma(tail, z, -1 / 87_178_291_200.0);
    tail = Math.fma(tail, z, 1 / 479_001_600.0);
    tail = Math.fma(tail, z, -1 / 3_628_800.0);
    tail = Math.fma(tail, z, 1 / 40_320.0);
    tail = Math.fma(tail, z, -1 / 720.0);
    tail = Math.fma(tail, z, 1 / 24.0);
    Wide head = Wide.orderedSum(1, -z / 2);
    return Wide.orderedSum(
        head.high(), Math.fma(tail * z, z, head.low() - Math.fma(r, rest.low(), square.low() / 2)));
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
