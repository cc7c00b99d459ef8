package cudajvm.compute.internal.math;

/** A whole number, as a double and as an int. */
record Whole(double value, int number) {
  /** Adding this rounds to a whole number, and leaves that in the low bits. */
  private static final double SHIFTER = 0x1.8p52;

  /** That nearest to a product below 2^31 in size. It needs none of the GPU's slow conversions. */
  static Whole nearest(double x, double factor) {
    double shifted = Math.fma(x, factor, SHIFTER);
    return new Whole(shifted - SHIFTER, (int) Double.doubleToRawLongBits(shifted));
  }
}
