package cudajvm.compile;

import cudajvm.CudaImage;
import cudajvm.internal.bridge.ToolOutput;
import cudajvm.internal.support.Platform;
import cudajvm.internal.toolkit.Failures;
import cudajvm.internal.toolkit.TemporaryFolder;
import cudajvm.internal.toolkit.ToolkitFolders;
import java.io.File;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.TimeoutException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Compiles with nvcc, in a folder of its own.
 *
 * <p>nvcc runs its steps through a shell, and puts paths and options into those commands with
 * little quoting. So it is given no text of the user's: the files are copies with plain names,
 * folders are links, and macros stand in headers. Windows lets few users make links, so there the
 * folders go to the host compiler in an environment variable.
 */
final class NvccAttempts extends Attempts {
  private static final String MAIN = "cudajvm.cu";
  private static final String OUTPUT = "cudajvm.out";

  /** Where nvcc lists the files that it has read, as a rule for make. */
  private static final String DEPENDENCIES = "cudajvm.d";

  /**
   * The folder that is searched last. It has the user's headers that a toolkit header or a computed
   * include may name.
   */
  private static final String OFFERED = "offered/";

  private static final Pattern PLAIN_OPTION = Pattern.compile("[\\w=,.:+/@%-]+");
  private static final Pattern PLAIN_HEADER = Pattern.compile("(?!/|.*\\.\\.)[\\w.+/-]+");
  private static final Pattern ACTIVE_IN_QUOTES =
      Pattern.compile(Platform.USES_MSVC ? "[%!]" : "[$`\"\\\\\n]");
  private static final Pattern RAW_DEFINE =
      Pattern.compile("(?:-D *|--define-macro=)(\\w+(?:\\([\\w, .]*\\))?)(?:=(.*))?");
  private static final Pattern RAW_FOLDER = Pattern.compile("(?:-I *|--include-path=)(.+)");

  private static final String NAME_VARIABLE = "__cudajvm_name_";
  private static final Pattern NAME_VALUE =
      Pattern.compile(NAME_VARIABLE + "(\\d+) = (?:generic\\()?([\\w$]+)");

  private final Map<String, String> earlyDefines;
  private final List<String> rawFolders = new ArrayList<>();
  private final List<String> rawOptions = new ArrayList<>();

  NvccAttempts(Job job) {
    super(job);
    earlyDefines = new LinkedHashMap<>(job.options().defines(true));
    for (String option : job.options().rawArguments()) {
      Matcher define = RAW_DEFINE.matcher(option.strip());
      Matcher folder = RAW_FOLDER.matcher(option.strip());
      if (define.matches()) {
        earlyDefines.put(define.group(1), Objects.requireNonNullElse(define.group(2), "1"));
      } else if (folder.matches()) {
        rawFolders.add(folder.group(1));
      } else if (PLAIN_OPTION.matcher(option).matches()
          && !ACTIVE_IN_QUOTES.matcher(option).find()) {
        rawOptions.add(option);
      } else {
        throw new IllegalArgumentException(
            "nvcc would pass the raw option \""
                + option
                + "\" to a shell, so it may hold only letters, digits and _=,.:+/@-, and outside"
                + " Windows %. Give each argument as an option of its own");
      }
    }
  }

  @Override
  Input input(Output output) {
    Map<String, String> copyNames = new HashMap<>();
    snapshot
        .files()
        .keySet()
        .forEach(name -> copyNames.put('"' + name + '"', "<file" + copyNames.size() + ".h>"));
    Map<String, String> files = new LinkedHashMap<>();
    files.put(MAIN, defineLines(job.options().defines(false)) + "#include <file0.h>\n");
    files.put("early.h", defineLines(earlyDefines));
    int index = 0;
    for (Map.Entry<String, String> file : snapshot.files().entrySet()) {
      String text =
          IncludeScanner.rewrite(file.getValue(), name -> copyNames.getOrDefault(name, name));
      files.put(
          "file" + index++ + ".h",
          "#line 1 \"" + file.getKey().replace("\\", "\\\\") + "\"\n" + text + "\n");
    }
    Map<String, String> offered = new TreeMap<>();
    emptied.forEach(name -> offered.put(name, ""));
    snapshot
        .offered()
        .forEach(
            (name, file) ->
                offered.put(name, "#include " + copyNames.get('"' + file + '"') + "\n"));
    offered.keySet().removeIf(PLAIN_HEADER.asMatchPredicate().negate());
    offered.forEach((name, text) -> files.put(OFFERED + name, text));

    List<String> arguments =
        new ArrayList<>(
            List.of(
                "-I.",
                "-Xcompiler="
                    + (Platform.USES_MSVC
                        ? "/FIearly.h"
                        : "-imacros,early.h,-idirafter," + OFFERED)));
    // NVRTC, too, lets device code call constexpr functions and define lambdas anywhere.
    arguments.addAll(
        List.of("--expt-relaxed-constexpr", "--extended-lambda", "-Wno-deprecated-gpu-targets"));
    // The names of static symbols hold a hash of this path, which must not be the temporary one.
    arguments.add("-Xcicc=--orig_src_path_name," + CacheEntry.key(array(files.values())));
    arguments.addAll(commonArguments(output));
    arguments.addAll(rawOptions);
    arguments.addAll(
        switch (output.kind()) {
          case PTX -> List.of("-ptx");
          case CUBIN -> List.of("-cubin");
          default -> List.of("-ltoir", "-dlto");
        });
    arguments.add("-arch=" + job.architecture(output.kind()));
    return new Input(files, arguments, output.kind());
  }

  /** A header that was missing, and taken as empty, may be there the next time. */
  @Override
  boolean isRepeatable() {
    return super.isRepeatable() && missing.isEmpty();
  }

  @Override
  CacheEntry compile(Input input) {
    long began = System.currentTimeMillis();
    try (TemporaryFolder temporary = new TemporaryFolder()) {
      Path folder = temporary.folder();
      if (ACTIVE_IN_QUOTES.matcher(folder.toString()).find()) {
        throw new IllegalStateException(
            "nvcc would pass the temporary folder "
                + folder
                + " to a shell. Set the system property cudajvm.tmpdir to a folder with a plain"
                + " name");
      }
      for (Map.Entry<String, String> file : input.files().entrySet()) {
        write(folder.resolve(file.getKey()), file.getValue());
      }
      List<String> command = new ArrayList<>(List.of(program(folder), MAIN, "-o", OUTPUT));
      if (!Platform.USES_MSVC) {
        command.addAll(linkFolders(folder));
      }
      command.addAll(input.arguments());
      String main = Objects.requireNonNull(input.files().get(MAIN));
      String[] linkNames =
          job.expressions().isEmpty() ? new String[0] : linkNames(temporary, command, main);
      // A variable of the host instantiates a template as well, and is not in the image.
      command.addAll(List.of("-MD", "-MF", DEPENDENCIES));
      String log = run(temporary, command, main + nameVariables(""));
      return new CacheEntry(
          new ToolOutput(output(folder), log, linkNames), false, headersRead(folder, began));
    } catch (IOException e) {
      throw new UncheckedIOException(
          "Could not run " + toolchain.file() + " in a temporary folder", e);
    }
  }

  /**
   * The headers that nvcc read outside the temporary folder. Of one that has changed since nvcc
   * began, the content that it saw is not known.
   */
  private static List<SystemHeader> headersRead(Path folder, long began) throws IOException {
    String rule =
        new String(SystemHeader.contentOf(folder.resolve(DEPENDENCIES)), StandardCharsets.UTF_8);
    Path temporary = ToolkitFolders.real(folder);
    // The first line names the output and the source, and each later one a header.
    return rule.lines()
        .skip(1)
        .map(line -> line.replaceFirst(" *\\\\$", "").strip().replace("\\ ", " "))
        .filter(name -> !name.isEmpty())
        .map(folder::resolve)
        // A header is recorded by its path as it was found, and not by a link's target, since the
        // link may be changed.
        .map(file -> file.startsWith(folder) ? ToolkitFolders.real(file) : file)
        .filter(file -> !file.startsWith(temporary))
        .distinct()
        .map(
            file ->
                isWrittenSince(file, began)
                    ? new SystemHeader(file.toString(), SystemHeader.UNKNOWN)
                    : SystemHeader.read(file))
        .toList();
  }

  /** A date in the future tells nothing. */
  private static boolean isWrittenSince(Path file, long time) {
    long written = file.toFile().lastModified();
    return written > time && written <= System.currentTimeMillis();
  }

  /** nvcc takes no name expressions. But the PTX of a pointer to one shows its symbol. */
  private String[] linkNames(TemporaryFolder temporary, List<String> command, String main)
      throws IOException {
    List<String> toPtx = new ArrayList<>(command);
    toPtx.removeIf(it -> it.matches("-ptx|-cubin|-ltoir|-dlto|-arch=.*"));
    toPtx.addAll(List.of("-ptx", "-arch=" + job.architecture(CudaImage.Kind.PTX)));
    run(temporary, toPtx, main + nameVariables("__device__ "));
    String[] symbols = new String[job.expressions().size()];
    NAME_VALUE
        .matcher(new String(output(temporary.folder()), StandardCharsets.ISO_8859_1))
        .results()
        .forEach(it -> symbols[Integer.parseInt(it.group(1))] = it.group(2));
    int unnamed = Arrays.asList(symbols).indexOf(null);
    if (unnamed >= 0) {
      throw new IllegalArgumentException(
          "\""
              + job.expressions().get(unnamed)
              + "\" is neither a kernel nor the address of a device variable");
    }
    return symbols;
  }

  private String nameVariables(String space) {
    List<String> expressions = job.expressions();
    return IntStream.range(0, expressions.size())
        .mapToObj(
            at ->
                "#line %s \"name expression\"\n%sconst void* %s%s = (const void*)(%s);\n"
                    .formatted(at + 1, space, NAME_VARIABLE, at, expressions.get(at)))
        .collect(Collectors.joining());
  }

  /** Returns the log. */
  private String run(TemporaryFolder temporary, List<String> command, String main)
      throws IOException {
    write(temporary.folder().resolve(MAIN), main);
    Files.deleteIfExists(temporary.folder().resolve(OUTPUT));
    ProcessBuilder nvcc = new ProcessBuilder(command);
    // The cache's key knows nothing of these folders, and the log is read in English.
    nvcc.environment().keySet().removeAll(Set.of("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"));
    nvcc.environment().put("LC_ALL", "C");
    if (Platform.USES_MSVC) {
      List<String> searched = new ArrayList<>(List.of(Platform.variable("INCLUDE")));
      folders().forEach(it -> searched.add(it.toString()));
      searched.add(temporary.folder().resolve(OFFERED).toString());
      nvcc.environment().put("INCLUDE", String.join(File.pathSeparator, searched));
    }
    String attempt = "Could not compile " + snapshot.sourceName();
    try {
      TemporaryFolder.Ending ending = temporary.run(nvcc, job.options().timeout());
      if (ending.status() != 0) {
        throw Failures.of(COMPILATION, "NVCC_ERROR_COMPILATION", attempt, ending.output());
      }
      return ending.output();
    } catch (TimeoutException e) {
      throw Failures.of(
          909,
          "CUDA_ERROR_TIMEOUT",
          attempt
              + ": nvcc was stopped after "
              + job.options().timeout().toMillis()
              + " ms. CudaCompileOptions.withTimeout sets that limit",
          "");
    }
  }

  private byte[] output(Path folder) throws IOException {
    File file = folder.resolve(OUTPUT).toFile();
    if (file.length() == 0) {
      throw new IllegalArgumentException(
          "With these options "
              + snapshot.sourceName()
              + " does not give "
              + job.kind()
              + ": one of the raw options asks for other output");
    }
    try (InputStream stream = new FileInputStream(file)) {
      return stream.readAllBytes();
    }
  }

  /** nvcc puts its own path, as it was called, into its commands too. */
  private String program(Path folder) throws IOException {
    Path nvcc = toolchain.file();
    if (Platform.USES_MSVC || PLAIN_OPTION.matcher(nvcc.toString()).matches()) {
      return nvcc.toString();
    }
    return Files.createSymbolicLink(folder.resolve("bin"), nvcc.resolveSibling(""))
        .resolve(nvcc.getFileName())
        .toString();
  }

  /** The folders in which the compiler must look for headers itself. */
  private List<Path> folders() {
    List<String> wanted = new ArrayList<>(rawFolders);
    if (snapshot.computesIncludes()) {
      wanted.addAll(job.files().foldersOnDisk());
    }
    return wanted.stream().map(it -> Path.of(it).toAbsolutePath()).toList();
  }

  /** Returns the options that name the links. */
  private List<String> linkFolders(Path folder) throws IOException {
    List<String> options = new ArrayList<>();
    for (Path each : folders()) {
      String link = "folder" + options.size();
      Files.createSymbolicLink(folder.resolve(link), each);
      options.add("-I" + link);
    }
    return options;
  }

  /** Unlike a channel, this stream does not fail in an interrupted thread. */
  private static void write(Path file, String text) throws IOException {
    Files.createDirectories(file.resolveSibling(""));
    try (OutputStream stream = new FileOutputStream(file.toFile())) {
      stream.write(text.getBytes(StandardCharsets.UTF_8));
    }
  }

  @Override
  boolean mend(List<Diagnostic> errors, String log) {
    return errors.stream().flatMap(it -> it.missingHeader().stream()).anyMatch(this::supplyHeader)
        || (errors.stream().anyMatch(Diagnostic::needsDeviceRuntime) && makeRelocatable());
  }
}
