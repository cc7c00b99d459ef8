package cudajvm.compile;

import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A program's text, and where its headers are.
 *
 * @param location null for text that is in no file
 * @param headers those in memory, by name
 * @param folders each as a file in it, whose siblings are the folder's headers
 */
record SourceFiles(
    @Nullable Location location, String text, Map<String, String> headers, List<Location> folders) {
  static final String UNNAMED = "source.cu";

  String name() {
    return location == null ? UNNAMED : location.name();
  }

  SourceFiles withHeader(String name, String header) {
    Map<String, String> more = new TreeMap<>(headers);
    more.put(name, header);
    return new SourceFiles(location, text, more, folders);
  }

  SourceFiles withFolder(Location file) {
    return new SourceFiles(
        location, text, headers, Stream.concat(folders.stream(), Stream.of(file)).toList());
  }

  /** Reads the headers. */
  Snapshot snapshot() {
    Location memory = new Location.InMemory(headers, UNNAMED);
    List<Location> roots = Stream.concat(Stream.of(memory), folders.stream()).toList();
    return new Snapshot(location == null ? memory : location, text, headers, roots);
  }

  /** Where a compiler must itself look for an include whose name a macro computes. */
  List<String> foldersOnDisk() {
    return Stream.concat(Stream.ofNullable(location), folders.stream())
        .flatMap(
            it ->
                it instanceof Location.OnDisk onDisk
                    ? Stream.ofNullable(onDisk.file().getParent())
                    : Stream.empty())
        .toList();
  }
}
