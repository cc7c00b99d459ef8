package cudajvm.internal.support;

/** Checks of numbers that callers give. Each returns the number. */
public final class Ranges {
  private Ranges() {}

  /** Throws IllegalArgumentException, which begins with {@code what}, unless both ends hold. */
  public static int within(String what, int value, int least, int most) {
    if (value < least || value > most) {
      throw new IllegalArgumentException(
          what + " must be from " + least + " to " + most + ", not " + value);
    }
    return value;
  }

  /** Throws IllegalArgumentException, which begins with {@code what}, for a negative size. */
  public static long byteCount(String what, long value) {
    if (value < 0) {
      throw new IllegalArgumentException(
          what + " must not be negative, but is " + value + " bytes");
    }
    return value;
  }

  /** The registers of one thread, for every compiler and linker. */
  public static int registerLimit(int registers) {
    return within("The register limit", registers, 1, 255);
  }
}
