package cudajvm.compute;

import cudajvm.compute.internal.pipeline.Moments;
import org.jspecify.annotations.Nullable;

/**
 * A summary of numbers. Where {@link java.util.DoubleSummaryStatistics} has a method, it means the
 * same. The variance stays exact where the mean is far from zero. It is immutable.
 *
 * @since 0.3.0
 */
public final class CudaStatistics {
  private static final Moments OF_NOTHING =
      new Moments(0, 0, 0, Double.NaN, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY);

  private final Moments moments;

  CudaStatistics(@Nullable Moments moments) {
    this.moments = moments == null ? OF_NOTHING : moments;
  }

  /** How many numbers there are. */
  public long getCount() {
    return moments.count();
  }

  /** Their sum, which is 0 for none. */
  public double getSum() {
    return moments.sum();
  }

  /** The smallest. It is NaN if any is, and positive infinity for none. */
  public double getMin() {
    return moments.min();
  }

  /** The largest. It is NaN if any is, and negative infinity for none. */
  public double getMax() {
    return moments.max();
  }

  /** Their mean, which is 0 for none. */
  public double getAverage() {
    return getCount() == 0 ? 0 : getSum() / (double) getCount();
  }

  /**
   * The mean of the squared distances from the mean. It is NaN for no numbers, or if any is not
   * finite.
   */
  public double getVariance() {
    return moments.squares() / (double) getCount();
  }

  /**
   * The variance that divides by one less than the count, as a sample needs. It is NaN for under
   * two numbers.
   */
  public double getSampleVariance() {
    return moments.squares() / (double) (getCount() - 1);
  }

  /** The square root of the {@linkplain #getVariance variance}. */
  public double getStandardDeviation() {
    return Math.sqrt(getVariance());
  }

  /**
   * The standard error of the mean, if the numbers are independent samples. It is NaN for under two
   * numbers.
   */
  public double getStandardError() {
    return Math.sqrt(getSampleVariance() / (double) getCount());
  }

  @Override
  public String toString() {
    return "CudaStatistics[count %s, min %s, average %s, max %s, standard deviation %s]"
        .formatted(getCount(), getMin(), getAverage(), getMax(), getStandardDeviation());
  }
}
