package cudajvm.testing;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.condition.OS;

/** Runs a main class in a new JVM, for what happens once in a process or ruins it. */
public final class ChildJvm {
  /** An emulated JVM takes some 15 seconds to start, and a child may start others. */
  private static final int PATIENCE_SECONDS = Host.IS_EMULATED ? 300 : 60;

  private final ProcessBuilder builder = new ProcessBuilder().redirectErrorStream(true);
  private final List<String> flags = new ArrayList<>();
  private List<String> launcher = List.of();
  private Path javaHome = Path.of(System.getProperty("java.home"));
  private String classPath = System.getProperty("java.class.path");

  /** How a JVM ended, and all that it printed. */
  public record Ending(int status, String output) {}

  public static Path jarOf(Class<?> type) throws java.net.URISyntaxException {
    return Path.of(type.getProtectionDomain().getCodeSource().getLocation().toURI());
  }

  public ChildJvm flags(String... more) {
    flags.addAll(List.of(more));
    return this;
  }

  public ChildJvm javaHome(Path home) {
    javaHome = home;
    return this;
  }

  public ChildJvm classPath(String path) {
    classPath = path;
    return this;
  }

  /** Has a shell run this command, such as ulimit, before it becomes the JVM. */
  public ChildJvm after(String shellCommand) {
    launcher = List.of("sh", "-c", shellCommand + "; exec \"$@\"", "sh");
    return this;
  }

  public ChildJvm directory(Path folder) {
    builder.directory(folder.toFile());
    return this;
  }

  public ChildJvm environment(String name, String value) {
    builder.environment().put(name, value);
    return this;
  }

  /** Chooses a folder of the build that holds a driver. */
  public ChildJvm driver(String folder) {
    return libraryPath(Foreign.nativeFolder(folder));
  }

  /** Has the system's loader look in these folders, and not where this JVM found its driver. */
  public ChildJvm libraryPath(Path... folders) {
    String path =
        Stream.of(folders).map(Path::toString).collect(Collectors.joining(File.pathSeparator));
    return environment(OS.WINDOWS.isCurrentOs() ? "PATH" : "LD_LIBRARY_PATH", path);
  }

  /** Asserts that the JVM exits by itself and with status 0, and returns all that it printed. */
  public String run(Class<?> main, String... arguments) throws IOException, InterruptedException {
    return run(main.getName(), arguments);
  }

  public String run(String main, String... arguments) throws IOException, InterruptedException {
    Ending ending = end(main, arguments);
    assertEquals(0, ending.status(), ending.output());
    return ending.output();
  }

  /** Starts the JVM, for a test that talks to it. */
  public Process start(Class<?> main, String... arguments) throws IOException {
    return builder.command(commandFor(main.getName(), arguments)).start();
  }

  private List<String> commandFor(String main, String... arguments) {
    List<String> command = new ArrayList<>(launcher);
    command.add(javaHome.resolve("bin/java").toString());
    command.addAll(List.of("--enable-native-access=ALL-UNNAMED", "-Xcheck:jni", "-cp", classPath));
    // Otherwise -Xcheck:jni reports the handlers that NVRTC swaps on first use.
    command.add("-XX:+AllowUserSignalHandlers");
    for (String name : List.of("tests.native", "cudajvm.toolkit", "cudajvm.cache")) {
      command.add("-D" + name + "=" + System.getProperty(name, ""));
    }
    command.addAll(flags);
    command.add(main);
    command.addAll(List.of(arguments));
    return command;
  }

  /** Asserts only that the JVM exits by itself. */
  public Ending end(String main, String... arguments) throws IOException, InterruptedException {
    List<String> command = commandFor(main, arguments);
    Path log = Files.createTempFile("child", ".log");
    Process process = builder.command(command).redirectOutput(log.toFile()).start();
    try {
      boolean exited = process.waitFor(PATIENCE_SECONDS, TimeUnit.SECONDS);
      String output =
          new String(Files.readAllBytes(log), StandardCharsets.UTF_8).replace("\r\n", "\n");
      assertTrue(exited, () -> "The JVM did not exit:\n" + output);

      assertFalse(output.contains("WARNING in native") || output.contains("WARNING: JNI"), output);
      return new Ending(process.exitValue(), output);
    } finally {
      process.destroyForcibly();
      log.toFile().deleteOnExit();
    }
  }
}
