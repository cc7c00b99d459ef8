package cudajvm.compile;

import cudajvm.internal.support.Ranges;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Options for compiling CUDA C++. Immutable: each {@code with} method returns a new value, and
 * throws {@link IllegalArgumentException} for one that cannot work. The target is no option, but a
 * parameter of {@link CudaProgram}'s methods.
 *
 * <pre>{@code
 * program.withOptions(CudaCompileOptions.defaults().withDefine("TILE", 32).withFastMath(true));
 * }</pre>
 */
public final class CudaCompileOptions {
  private static final CudaCompileOptions DEFAULTS =
      new CudaCompileOptions(
          Map.of(),
          Map.of(),
          List.of(),
          new Handling(CudaCompiler.NVRTC, Duration.ofMinutes(10), false));

  static final String RELOCATABLE = "--relocatable-device-code=true";
  private static final Pattern MACRO = Pattern.compile("[A-Za-z_]\\w*");

  /** The macros that the compilers' built-in headers test, and must so be defined before them. */
  private static final Pattern READ_EARLY = Pattern.compile("NDEBUG|(_[_A-Z]|CUDA|NV_).*");

  /** The options that make a compiler read or write files of which the cache knows nothing. */
  private static final Pattern USES_FILES =
      Pattern.compile(
          "\\s*(@|-I|--?(include|pre-include|options-file|optf|isystem|system-include|ccbin|compiler-bindir|Xcompiler|compiler-options|pch|use-pch|create-pch|time|fdevice-time)).*",
          Pattern.DOTALL);

  /** The options, keyed by what each sets, so that the last value wins. */
  private final Map<String, String> typed;

  private final Map<String, String> defines;
  private final List<String> raw;
  private final Handling handling;

  /** The settings that cudajvm acts on itself, and does not pass to the compiler. */
  private record Handling(CudaCompiler compiler, Duration timeout, boolean specificTarget) {}

  /** A version of C++. */
  public enum Standard {
    /** C++11. */
    CPP_11,
    /** C++14. */
    CPP_14,
    /** C++17, the default. */
    CPP_17,
    /** C++20. */
    CPP_20
  }

  private CudaCompileOptions(
      Map<String, String> typed, Map<String, String> defines, List<String> raw, Handling handling) {
    this.defines = defines;
    this.handling = handling;
    this.typed = typed;
    this.raw = raw;
  }

  /** Options that leave everything to NVRTC, the run-time compiler. */
  public static CudaCompileOptions defaults() {
    return DEFAULTS;
  }

  /**
   * A copy that compiles with NVRTC, the default, or with nvcc, which also takes whole programs.
   *
   * @since 0.2.0
   */
  public CudaCompileOptions withCompiler(CudaCompiler compiler) {
    return with(
        new Handling(
            Objects.requireNonNull(compiler, "compiler"),
            handling.timeout,
            handling.specificTarget));
  }

  /**
   * A copy with another limit on each run of nvcc, after which it is killed and compiling throws a
   * {@link cudajvm.CudaException}. The default is 10 minutes. NVRTC cannot be stopped, and has
   * none.
   *
   * @throws IllegalArgumentException if it is zero or negative
   * @since 0.2.0
   */
  public CudaCompileOptions withTimeout(Duration timeout) {
    if (timeout.isZero() || timeout.isNegative()) {
      throw new IllegalArgumentException("A timeout must be positive, and " + timeout + " is not");
    }
    return with(new Handling(handling.compiler, timeout, handling.specificTarget));
  }

  /**
   * A copy with which {@link CudaProgram#load} and {@link CudaProgram#compileFor} do, or do not,
   * compile for the device's architecture-specific target, such as {@code sm_90a}. Instructions
   * such as {@code wgmma} need that. Devices before {@code sm_90} have none, and get their plain
   * target.
   *
   * @since 0.2.0
   */
  public CudaCompileOptions withSpecificTarget(boolean enabled) {
    return with(new Handling(handling.compiler, handling.timeout, enabled));
  }

  /** A copy with another version of C++ ({@code --std}). */
  public CudaCompileOptions withStandard(Standard standard) {
    return with("std", "--std=c++" + standard.name().substring("CPP_".length()));
  }

  /**
   * A copy that defines a macro as 1, like a {@code #define} on the source's first line.
   *
   * @throws IllegalArgumentException if the name is not a C identifier
   */
  public CudaCompileOptions withDefine(String name) {
    return withDefine(name, "1");
  }

  /**
   * A copy that defines a macro as an integer, like a {@code #define} on the source's first line.
   *
   * @throws IllegalArgumentException if the name is not a C identifier
   */
  public CudaCompileOptions withDefine(String name, long value) {
    return withDefine(name, Long.toString(value));
  }

  /**
   * A copy that defines a macro as code, like a {@code #define} on the source's first line.
   *
   * @param value one line, which may hold spaces, commas and quotes
   * @throws IllegalArgumentException if the name is not a C identifier, or the value has a line
   *     break or a NUL
   */
  public CudaCompileOptions withDefine(String name, String value) {
    if (!MACRO.matcher(name).matches()) {
      throw new IllegalArgumentException("\"" + name + "\" is not the name of a macro");
    } else if (value.chars().anyMatch(it -> it == '\n' || it == '\r' || it == 0)) {
      throw new IllegalArgumentException("The value of " + name + " must be one line of text");
    }
    Map<String, String> more = new TreeMap<>(defines);
    more.put(name, value);
    return new CudaCompileOptions(typed, more, raw, handling);
  }

  /**
   * A copy that does, or does not, trade accuracy for speed in floating-point functions, division
   * and square roots ({@code --use_fast_math}).
   */
  public CudaCompileOptions withFastMath(boolean enabled) {
    return withFlag("--use_fast_math", enabled);
  }

  /**
   * A copy that does, or does not, generate line numbers for profilers ({@code
   * --generate-line-info}).
   */
  public CudaCompileOptions withLineInfo(boolean enabled) {
    return withFlag("--generate-line-info", enabled);
  }

  /**
   * A copy that does, or does not, generate debug information and turn optimization off ({@code
   * --device-debug}).
   */
  public CudaCompileOptions withDebugInfo(boolean enabled) {
    return withFlag("--device-debug", enabled);
  }

  /**
   * A copy that limits the registers of each thread ({@code --maxrregcount}).
   *
   * @param registers from 1 to 255
   * @throws IllegalArgumentException if that is outside the range
   */
  public CudaCompileOptions withMaxRegisters(int registers) {
    return with("registers", "--maxrregcount=" + Ranges.registerLimit(registers));
  }

  /**
   * A copy that does, or does not, generate code for a linker, which may call and offer functions
   * of other sources ({@code --relocatable-device-code}).
   */
  public CudaCompileOptions withRelocatableCode(boolean enabled) {
    return withFlag(RELOCATABLE, enabled);
  }

  /**
   * A copy with one more option, as the compiler's manual spells it. One that names a file or
   * folder turns the cache off; {@link CudaProgram#withIncludeFolder} does not. nvcc runs in a
   * folder of its own, and takes only options of letters, digits and {@code _=,.:+/@%-}, apart from
   * {@code -D} and {@code -I}.
   *
   * @throws IllegalArgumentException if it sets the architecture
   */
  public CudaCompileOptions withRawOption(String option) {
    if (option.matches("\\s*(-arch|--gpu-architecture)\\b.*")) {
      throw new IllegalArgumentException("Pass a CudaTarget when compiling, in place of " + option);
    }
    return new CudaCompileOptions(
        typed, defines, Stream.concat(raw.stream(), Stream.of(option)).toList(), handling);
  }

  private CudaCompileOptions withFlag(String flag, boolean enabled) {
    return with(flag, enabled ? flag : null);
  }

  private CudaCompileOptions with(String key, @Nullable String option) {
    Map<String, String> changed = new TreeMap<>(typed);
    changed.compute(key, (unused, old) -> option);
    return new CudaCompileOptions(changed, defines, raw, handling);
  }

  private CudaCompileOptions with(Handling changed) {
    return new CudaCompileOptions(typed, defines, raw, changed);
  }

  CudaCompiler compiler() {
    return handling.compiler;
  }

  Duration timeout() {
    return handling.timeout;
  }

  boolean wantsSpecificTarget() {
    return handling.specificTarget;
  }

  /**
   * With {@code early}, the macros that go before the compiler's built-in headers; else the rest.
   */
  Map<String, String> defines(boolean early) {
    Map<String, String> some = new TreeMap<>(defines);
    some.keySet().removeIf(name -> READ_EARLY.matcher(name).matches() != early);
    return some;
  }

  Collection<String> typedArguments() {
    return typed.values();
  }

  List<String> rawArguments() {
    return raw;
  }

  /** Takes an option's name with no dashes. */
  boolean hasRaw(String name) {
    return raw.stream().anyMatch(option -> option.matches("\\s*--?(" + name + ")(=.*)?\\s*"));
  }

  /** The compilers warn of line information beside debug information, which has the lines too. */
  boolean hasLines() {
    return typed.containsKey("--device-debug")
        || hasRaw("G|device-debug|lineinfo|generate-line-info");
  }

  boolean isRelocatable() {
    return typed.containsKey(RELOCATABLE)
        || hasRaw("rdc=true|relocatable-device-code=true|dc|device-c");
  }

  private List<String> arguments() {
    Stream<String> macros =
        defines.entrySet().stream().map(it -> "-D" + it.getKey() + "=" + it.getValue());
    return Stream.of(typed.values().stream(), macros, raw.stream()).flatMap(it -> it).toList();
  }

  boolean usesFiles() {
    return raw.stream().anyMatch(option -> USES_FILES.matcher(option).matches());
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof CudaCompileOptions options
        && arguments().equals(options.arguments())
        && handling.equals(options.handling);
  }

  @Override
  public int hashCode() {
    return Objects.hash(arguments(), handling);
  }

  @Override
  public String toString() {
    return "CudaCompileOptions"
        + arguments()
        + (compiler() == CudaCompiler.NVCC ? " for nvcc" : "");
  }

  /** Whether an option defines or undefines the macro. */
  boolean mentionsMacro(String name) {
    String option = "\\s*(-[DU]|--(un)?define-macro=) *" + Pattern.quote(name) + "\\b.*";
    return defines.containsKey(name) || raw.stream().anyMatch(it -> it.matches(option));
  }
}
