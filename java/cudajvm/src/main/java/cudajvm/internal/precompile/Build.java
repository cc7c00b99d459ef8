package cudajvm.internal.precompile;

import cudajvm.CudaImage;
import cudajvm.CudaTarget;
import cudajvm.compile.CudaCompilation;
import cudajvm.internal.support.DaemonThreads;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** One build. It is incremental through the compile cache, whose keys cover every header. */
public final class Build {
  private final Generator generator;
  private final Settings settings;
  private final Messages messages;
  private final PrintStream progress;
  private final PrintStream errors;
  private final List<CompiledFile> files = new ArrayList<>();
  private final Map<String, CudaImage> fatbins = new HashMap<>();

  private final Set<Path> systemHeaders = new TreeSet<>();

  /** A unit that is being compiled, with the fatbin's entries for each target, in their order. */
  private record Started(
      UnitCompiler compiler, List<CompletableFuture<List<CudaCompilation>>> results) {}

  public Build(Generator generator, Settings settings, PrintStream progress, PrintStream errors) {
    this.generator = generator;
    this.settings = settings;
    this.progress = progress;
    this.errors = errors;
    messages = new Messages(settings.root());
  }

  /**
   * Reports the errors of all files, and writes nothing if there is one. Tells whether it
   * succeeded.
   */
  public boolean run(Sources sources, Outputs outputs) throws IOException {
    // With pruning, an empty folder is no error: the user may have deleted its last file.
    boolean isMistake = sources.isEmpty() && !outputs.prunes();
    sources
        .emptyFolders()
        .forEach(
            it ->
                errors.println(
                    (isMistake ? "error" : "warning") + ": There is no .cu file in " + it));
    if (isMistake) {
      return false;
    }
    List<Unit> units = sources.units();
    requireOwnClasses(units);
    ExecutorService threads =
        Executors.newFixedThreadPool(
            Runtime.getRuntime().availableProcessors(), new DaemonThreads("cudajvm-build"));
    try {
      List<Started> all = new ArrayList<>();
      for (Unit unit : units) {
        try {
          all.add(start(new UnitCompiler(unit, sources.searched(), settings), threads));
        } catch (IllegalArgumentException e) {
          errors.print(messages.ofFile(unit, "error", String.valueOf(e.getMessage())));
        }
      }
      for (Started started : all) {
        finish(started);
      }
    } finally {
      threads.shutdown();
    }
    if (files.size() < units.size()) {
      return false;
    }
    outputs.write(generator.generate(files), fatbins);
    return true;
  }

  /** What the compilers have read beside the user's files, in a run that has succeeded. */
  public Set<Path> systemHeaders() {
    return systemHeaders;
  }

  /** Some file systems do not tell names apart by case. */
  private void requireOwnClasses(List<Unit> units) {
    Map<String, String> paths = new HashMap<>();
    for (Unit unit : units) {
      String name = generator.classFor(unit.path());
      String other = paths.put(name.toLowerCase(Locale.ROOT), unit.path());
      if (other != null) {
        throw new IllegalArgumentException(
            other + " and " + unit.path() + " would both get the class " + name + ". Rename one");
      }
    }
  }

  private Started start(UnitCompiler compiler, ExecutorService threads) {
    return new Started(
        compiler,
        settings.targets().stream()
            .map(target -> CompletableFuture.supplyAsync(() -> compiler.compile(target), threads))
            .toList());
  }

  private void finish(Started started) throws IOException {
    Unit unit = started.compiler.unit;
    List<CudaCompilation> entries = new ArrayList<>();
    List<CudaTarget> working = new ArrayList<>();
    Map<CudaTarget, RuntimeException> failures = new LinkedHashMap<>();
    for (int i = 0; i < started.results.size(); i++) {
      CudaTarget target = settings.targets().get(i);
      try {
        entries.addAll(started.results.get(i).join());
        working.add(target);
      } catch (CompletionException e) {
        if (!(e.getCause() instanceof RuntimeException failure)) {
          throw e;
        }
        failures.put(target, failure);
      }
    }
    if (!failures.isEmpty()) {
      Map.Entry<CudaTarget, RuntimeException> first = failures.entrySet().iterator().next();
      errors.print(messages.ofFailure(unit, first.getValue(), first.getKey(), working));
      return;
    }
    CompiledFile file = Declarations.of(started.compiler, entries);
    files.add(file);
    systemHeaders.addAll(started.compiler.systemHeaders);
    fatbins.put(generator.classFor(unit.path()), UnitCompiler.fatbinOf(entries));
    if (!started.compiler.logs().isEmpty()) {
      progress.println("Compiled " + unit.path());
      started.compiler.logs().forEach(log -> errors.print(messages.ofLog(log)));
      if (file.kernels().isEmpty() && file.globals().isEmpty()) {
        errors.print(
            messages.ofFile(
                unit,
                "warning",
                "It has no kernel. A template needs `instantiate` (--instantiate on the command"
                    + " line)"));
      }
    }
  }
}
