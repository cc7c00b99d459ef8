package cudajvm.compile;

import cudajvm.CudaException;
import cudajvm.CudaImage;
import cudajvm.CudaTarget;
import java.util.List;

/**
 * One program, to be compiled to one kind of image for one target.
 *
 * @param needsImage whether the caller is about to ask for the image
 */
record Job(
    SourceFiles files,
    List<String> expressions,
    CudaCompileOptions options,
    CudaCompileCache cache,
    CudaImage.Kind kind,
    CudaTarget target,
    boolean needsImage) {
  Toolchain toolchain() {
    return Toolchain.of(options.compiler());
  }

  /** As both compilers spell it for {@code -arch}. */
  String architecture(CudaImage.Kind output) {
    return target.toString().replace("sm_", output == CudaImage.Kind.PTX ? "compute_" : "sm_");
  }

  CudaCompilation compile() {
    toolchain().requireKnows(target);
    Attempts attempts = attempts();
    try {
      return attempts.run(true);
    } catch (CudaException e) {
      if (!attempts.followedCachedFailure()) {
        throw e;
      }
      // What was missing then, such as a system's header, may have been installed since.
      return attempts().run(false);
    }
  }

  private Attempts attempts() {
    return options.compiler() == CudaCompiler.NVRTC
        ? new NvrtcAttempts(this)
        : new NvccAttempts(this);
  }
}
