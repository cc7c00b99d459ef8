package cudajvm.cli;

import cudajvm.internal.jni.Version;
import cudajvm.internal.toolkit.Component;
import cudajvm.internal.toolkit.Fetcher;
import cudajvm.internal.toolkit.Installation;
import cudajvm.internal.toolkit.Machine;
import java.io.IOException;
import java.nio.file.FileSystemException;
import java.nio.file.Path;
import java.util.EnumSet;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** {@code toolkit install}. */
final class InstallCommand {
  private final Set<Component.Group> groups = EnumSet.of(Component.Group.BASE);
  private @Nullable Version release;
  private @Nullable Fetcher fetcher;
  private @Nullable Path parent;

  /** Throws IllegalArgumentException for a wrong option. */
  InstallCommand(List<String> options) {
    for (Iterator<String> rest = options.iterator(); rest.hasNext(); ) {
      String option = rest.next();
      switch (option) {
        case "--nvcc" -> groups.add(Component.Group.NVCC);
        case "--cublas" -> groups.add(Component.Group.CUBLAS);
        case "--cufft" -> groups.add(Component.Group.CUFFT);
        case "--cuda" -> release = oneOf(Component.RELEASES, option, valueOf(option, rest));
        case "--with" -> fetcher = oneOf(List.of(Fetcher.values()), option, valueOf(option, rest));
        case "--dir" -> parent = Path.of(valueOf(option, rest));
        default ->
            throw new IllegalArgumentException("toolkit install has no option \"" + option + "\"");
      }
    }
  }

  private static String valueOf(String option, Iterator<String> rest) {
    if (!rest.hasNext()) {
      throw new IllegalArgumentException(option + " needs a value");
    }
    return rest.next();
  }

  private static <T> T oneOf(List<T> choices, String option, String value) {
    String names = choices.toString().toLowerCase(Locale.ROOT);
    return choices.stream()
        .filter(it -> it.toString().equalsIgnoreCase(value))
        .findFirst()
        .orElseThrow(
            () ->
                new IllegalArgumentException(
                    option + " takes one of " + names + ", not \"" + value + "\""));
  }

  /** Tells whether it succeeded. */
  boolean run() {
    Path standard = Installation.standardFolder();
    if (parent == null && !standard.isAbsolute()) {
      throw new IllegalArgumentException(
          "This user has no home folder. Set XDG_DATA_HOME, or give --dir");
    }
    Version chosen = release == null ? Component.releaseFor(Machine.get()) : release;
    try {
      Path folder =
          new Installation(chosen, parent == null ? standard : parent, System.out)
              .install(groups, fetcher);
      System.out.println("CUDA " + chosen + " is installed in " + folder);
      if (parent != null) {
        System.out.println("To use it, set the system property cudajvm.toolkit to that folder");
      } else if (!Objects.requireNonNullElse(System.getenv("CUDA_HOME"), "").isEmpty()) {
        System.out.println(
            "CUDA_HOME is searched first. Unset it if its toolkit is not the one to use");
      }
      return true;
    } catch (IOException e) {
      // The message of a FileSystemException is often just the path.
      System.err.println(
          "Nothing was installed: " + (e instanceof FileSystemException ? e : e.getMessage()));
      return false;
    }
  }
}
