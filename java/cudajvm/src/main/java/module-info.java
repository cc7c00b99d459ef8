/** CUDA for the JVM. Start at {@link cudajvm.CudaDevice}. */
@SuppressWarnings("module") // The facade is compiled after this module.
module cudajvm {
  requires static jdk.jfr;
  requires static jdk.management;
  requires static org.jspecify;

  exports cudajvm;
  exports cudajvm.compile;
  exports cudajvm.graph;
  exports cudajvm.texture;
  exports cudajvm.internal to
      openj9.cuda;
  exports cudajvm.internal.jni to
      openj9.cuda;
  exports cudajvm.internal.launch to
      openj9.cuda;
  exports cudajvm.internal.memory to
      openj9.cuda;
  exports cudajvm.internal.queue to
      openj9.cuda;
  exports cudajvm.internal.support to
      openj9.cuda;
}
