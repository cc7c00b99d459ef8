package cudajvm.internal.toolkit;

import cudajvm.CudaException;
import cudajvm.internal.jni.Native;
import cudajvm.internal.jni.NativeLibrary;
import java.nio.file.Path;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** NVIDIA's optional libraries. */
public enum Tool {
  // In the order of toolkit::TOOLS in the Rust core.
  NVRTC("NVRTC", "libnvrtc.so.", "cuda_nvrtc", Component.NVRTC),
  NVJITLINK("nvJitLink", "libnvJitLink.so.", "nvjitlink", Component.NVJITLINK),
  NVFATBIN("nvFatbin", "libnvfatbin.so.", "nvfatbin", Component.NVFATBIN),
  CUBLAS("cuBLAS", "libcublas.so.", "cublas", Component.CUBLAS);

  private static final Map<Tool, Path> OPENED = new ConcurrentHashMap<>();

  private final String title;
  private final String stem;
  private final String wheelFolder;
  private final Component component;

  Tool(String title, String stem, String wheelFolder, Component component) {
    this.title = title;
    this.stem = stem;
    this.wheelFolder = wheelFolder;
    this.component = component;
  }

  /** Opens the library on first use, and returns its file. A failure is not remembered. */
  public Path open() {
    Path known = OPENED.get(this);
    if (known != null) {
      return known;
    }
    NativeLibrary.require();
    Opener opener = new Opener();
    Path file = Search.find(opener).orElseThrow(() -> notFound(opener.complaints));
    OPENED.put(this, file);
    return file;
  }

  /** The library's files of a major version under a root. */
  Stream<Path> under(Path root, int major) {
    return Layout.libraries(root, wheelFolder, stem + major);
  }

  private CudaException notFound(Set<String> complaints) {
    String remedy = this == NVRTC ? Advice.toSetUp(Machine.get()) : Advice.toInstall(component);
    String start = "%s was not found (%s13 or %s12). %s.".formatted(title, stem, stem, remedy);
    return Failures.notFound(
        Stream.concat(Stream.of(start, Search.describe()), complaints.stream())
            .collect(Collectors.joining("\n")));
  }

  private final class Opener implements Search.Probe<Path> {
    /** Why files that are there did not open. */
    final Set<String> complaints = new LinkedHashSet<>();

    @Override
    public Optional<Path> under(Path root, int major) {
      return Tool.this
          .under(root, major)
          .flatMap(file -> open(file.toString()).stream())
          .findFirst();
    }

    @Override
    public Optional<Path> onSystemPath(int major) {
      return open(stem + major);
    }

    private Optional<Path> open(String file) {
      try {
        return Optional.of(Path.of(Native.toolkitOpen(ordinal(), file)).toAbsolutePath());
      } catch (CudaException e) {
        String complaint = String.valueOf(e.getMessage());
        if (!complaint.startsWith(file + ": cannot open shared object file")) {
          complaints.add(complaint);
        }
        return Optional.empty();
      }
    }
  }
}
