package cudajvm.compile;

import cudajvm.CudaTarget;
import cudajvm.internal.jni.Native;
import cudajvm.internal.jni.Version;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The compiler in use.
 *
 * @param includes the folders of the toolkit's own headers, if there are any
 * @param identity changes whenever the compiler or those headers do
 */
record Nvrtc(String version, List<CudaTarget> targets, List<Path> includes, String identity) {
  /** Beside the library's folder in a toolkit and in pip's layout for 13; further off for 12. */
  private static final List<String> INCLUDE_FOLDERS =
      List.of(
          "../include",
          "../include/cccl",
          "../../cuda_runtime/include",
          "../../cuda_nvcc/include",
          "../../cuda_cccl/include");

  private static volatile @Nullable Nvrtc found;

  static Nvrtc get() {
    Nvrtc known = found;
    if (known == null) {
      known = describe(Tool.NVRTC.open());
      found = known;
    }
    return known;
  }

  private static Nvrtc describe(Path library) {
    Version numbers = Native.nvrtcVersion();
    String version = numbers.major() + "." + numbers.minor();
    List<CudaTarget> targets =
        Arrays.stream(Native.nvrtcTargets())
            .sorted()
            .mapToObj(it -> CudaTarget.of(it / 10, it % 10))
            .toList();
    List<Path> includes =
        INCLUDE_FOLDERS.stream().map(library::resolveSibling).filter(Files::isDirectory).toList();
    // The version leaves out the patch level, so each file's size and date stand in for it.
    StringBuilder identity = new StringBuilder(version).append(stamp(library));
    includes.forEach(folder -> identity.append(stamp(folder.resolve("cuda.h"))));
    return new Nvrtc(version, targets, includes, identity.toString());
  }

  private static String stamp(Path path) {
    return " " + path + " " + path.toFile().length() + " " + path.toFile().lastModified();
  }
}
