package cudajvm.internal.toolkit;

import cudajvm.internal.bridge.Version;
import cudajvm.internal.support.Platform;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * The package managers that can fetch a toolkit. Each follows the user's own settings for mirrors.
 */
public enum Fetcher {
  PIP,
  CONDA;

  /** The oldest release for which conda-forge has packages of these names. */
  private static final int OLDEST_IN_CONDA = 12_040;

  static Fetcher choose(Version release, Set<Component.Group> groups) throws IOException {
    if (wheelsSuffice(release, groups) && pip().isPresent()) {
      return PIP;
    } else if (conda().isEmpty() && wheelsSuffice(release, groups)) {
      throw new IOException(
          "Neither Python with pip nor micromamba, mamba or conda is on the PATH. Install one of"
              + " them");
    }
    return CONDA;
  }

  /** Installs pinned versions of the groups into a new folder. */
  List<String> command(Version release, Set<Component.Group> groups, Path folder)
      throws IOException {
    List<String> command = new ArrayList<>();
    if (release.number() < Platform.OLDEST_WHEELS) {
      throw new IOException(
          "NVIDIA has no packages of CUDA "
              + release
              + " for "
              + Platform.NAME
              + ". Update the driver, or install NVIDIA's toolkit and set CUDA_HOME");
    } else if (this == PIP) {
      if (!wheelsSuffice(release, groups)) {
        throw new IOException("CUDA 12 has no wheel with nvcc. Use a conda tool: --with conda");
      }
      command.addAll(pip().orElseThrow(() -> new IOException("No Python with pip is on the PATH")));
      command.addAll(
          List.of(
              "install",
              "--disable-pip-version-check",
              "--no-input",
              "--no-deps",
              "--no-compile",
              "--only-binary=:all:",
              "--target",
              folder.toString()));
      Component.in(groups)
          .forEach(it -> command.add(it.wheel(release.major()) + "==" + it.version(release)));
      return command;
    }
    if (release.number() < OLDEST_IN_CONDA) {
      throw new IOException(
          "For CUDA "
              + release
              + " only pip has all the packages, and not nvcc. Update the driver to CUDA 12.4 or"
              + " later, or install NVIDIA's toolkit and set CUDA_HOME");
    }
    String need =
        wheelsSuffice(release, groups) ? "" : "nvcc for CUDA 12 comes only from conda-forge. ";
    command.add(
        conda()
            .orElseThrow(
                () ->
                    new IOException(need + "None of micromamba, mamba and conda is on the PATH")));
    command.addAll(
        List.of(
            "create",
            "--yes",
            "--override-channels",
            "--channel",
            "conda-forge",
            "--prefix",
            folder.toString(),
            "cuda-version=" + release));
    Component.in(groups)
        .forEach(
            it ->
                it.condaPackages()
                    .forEach(name -> command.add(name + "=" + it.condaVersion(release))));
    return command;
  }

  private static boolean wheelsSuffice(Version release, Set<Component.Group> groups) {
    return release.major() > 12 || !groups.contains(Component.Group.NVCC);
  }

  private static Optional<List<String>> pip() {
    return Stream.of(Platform.PYTHON, "python", "py")
        .distinct()
        .filter(
            python -> TemporaryFolder.ask(List.of(python, "-m", "pip", "--version")).isPresent())
        .map(python -> List.of(python, "-m", "pip"))
        .findFirst();
  }

  private static Optional<String> conda() {
    Stream<String> onPath =
        Stream.of("micromamba", "mamba", "conda")
            .filter(name -> Search.programsOnPath(name).findAny().isPresent());
    // A shell that conda has set up may know it only as a function or a batch file.
    Stream<String> ofShell =
        Stream.of(Platform.variable("CONDA_EXE")).filter(file -> new File(file).isFile());
    return Stream.concat(onPath, ofShell).findFirst();
  }
}
