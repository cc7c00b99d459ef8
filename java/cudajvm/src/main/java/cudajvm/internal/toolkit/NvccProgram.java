package cudajvm.internal.toolkit;

import cudajvm.internal.bridge.Version;
import cudajvm.internal.support.Platform;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The nvcc that was found.
 *
 * @param banner all that it says of its version
 */
public record NvccProgram(Path file, Version version, String banner) {
  private static final Pattern RELEASE = Pattern.compile("release (\\d{1,3})\\.(\\d{1,2})");

  /** Runs each candidate to learn its version. */
  public static NvccProgram find() {
    Search.Probe<NvccProgram> probe =
        new Search.Probe<>() {
          @Override
          public Optional<NvccProgram> under(Path root, int major) {
            return first(ToolkitFolders.programs(root, "nvcc"), major);
          }

          @Override
          public Optional<NvccProgram> onSystemPath(int major) {
            return first(Search.programsOnPath("nvcc"), major);
          }
        };
    return Search.find(probe)
        .orElseThrow(
            () ->
                Failures.notFound(
                    "nvcc of CUDA 12 or 13 was not found. "
                        + Advice.toInstall(Component.NVCC)
                        + ".\n"
                        + Search.describe()));
  }

  /** The compiler whose preprocessor and headers nvcc uses by default. */
  public static Optional<Path> hostCompiler() {
    return Search.programsOnPath(Platform.HOST_COMPILER).findFirst();
  }

  private static Optional<NvccProgram> first(Stream<Path> files, int major) {
    return files
        .flatMap(file -> describe(file).stream())
        .filter(it -> it.version.major() == major)
        .findFirst();
  }

  private static Optional<NvccProgram> describe(Path file) {
    String banner = TemporaryFolder.ask(List.of(file.toString(), "--version")).orElse("");
    return RELEASE
        .matcher(banner)
        .results()
        .findFirst()
        .map(it -> new Version(Integer.parseInt(it.group(1)), Integer.parseInt(it.group(2))))
        .map(version -> new NvccProgram(ToolkitFolders.real(file), version, banner));
  }
}
