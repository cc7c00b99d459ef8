package cudajvm.compile;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A source and every header of the user's that it may include, read once.
 *
 * <p>NVRTC neither asks for headers nor reports them, refuses a byte-order mark, and resolves no
 * relative name among headers in memory. So each directive is resolved here, whatever condition it
 * stands under, and rewritten to a name that NVRTC is given. It then sees nothing but this snapshot
 * and the toolkit, and the cache's key cannot miss a file.
 */
final class Snapshot {

  private static final Pattern CLOCK = Pattern.compile("__(?:DATE|TIME|TIMESTAMP)__");

  /** By name; the source comes first. */
  private final Map<String, String> files = new LinkedHashMap<>();

  private final List<Location> roots;
  private final Deque<Location> unscanned = new ArrayDeque<>();
  private boolean computesIncludes;
  private boolean readsClock;

  /** Each root is a file in a folder to search, in order. */
  Snapshot(Location source, String text, Map<String, String> headers, List<Location> roots) {
    this.roots = roots;
    add(source, text);
    // A computed include, or one of the toolkit's, may ask for any of these.
    headers.forEach((name, header) -> add(new Location.InMemory(headers, name), header));
    while (!unscanned.isEmpty()) {
      Location file = unscanned.remove();
      String name = nameOf(file);
      files.put(name, scan(file, Objects.requireNonNull(files.get(name))));
    }
  }

  Map<String, String> files() {
    return files;
  }

  /** Whether a directive has a macro for a name, so that only NVRTC can find its file. */
  boolean computesIncludes() {
    return computesIncludes;
  }

  boolean readsClock() {
    return readsClock;
  }

  /** Why a text cannot be source code, or null. */
  static @Nullable String complaint(String text) {
    return text.indexOf(0) < 0
        ? null
        : "holds NUL characters: it is UTF-16 or binary, and must be UTF-8 text";
  }

  /** A name stands between quotes in a directive, which has no way to escape them. */
  private static String nameOf(Location file) {
    return file.name().replace("\"", "%22").replace("\n", "%0A");
  }

  private void add(Location file, String text) {
    String complaint = complaint(text);
    // A header that a condition skips may be anything.
    String clean =
        complaint != null
            ? "#error This header " + complaint + "\n"
            : text.substring(text.startsWith("\uFEFF") ? 1 : 0)
                .replace("\r\n", "\n")
                .replace('\r', '\n');
    if (files.putIfAbsent(nameOf(file), clean) == null) {
      unscanned.add(file);
    }
  }

  private String scan(Location file, String text) {
    readsClock |= CLOCK.matcher(text).find();
    StringBuilder rewritten = new StringBuilder();
    int copied = 0;
    for (IncludeScanner directive = new IncludeScanner(text); directive.find(); ) {
      String delimited = text.substring(directive.nameStart(), directive.nameEnd());
      computesIncludes |= delimited.isEmpty();
      if (!delimited.isEmpty()) {
        rewritten.append(text, copied, directive.nameStart()).append(find(file, delimited));
        copied = directive.nameEnd();
      }
    }
    return rewritten.append(text, copied, text.length()).toString();
  }

  /** Adds the header if it is the user's, and returns what the directive should say. */
  private String find(Location includer, String delimited) {
    String wanted = delimited.substring(1, delimited.length() - 1);
    List<Location> places = new ArrayList<>(roots);
    if (delimited.startsWith("\"")) {
      places.add(0, includer);
    }
    if (new File(wanted).isAbsolute()) {
      places.add(new Location.OnDisk(new File(wanted)));
    }
    for (Location place : places) {
      Location header = place.sibling(wanted);
      try {
        String text = files.containsKey(nameOf(header)) ? "" : header.read();
        if (text != null) {
          add(header, text);
          return '"' + nameOf(header) + '"';
        }
      } catch (IOException e) {
        throw new UncheckedIOException("Could not read the header " + header.name(), e);
      }
    }
    // For a quoted name NVRTC would search the working directory before the toolkit.
    return "<" + wanted + ">";
  }
}
