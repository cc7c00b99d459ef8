package cudajvm.compute;

import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import cudajvm.Cuda;
import cudajvm.compute.internal.bytecode.ClassFiles;
import cudajvm.testing.Checks;
import cudajvm.testing.ChildJvm;
import cudajvm.testing.Slow;
import java.io.ByteArrayInputStream;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.tree.ClassNode;

/** Where a body's classes may come from, and that they can go again. */
class ClassLoadingTest {
  private static final String CLASS_PATH =
      String.join(
          File.pathSeparator,
          Stream.of(Cuda.class, CudaCompute.class, ClassReader.class, ClassNode.class)
              .map(ClassLoadingTest::jarOf)
              .toList());

  private static final String PROGRAM =
      """
      int[] y = {1, 2};
      cudajvm.CudaVectors.Int2 step = new cudajvm.CudaVectors.Int2(3, 4);
      cudajvm.compute.CudaCompute.onJvm().forEach(2, i -> y[i] = y[i] * step.x() + Math.abs(step.y()));
      System.out.println("sum " + (y[0] + y[1]));
      """;

  @TempDir Path folder;

  /** It is loaded apart from the test. */
  public static final class Guest implements Supplier<CudaCompute.Body> {
    @Override
    public CudaCompute.Body get() {
      int[] out = new int[1];
      return i -> out[i] = 1;
    }
  }

  /** Has its own copy of {@link Guest}, and gives a changed file for that, or none. */
  private static final class GuestLoader extends ClassLoader {
    private final UnaryOperator<byte[]> change;

    GuestLoader(UnaryOperator<byte[]> change) {
      super(ClassLoadingTest.class.getClassLoader());
      this.change = change;
    }

    @SuppressWarnings("unchecked")
    CudaCompute.Body body() throws ReflectiveOperationException {
      byte[] file = ClassFiles.bytesOf(Guest.class);
      Class<?> copy = defineClass(Guest.class.getName(), file, 0, file.length);
      return ((Supplier<CudaCompute.Body>) copy.getConstructor().newInstance()).get();
    }

    @Override
    public InputStream getResourceAsStream(String name) {
      byte[] file = change.apply(ClassFiles.bytesOf(Guest.class));
      return file == null ? null : new ByteArrayInputStream(file);
    }
  }

  private static String jarOf(Class<?> type) {
    return assertDoesNotThrow(() -> ChildJvm.jarOf(type)).toString();
  }

  private String run(String tool, String... arguments) throws Exception {
    List<String> command = new ArrayList<>(List.of(arguments));
    command.add(0, Path.of(System.getProperty("java.home"), "bin", tool).toString());
    Process process =
        new ProcessBuilder(command).directory(folder.toFile()).redirectErrorStream(true).start();
    process.getOutputStream().close();
    return new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
  }

  private void writeMain(String head) throws IOException {
    Files.writeString(
        folder.resolve("Main.java"),
        head + "public class Main { public static void main(String[] args) {" + PROGRAM + "}}");
  }

  @Test
  @Slow
  void aSingleSourceFileWorks() throws Exception {
    writeMain("");
    assertEquals("sum 17", run("java", "-cp", CLASS_PATH, "Main.java").strip());
  }

  @Test
  void theJvmNeedsNoNativeLibraryEvenForLambdasThatLookAlike() throws Exception {
    Files.writeString(
        folder.resolve("Main.java"),
        """
        import cudajvm.compute.*;
        public class Main {
          public static void main(String[] args) {
            java.util.function.IntUnaryOperator up = x -> x + 2, down = x -> x - 1;
            int[] one = {0};
            CudaCompute.Body body = i -> one[up.applyAsInt(down.applyAsInt(i)) - 1]++;
            CudaCompute.onJvm().forEach(1, body);
            System.out.println("It has run");
            CudaCompute.toPtx(body);
          }
        }
        """);
    String output = run("java", "-Dcudajvm.library=absent", "-cp", CLASS_PATH, "Main.java");
    assertTrue(output.contains("It has run"), output);
    assertTrue(output.contains("(IntUnaryOperator & Serializable)"), output);
  }

  @Test
  @Slow
  void theShellWorksAndAMethodCanBeChangedThere() throws Exception {
    Files.writeString(
        folder.resolve("script.jsh"),
        PROGRAM
            + """
            int factor(int i) { return 1234; }
            cudajvm.compute.CudaCompute.Body body = i -> y[i] = factor(i);
            System.out.println(cudajvm.compute.CudaCompute.toPtx(body).contains("1234"));
            int factor(int i) { return 5678; }
            System.out.println(cudajvm.compute.CudaCompute.toPtx(body).contains("5678"));
            /exit
            """);
    String output =
        run(
            "jshell",
            "-J-Djava.util.prefs.userRoot=" + folder,
            "--class-path",
            CLASS_PATH,
            "script.jsh");
    assertTrue(output.replace("\r", "").endsWith("sum 17\ntrue\ntrue\n"), output);
  }

  @ParameterizedTest
  @Slow
  @CsvSource({
    "opens app to cudajvm.compute;, sum 17",
    "'', Add `opens app to cudajvm.compute;` to the module app"
  })
  void aModuleMustOpenItsPackage(String opens, String expected) throws Exception {
    writeMain("package app;");
    Files.writeString(
        folder.resolve("module-info.java"),
        "module app { requires cudajvm.compute; " + opens + " }");
    assertEquals("", run("javac", "-p", CLASS_PATH, "-d", "out", "module-info.java", "Main.java"));
    String output =
        run("java", "-p", CLASS_PATH + File.pathSeparator + "out", "-m", "app/app.Main");
    assertTrue(output.contains(expected), output);
  }

  @Test
  void aClassFileOfAFutureVersionIsRead() throws Exception {
    CudaCompute.Body body =
        new GuestLoader(file -> ByteBuffer.wrap(file).putShort(6, (short) 200).array()).body();
    assertTrue(CudaCompute.toPtx(body).contains("st.global.s32"));
  }

  @Test
  void aClassWithNoFileIsNamed() throws Exception {
    CudaCompute.Body body = new GuestLoader(file -> null).body();
    String message =
        assertThrows(CudaUnsupportedCodeException.class, () -> CudaCompute.toPtx(body))
            .getMessage();
    assertTrue(
        message.contains("ClassLoadingTest$Guest, since its class loader gives no class file"),
        message);
  }

  private static WeakReference<ClassLoader> useGuest(boolean isCaptured) throws Exception {
    GuestLoader loader = new GuestLoader(UnaryOperator.identity());
    CudaCompute.Body guest = loader.body();
    CudaCompute.onJvm().forEach(1, isCaptured ? i -> guest.run(i) : guest);
    return new WeakReference<>(loader);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aClassLoaderThatGoesAwayIsNotKept(boolean isCaptured) throws Exception {
    WeakReference<ClassLoader> loader = useGuest(isCaptured);
    Checks.eventually(
        "the loader is collected",
        () -> {
          System.gc();
          return loader.refersTo(null);
        });
  }

  @Test
  void nothingThatABodyHasCapturedIsKept() throws Exception {
    WeakReference<Object> captured = useArray();
    Checks.eventually(
        "the array is collected",
        () -> {
          System.gc();
          return captured.refersTo(null);
        });
  }

  private static WeakReference<Object> useArray() {
    record Holder(int[] array) {}
    Holder holder = new Holder(new int[] {1});
    CudaCompute.onJvm()
        .forEach(
            1,
            i -> {
              if (holder.array[i] == 0) {
                throw new IllegalStateException("Nothing is in " + holder);
              }
            });
    return new WeakReference<>(holder.array);
  }
}
