package cudajvm.compile;

import cudajvm.CudaTarget;
import cudajvm.internal.bridge.Native;
import cudajvm.internal.bridge.Version;
import cudajvm.internal.toolkit.Advice;
import cudajvm.internal.toolkit.Machine;
import cudajvm.internal.toolkit.NvccProgram;
import cudajvm.internal.toolkit.TemporaryFolder;
import cudajvm.internal.toolkit.Tool;
import cudajvm.internal.toolkit.ToolkitFolders;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/**
 * A compiler that was found, and what came with it.
 *
 * @param includes the folders of the toolkit's own headers, if there are any
 * @param identity changes whenever the compiler or those headers do
 */
record Toolchain(
    String name,
    Path file,
    Version version,
    List<CudaTarget> targets,
    List<Path> includes,
    String identity) {
  /** With these, nvcc's user chooses its host compiler and more. */
  private static final List<String> NVCC_VARIABLES =
      List.of("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN");

  private static final Map<CudaCompiler, Toolchain> FOUND = new ConcurrentHashMap<>();

  /** Finds it on first use. A failure is not remembered. */
  static Toolchain of(CudaCompiler compiler) {
    Toolchain known = FOUND.get(compiler);
    if (known == null) {
      known = compiler == CudaCompiler.NVRTC ? findNvrtc() : findNvcc();
      FOUND.put(compiler, known);
    }
    return known;
  }

  private static Toolchain findNvrtc() {
    Path library = Tool.NVRTC.open();
    return describe(
        "NVRTC", library, Native.nvrtcVersion(), Arrays.stream(Native.nvrtcTargets()), "");
  }

  private static Toolchain findNvcc() {
    NvccProgram nvcc = NvccProgram.find();
    String codes =
        TemporaryFolder.ask(List.of(nvcc.file().toString(), "--list-gpu-code")).orElse("");
    IntStream targets =
        Pattern.compile("sm_(\\d{2,3})")
            .matcher(codes)
            .results()
            .mapToInt(it -> Integer.parseInt(it.group(1)));
    String more =
        nvcc.banner()
            + NvccProgram.hostCompiler().map(Toolchain::stamp)
            + NVCC_VARIABLES.stream().map(System::getenv).toList();
    return describe("nvcc", nvcc.file(), nvcc.version(), targets, more);
  }

  private static Toolchain describe(
      String name, Path file, Version version, IntStream architectures, String more) {
    List<CudaTarget> targets =
        architectures.sorted().mapToObj(it -> CudaTarget.of(it / 10, it % 10)).toList();
    List<Path> includes = ToolkitFolders.includes(file);
    // The version leaves out the patch level, so each file's size and date stand in for it.
    StringBuilder identity =
        new StringBuilder(name + " " + version).append(stamp(file)).append(more);
    includes.forEach(
        folder -> identity.append(stamp(folder)).append(stamp(folder.resolve("cuda.h"))));
    return new Toolchain(name, file, version, targets, includes, identity.toString());
  }

  static String stamp(Path path) {
    return " " + path + " " + path.toFile().length() + " " + path.toFile().lastModified();
  }

  void requireKnows(CudaTarget target) {
    if (!targets.contains(CudaTarget.of(target.getMajor(), target.getMinor()))) {
      boolean isDropped =
          version.major() > 12 && Machine.architecture(target) < Machine.OLDEST_FOR_13;
      Machine older = new Machine(Machine.get().driver(), Machine.architecture(target));
      throw new IllegalArgumentException(
          this
              + " compiles for "
              + targets
              + ", not for "
              + target
              + (isDropped ? ", which needs CUDA 12. " + Advice.toReplace(older) : ""));
    }
  }

  @Override
  public String toString() {
    return name + " " + version;
  }
}
