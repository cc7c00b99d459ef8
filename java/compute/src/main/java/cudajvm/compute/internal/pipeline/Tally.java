package cudajvm.compute.internal.pipeline;

/** What an average is made of. */
public record Tally(long count, double sum) {
  public Tally and(Tally other) {
    return new Tally(count + other.count, sum + other.sum);
  }
}
