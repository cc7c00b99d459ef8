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
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Stream;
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

  /** Begins the error of a header that is no source code. */
  static final String UNREADABLE = "This header ";

  private static final Pattern CLOCK = Pattern.compile("__(?:DATE|TIME|TIMESTAMP)__");

  /** By name; the source comes first. */
  private final Map<String, String> files = new LinkedHashMap<>();

  /** The included names for which the user has no header. */
  private final Set<String> foreign = new TreeSet<>();

  /**
   * Maps the name by which a header outside the snapshot may include a file to that file's name
   * here.
   */
  private final Map<String, String> offered = new TreeMap<>();

  private final List<Location> locations = new ArrayList<>();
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
    headers
        .keySet()
        .forEach(name -> offered.put(name, nameOf(new Location.InMemory(headers, name))));
    scanAdded();
  }

  /**
   * Adds a header of the user's that one of the toolkit's asks for, and tells whether it is new.
   */
  boolean offer(String name) {
    String found = offered.containsKey(name) ? null : find(roots, name);
    if (found != null) {
      offered.put(name, found);
      scanAdded();
    }
    return found != null;
  }

  Map<String, String> offered() {
    return offered;
  }

  Set<String> foreign() {
    return foreign;
  }

  String sourceName() {
    return files.keySet().iterator().next();
  }

  private void scanAdded() {
    while (!unscanned.isEmpty()) {
      Location file = unscanned.remove();
      String name = nameOf(file);
      String text = Objects.requireNonNull(files.get(name));
      readsClock |= CLOCK.matcher(text).find();
      files.put(name, IncludeScanner.rewrite(text, delimited -> resolve(file, delimited)));
    }
  }

  Map<String, String> files() {
    return files;
  }

  /** Where each file came from, in the order of the files. */
  List<Location> locations() {
    return locations;
  }

  /** Whether a directive has a macro for a name, so that only the compiler can find its file. */
  boolean computesIncludes() {
    return computesIncludes;
  }

  boolean readsClock() {
    return readsClock;
  }

  /** How a header that was not found is spelled, if only the case of its letters differs. */
  Optional<String> spellingOf(String header) {
    return Stream.concat(locations.stream(), roots.stream())
        .flatMap(it -> it.spellingOf(header).stream())
        .filter(it -> !it.equals(header))
        .findFirst();
  }

  /** A name stands between quotes in a directive, which has no way to escape them. */
  private static String nameOf(Location file) {
    return file.name().replace("\"", "%22").replace("\n", "%0A");
  }

  private void add(Location file, String text) {
    // A header that a condition skips may be anything.
    String clean =
        SourceText.complaint(text)
            .map(it -> "#error " + UNREADABLE + it + "\n")
            .orElseGet(() -> SourceText.clean(text));
    if (files.putIfAbsent(nameOf(file), clean) == null) {
      unscanned.add(file);
      locations.add(file);
    }
  }

  /** Adds the header if it is the user's, and returns what the directive should say. */
  private String resolve(Location includer, String delimited) {
    if (delimited.isEmpty()) {
      computesIncludes = true;
      return delimited;
    }
    String wanted = delimited.substring(1, delimited.length() - 1);
    List<Location> places = new ArrayList<>(roots);
    if (delimited.startsWith("\"")) {
      places.add(0, includer);
    }
    if (new File(wanted).isAbsolute()) {
      places.add(new Location.OnDisk(new File(wanted)));
    }
    String found = find(places, wanted);
    if (found != null) {
      return '"' + found + '"';
    }
    foreign.add(wanted);
    // For a quoted name NVRTC would search the working directory before the toolkit.
    return "<" + wanted + ">";
  }

  /** Adds the first header of this name, and returns its own name. */
  private @Nullable String find(List<Location> places, String wanted) {
    for (Location place : places) {
      Location header = place.sibling(wanted);
      try {
        String text = files.containsKey(nameOf(header)) ? "" : header.read();
        if (text != null) {
          add(header, text);
          return nameOf(header);
        }
      } catch (IOException e) {
        throw new UncheckedIOException("Could not read the header " + header.name(), e);
      }
    }
    return null;
  }
}
