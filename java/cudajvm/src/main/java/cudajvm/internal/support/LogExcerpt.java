package cudajvm.internal.support;

import java.util.List;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** What an exception's message shows of a compiler's log. */
public final class LogExcerpt {
  private static final int MOST_LINES = 15;
  private static final int LONGEST_LINE = 400;

  private LogExcerpt() {}

  /** A short log whole, and of a long one its first errors. */
  public static String of(String log) {
    List<String> lines = log.lines().filter(line -> !line.isBlank()).toList();
    if (lines.size() <= MOST_LINES
        && lines.stream().allMatch(line -> line.length() <= LONGEST_LINE)) {
      return log.stripTrailing();
    }
    Predicate<String> isError = Pattern.compile("\\b(error|fatal)( #\\S+)? *:").asPredicate();
    int first =
        IntStream.range(0, lines.size())
            .filter(at -> isError.test(lines.get(at)))
            .findFirst()
            .orElse(0);
    return lines.stream()
            .skip(first)
            .limit(MOST_LINES)
            .map(
                line ->
                    line.length() <= LONGEST_LINE ? line : line.substring(0, LONGEST_LINE) + "...")
            .collect(Collectors.joining("\n"))
        + "\n(This is an excerpt. CudaException.getLog() has the whole log.)";
  }
}
