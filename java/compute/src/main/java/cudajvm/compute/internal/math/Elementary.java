package cudajvm.compute.internal.math;

/**
 * What the GPU runs for the functions of {@link Math} by these names. Each has their special cases,
 * and is less than one ulp from the exact result. A public method here may become a function of
 * PTX, so it must not be able to throw.
 */
public final class Elementary {
  /** Beyond this size, an exponential is 0 or infinite. */
  private static final double LARGEST_EXPONENT = 800;

  /** Below this size, a function whose slope at 0 is 1 rounds to its argument. */
  private static final double TINY = 0x1p-54;

  /** Beyond this, exp(-x) does not count beside exp(x) or 1. */
  private static final double LARGE = 40;

  private static final double INFINITY = Double.POSITIVE_INFINITY;

  private Elementary() {}

  /** For an exponent of a normal double. */
  static double powerOfTwo(int exponent) {
    return Double.longBitsToDouble((long) (exponent + Double.MAX_EXPONENT) << 52);
  }

  /**
   * {@code value * 2^exponent}, rounded once. A step down leaves 53 bits, unless the result is 0
   * anyway.
   */
  static double scale(double value, int exponent) {
    double scaled = value;
    int rest = Math.max(-2200, Math.min(2200, exponent));
    while (rest > Double.MAX_EXPONENT || rest < Double.MIN_EXPONENT) {
      int step = rest > 0 ? Double.MAX_EXPONENT : Double.MIN_EXPONENT + 53;
      scaled *= powerOfTwo(step);
      rest -= step;
    }
    return scaled * powerOfTwo(rest);
  }

  private static double expOf(Wide x) {
    if (Math.abs(x.high()) <= LARGEST_EXPONENT) {
      return Exponentials.exp(x).rounded();
    }
    return x.high() < 0 ? 0 : x.high() * INFINITY;
  }

  public static double exp(double x) {
    return Math.abs(x) < 708 ? Exponentials.roundedExp(x) : expNearEnds(x);
  }

  public static double expNearEnds(double x) {
    return expOf(Wide.of(x));
  }

  public static double expm1(double x) {
    if (Math.abs(x) < TINY) {
      return x;
    }
    return Math.abs(x) < LARGE ? Exponentials.exp(Wide.of(x)).minusOne().high() : exp(x) - 1;
  }

  private static boolean hasFiniteLog(double x) {
    return x > 0 && x < INFINITY;
  }

  private static double specialLog(double x) {
    return x == 0 ? -INFINITY : x < 0 ? Double.NaN : x;
  }

  public static double log(double x) {
    return hasFiniteLog(x) ? Exponentials.roundedLog(x) : specialLog(x);
  }

  public static double log10(double x) {
    Wide inverseOfLog10 = new Wide(0x1.bcb7b1526e50ep-2, 0x1.95355baaafad3p-57);
    return hasFiniteLog(x) ? Exponentials.log(x).times(inverseOfLog10).high() : specialLog(x);
  }

  public static double log1p(double x) {
    Wide sum = Wide.sum(1, x);
    if (Math.abs(x) < TINY) {
      return x;
    } else if (Math.abs(x) < 0.25) {
      return Exponentials.twiceAtanh(Wide.of(x).dividedBy(Wide.sum(2, x))).high();
    }
    return hasFiniteLog(sum.high())
        ? Exponentials.log(sum.high()).plus(sum.low() / sum.high()).high()
        : specialLog(sum.high());
  }

  public static double pow(double x, double y) {
    double size = Math.abs(x);
    boolean isWhole = Math.rint(y) == y;
    if (y == 0) {
      return 1;
    } else if (Double.isNaN(x) || Double.isNaN(y) || (x < 0 && x > -INFINITY && !isWhole)) {
      return Double.NaN;
    }
    double power;
    if (size == 1) {
      power = Double.isInfinite(y) ? Double.NaN : 1;
    } else if (!hasFiniteLog(size) || Math.abs(y) > 0x1p64) {
      power = (size > 1) == (y > 0) ? INFINITY : 0;
    } else {
      power = expOf(Exponentials.log(size).times(y));
    }
    return isWhole && Math.rint(y / 2) != y / 2 ? Math.copySign(power, x) : power;
  }

  public static double cbrt(double x) {
    double size = Math.abs(x);
    return hasFiniteLog(size)
        ? Math.copySign(expOf(Exponentials.log(size).dividedBy(Wide.of(3))), x)
        : x;
  }

  public static double hypot(double x, double y) {
    double larger = Math.max(Math.abs(x), Math.abs(y));
    if (Double.isInfinite(x) || Double.isInfinite(y)) {
      return INFINITY;
    } else if (!(larger > 0)) {
      return larger;
    }
    int exponent = Math.getExponent(larger);
    double first = scale(x, -exponent);
    double second = scale(y, -exponent);
    return scale(
        Wide.product(first, first).plus(Wide.product(second, second)).sqrt().high(), exponent);
  }

  public static double sinh(double x) {
    double size = Math.abs(x);
    if (size < TINY) {
      return x;
    } else if (!(size < LARGE)) {
      return Math.copySign(halfOfExp(size), x);
    }
    Wide rise = Exponentials.exp(Wide.of(size)).minusOne();
    return Math.copySign(rise.plus(rise.dividedBy(rise.plus(1))).high() / 2, x);
  }

  public static double cosh(double x) {
    double size = Math.abs(x);
    if (!(size < LARGE)) {
      return halfOfExp(size);
    }
    Wide exp = Exponentials.exp(Wide.of(size)).minusOne().plus(1);
    return exp.plus(Wide.of(1).dividedBy(exp)).high() / 2;
  }

  private static double halfOfExp(double size) {
    if (!(size <= LARGEST_EXPONENT)) {
      return size * INFINITY;
    }
    Exponentials.Scaled exp = Exponentials.exp(Wide.of(size));
    return new Exponentials.Scaled(exp.fraction(), exp.exponent() - 1).rounded();
  }

  public static double tanh(double x) {
    double size = Math.abs(x);
    if (!(size >= TINY)) {
      return x;
    }
    Wide rise = Exponentials.exp(Wide.of(2 * Math.min(size, LARGE))).minusOne();
    return Math.copySign(rise.dividedBy(rise.plus(2)).high(), x);
  }

  public static double sin(double x) {
    // The sign's bit adds two right angles, so -0 stays -0.
    return Angles.sinAfter((int) (Double.doubleToRawLongBits(x) >>> 62) & 2, Math.abs(x));
  }

  public static double cos(double x) {
    return Angles.sinAfter(1, Math.abs(x));
  }

  public static double tan(double x) {
    if (Math.abs(x) < TINY) {
      return x;
    }
    Angles.Reduced angle = Angles.reduce(Math.abs(x));
    Wide sin = Angles.sin(angle.quadrant() + (x < 0 ? 2 : 0), angle.rest());
    return sin.dividedBy(Angles.sin(angle.quadrant() + 1, angle.rest())).high();
  }

  public static double asin(double x) {
    return Angles.asinAfter(0, x);
  }

  public static double acos(double x) {
    return Angles.asinAfter(1, -x);
  }

  public static double atan(double x) {
    return atan2(x, 1);
  }

  public static double atan2(double y, double x) {
    double rise = Math.abs(y);
    double run = Math.abs(x);
    if (Double.isNaN(x) || Double.isNaN(y)) {
      return Double.NaN;
    } else if (rise == INFINITY || run == INFINITY) {
      rise = rise == INFINITY ? 1 : 0;
      run = run == INFINITY ? 1 : 0;
    } else if (rise == 0) {
      run = 1;
    }
    double slope = rise / run;
    int exponent = Math.getExponent(Math.max(rise, run));
    Wide angle =
        slope < TINY
            ? Wide.of(slope)
            : Angles.angleOf(Wide.of(scale(rise, -exponent)), Wide.of(scale(run, -exponent)));
    return Math.copySign((Math.copySign(1.0, x) < 0 ? Angles.mirror(angle) : angle).high(), y);
  }

  /** For the operator {@code %}. It is exact. */
  public static double remainder(double x, double y) {
    double rest = Math.abs(x);
    double divisor = Math.abs(y);
    if (!(rest < INFINITY && divisor > 0)) {
      return Double.NaN;
    }
    // Each round takes off a multiple of the divisor that leaves 50 bits fewer, and no rounding.
    while (rest >= divisor) {
      double step = scale(divisor, Math.max(0, exponentOf(rest) - exponentOf(divisor) - 50));
      double quotient = Math.floor(rest / step);
      double left = Math.fma(-quotient, step, rest);
      rest = left < 0 ? left + step : left;
    }
    return Math.copySign(rest, x);
  }

  private static int exponentOf(double size) {
    return size < Double.MIN_NORMAL ? Math.getExponent(size * 0x1p64) - 64 : Math.getExponent(size);
  }

  /** For {@link Math#IEEEremainder}. It is exact. */
  public static double nearestRemainder(double x, double y) {
    double divisor = Math.abs(y);
    // With twice the divisor, what is left also tells whether the quotient is odd.
    double rest = Math.abs(remainder(x, 2 * divisor));
    boolean isOdd = rest >= divisor;
    rest = isOdd ? rest - divisor : rest;
    double nearest =
        rest > divisor - rest || (isOdd && rest == divisor - rest) ? rest - divisor : rest;
    return Math.copySign(1.0, x) * nearest;
  }
}
