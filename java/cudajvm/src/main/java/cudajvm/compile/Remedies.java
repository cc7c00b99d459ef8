package cudajvm.compile;

import cudajvm.CudaTarget;
import cudajvm.internal.support.Platform;
import cudajvm.internal.toolkit.Advice;
import cudajvm.internal.toolkit.Machine;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Finds the cause of a failed compilation, where the log's first error would hide it, and the
 * remedy.
 */
final class Remedies {
  private static final String USE_NVCC =
      ". NVRTC compiles only device code: use CudaCompileOptions.withCompiler(CudaCompiler.NVCC)";

  private static final Pattern UNSUPPORTED =
      Pattern.compile(
          "(?:Instruction|Feature) '([^']+)' (?:not supported on|cannot be compiled for|requires)"
              + " ");

  private Remedies() {}

  /** A phrase for the first line of the message. */
  static Optional<String> explain(Attempts attempts, List<Diagnostic> errors, String log) {
    boolean isNvrtc = attempts instanceof NvrtcAttempts;
    HostCode host = attempts.hostCode;
    Optional<String> hostCode =
        host.main(errors)
            .map(place -> "it is a whole program, with main at " + place)
            .or(
                () ->
                    errors.stream()
                        .filter(host::isHostLaunch)
                        .findFirst()
                        .map(it -> "host code launches a kernel at " + it.place()))
            .or(
                () ->
                    first(
                        errors,
                        it ->
                            host.libraryUse(it)
                                .map(
                                    name ->
                                        "host code uses "
                                            + name
                                            + ", of a host library, at "
                                            + it.place())));
    return hostCode
        .filter(unused -> isNvrtc)
        .map(cause -> cause + USE_NVCC)
        .or(() -> isNvrtc ? Optional.empty() : missingHostCompiler(log))
        .or(
            () ->
                first(
                    errors,
                    it -> it.missingHeader().map(header -> missingHeader(attempts, header))))
        .or(
            () ->
                first(
                    errors,
                    it ->
                        it.undefinedName()
                            .or(() -> it.missingInStd().map(name -> "std::" + name))
                            .map(name -> undefined(attempts, name, it))))
        .or(() -> specificTarget(errors, attempts.job.target()));
  }

  private static Optional<String> first(
      List<Diagnostic> errors, Function<Diagnostic, Optional<String>> explain) {
    return errors.stream().flatMap(it -> explain.apply(it).stream()).findFirst();
  }

  private static Optional<String> missingHostCompiler(String log) {
    boolean isMissing =
        Stream.of("host compiler properties", "cc1plus", "Cannot find compiler")
            .anyMatch(log::contains);
    String remedy =
        Platform.USES_MSVC
            ? "Install Visual Studio's C++ tools, and put cl.exe on the PATH"
            : "Install g++";
    return Optional.of("nvcc needs a C++ compiler for the host. " + remedy)
        .filter(unused -> isMissing);
  }

  private static String missingHeader(Attempts attempts, String header) {
    return "the header "
        + header
        + " was not found. "
        + Advice.forHeader(header, attempts.toolchain.includes())
            .orElse(
                header.startsWith("cuda/")
                    ? "This version of the toolkit does not have it"
                    : "Give its folder to withIncludeFolder, or its text to withHeader");
  }

  private static String undefined(Attempts attempts, String name, Diagnostic error) {
    String cause = "the type or name \"" + name + "\" is undefined at " + error.place();
    for (String header : attempts.missing) {
      Optional<String> advice = Advice.forHeader(header, attempts.toolchain.includes());
      if (advice.isPresent()) {
        return cause + ", perhaps because " + header + " is not installed. " + advice.get();
      }
    }
    return cause
        + (HostLibraries.hasName(name) ? ". Device code cannot use the host's libraries" : "");
  }

  /** For an instruction that only a target with a suffix has, such as sm_90a. */
  static Optional<String> specificTarget(List<Diagnostic> errors, CudaTarget target) {
    return first(
            errors,
            error ->
                error
                    .subject(UNSUPPORTED)
                    .filter(unused -> !error.says(" or higher") && !error.says("PTX ISA")))
        .map(
            instruction -> {
              String own = "sm_" + Machine.architecture(target) + "a";
              String needed =
                  instruction.startsWith("wgmma")
                      ? "sm_90a"
                      : instruction.startsWith("tcgen05")
                              && target.getMajor() != 10
                              && target.getMajor() != 11
                          ? "sm_100a"
                          : target.getMajor() < 9 ? "sm_90a" : own;
              if (needed.equals(target.toString())) {
                return instruction + " is not an instruction of " + target;
              }
              return instruction
                  + " needs the target "
                  + needed
                  + ", not "
                  + target
                  + (needed.equals(own)
                      ? ". Compile for that, or give load"
                          + " CudaCompileOptions.withSpecificTarget(true)"
                      : ", and so another kind of GPU");
            });
  }
}
