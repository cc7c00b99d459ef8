package cudajvm.compute;

import java.util.stream.Collectors;
import java.util.stream.LongStream;

/**
 * Tells for which index a body has thrown, or for which index of its source a pipeline has. It is
 * never thrown itself, but is among the {@linkplain Throwable#getSuppressed suppressed} exceptions
 * of what the body threw, so a stack trace shows it.
 *
 * @since 0.3.0
 */
public final class CudaFailedIndex extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final long[] indexes;

  /** It keeps a copy of the indexes, of which there is one for each dimension of the range. */
  public CudaFailedIndex(long... indexes) {
    super(
        "The body threw for the index "
            + LongStream.of(indexes).mapToObj(Long::toString).collect(Collectors.joining(", ")),
        null,
        false,
        false);
    this.indexes = indexes.clone();
  }

  /** What the body was called with: one number for each dimension of the range. */
  public long[] getIndexes() {
    return indexes.clone();
  }
}
