package cudajvm.compute;

import cudajvm.compute.internal.translate.Bodies;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The command that finds, at build time, the bodies and the functions of pipelines that the GPU
 * would refuse. It needs no GPU. It knows only the declared types of what a body captures, so it
 * cannot look into a captured lambda.
 *
 * @since 0.3.0
 */
public final class CudaCheck {
  private static final String SUFFIX = ".class";

  private static final Pattern INTERFACE =
      Pattern.compile("cudajvm/compute/Cuda(Compute|\\w*Pipeline)\\$");

  private CudaCheck() {}

  /**
   * Prints each refusal, and exits with the status 1 if there is any, or with 2 for wrong
   * arguments.
   *
   * @param args are folders of classes, or jars. They and all that they use are on the class path
   */
  @SuppressWarnings("SystemOut")
  public static void main(String[] args) throws IOException {
    Optional<String> missing = Stream.of(args).filter(it -> !Files.exists(Path.of(it))).findFirst();
    if (args.length == 0 || missing.isPresent()) {
      missing.ifPresent(it -> System.err.println("There is no file or folder " + it));
      System.err.println("Usage: java -cp CLASS-PATH cudajvm.compute.CudaCheck FOLDER-OR-JAR...");
      System.exit(2);
    }
    Set<String> refusals = new LinkedHashSet<>();
    for (String argument : args) {
      Path path = Path.of(argument);
      try (FileSystem jar = Files.isDirectory(path) ? null : FileSystems.newFileSystem(path)) {
        for (String name : classesIn(jar == null ? path : jar.getPath("/"))) {
          refusals.addAll(
              Bodies.refusalsIn(Class.forName(name, false, ClassLoader.getSystemClassLoader())));
        }
      } catch (ClassNotFoundException | NoClassDefFoundError e) {
        System.err.println(
            "The class path lacks " + e.getMessage() + ", which is needed for " + argument);
        System.exit(2);
      }
    }
    refusals.forEach(System.err::println);
    System.exit(refusals.isEmpty() ? 0 : 1);
  }

  /**
   * Only those that name the interface of a body or of a pipeline's function, so that no other
   * class needs to be loadable.
   */
  private static List<String> classesIn(Path root) throws IOException {
    List<String> names = new ArrayList<>();
    try (Stream<Path> files = Files.walk(root)) {
      for (Path file : files.filter(it -> it.toString().endsWith(SUFFIX)).sorted().toList()) {
        String name =
            root.relativize(file).toString().replace(root.getFileSystem().getSeparator(), ".");
        if (INTERFACE.matcher(Files.readString(file, StandardCharsets.ISO_8859_1)).find()) {
          names.add(name.substring(0, name.length() - SUFFIX.length()));
        }
      }
    }
    return names;
  }
}
