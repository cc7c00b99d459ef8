package cudajvm.compile;

import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/**
 * An error in the log of NVRTC, nvcc, its preprocessor or ptxas.
 *
 * @param file empty, with line 0, where the log gives no place in the source
 */
record Diagnostic(String file, int line, String message) {
  /** Lines that begin with a space repeat the source, or continue a message. */
  private static final Pattern ERROR =
      Pattern.compile(
          "(?:(?<file>\\S.{0,4096}?)(?:\\((?<line>\\d{1,9})\\)|:(?<gccLine>\\d{1,9})(?::\\d+)?):"
              + " (?:catastrophic |fatal )?error(?:"
              + " #\\S+)?|(?:ptxas|nvcc)\\b.{0,4096}?\\b(?:error|fatal) *): (?<message>.*)");

  private static final Pattern MISSING_HEADER =
      Pattern.compile(
          "(?:cannot|could not) open source file \"(.+?)\".*|(.+): No such file or directory");
  private static final Pattern UNDEFINED =
      Pattern.compile(
          "identifier \"(\\w+)\" is undefined$|the global scope has no \"(\\w+)\"|(\\w+) is not a"
              + " template");
  private static final Pattern NOT_IN_STD =
      Pattern.compile("namespace \"std\" has no member (?:class )?\"(\\w+)\"");

  static List<Diagnostic> errorsIn(String log) {
    return log.lines().map(ERROR::matcher).filter(Matcher::matches).map(Diagnostic::of).toList();
  }

  private static Diagnostic of(Matcher error) {
    String line = error.group(error.group("line") == null ? "gccLine" : "line");
    return line == null
        ? new Diagnostic("", 0, error.group("message"))
        : new Diagnostic(error.group("file"), Integer.parseInt(line), error.group("message"));
  }

  Optional<String> missingHeader() {
    return subject(MISSING_HEADER);
  }

  Optional<String> undefinedName() {
    return subject(UNDEFINED);
  }

  /** The name that was looked for in namespace std. */
  Optional<String> missingInStd() {
    return subject(NOT_IN_STD);
  }

  /** Whether a launch or a call needs libcudadevrt, and so relocatable code. */
  boolean needsDeviceRuntime() {
    return says("device-side kernel launch")
        || says("requires separate compilation mode")
        || says("extern function '__cudaCDP");
  }

  boolean says(String phrase) {
    return message.contains(phrase);
  }

  /** The group that takes part, if the message begins with the pattern. */
  Optional<String> subject(Pattern pattern) {
    Matcher parts = pattern.matcher(message);
    return parts.lookingAt()
        ? IntStream.rangeClosed(1, parts.groupCount())
            .mapToObj(parts::group)
            .filter(Objects::nonNull)
            .findFirst()
        : Optional.empty();
  }

  /** As compilers write it. */
  String place() {
    return file + "(" + line + ")";
  }
}
