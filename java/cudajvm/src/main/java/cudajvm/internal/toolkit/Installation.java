package cudajvm.internal.toolkit;

import cudajvm.internal.bridge.Version;
import cudajvm.internal.support.Platform;
import java.io.IOException;
import java.io.PrintStream;
import java.lang.ProcessBuilder.Redirect;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A toolkit that {@code toolkit install} fetches. It is put together in a hidden folder, checked,
 * and only then given the name under which it is searched.
 */
public final class Installation {
  private static final String UNFINISHED = ".unfinished-";

  /** A file for each group that an installation holds has this name and the group's. */
  private static final String MARKER = "cudajvm-has";

  private final Version release;
  private final Path parent;
  private final Path folder;
  private final PrintStream progress;

  /** {@code release} is one of {@link Component#RELEASES}. */
  public Installation(Version release, Path parent, PrintStream progress) {
    this.release = release;
    this.parent = parent.toAbsolutePath();
    this.progress = progress;
    folder = this.parent.resolve("cuda-" + release);
  }

  /** This user's installations, newest first; but those whose PTX the driver takes come before. */
  static Stream<Path> list(Machine machine) {
    Path parent = Platform.dataFolder();
    // A user with no home, as in many containers, has "?" there.
    return Component.RELEASES.stream()
        .filter(release -> parent.isAbsolute())
        .sorted(Comparator.comparing(release -> !machine.runsPtxOf(release)))
        .map(release -> parent.resolve("cuda-" + release))
        .filter(Files::isDirectory);
  }

  /**
   * Makes sure that the installation has these groups, beside those that it had.
   *
   * @param fetcher null for the first that is there and has the packages
   * @return its folder
   */
  public Path install(Set<Component.Group> wanted, @Nullable Fetcher fetcher) throws IOException {
    Files.createDirectories(parent);
    try (FileChannel lock =
        FileChannel.open(
            parent.resolve(".lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE)) {
      if (lock.tryLock() == null) {
        progress.println("Waiting for another installation to end");
        lock.lock();
      }
      // Only an installer that was killed outright leaves these.
      ToolkitFolders.list(parent, UNFINISHED + "*").forEach(TemporaryFolder::delete);
      Set<Component.Group> groups = EnumSet.allOf(Component.Group.class);
      groups.removeIf(group -> !has(group));
      if (Files.exists(folder) && groups.isEmpty()) {
        throw new IOException(folder + " is in the way: cudajvm did not install it. Move it away");
      } else if (groups.addAll(wanted) || !isComplete(folder, groups)) {
        fetch(groups, fetcher == null ? Fetcher.choose(release, groups) : fetcher);
      }
      return folder;
    }
  }

  /**
   * Has this JVM use the toolkit in a folder. The search would pass over one that lacks a compiler.
   */
  public static void use(Path root, boolean needsNvcc) throws IOException {
    Path folder = root.toAbsolutePath();
    if (Stream.of(13, 12)
        .noneMatch(major -> Tool.NVRTC.under(folder, major).findAny().isPresent())) {
      throw new IOException("There is no CUDA toolkit with NVRTC in " + folder);
    } else if (needsNvcc && ToolkitFolders.programs(folder, "nvcc").findAny().isEmpty()) {
      throw new IOException("The toolkit in " + folder + " has no nvcc");
    }
    System.setProperty(Search.PROPERTY, folder.toString());
  }

  private boolean has(Component.Group group) {
    return Files.exists(folder.resolve(MARKER + group.flag()));
  }

  private void fetch(Set<Component.Group> groups, Fetcher fetcher) throws IOException {
    try (TemporaryFolder temporary = new TemporaryFolder(parent, UNFINISHED)) {
      Path fresh = temporary.folder().resolve("new");
      List<String> command = fetcher.command(release, groups, fresh);
      progress.println("Fetching CUDA " + release + " with " + command.get(0));
      ProcessBuilder program =
          new ProcessBuilder(command)
              .redirectOutput(Redirect.INHERIT)
              .redirectError(Redirect.INHERIT);
      program.environment().put("PIP_ROOT_USER_ACTION", "ignore");
      int status = temporary.start(program).onExit().join().exitValue();
      if (status != 0) {
        throw new IOException(
            command.get(0) + " failed with status " + status + "; its output is above");
      } else if (!isComplete(fresh, groups)) {
        throw new IOException(
            command.get(0) + " ended well, but the compilers or their headers are missing");
      }
      for (Component.Group group : groups) {
        Files.createFile(fresh.resolve(MARKER + group.flag()));
      }
      // The temporary folder's own lock keeps the JVM's exit from coming between the two moves.
      synchronized (temporary) {
        if (Files.exists(folder)) {
          Files.move(folder, temporary.folder().resolve("old"), StandardCopyOption.ATOMIC_MOVE);
        }
        Files.move(fresh, folder, StandardCopyOption.ATOMIC_MOVE);
      }
    }
  }

  private boolean isComplete(Path root, Set<Component.Group> groups) {
    boolean hasNvcc = ToolkitFolders.programs(root, "nvcc").findAny().isPresent();
    return Tool.NVRTC
            .under(root, release.major())
            .flatMap(library -> ToolkitFolders.includes(library).stream())
            .anyMatch(include -> Files.exists(include.resolve("cuda_fp16.h")))
        && (hasNvcc || !groups.contains(Component.Group.NVCC));
  }
}
