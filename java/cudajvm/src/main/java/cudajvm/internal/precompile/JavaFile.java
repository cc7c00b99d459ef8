package cudajvm.internal.precompile;

import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;

/** The text of one generated file. It is all ASCII. */
final class JavaFile {
  /** Longer comments and lists are broken into lines. */
  private static final int WIDTH = 100;

  private static final String CONTINUED = "    ";

  private final String packageName;
  private final Set<String> imports = new TreeSet<>();
  private final StringBuilder body = new StringBuilder();
  private String indent = "";

  JavaFile(String packageName) {
    this.packageName = packageName;
  }

  /** Imports what a type needs, and returns its name. */
  String use(JavaType type) {
    type.imports().stream()
        .filter(it -> !it.substring(0, it.lastIndexOf('.')).equals(packageName))
        .forEach(imports::add);
    return type.name();
  }

  String use(String qualified) {
    return use(JavaType.of(qualified));
  }

  /** A string literal. An octal escape, unlike a Unicode one, can never end it. */
  static String literal(String text) {
    return text.chars()
        .mapToObj(
            it ->
                it > '~'
                    ? "\\u%04x".formatted(it)
                    : it < ' ' || it == '"' || it == '\\'
                        ? "\\%03o".formatted(it)
                        : Character.toString(it))
        .collect(Collectors.joining("", "\"", "\""));
  }

  /** A line that ends in a brace opens a block, which {@link #close} ends. */
  JavaFile line(String text) {
    body.append(text.isEmpty() ? "" : indent + text).append('\n');
    indent += text.endsWith("{") ? "  " : "";
    return this;
  }

  JavaFile close() {
    return close("");
  }

  /** {@code tail} follows the brace. */
  JavaFile close(String tail) {
    indent = indent.substring(2);
    return line("}" + tail);
  }

  private boolean fits(String text) {
    return indent.length() + text.length() <= WIDTH;
  }

  /** A declaration or a call: {@code head}, the items in parentheses, and {@code tail}. */
  JavaFile list(String head, List<String> items, String tail) {
    String whole = head + "(" + String.join(", ", items) + ")" + tail;
    String lineBreak = "\n" + indent + CONTINUED;
    return line(
        fits(whole) || items.isEmpty()
            ? whole
            : head + "(" + lineBreak + String.join("," + lineBreak, items) + ")" + tail);
  }

  /** A statement of calls, each on the result of the one before. */
  JavaFile chain(String first, List<String> calls) {
    String whole = first + String.join("", calls) + ";";
    String lineBreak = "\n" + indent + CONTINUED;
    return line(fits(whole) ? whole : first + lineBreak + String.join(lineBreak, calls) + ";");
  }

  /** A statement that gives a variable the result of a call. */
  JavaFile assign(String variable, String function, List<String> arguments) {
    return list(variable + " = " + function, arguments, ";");
  }

  /** A blank line, and a comment. Its paragraphs and then its tags are given as Javadoc. */
  JavaFile javadoc(List<String> paragraphs, List<String> tags) {
    if (!body.isEmpty() && !body.substring(body.length() - 2).equals("{\n")) {
      line("");
    }
    String single = "/** " + paragraphs.get(0) + " */";
    if (paragraphs.size() == 1 && tags.isEmpty() && fits(single)) {
      return line(single);
    }
    line("/**");
    fill(paragraphs.get(0), "");
    paragraphs.stream().skip(1).forEach(it -> line(" *").fill("<p>" + it, ""));
    if (!tags.isEmpty()) {
      line(" *");
    }
    tags.forEach(it -> fill(it, CONTINUED));
    return line(" */");
  }

  JavaFile javadoc(String text) {
    return javadoc(List.of(text), List.of());
  }

  private void fill(String text, String hanging) {
    StringBuilder row = new StringBuilder(" *");
    boolean isFirst = true;
    for (String word : text.split(" ", -1)) {
      if (!isFirst && !fits(row + " " + word)) {
        body.append(indent).append(row).append('\n');
        row = new StringBuilder(" *" + hanging);
      }
      row.append(' ').append(word);
      isFirst = false;
    }
    body.append(indent).append(row).append('\n');
  }

  @Override
  public String toString() {
    String importLines =
        imports.stream().map(it -> "import " + it + ";\n").collect(Collectors.joining());
    return Generator.FIRST_LINE
        + "\npackage "
        + packageName
        + ";\n\n"
        + (imports.isEmpty() ? "" : importLines + "\n")
        + body;
  }
}
