package cudajvm.solver;

import cudajvm.CudaArena;
import cudajvm.CudaInts;
import cudajvm.CudaNumbers;
import cudajvm.blas.CudaMatrix;
import java.util.stream.IntStream;

/**
 * The factors P A = L U of a square matrix, from {@link CudaSolver#lu}. It owns their memory. Any
 * number of threads may solve with it.
 *
 * @param <B> the class of the buffers of its matrices
 * @since 0.3.0
 */
public final class CudaLu<B extends CudaNumbers<?, ?, B>> implements AutoCloseable {
  private final CudaMatrix<B> factors;

  /**
   * LAPACK's: the row, from 1, that each was swapped with. cuSOLVER would fault on any other
   * numbers.
   */
  final CudaInts pivots;

  /** Where each solving writes a status that nobody reads, so that it need allocate none. */
  final CudaInts spare;

  private final CudaArena arena;

  CudaLu(CudaArena arena, CudaMatrix<B> factors) {
    this.factors = factors;
    this.arena = arena;
    // Each allocation that a call uses adds to its time.
    CudaInts both = arena.ints(factors.getRows() + 1);
    pivots = both.slice(0, factors.getRows());
    spare = both.slice(factors.getRows());
  }

  /** A view of U, on and above the diagonal, and of L below it. L has ones on its own diagonal. */
  public CudaMatrix<B> getFactors() {
    return factors;
  }

  /**
   * For each row of L U, the row of A that it equals. It blocks until the factors are done.
   *
   * @throws IllegalStateException if this is closed
   */
  public int[] getPermutation() {
    int[] swaps = pivots.toArray();
    int[] rows = IntStream.range(0, swaps.length).toArray();
    for (int i = 0; i < rows.length; i++) {
      int other = swaps[i] - 1;
      int row = rows[other];
      rows[other] = rows[i];
      rows[i] = row;
    }
    return rows;
  }

  /** Frees the factors after the work that uses them, without waiting. */
  @Override
  public void close() {
    arena.close();
  }
}
