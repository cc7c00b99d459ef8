/** Memory segments for cudajvm. Start at {@link cudajvm.ffm.CudaSegments}. */
module cudajvm.ffm {
  requires transitive cudajvm;
  requires static org.jspecify;

  exports cudajvm.ffm;
}
