package cudajvm.junit;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import org.opentest4j.TestAbortedException;

/** What {@link OwnJvm} starts. It appends each outcome to a file as soon as that is known. */
final class OwnJvmMain implements TestExecutionListener {
  /** What passed has thrown nothing. */
  record Outcome(String id, @Nullable Throwable thrown) implements Serializable {}

  private final Path results;

  private OwnJvmMain(Path results) {
    this.results = results;
  }

  /** Takes the unique id of a method or a class, and the file. */
  @SuppressWarnings("FutureReturnValueIgnored")
  public static void main(String[] args) {
    // If the parent is killed, no one else would end this JVM.
    ProcessHandle.current()
        .parent()
        .ifPresent(parent -> parent.onExit().thenRun(() -> Runtime.getRuntime().halt(1)));
    LauncherFactory.create()
        .execute(
            LauncherDiscoveryRequestBuilder.request()
                .selectors(DiscoverySelectors.selectUniqueId(args[0]))
                .build(),
            new OwnJvmMain(Path.of(args[1])));
    // The tests may have left threads running.
    System.exit(0);
  }

  @Override
  public void executionSkipped(TestIdentifier test, String reason) {
    write(test, new TestAbortedException(reason));
  }

  @Override
  public void executionFinished(TestIdentifier test, TestExecutionResult result) {
    write(test, result.getThrowable().orElse(null));
  }

  private synchronized void write(TestIdentifier test, @Nullable Throwable thrown) {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try {
      try (ObjectOutputStream output = new ObjectOutputStream(bytes)) {
        output.writeObject(new Outcome(test.getUniqueId(), thrown));
      }
      Files.write(results, bytes.toByteArray(), StandardOpenOption.APPEND);
    } catch (java.io.NotSerializableException e) {
      AssertionError plain = new AssertionError(String.valueOf(thrown));
      plain.setStackTrace(Objects.requireNonNull(thrown).getStackTrace());
      write(test, plain);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
