package cudajvm;

/**
 * A size in up to three dimensions.
 *
 * @param x the width
 * @param y the height
 * @param z the depth
 */
public record CudaDim(int x, int y, int z) {
  /**
   * Checks the sizes.
   *
   * @throws IllegalArgumentException if one is negative
   */
  public CudaDim {
    if (x < 0 || y < 0 || z < 0) {
      throw new IllegalArgumentException("A size is negative: " + x + " x " + y + " x " + z);
    }
  }

  /**
   * A size of {@code x} × 1 × 1.
   *
   * @throws IllegalArgumentException if it is negative
   */
  public static CudaDim of(int x) {
    return new CudaDim(x, 1, 1);
  }

  /**
   * A size of {@code x} × {@code y} × 1.
   *
   * @throws IllegalArgumentException if one is negative
   */
  public static CudaDim of(int x, int y) {
    return new CudaDim(x, y, 1);
  }

  /**
   * A size of {@code x} × {@code y} × {@code z}.
   *
   * @throws IllegalArgumentException if one is negative
   */
  public static CudaDim of(int x, int y, int z) {
    return new CudaDim(x, y, z);
  }

  boolean isEmpty() {
    return x == 0 || y == 0 || z == 0;
  }

  @Override
  public String toString() {
    return x + " x " + y + " x " + z;
  }
}
