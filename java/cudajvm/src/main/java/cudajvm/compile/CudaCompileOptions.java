package cudajvm.compile;

import cudajvm.internal.support.Ranges;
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
 *
 * <pre>{@code
 * program.withOptions(CudaCompileOptions.defaults().withDefine("TILE", 32).withFastMath(true));
 * }</pre>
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

  /** Options that leave everything to NVRTC, the run-time compiler. */
  public static CudaCompileOptions defaults() {
    return DEFAULTS;
  }

  /** A copy with another version of C++ ({@code --std}). */
  public CudaCompileOptions withStandard(Standard standard) {
    return with("std", "--std=c++" + standard.name().substring("CPP_".length()));
  }

  /**
   * A copy that defines a macro as 1 ({@code -D}).
   *
   * @throws IllegalArgumentException if the name is not a C identifier
   */
  public CudaCompileOptions withDefine(String name) {
    return withDefine(name, "1");
  }

  /**
   * A copy that defines a macro as an integer ({@code -D}).
   *
   * @throws IllegalArgumentException if the name is not a C identifier
   */
  public CudaCompileOptions withDefine(String name, long value) {
    return withDefine(name, Long.toString(value));
  }

  /**
   * A copy that defines a macro as code ({@code -D}).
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
    return with("D" + name, "-D" + name + "=" + value);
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
    return withFlag("--relocatable-device-code=true", enabled);
  }

  /**
   * A copy with one more option, as NVRTC's manual spells it. One that names a file or folder turns
   * the cache off; {@link CudaProgram#withIncludeFolder} does not.
   *
   * @throws IllegalArgumentException if it sets the architecture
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
