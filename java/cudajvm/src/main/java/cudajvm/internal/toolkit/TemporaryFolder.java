package cudajvm.internal.toolkit;

import cudajvm.internal.support.DaemonThreads;
import cudajvm.internal.support.Platform;
import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * A private temporary folder, and the program that runs in it. Closing it, or the JVM's exit, kills
 * the program with all that it started and deletes the folder.
 */
public final class TemporaryFolder implements AutoCloseable {
  private static final Duration TIME_TO_ANSWER = Duration.ofSeconds(20);

  private final Path folder;
  private final Thread atExit = new DaemonThreads("cudajvm-temporary").newThread(this::discard);
  private @Nullable Process running;
  private boolean isDiscarded;

  /** How a program ended, and all that it printed. */
  public record Ending(int status, String output) {}

  /** In the JVM's temporary folder. */
  public TemporaryFolder() throws IOException {
    this(
        Path.of(System.getProperty("cudajvm.tmpdir", System.getProperty("java.io.tmpdir"))),
        "cudajvm-");
  }

  TemporaryFolder(Path parent, String prefix) throws IOException {
    folder = Files.createTempDirectory(parent, prefix).toRealPath();
    try {
      Runtime.getRuntime().addShutdownHook(atExit);
    } catch (IllegalStateException exiting) {
      // The caller is a shutdown hook itself, and closes this before the JVM ends.
    }
  }

  /** What a quick program prints, or empty if it is not there, fails or hangs. */
  public static Optional<String> ask(List<String> command) {
    try (TemporaryFolder temporary = new TemporaryFolder()) {
      Ending ending = temporary.run(new ProcessBuilder(command), TIME_TO_ANSWER);
      return Optional.of(ending).filter(it -> it.status == 0).map(Ending::output);
    } catch (IOException | TimeoutException e) {
      return Optional.empty();
    }
  }

  public Path folder() {
    return folder;
  }

  /** Runs a program in the folder. It ignores interrupts, and keeps the flag. */
  public Ending run(ProcessBuilder program, Duration timeout) throws IOException, TimeoutException {
    File output = folder.resolve("output.txt").toFile();
    Process process = start(program.redirectErrorStream(true).redirectOutput(output));
    try {
      process
          .onExit()
          .orTimeout(TimeUnit.NANOSECONDS.convert(timeout), TimeUnit.NANOSECONDS)
          .join();
    } catch (CompletionException e) {
      throw new TimeoutException();
    }
    // Unlike a channel, this stream does not fail in an interrupted thread.
    try (InputStream stream = new FileInputStream(output)) {
      return new Ending(
          process.exitValue(), new String(stream.readAllBytes(), StandardCharsets.UTF_8));
    }
  }

  /** Starts a program whose own temporary files go to the folder too, and which has no input. */
  synchronized Process start(ProcessBuilder program) throws IOException {
    if (isDiscarded) {
      throw new IOException("The JVM is exiting");
    }
    List.of("TMPDIR", "TMP", "TEMP")
        .forEach(it -> program.environment().put(it, folder.toString()));
    Process process = program.directory(folder.toFile()).start();
    running = process;
    process.getOutputStream().close();
    return process;
  }

  @Override
  public void close() {
    discard();
    try {
      Runtime.getRuntime().removeShutdownHook(atExit);
    } catch (IllegalStateException exiting) {
      // The JVM is exiting, so the shutdown hook will run too, and find nothing left to do.
    }
  }

  private synchronized void discard() {
    isDiscarded = true;
    if (running != null && running.isAlive()) {
      kill(running.toHandle());
      running.onExit().join();
    }
    delete(folder);
    // On Windows a program that has just ended, or a virus scanner, may hold a file a little
    // longer.
    for (int tries = 0; Platform.LOCKS_OPEN_FILES && tries < 50 && Files.exists(folder); tries++) {
      LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(20));
      delete(folder);
    }
  }

  /** A parent goes first, so that it cannot start the next child. */
  private static void kill(ProcessHandle process) {
    List<ProcessHandle> children = process.children().toList();
    process.destroyForcibly();
    children.forEach(TemporaryFolder::kill);
  }

  /** Deletes what it can of a folder, and follows no link. */
  static void delete(Path path) {
    if (Files.isDirectory(path, LinkOption.NOFOLLOW_LINKS)) {
      ToolkitFolders.list(path, "*").forEach(TemporaryFolder::delete);
    }
    path.toFile().delete();
  }
}
