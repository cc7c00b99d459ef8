package cudajvm.compile;

import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Options for compiling CUDA C++. Immutable: each {@code with} method returns a new value, and
 * throws {@link IllegalArgumentException} for one that cannot work. The target is no option, but a
 * parameter of {@link CudaProgram}'s methods.
 */
public final class CudaCompileOptions {
  private static final CudaCompileOptions DEFAULTS = new CudaCompileOptions(Map.of(), List.of());
  private static final Pattern MACRO = Pattern.compile("[A-Za-z_]\\w*");

  /** The options that make NVRTC read or write files of which the cache knows nothing. */
  private static final Pattern USES_FILES =
      Pattern.compile(
          "\\s*(@|-I|--?(include|pre-include|options-file|optf|pch|use-pch|create-pch|time|fdevice-time)).*",
          Pattern.DOTALL);

  /** By what they set, so that the last value wins. */
  private final Map<String, String> typed;

  private final List<String> raw;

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

  private CudaCompileOptions(Map<String, String> typed, List<String> raw) {
    this.typed = typed;
    this.raw = raw;
  }

  /** Leaves everything to NVRTC. */
  public static CudaCompileOptions defaults() {
    return DEFAULTS;
  }

  /** Sets the language's version. */
  public CudaCompileOptions withStandard(Standard standard) {
    return with("std", "--std=c++" + standard.name().substring("CPP_".length()));
  }

  /** Defines a macro as 1. */
  public CudaCompileOptions withDefine(String name) {
    return withDefine(name, "1");
  }

  /** Defines a macro as an integer. */
  public CudaCompileOptions withDefine(String name, long value) {
    return withDefine(name, Long.toString(value));
  }

  /** Defines a macro as one line of code, which may hold spaces, commas and quotes. */
  public CudaCompileOptions withDefine(String name, String value) {
    if (!MACRO.matcher(name).matches()) {
      throw new IllegalArgumentException("\"" + name + "\" is not the name of a macro");
    } else if (value.chars().anyMatch(it -> it == '\n' || it == '\r' || it == 0)) {
      throw new IllegalArgumentException("The value of " + name + " must be one line of text");
    }
    return with("D" + name, "-D" + name + "=" + value);
  }

  /** Trades accuracy for speed in floating-point functions, division and square roots. */
  public CudaCompileOptions withFastMath(boolean enabled) {
    return withFlag("--use_fast_math", enabled);
  }

  /** Generates line numbers for profilers. */
  public CudaCompileOptions withLineInfo(boolean enabled) {
    return withFlag("--generate-line-info", enabled);
  }

  /** Generates debug information, and turns optimization off. */
  public CudaCompileOptions withDebugInfo(boolean enabled) {
    return withFlag("--device-debug", enabled);
  }

  /** Limits the registers of each thread. */
  public CudaCompileOptions withMaxRegisters(int registers) {
    return with("registers", "--maxrregcount=" + Registers.checked(registers));
  }

  /** Generates code for a linker, which may use and offer functions of other sources. */
  public CudaCompileOptions withRelocatableCode(boolean enabled) {
    return withFlag("--relocatable-device-code=true", enabled);
  }

  /**
   * Appends one option as NVRTC's manual spells it. One that names a file or folder turns the cache
   * off; {@link CudaProgram#withIncludeFolder} does not.
   */
  public CudaCompileOptions withRawOption(String option) {
    if (option.matches("\\s*(-arch|--gpu-architecture)\\b.*")) {
      throw new IllegalArgumentException("Pass a CudaTarget when compiling, in place of " + option);
    }
    return new CudaCompileOptions(typed, Stream.concat(raw.stream(), Stream.of(option)).toList());
  }

  private CudaCompileOptions withFlag(String flag, boolean enabled) {
    return with(flag, enabled ? flag : null);
  }

  private CudaCompileOptions with(String key, @Nullable String option) {
    Map<String, String> changed = new TreeMap<>(typed);
    changed.compute(key, (unused, old) -> option);
    return new CudaCompileOptions(changed, raw);
  }

  List<String> arguments() {
    return Stream.concat(typed.values().stream(), raw.stream()).toList();
  }

  boolean usesFiles() {
    return raw.stream().anyMatch(option -> USES_FILES.matcher(option).matches());
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof CudaCompileOptions options && arguments().equals(options.arguments());
  }

  @Override
  public int hashCode() {
    return arguments().hashCode();
  }

  @Override
  public String toString() {
    return "CudaCompileOptions" + arguments();
  }
}
