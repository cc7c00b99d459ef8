package cudajvm.compile;

import cudajvm.CudaImage;
import cudajvm.internal.bridge.Native;
import cudajvm.internal.bridge.ToolOutput;
import cudajvm.internal.support.Platform;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Supplies NVRTC with what device code takes for granted under nvcc. */
final class NvrtcAttempts extends Attempts {
  private static final String DEFINES = "cudajvm/defines.h";

  /** Files count on these libraries' headers to bring the 16-bit types with them. */
  private static final Pattern BRINGS_HALF = Pattern.compile("(cublas|cudnn|cusparse|nccl).*");

  private static final Pattern HALF =
      Pattern.compile("half2?|nv_bfloat162?|__\\w*(half|bfloat)\\w*");

  private static final Pattern WRITES_FILES =
      Pattern.compile("\\s*--?(time|fdevice-time|(create-|use-)?pch)");

  private final Prelude prelude = new Prelude();

  /**
   * The user's headers that use a host library and have no device code. Only their directives stay.
   */
  private final Set<String> passedOver = new TreeSet<>();

  /** The shims that a header outside the snapshot includes. */
  private final Set<String> askedFor = new HashSet<>();

  private boolean hasShims;

  /** Whether functions and variables with no annotation are taken as device code. */
  private boolean defaultsToDevice;

  NvrtcAttempts(Job job) {
    super(job);
    // A Linux distribution keeps the toolkit's headers among the host's, which NVRTC would misread.
    if (toolchain.includes().stream().anyMatch(folder -> Files.exists(folder.resolve("stdio.h")))) {
      addShims();
    }
  }

  @Override
  Input input(Output output) {
    Dialect dialect = new Dialect(snapshot, job.options());
    if (dialect.addTo(prelude, snapshot.foreign())) {
      addShims();
    }
    Map<String, String> files = new LinkedHashMap<>(snapshot.files());
    passedOver.forEach(name -> files.put(name, hostCode.outline(name).directives()));
    dialect.translate(files);
    snapshot
        .offered()
        .forEach((name, file) -> files.putIfAbsent(name, "#include \"" + file + "\"\n"));

    List<String> arguments = new ArrayList<>(List.of("-arch=" + job.architecture(output.kind())));
    if (output.kind() == CudaImage.Kind.LTO_IR) {
      arguments.add("-dlto");
    }
    if (hasShims) {
      addShimsTo(files);
      arguments.add("--pre-include=" + Prelude.NAME);
    }
    // NVRTC reads -D before its built-in header, in which a macro such as T would do harm.
    job.options().defines(true).forEach((name, value) -> arguments.add("-D" + name + "=" + value));
    String defines = defineLines(job.options().defines(false));
    if (!defines.isEmpty()) {
      files.put(DEFINES, defines);
      arguments.add("--pre-include=" + DEFINES);
    }
    if (defaultsToDevice) {
      arguments.add("-default-device");
    }
    arguments.addAll(neutralArguments());
    arguments.addAll(dialect.arguments());
    arguments.addAll(commonArguments(output));
    job.options().rawArguments().stream()
        .filter(it -> !(output.forTypes() && WRITES_FILES.matcher(it).lookingAt()))
        .forEach(arguments::add);
    if (snapshot.computesIncludes()) {
      job.files().foldersOnDisk().forEach(folder -> arguments.add("-I" + folder));
    }
    toolchain.includes().forEach(folder -> arguments.add("-I" + folder));
    return new Input(files, arguments, output.kind());
  }

  /**
   * The options that turn off NVRTC's side effects, such as its own cache and its change to the
   * stack limit.
   */
  private List<String> neutralArguments() {
    List<String> arguments = new ArrayList<>();
    // NVRTC would raise the stack limit of the whole process, and the compiler's thread has a large
    // stack of its own.
    if (!job.options().hasRaw("modify-stack-limit")) {
      arguments.add("--modify-stack-limit=false");
    }
    if (!job.cache().isOn()
        && toolchain.version().number() >= 12_090
        && !job.options().hasRaw("no-cache")) {
      arguments.add("--no-cache");
    }
    return arguments;
  }

  private void addShimsTo(Map<String, String> files) {
    Map<String, String> shims = prelude.headers(snapshot.foreign());
    emptied.forEach(name -> shims.put(name, ""));
    Map<String, String> renamed = new HashMap<>();
    shims.forEach(
        (name, text) -> {
          // A header in memory also answers the toolkit's #include "limits", which means its
          // neighbour.
          String given = name.contains(".") ? name : ShimHeaders.FOLDER + name;
          renamed.put("<" + name + ">", "<" + given + ">");
          files.putIfAbsent(given, text);
          if (askedFor.contains(name)) {
            files.putIfAbsent(name, "#include \"" + given + "\"\n");
          }
        });
    files.replaceAll(
        (name, text) -> IncludeScanner.rewrite(text, it -> renamed.getOrDefault(it, it)));
    boolean usesOurIntegers =
        !prelude.withholdsIntegerTypes()
            && Stream.of("stdint.h", "limits.h").noneMatch(snapshot.offered()::containsKey);
    if (usesOurIntegers) {
      ShimHeaders.reconciled(toolchain.includes()).forEach(files::putIfAbsent);
    }
  }

  @Override
  CacheEntry compile(Input input) {
    // Read first, so that a header which changes during the compilation spoils the entry.
    List<SystemHeader> headers = ToolkitHeaders.reachedBy(input, toolchain.includes());
    Supplier<ToolOutput> nvrtc =
        () ->
            Platform.NVRTC_NEEDS_ASCII_NAMES
                ? AsciiNames.compile(input.files(), files -> compile(input, files))
                : compile(input, input.files());
    return new CacheEntry(withLog(nvrtc, log -> log.replace(Dialect.PREFIX, "")), false, headers);
  }

  private ToolOutput compile(Input input, Map<String, String> files) {
    return Native.nvrtcCompile(
        array(files.keySet()),
        array(files.values()),
        array(input.arguments()),
        array(job.expressions()),
        input.kind().ordinal());
  }

  @Override
  boolean mend(List<Diagnostic> errors, String log) {
    if (hostCode.main(errors).isPresent()
        || (defaultsToDevice && errors.stream().anyMatch(hostCode::isHostLaunch))) {
      return false;
    }
    boolean isMended = false;
    for (Diagnostic error : errors) {
      isMended |= mend(error, log);
    }
    // A header of the toolkit's, such as cub/cub.cuh, may be there and yet refuse NVRTC.
    boolean mayHelp = snapshot.foreign().stream().anyMatch(NvrtcAttempts::hasShim);
    return ((isMended || mayHelp) && addShims()) || isMended;
  }

  private static boolean hasShim(String header) {
    return ShimHeaders.texts().containsKey(header) || HostLibraries.hasHeader(header);
  }

  private boolean mend(Diagnostic error, String log) {
    Optional<String> header = error.missingHeader();
    String name = error.undefinedName().orElse("");
    if (header.isPresent()) {
      String mapped = header.get().replace("cuda/std/", "");
      boolean isFromShim = error.file().equals(ShimHeaders.FOLDER + mapped);
      return isFromShim ? missing.add(header.get()) && emptied.add(mapped) : supply(header.get());
    } else if (error.needsDeviceRuntime()) {
      return makeRelocatable();
    } else if (error.says("explicitly marked as a __host__")) {
      defaultToDevice();
      return prelude.add("#undef __host__\n#define __host__\n");
    } else if (error.says("-default-device")) {
      return defaultToDevice();
    } else if (prelude.mend(error, log)) {
      return true;
    } else if (name.matches("cuda[A-Z]\\w+") && hostCode.isInDeviceFunction(error, name)) {
      return makeRelocatable();
    } else if (HALF.matcher(name).matches()
        && emptied.stream().anyMatch(BRINGS_HALF.asMatchPredicate())) {
      return prelude.include(name.contains("bfloat") ? "cuda_bf16.h" : "cuda_fp16.h");
    }
    return hostCode.libraryUse(error).isPresent()
        && !error.file().equals(snapshot.sourceName())
        && hostCode.outline(error.file()).isHostOnly()
        && passedOver.add(error.file());
  }

  private boolean supply(String header) {
    if (!hasShims && hasShim(header)) {
      return addShims();
    }
    boolean isNew = hasShim(header) && askedFor.add(header);
    return supplyHeader(header) || isNew;
  }

  private boolean addShims() {
    boolean isNew = !hasShims;
    hasShims = true;
    if (isNew) {
      // The user's own headers of these names win, also where the toolkit's include them.
      ShimHeaders.texts().keySet().stream()
          .filter(name -> name.contains("."))
          .forEach(snapshot::offer);
      snapshot.foreign().stream().filter(HostLibraries::hasHeader).forEach(emptied::add);
    }
    return isNew;
  }

  private boolean defaultToDevice() {
    boolean isNew = !defaultsToDevice;
    defaultsToDevice = true;
    // NVRTC would now take main for a device function. With this it reports a clash.
    prelude.add("namespace main {}\n");
    return isNew;
  }

  @Override
  Optional<String> passedOverHeaderOf(String name) {
    return passedOver.stream().filter(it -> hostCode.outline(it).hasWord(name)).findFirst();
  }

  @Override
  String remarks() {
    return passedOver.stream()
        .map(
            name ->
                name + ": remark: this header is for host code, so only its directives were read\n")
        .collect(Collectors.joining());
  }
}
