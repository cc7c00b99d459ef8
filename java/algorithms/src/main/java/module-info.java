/** Algorithms on typed buffers. Start at {@link cudajvm.algorithms.CudaAlgorithms}. */
module cudajvm.algorithms {
  requires transitive cudajvm;
  requires static org.jspecify;

  exports cudajvm.algorithms;
}
