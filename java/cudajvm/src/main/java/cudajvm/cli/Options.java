package cudajvm.cli;

import java.util.Iterator;
import java.util.List;
import java.util.Locale;

/** Reads a command's arguments in turn. Wrong ones throw IllegalArgumentException. */
final class Options {
  private final Iterator<String> rest;
  private String last = "";

  Options(List<String> arguments) {
    rest = arguments.iterator();
  }

  boolean hasNext() {
    return rest.hasNext();
  }

  String next() {
    last = rest.next();
    return last;
  }

  /** The next value of the option that {@link #next} gave. */
  String value() {
    if (!rest.hasNext()) {
      throw new IllegalArgumentException(last + " needs a value");
    }
    return rest.next();
  }

  <T> T oneOf(List<T> choices) {
    String value = value();
    String names = choices.toString().toLowerCase(Locale.ROOT);
    return choices.stream()
        .filter(it -> it.toString().equalsIgnoreCase(value))
        .findFirst()
        .orElseThrow(
            () ->
                new IllegalArgumentException(
                    last + " takes one of " + names + ", not \"" + value + "\""));
  }

  IllegalArgumentException unknown(String command) {
    return new IllegalArgumentException(command + " has no option \"" + last + "\"");
  }
}
