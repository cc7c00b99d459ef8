package cudajvm.internal.precompile;

import cudajvm.CudaImage;
import cudajvm.internal.generate.Generator;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * The folders that a build writes to. A file that would not change keeps its date, and one that
 * cudajvm did not generate is never touched.
 *
 * @param prunes whether to delete what earlier builds wrote, and this one does not
 */
public record Outputs(Path javaFolder, Path resourceFolder, boolean prunes) {
  private static final byte[] MARK = Generator.FIRST_LINE.getBytes(StandardCharsets.UTF_8);

  /** Both maps have the qualified names of classes as their keys. */
  void write(Map<String, String> sources, Map<String, CudaImage> fatbins) throws IOException {
    List<Path> wanted = sources.keySet().stream().map(this::sourceOf).toList();
    for (Path file : wanted) {
      if (Files.exists(file) && !isGenerated(file)) {
        throw new IOException(
            file + " is in the way: cudajvm did not generate it. Choose another package or folder");
      }
    }
    Files.createDirectories(javaFolder);
    Files.createDirectories(resourceFolder);
    if (prunes) {
      try (Stream<Path> all = Files.walk(javaFolder)) {
        for (Path file : all.filter(it -> it.toString().endsWith(".java")).toList()) {
          if (!wanted.contains(file) && isGenerated(file)) {
            Files.deleteIfExists(fatbinOf(file));
            Files.delete(file);
          }
        }
      }
    }
    for (Map.Entry<String, String> source : sources.entrySet()) {
      Path file = sourceOf(source.getKey());
      update(file, source.getValue().getBytes(StandardCharsets.UTF_8));
      CudaImage fatbin = fatbins.get(source.getKey());
      if (fatbin != null) {
        update(fatbinOf(file), fatbin.toByteArray());
      }
    }
  }

  private Path sourceOf(String name) {
    return javaFolder.resolve(name.replace('.', '/') + ".java");
  }

  private Path fatbinOf(Path source) {
    return resourceFolder.resolve(
        javaFolder.relativize(source).toString().replaceFirst("java$", "fatbin"));
  }

  private static boolean isGenerated(Path file) throws IOException {
    try (InputStream stream = Files.newInputStream(file)) {
      return Arrays.equals(stream.readNBytes(MARK.length), MARK);
    }
  }

  /** It is renamed into place, so that a killed build leaves no file that passes for the user's. */
  private static void update(Path file, byte[] content) throws IOException {
    if (!Files.exists(file) || !Arrays.equals(Files.readAllBytes(file), content)) {
      Files.createDirectories(file.resolveSibling(""));
      Path unfinished =
          Files.write(file.resolveSibling("." + file.getFileName() + ".unfinished"), content);
      Files.move(unfinished, file, StandardCopyOption.ATOMIC_MOVE);
    }
  }
}
