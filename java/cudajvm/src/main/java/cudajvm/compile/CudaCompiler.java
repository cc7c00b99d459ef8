package cudajvm.compile;

/**
 * NVIDIA's two compilers. {@link CudaCompileOptions#withCompiler} chooses one.
 *
 * @since 0.2.0
 */
public enum CudaCompiler {
  /** The default. It is a library, starts quickly, and takes files that hold only device code. */
  NVRTC,
  /**
   * It also takes whole programs, with {@code main}, launches and host libraries, and gives their
   * device code. It is a separate program, needs {@code g++} or on Windows MSVC, and takes a second
   * or more.
   */
  NVCC
}
