/** A drop-in for IBM's CUDA4J. It has the module name that modular programs already require. */
@SuppressWarnings("module") // The name is given, digit and all.
module openj9.cuda {
  requires transitive cudajvm;
  requires static org.jspecify;

  exports com.ibm.cuda;
  exports cudajvm.ibm;
}
