package cudajvm.compile;

import cudajvm.CudaDevice;
import cudajvm.CudaImage;
import cudajvm.CudaModule;
import cudajvm.CudaTarget;
import cudajvm.internal.jni.Native;
import cudajvm.internal.jni.ToolOutput;
import cudajvm.internal.support.Flight;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * CUDA C++ source, with its headers and options. Immutable: each {@code with} method returns a new
 * value.
 *
 * <p>A quoted header is looked for beside the file that includes it. Then any header is looked for
 * among those in memory, in the folders in the order given, and in the toolkit. Headers are read
 * each time that the program is compiled.
 *
 * <p>Files are UTF-8 of at most 64 MiB, with or without a byte-order mark and with any line ending.
 * The factories throw {@link IllegalArgumentException} for anything else. Compiling blocks, and
 * throws a {@link cudajvm.CudaException} whose log has the file and line of each error. Source that
 * nests more than 50,000 levels deep is refused with an {@link IllegalArgumentException}.
 *
 * <pre>{@code
 * try (CudaModule module = CudaProgram.of(source).withName("ns::scale<float>").load(gpu)) {
 *   module.getFunction("ns::scale<float>").launch(grid, data, 2f);
 * }
 * }</pre>
 */
public final class CudaProgram {
  private static final String UNNAMED = "source.cu";

  /** Null for text that is in no file. */
  private final @Nullable Location location;

  private final String text;
  private final Map<String, String> headers;
  private final List<Location> folders;
  private final List<String> expressions;
  private final CudaCompileOptions options;
  private final CudaCompileCache cache;

  private CudaProgram(
      @Nullable Location location,
      String text,
      Map<String, String> headers,
      List<Location> folders,
      List<String> expressions,
      CudaCompileOptions options,
      CudaCompileCache cache) {
    this.location = location;
    this.text = text;
    this.headers = headers;
    this.folders = folders;
    this.expressions = expressions;
    this.options = Objects.requireNonNull(options, "options");
    this.cache = Objects.requireNonNull(cache, "cache");
  }

  /**
   * A program of CUDA C++ text, which logs call "source.cu". Nothing is compiled yet.
   *
   * @throws IllegalArgumentException if the text is empty, or holds NUL characters
   */
  public static CudaProgram of(String source) {
    return at(null, source);
  }

  /**
   * Reads a program from a UTF-8 file, whose quoted headers are looked for beside it. Nothing is
   * compiled yet.
   *
   * @throws IOException if the file cannot be read
   * @throws IllegalArgumentException if it is empty, is not text, or is larger than 64 MiB
   */
  public static CudaProgram read(Path file) throws IOException {
    Location location = new Location.OnDisk(file.toAbsolutePath().toFile());
    String source = location.read();
    if (source == null) {
      throw new NoSuchFileException(file.toString());
    }
    return at(location, source);
  }

  /**
   * Reads a program from a class-path resource, whose quoted headers are looked for beside it. A
   * named module must open the resource's package to {@code cudajvm}.
   *
   * @param anchor the class that finds it, as in {@link Class#getResourceAsStream}
   * @param name relative to the anchor's package, unless it begins with a slash
   * @throws IllegalArgumentException if there is no such resource, or it is empty, is not text, or
   *     is larger than 64 MiB
   * @throws UncheckedIOException if it cannot be read
   */
  public static CudaProgram ofResource(Class<?> anchor, String name) {
    Location location = Location.OnClassPath.of(anchor, name);
    try {
      String source = location.read();
      if (source == null) {
        throw new IllegalArgumentException("There is no resource " + location.name());
      }
      return at(location, source);
    } catch (IOException e) {
      throw new UncheckedIOException("Could not read the resource " + name, e);
    }
  }

  private static CudaProgram at(@Nullable Location location, String source) {
    String subject = location == null ? "The source" : location.name();
    String complaint = Snapshot.complaint(source);
    if (complaint != null) {
      throw new IllegalArgumentException(subject + " " + complaint);
    } else if (source.replace('\uFEFF', ' ').isBlank()) {
      throw new IllegalArgumentException(subject + " is empty");
    }
    return new CudaProgram(
        location,
        source,
        Map.of(),
        List.of(),
        List.of(),
        CudaCompileOptions.defaults(),
        CudaCompileCache.standard());
  }

  /**
   * A copy of this program with one more header in memory.
   *
   * @param name what an {@code #include} calls it, such as "util/math.h"
   * @param header its text
   * @throws IllegalArgumentException if the name is empty, or is the source's own
   */
  public CudaProgram withHeader(String name, String header) {
    String plain = new Location.InMemory(Map.of(), "").sibling(name).name();
    if (plain.isEmpty() || plain.equals(UNNAMED)) {
      throw new IllegalArgumentException("A header cannot be named \"" + name + "\"");
    }
    Map<String, String> more = new TreeMap<>(headers);
    more.put(plain, Objects.requireNonNull(header, "header"));
    return new CudaProgram(location, text, more, folders, expressions, options, cache);
  }

  /**
   * A copy of this program that also looks for headers in a folder, after those given before.
   *
   * @throws IllegalArgumentException if it is not a folder
   */
  public CudaProgram withIncludeFolder(Path folder) {
    if (!Files.isDirectory(folder)) {
      throw new IllegalArgumentException(folder + " is not a folder");
    }
    return searching(new Location.OnDisk(folder.toAbsolutePath().resolve("any").toFile()));
  }

  /**
   * A copy of this program that also looks for headers in a folder of the class path, after those
   * given before.
   *
   * @param anchor the class that finds it, as in {@link Class#getResourceAsStream}
   * @param folder relative to the anchor's package, unless it begins with a slash
   */
  public CudaProgram withIncludeResources(Class<?> anchor, String folder) {
    return searching(Location.OnClassPath.of(anchor, folder.isEmpty() ? "any" : folder + "/any"));
  }

  /** A folder is kept as a file in it, whose siblings are the folder's headers. */
  private CudaProgram searching(Location file) {
    List<Location> more = Stream.concat(folders.stream(), Stream.of(file)).toList();
    return new CudaProgram(location, text, headers, more, expressions, options, cache);
  }

  /**
   * A copy of this program whose module can look up a kernel or a variable by its C++ expression,
   * in place of its mangled name. Naming a template instantiates it.
   *
   * <p>CUDA function: {@code nvrtcAddNameExpression}.
   *
   * @param expression such as {@code ns::scale<float>} or {@code &ns::total}
   * @throws IllegalArgumentException if it is blank, or has several lines
   */
  public CudaProgram withName(String expression) {
    if (expression.isBlank() || expression.lines().count() > 1) {
      throw new IllegalArgumentException("\"" + expression + "\" is not a C++ name");
    }
    List<String> more =
        Stream.concat(expressions.stream(), Stream.of(expression)).distinct().toList();
    return new CudaProgram(location, text, headers, folders, more, options, cache);
  }

  /** A copy of this program with these compiler options in place of its own. */
  public CudaProgram withOptions(CudaCompileOptions options) {
    return new CudaProgram(location, text, headers, folders, expressions, options, cache);
  }

  /**
   * A copy of this program with another cache for compiled code. At first it has {@link
   * CudaCompileCache#standard}.
   */
  public CudaProgram withCache(CudaCompileCache cache) {
    return new CudaProgram(location, text, headers, folders, expressions, options, cache);
  }

  /**
   * Compiles this program for a device, and loads the result. The caller closes the result. Loading
   * waits for the device's queued work. It blocks while NVRTC compiles, unless the cache has the
   * result.
   *
   * <p>CUDA functions: {@code nvrtcCompileProgram}, {@code cuModuleLoadDataEx}.
   *
   * @throws cudajvm.CudaException with the log, which has the file and line of each error; or if
   *     NVRTC is not installed
   */
  public CudaModule load(CudaDevice device) {
    return compileFor(device).load(device);
  }

  /**
   * Compiles this program to the device's own machine code, which even a driver somewhat older than
   * NVRTC can load. For a device that NVRTC is too old to know, it compiles to PTX. It blocks while
   * NVRTC compiles, unless the cache has the result.
   *
   * <p>CUDA function: {@code nvrtcCompileProgram}.
   *
   * @throws cudajvm.CudaException with the log, which has the file and line of each error; or if
   *     NVRTC is not installed
   */
  public CudaCompilation compileFor(CudaDevice device) {
    CudaTarget own = device.getComputeCapability();
    List<CudaTarget> older =
        Nvrtc.get().targets().stream().filter(it -> architecture(it) <= architecture(own)).toList();
    return older.isEmpty() || older.contains(own)
        ? compileToCubin(own)
        : compileToPtx(older.get(older.size() - 1));
  }

  static int architecture(CudaTarget target) {
    return 10 * target.getMajor() + target.getMinor();
  }

  /**
   * Compiles this program to PTX, which a driver at least as new as NVRTC runs on this target and
   * on later ones. It needs no GPU. It blocks while NVRTC compiles, unless the cache has the
   * result.
   *
   * <p>CUDA function: {@code nvrtcCompileProgram}.
   *
   * @throws cudajvm.CudaException with the log, which has the file and line of each error; or if
   *     NVRTC is not installed
   * @throws IllegalArgumentException if NVRTC does not know the target, or the source nests too
   *     deeply
   */
  public CudaCompilation compileToPtx(CudaTarget target) {
    return compile(
        CudaImage.Kind.PTX, target, "-arch=" + target.toString().replace("sm_", "compute_"));
  }

  /**
   * Compiles this program to machine code for one architecture. It needs no GPU. It blocks while
   * NVRTC compiles, unless the cache has the result.
   *
   * <p>CUDA function: {@code nvrtcCompileProgram}.
   *
   * @throws cudajvm.CudaException with the log, which has the file and line of each error; or if
   *     NVRTC is not installed
   * @throws IllegalArgumentException if NVRTC does not know the target, or the source nests too
   *     deeply
   */
  public CudaCompilation compileToCubin(CudaTarget target) {
    return compile(CudaImage.Kind.CUBIN, target, "-arch=" + target);
  }

  /**
   * Compiles this program to LTO-IR, the input for link-time optimisation by {@link CudaLtoLinker}.
   * It needs no GPU. It blocks while NVRTC compiles, unless the cache has the result.
   *
   * <p>CUDA function: {@code nvrtcCompileProgram}.
   *
   * @throws cudajvm.CudaException with the log, which has the file and line of each error; or if
   *     NVRTC is not installed
   * @throws IllegalArgumentException if NVRTC does not know the target, or the source nests too
   *     deeply
   */
  public CudaCompilation compileToLtoIr(CudaTarget target) {
    return compile(CudaImage.Kind.LTO_IR, target, "-arch=" + target, "-dlto");
  }

  private CudaCompilation compile(CudaImage.Kind kind, CudaTarget target, String... output) {
    Nvrtc nvrtc = Nvrtc.get();
    if (!nvrtc.targets().contains(CudaTarget.of(target.getMajor(), target.getMinor()))) {
      throw new IllegalArgumentException(
          "NVRTC " + nvrtc.version() + " compiles for " + nvrtc.targets() + ", not for " + target);
    }
    Location memory = new Location.InMemory(headers, UNNAMED);
    Location source = location == null ? memory : location;
    List<Location> roots = Stream.concat(Stream.of(memory), folders.stream()).toList();
    Snapshot snapshot = new Snapshot(source, text, headers, roots);

    List<String> arguments = new ArrayList<>(List.of(output));
    arguments.addAll(options.arguments());
    if (snapshot.computesIncludes()) {
      for (Location file : Stream.concat(Stream.of(source), folders.stream()).toList()) {
        if (file instanceof Location.OnDisk onDisk) {
          arguments.add("-I" + onDisk.file().getParent());
        }
      }
    }
    nvrtc.includes().forEach(folder -> arguments.add("-I" + folder));

    String[] names = snapshot.files().keySet().toArray(String[]::new);
    String[] texts = snapshot.files().values().toArray(String[]::new);
    String[] flags = arguments.toArray(String[]::new);
    String[] wanted = expressions.toArray(String[]::new);
    boolean repeatable =
        !snapshot.computesIncludes() && !snapshot.readsClock() && !options.usesFiles();
    AtomicBoolean compiledHere = new AtomicBoolean();
    Supplier<ToolOutput> compile =
        () -> {
          compiledHere.set(true);
          try (Flight.Span span = Flight.compile(names[0], target.toString())) {
            return Native.nvrtcCompile(names, texts, flags, wanted, kind.ordinal());
          }
        };
    ToolOutput result =
        repeatable
            ? cache.get(
                CacheEntry.key(new String[] {nvrtc.identity()}, names, texts, flags, wanted),
                compile)
            : compile.get();
    boolean fromCache = cache.isOn() && !compiledHere.get();
    Map<String, String> linkNames = new HashMap<>();
    for (int i = 0; i < wanted.length; i++) {
      linkNames.put(wanted[i], result.linkNames()[i]);
    }
    return new CudaCompilation(result, target, linkNames, fromCache);
  }

  @Override
  public String toString() {
    return "CudaProgram[" + (location == null ? UNNAMED : location.name()) + "]";
  }
}
