package cudajvm;

/**
 * A 16-bit floating-point number, which a kernel takes as {@code __half}. It has 11 bits of
 * precision, and reaches 65,504.
 *
 * @param bits as the device stores them. Two numbers are equal if these are
 * @since 0.2.0
 */
public record CudaHalf(short bits) implements CudaArgument {
  /**
   * The nearest number, with ties to even, as CUDA rounds. One that is too large becomes infinite.
   */
  public static CudaHalf of(float value) {
    return new CudaHalf(toBits(value));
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
    int sign = raw >>> 16 & 0x8000;
    float size = Math.abs(value);
    if (size >= 65_520) {
      return (short) (sign | 0x7C00);
    } else if (size < 0x1p-14f) {
      return (short) (sign | (int) Math.rint(size * 0x1p24f));
    }
    // The exponent's bias goes from 127 to 15, and 13 bits are rounded off.
    int rebiased = (raw & 0x7FFF_FFFF) - (112 << 23);
    return (short) (sign | (rebiased + 0xFFF + (rebiased >>> 13 & 1)) >>> 13);
  }

  static float fromBits(short bits) {
    int rest = bits & 0x7FFF;
    float size =
        rest < 0x400
            ? rest * 0x1p-24f
            : Float.intBitsToFloat((rest << 13) + ((rest >= 0x7C00 ? 224 : 112) << 23));
    return bits < 0 ? -size : size;
  }

  @Override
  public String toString() {
    return Float.toString(toFloat());
  }
}
