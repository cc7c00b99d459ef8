package cudajvm.compute;

import java.util.Random;

/** Arrays of edge values and of ordinary ones, and room for results. Each instance has the same. */
public final class Data {
  public static final int SIZE = 64;

  static final long[] EDGE_INTEGERS = {
    0,
    1,
    -1,
    2,
    7,
    31,
    32,
    33,
    63,
    64,
    127,
    128,
    -129,
    255,
    65_535,
    65_536,
    16_777_217,
    Integer.MAX_VALUE,
    Integer.MIN_VALUE,
    1L << 32,
    (1L << 53) + 1,
    Long.MAX_VALUE,
    Long.MIN_VALUE
  };

  static final double[] EDGE_REALS = {
    0.0,
    -0.0,
    1,
    -1,
    0.5,
    -0.5,
    1.5,
    2.5,
    0.1,
    Double.NaN,
    Double.POSITIVE_INFINITY,
    Double.NEGATIVE_INFINITY,
    Float.MIN_VALUE,
    Float.MIN_NORMAL,
    Float.MAX_VALUE,
    Double.MIN_VALUE,
    Double.MIN_NORMAL,
    Double.MAX_VALUE,
    0x1p31,
    -0x1p31 - 1,
    0x1p63,
    -0x1p63,
    0x1p24 + 1,
    0.49999999999999994
  };

  public final int[] ints = new int[SIZE];
  public final long[] longs = new long[SIZE];
  public final float[] floats = new float[SIZE];
  public final double[] doubles = new double[SIZE];

  /** Each index writes only its own element. */
  public final long[] results = new long[SIZE];

  public Data() {
    Random random = new Random(1);
    for (int i = 0; i < SIZE; i++) {
      ints[i] = (int) integer(random);
      longs[i] = integer(random);
      floats[i] = (float) real(random);
      doubles[i] = real(random);
    }
  }

  static long integer(Random random) {
    return random.nextBoolean()
        ? EDGE_INTEGERS[random.nextInt(EDGE_INTEGERS.length)]
        : random.nextLong() >> random.nextInt(64);
  }

  static double real(Random random) {
    return random.nextBoolean()
        ? EDGE_REALS[random.nextInt(EDGE_REALS.length)]
        : Math.scalb(random.nextGaussian(), random.nextInt(-8, 40));
  }

  /** The bits of all the numbers, mixed. Every NaN counts as the same. */
  public static long mix(double... numbers) {
    long hash = 0;
    for (double number : numbers) {
      hash = hash * 1_000_003 + Double.doubleToLongBits(number);
    }
    return hash;
  }
}
