package cudajvm.compile;

import java.util.function.UnaryOperator;

/**
 * Finds each {@code #include} and {@code __has_include} of a text, whatever comment or condition it
 * stands in. The time is linear in the length, since no stretch is searched twice for one thing.
 */
final class IncludeScanner {
  private static final String HAS_INCLUDE = "__has_include";

  private final String text;
  private final Finder lineEnds = new Finder("\n");
  private final Finder commentEnds = new Finder("*/");
  private final Finder quotes = new Finder("\"");
  private final Finder angles = new Finder(">");
  private int at;

  /** Whether a directive may begin here: at the start of a line, or after a comment. */
  private boolean atStart = true;

  /** Where the file's name begins, with its delimiter. */
  private int nameStart;

  /** Finds the next place of some text, for positions that only grow. */
  private final class Finder {
    private final String wanted;
    private int found = -1;

    Finder(String wanted) {
      this.wanted = wanted;
    }

    /** The text's length if there is none. */
    int from(int position) {
      if (found < position) {
        int index = text.indexOf(wanted, position);
        found = index < 0 ? text.length() : index;
      }
      return found;
    }
  }

  private IncludeScanner(String text) {
    this.text = text;
  }

  /**
   * Replaces each directive's file name, given with its delimiters. A computed one is given as "".
   */
  static String rewrite(String text, UnaryOperator<String> replacement) {
    StringBuilder rewritten = new StringBuilder();
    int copied = 0;
    for (IncludeScanner directive = new IncludeScanner(text); directive.find(); ) {
      rewritten.append(text, copied, directive.nameStart);
      rewritten.append(replacement.apply(text.substring(directive.nameStart, directive.at)));
      copied = directive.at;
    }
    return rewritten.append(text, copied, text.length()).toString();
  }

  /** Moves to the next directive, if there is one. */
  private boolean find() {
    while (at < text.length()) {
      boolean isFound = false;
      if (atStart) {
        atStart = false;
        skipGap();
        isFound = (take("#") || take("%:")) && take("include");
      } else if (text.startsWith(HAS_INCLUDE, at) && !followsWord()) {
        isFound = take(HAS_INCLUDE) && take("(");
      } else {
        atStart =
            text.charAt(at) == '\n' || (text.charAt(at) == '/' && text.startsWith("*", at - 1));
        at++;
      }
      if (isFound) {
        takeName();
        return true;
      }
    }
    return false;
  }

  private boolean followsWord() {
    return at > 0 && (Character.isLetterOrDigit(text.charAt(at - 1)) || text.charAt(at - 1) == '_');
  }

  /** Also skips the gap behind the word. */
  private boolean take(String word) {
    boolean isThere = text.startsWith(word, at);
    if (isThere) {
      at += word.length();
      skipGap();
    }
    return isThere;
  }

  /** Skips blanks, continued lines, and comments that end on their line. */
  private void skipGap() {
    while (true) {
      if (text.startsWith(" ", at) || text.startsWith("\t", at)) {
        at++;
      } else if (text.startsWith("\\\n", at)) {
        at += 2;
      } else if (text.startsWith("/*", at) && commentEnds.from(at + 2) < lineEnds.from(at)) {
        at = commentEnds.from(at + 2) + 2;
      } else {
        return;
      }
    }
  }

  private void takeName() {
    nameStart = at;
    if (text.startsWith("\"", at) || text.startsWith("<", at)) {
      int end = (text.charAt(at) == '<' ? angles : quotes).from(at + 1);
      if (end > at + 1 && end < lineEnds.from(at)) {
        at = end + 1;
      }
    }
  }
}
