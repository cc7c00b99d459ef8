package cudajvm.compute.internal.pipeline;

/**
 * What a variance is made of. They merge by the formula of Chan, Golub and LeVeque, which never
 * subtracts two large sums.
 *
 * @param squares is the sum of the squared distances from the mean
 */
public record Moments(long count, double sum, double mean, double squares, double min, double max) {
  public static Moments of(double value) {
    // An infinity has no distance from itself.
    return new Moments(1, value, value, 0 * value, value, value);
  }

  public Moments and(Moments other) {
    long both = count + other.count;
    double distance = other.mean - mean;
    double step = distance * ((double) other.count / (double) both);
    return new Moments(
        both,
        sum + other.sum,
        mean + step,
        squares + other.squares + distance * step * (double) count,
        Math.min(min, other.min),
        Math.max(max, other.max));
  }
}
