package cudajvm.compile;

import cudajvm.Cuda;
import cudajvm.internal.jni.Native;
import cudajvm.internal.jni.NativeLibrary;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/** NVIDIA's optional libraries, and where they are looked for. */
enum Tool {
  // In the order of toolkit::TOOLS in the Rust core.
  NVRTC(
      "libnvrtc.so.",
      "cuda_nvrtc",
      "nvidia-cuda-nvrtc nvidia-cuda-runtime nvidia-cuda-crt nvidia-cuda-cccl"),
  NVJITLINK("libnvJitLink.so.", "nvjitlink", "nvidia-nvjitlink"),
  NVFATBIN("libnvfatbin.so.", "nvfatbin", "nvidia-nvfatbin");

  private static final String PROPERTY = "cudajvm.toolkit";
  private static final Map<Tool, Path> OPENED = new ConcurrentHashMap<>();

  private final String stem;
  private final String folderInPip12;
  private final String wheels;

  Tool(String stem, String folderInPip12, String wheels) {
    this.stem = stem;
    this.folderInPip12 = folderInPip12;
    this.wheels = wheels;
  }

  /** Opens the library on first use, and returns its file. */
  Path open() {
    Path known = OPENED.get(this);
    if (known != null) {
      return known;
    }
    NativeLibrary.require();
    // Code from version 13 does not run on a driver for 12.
    boolean oldDriver = Cuda.isAvailable() && Cuda.getDriverVersion() < 13_000;
    List<String> names = oldDriver ? List.of(stem + 12, stem + 13) : List.of(stem + 13, stem + 12);
    String chosen = System.getProperty(PROPERTY, "");
    String home = Objects.requireNonNullElse(System.getenv("CUDA_HOME"), "");
    Stream<String> found = Stream.of(chosen, home).flatMap(root -> filesUnder(root, names));
    String advice =
        ("Looked under the system property %s (%s), then CUDA_HOME (%s), then on the system's"
                + " library path. Install a CUDA toolkit and set CUDA_HOME, or run `pip install"
                + " --target DIR %s` and set %s to DIR")
            .formatted(PROPERTY, shown(chosen), shown(home), wheels, PROPERTY);
    String[] files = Stream.concat(found, names.stream()).toArray(String[]::new);
    Path file = Path.of(Native.toolkitOpen(ordinal(), files, advice)).toAbsolutePath();
    OPENED.put(this, file);
    return file;
  }

  private static String shown(String root) {
    return root.isEmpty() ? "not set" : root;
  }

  /** The root may be a toolkit, a folder of libraries, or any level of pip's layout. */
  private Stream<String> filesUnder(String root, List<String> names) {
    String pip12 = folderInPip12 + "/lib";
    List<String> folders =
        root.isEmpty()
            ? List.of()
            : List.of("", "lib64", "lib", "cu13/lib", "nvidia/cu13/lib", pip12, "nvidia/" + pip12);
    return names.stream()
        .flatMap(name -> folders.stream().map(folder -> Path.of(root, folder, name)))
        .filter(Files::exists)
        .map(file -> file.toAbsolutePath().toString());
  }
}
