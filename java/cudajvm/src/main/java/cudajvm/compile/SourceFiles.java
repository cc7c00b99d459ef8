package cudajvm.compile;

import java.io.File;
import java.nio.file.Path;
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
 * @param root the folder to which the names of files on disk are relative, or null
 */
record SourceFiles(
    @Nullable Location location,
    String text,
    Map<String, String> headers,
    List<Location> folders,
    @Nullable File root) {
  static final String UNNAMED = "source.cu";

  String name() {
    return location == null ? UNNAMED : rooted(location).name();
  }

  SourceFiles withHeader(String name, String header) {
    Map<String, String> more = new TreeMap<>(headers);
    more.put(name, header);
    return new SourceFiles(location, text, more, folders, root);
  }

  SourceFiles withFolder(Location file) {
    return new SourceFiles(
        location, text, headers, Stream.concat(folders.stream(), Stream.of(file)).toList(), root);
  }

  SourceFiles withRoot(File folder) {
    return new SourceFiles(location, text, headers, folders, folder);
  }

  private Location rooted(Location file) {
    return file instanceof Location.OnDisk onDisk ? new Location.OnDisk(onDisk.file(), root) : file;
  }

  /** Reads the headers. */
  Snapshot snapshot() {
    Location memory = new Location.InMemory(headers, UNNAMED);
    List<Location> roots =
        Stream.concat(Stream.of(memory), folders.stream().map(this::rooted)).toList();
    return new Snapshot(location == null ? memory : rooted(location), text, headers, roots);
  }

  /** Reads the headers too. */
  List<Path> onDisk() {
    return snapshot().locations().stream()
        .flatMap(
            it ->
                it instanceof Location.OnDisk onDisk
                    ? Stream.of(onDisk.file().toPath())
                    : Stream.empty())
        .toList();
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
