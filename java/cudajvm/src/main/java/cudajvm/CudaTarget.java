package cudajvm;

import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A GPU architecture, such as {@code sm_90} or {@code sm_90a}. Any number is accepted, so targets
 * newer than this library work; the driver judges them. Immutable.
 */
public final class CudaTarget {
  private static final Pattern NAME = Pattern.compile("sm_([1-9][0-9]{1,3})([af]?)");

  private final int number;
  private final String suffix;

  private CudaTarget(int number, String suffix) {
    this.number = number;
    this.suffix = suffix;
  }

  /**
   * Parses a target's name. The suffix {@code a} adds the features of just that architecture, and
   * {@code f} those of its family.
   *
   * @param name such as {@code sm_90}, {@code sm_90a} or {@code sm_100f}
   * @throws IllegalArgumentException if it is not of that form
   */
  public static CudaTarget of(String name) {
    Matcher parts = NAME.matcher(name);
    if (!parts.matches()) {
      throw new IllegalArgumentException(
          "\"" + name + "\" is not a target such as sm_90, sm_90a or sm_100f");
    }
    return new CudaTarget(Integer.parseInt(parts.group(1)), parts.group(2));
  }

  /**
   * The target of a compute capability, such as {@code sm_90} for 9 and 0.
   *
   * @param major from 1 to 999
   * @param minor from 0 to 9
   * @throws IllegalArgumentException if one is outside its range
   */
  public static CudaTarget of(int major, int minor) {
    if (major < 1 || major > 999 || minor < 0 || minor > 9) {
      throw new IllegalArgumentException(major + "." + minor + " is not a compute capability");
    }
    return new CudaTarget(10 * major + minor, "");
  }

  /** The major number of the compute capability: 8 for {@code sm_86}. */
  public int getMajor() {
    return number / 10;
  }

  /** The minor number of the compute capability: 6 for {@code sm_86}. */
  public int getMinor() {
    return number % 10;
  }

  /** The CUjit_target. */
  int code() {
    return number
        + switch (suffix) {
          case "a" -> 0x10000;
          case "f" -> 0x20000;
          default -> 0;
        };
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof CudaTarget target && code() == target.code();
  }

  @Override
  public int hashCode() {
    return code();
  }

  /** The name that {@link #of(String)} parses. */
  @Override
  public String toString() {
    return "sm_" + number + suffix;
  }
}
