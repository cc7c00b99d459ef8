package cudajvm.compile;

import cudajvm.CudaException;
import cudajvm.CudaImage;
import cudajvm.internal.bridge.ToolOutput;
import cudajvm.internal.support.Flight;
import cudajvm.internal.toolkit.Failures;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Compiles a job, first just as it is. If the log shows that something is missing which can be
 * supplied, it tries again with that. So a file that needs nothing gets nothing, and pays nothing.
 *
 * <p>Each attempt has its own entry in the cache, whose key covers all that the compiler was given.
 * The entry of a failed attempt has only its log.
 */
abstract sealed class Attempts permits NvrtcAttempts, NvccAttempts {
  /** The status of either compiler for an error in the source. */
  static final int COMPILATION = 6;

  final Job job;
  final Toolchain toolchain;
  final Snapshot snapshot;
  final HostCode hostCode;

  /** Host-only headers that are taken as empty. */
  final Set<String> emptied = new TreeSet<>();

  /** The headers that were not found, and that the compilation has gone on without. */
  final Set<String> missing = new TreeSet<>();

  /** Whether the code was made relocatable for the device runtime, without the user asking. */
  boolean needsLink;

  private int attempts;

  /** The cache key of the last attempt, or null if that cannot be cached. */
  private @Nullable String key;

  private boolean followedCachedFailure;
  private Flight.@Nullable Span span;

  /** All that the compiler is given. The source is the first of the files. */
  record Input(Map<String, String> files, List<String> arguments, CudaImage.Kind kind) {}

  /** What to ask for. With {@code forTypes} it is only wanted for its debug information. */
  record Output(CudaImage.Kind kind, boolean forTypes) {}

  Attempts(Job job) {
    this.job = job;
    toolchain = job.toolchain();
    snapshot = job.files().snapshot();
    hostCode = new HostCode(snapshot);
  }

  /** The input of the next attempt, with all that earlier logs have asked for. */
  abstract Input input(Output output);

  abstract CacheEntry compile(Input input);

  /** Whether the cache's key and the headers that the compiler reads decide the result. */
  boolean isRepeatable() {
    return !(snapshot.computesIncludes() || snapshot.readsClock() || job.options().usesFiles());
  }

  /**
   * The header of the user's that has this word, and of which only the directives were compiled.
   */
  Optional<String> passedOverHeaderOf(String name) {
    return Optional.empty();
  }

  /** Supplies what the log asks for, and tells whether that was anything new. */
  abstract boolean mend(List<Diagnostic> errors, String log);

  /** What the user should know of a result, beyond the compiler's warnings. */
  String remarks() {
    return "";
  }

  final boolean followedCachedFailure() {
    return followedCachedFailure;
  }

  final CudaCompilation run(boolean trustsCachedFailures) {
    try {
      CacheEntry result;
      do {
        result = attempt(trustsCachedFailures);
      } while (result.output().image().length == 0);
      return finish(result);
    } finally {
      if (span != null) {
        span.close();
      }
    }
  }

  private CacheEntry attempt(boolean trustsCachedFailures) {
    Input input = input(new Output(job.kind(), false));
    attempts++;
    if (!isRepeatable()) {
      this.key = null;
      return compileOrMend(input);
    }
    String key =
        CacheEntry.key(
            new String[] {toolchain.identity()},
            array(input.files.keySet()),
            array(input.files.values()),
            array(input.arguments),
            array(job.expressions()));
    this.key = key;
    AtomicBoolean compiledHere = new AtomicBoolean();
    CacheEntry result =
        job.cache()
            .get(
                key,
                () -> {
                  compiledHere.set(true);
                  return compileOrMend(input);
                });
    ToolOutput output = result.output();
    if (compiledHere.get() || output.image().length > 0) {
      return result;
    } else if (trustsCachedFailures && mend(Diagnostic.errorsIn(output.log()), output.log())) {
      followedCachedFailure = true;
      return result;
    }
    job.cache().remove(key);
    return compileOrMend(input);
  }

  private CacheEntry compileOrMend(Input input) {
    if (span == null) {
      span = Flight.compile(snapshot.sourceName(), job.target().toString());
    }
    try {
      return compileOnce(input);
    } catch (CudaException e) {
      if (e.getCode() != COMPILATION) {
        throw e;
      }
      List<Diagnostic> errors = Diagnostic.errorsIn(e.getLog());
      if (mend(errors, e.getLog())) {
        return new CacheEntry(new ToolOutput(new byte[0], e.getLog(), new String[0]));
      }
      String cause = Remedies.explain(this, errors, e.getLog()).map(it -> ": " + it).orElse("");
      throw Failures.of(
          COMPILATION,
          e.getName(),
          "Could not compile " + snapshot.sourceName() + cause,
          e.getLog());
    }
  }

  private Annotator annotator() {
    return new Annotator(
        job.expressions(),
        () -> compile(input(new Output(CudaImage.Kind.PTX, true))).output().image());
  }

  private CacheEntry compileOnce(Input input) {
    // Only a first attempt compiles for the signatures at the same time, since a later one often
    // fails again.
    boolean annotatesNow = job.needsImage() && attempts == 1;
    return annotatesNow ? annotator().compileAndAnnotate(() -> compile(input)) : compile(input);
  }

  private CudaCompilation finish(CacheEntry result) {
    ToolOutput output = result.output();
    Annotator annotator = annotator();
    Supplier<CudaImage> image =
        () -> {
          if (result.isAnnotated()) {
            return CudaImage.of(output.image());
          }
          CacheEntry annotated = annotator.annotate(result);
          if (key != null) {
            job.cache().write(key, annotated);
          }
          return CudaImage.of(annotated.output().image());
        };
    Map<String, String> linkNames = new HashMap<>();
    for (int i = 0; i < job.expressions().size(); i++) {
      linkNames.put(job.expressions().get(i), output.linkNames()[i]);
    }
    boolean fromCache = job.cache().isOn() && span == null;
    CudaCompilation compiled =
        new CudaCompilation(
            image,
            job.kind(),
            job.target(),
            output.log() + remarks(),
            linkNames,
            fromCache,
            toolchain,
            result.headers());
    if (key == null) {
      // Such a compilation reads files outside the snapshot. They may change, so its signatures
      // cannot be put off.
      compiled.getImage();
    }
    return needsLink && job.kind() == CudaImage.Kind.CUBIN && DeviceRuntime.canLinkWithoutDevice()
        ? DeviceRuntime.link(compiled, toolchain, job.cache())
        : compiled;
  }

  /** Tells whether a header that the compiler did not find is the user's, or may be empty. */
  final boolean supplyHeader(String name) {
    if (snapshot.offer(name)) {
      return true;
    }
    if (!HostLibraries.mayBeMissing(name)) {
      return false;
    }
    missing.add(name);
    return emptied.add(name);
  }

  /** Makes later attempts compile relocatable code, and tells whether that is a change. */
  final boolean makeRelocatable() {
    boolean isNew = !needsLink && !job.options().isRelocatable();
    needsLink |= isNew;
    return isNew;
  }

  /** The options that both compilers spell alike. */
  final List<String> commonArguments(Output output) {
    List<String> arguments = new ArrayList<>(job.options().typedArguments());
    if (output.forTypes
        && !arguments.contains("--device-debug")
        && !job.options().hasRaw("G|device-debug")) {
      arguments.add("--device-debug");
    }
    // LTO-IR is relocatable, which changes the names of static symbols.
    if (needsLink || (job.kind() == CudaImage.Kind.LTO_IR && !job.options().isRelocatable())) {
      arguments.add(CudaCompileOptions.RELOCATABLE);
    }
    return arguments;
  }

  /** The blank line keeps a value's last backslash from joining the next line to it. */
  static String defineLines(Map<String, String> defines) {
    StringBuilder lines = new StringBuilder();
    defines.forEach((name, value) -> lines.append("#define " + name + " " + value + "\n\n"));
    return lines.toString();
  }

  /** Runs a compiler, and changes its log, whether it succeeds or finds errors. */
  static ToolOutput withLog(Supplier<ToolOutput> compiler, UnaryOperator<String> change) {
    try {
      ToolOutput output = compiler.get();
      return new ToolOutput(output.image(), change.apply(output.log()), output.linkNames());
    } catch (CudaException e) {
      if (e.getCode() != COMPILATION) {
        throw e;
      }
      throw Failures.of(e.getCode(), e.getName(), "Could not compile", change.apply(e.getLog()));
    }
  }

  static String[] array(Collection<String> texts) {
    return texts.toArray(String[]::new);
  }
}
