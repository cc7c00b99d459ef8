package cudajvm;

/**
 * A 16-bit floating-point number, which a kernel takes as {@code __nv_bfloat16}. It has 8 bits of
 * precision, and a float's range.
 *
 * @param bits as the device stores them. Two numbers are equal if these are
 * @since 0.2.0
 */
public record CudaBfloat16(short bits) implements CudaArgument {
  /**
   * The nearest number, with ties to even, as CUDA rounds. One that is too large becomes infinite.
   */
  public static CudaBfloat16 of(float value) {
    return new CudaBfloat16(toBits(value));
  }

  /** This number exactly. */
  public float toFloat() {
    return fromBits(bits);
  }

  static short toBits(float value) {
    int raw = Float.floatToRawIntBits(value);
    if (Float.isNaN(value)) {
      return 0x7FFF;
    }
    return (short) ((raw + 0x7FFF + (raw >>> 16 & 1)) >>> 16);
  }

  static float fromBits(short bits) {
    return Float.intBitsToFloat(bits << 16);
  }

  @Override
  public String toString() {
    return Float.toString(toFloat());
  }
}
