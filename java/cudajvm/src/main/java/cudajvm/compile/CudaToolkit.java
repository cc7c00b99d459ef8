package cudajvm.compile;

import cudajvm.CudaException;
import cudajvm.CudaTarget;
import java.util.List;
import java.util.Optional;

/**
 * The compiler that was found.
 *
 * <p>NVRTC, nvJitLink and nvFatbin, of CUDA 12 or 13, are each opened on first use and looked for
 * in this order:
 *
 * <ol>
 *   <li>under the folder in the system property {@code cudajvm.toolkit};
 *   <li>under the folder in {@code CUDA_HOME};
 *   <li>on the system's library path.
 * </ol>
 *
 * <p>Such a folder may be a toolkit, hold the libraries themselves, or be where pip put NVIDIA's
 * wheels. In each place version 13 comes before 12, unless the driver is for CUDA 12.
 */
public final class CudaToolkit {
  private CudaToolkit() {}

  /**
   * Says why source cannot be compiled here, and what to install. Empty if it can. Never throws.
   */
  public static Optional<String> getUnavailableReason() {
    try {
      Nvrtc.get();
      return Optional.empty();
    } catch (CudaException | UnsatisfiedLinkError e) {
      return Optional.of(String.valueOf(e.getMessage()));
    }
  }

  /**
   * The version of NVRTC, the run-time compiler, such as "13.0".
   *
   * <p>CUDA function: {@code nvrtcVersion}.
   *
   * @throws cudajvm.CudaException if it is not installed
   */
  public static String getCompilerVersion() {
    return Nvrtc.get().version();
  }

  /**
   * The architectures that the installed NVRTC compiles for, oldest first.
   *
   * <p>CUDA function: {@code nvrtcGetSupportedArchs}.
   *
   * @throws cudajvm.CudaException if it is not installed
   */
  public static List<CudaTarget> getTargets() {
    return Nvrtc.get().targets();
  }
}
