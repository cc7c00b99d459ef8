package cudajvm.internal.precompile;

import cudajvm.CudaTarget;
import cudajvm.compile.CudaCompileCache;
import cudajvm.compile.CudaCompileOptions;
import cudajvm.compile.CudaToolkit;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/**
 * How every file of a build is compiled.
 *
 * @param root the folder to which file names in the compiled code are relative
 */
public record Settings(
    List<CudaTarget> targets, CudaCompileOptions options, CudaCompileCache cache, Path root) {
  /** Each cubin also runs on the later GPUs of its major version, but for Jetsons such as sm_87. */
  public static final List<CudaTarget> USUAL_TARGETS =
      Stream.of("sm_75", "sm_80", "sm_86", "sm_87", "sm_89", "sm_90", "sm_100", "sm_110", "sm_120")
          .map(CudaTarget::of)
          .toList();

  /** An empty list of targets means the usual ones that the toolkit knows. */
  public Settings {
    List<CudaTarget> known = CudaToolkit.getTargets();
    for (CudaTarget target : targets) {
      if (!known.contains(CudaTarget.of(target.getMajor(), target.getMinor()))) {
        throw new IllegalArgumentException(
            "CUDA %s compiles for %s, not for %s. Change `targets` or `toolkitVersion` (--target or --cuda on the command line)"
                .formatted(CudaToolkit.getCompilerVersion(), known, target));
      }
    }
    targets = targets.isEmpty() ? USUAL_TARGETS.stream().filter(known::contains).toList() : targets;
  }
}
