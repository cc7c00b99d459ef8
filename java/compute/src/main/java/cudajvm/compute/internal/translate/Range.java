package cudajvm.compute.internal.translate;

/** The indexes that a body takes. */
public enum Range {
  INTS("(I)V", 1),
  LONGS("(J)V", 1),
  PAIRS("(II)V", 2),
  TRIPLES("(III)V", 3);

  public final int dimensions;

  /** Of the body's method {@code run}. */
  final String descriptor;

  Range(String descriptor, int dimensions) {
    this.descriptor = descriptor;
    this.dimensions = dimensions;
  }
}
