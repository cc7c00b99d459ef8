package cudajvm;

import static org.junit.jupiter.api.Assertions.assertEquals;

import cudajvm.testing.ChildJvm;
import java.io.File;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.spi.ToolProvider;
import java.util.stream.Stream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Every Java snippet of the README and the manual compiles. */
class ManualTest {
  /** What snippets take as given. Their own variables may hide these. */
  private static final String FRAME =
      """
      import cudajvm.*;
      import cudajvm.compile.*;
      import cudajvm.graph.*;
      import cudajvm.ibm.*;
      import cudajvm.texture.*;
      import cudajvm.texture.CudaSampler.*;
      import java.nio.*;
      import java.nio.file.*;

      abstract class Snippet {
        int n, width, height;
        byte[] bytes;
        float[] xs, ys, values, results, pixels;
        CudaDevice gpu;
        CudaGrid grid;
        CudaEvent event;
        CudaBuffer x, y, data, out;
        CudaFunction function, axpy, step;
        CudaTarget target;
        CudaProgram program, helpers;
        CudaImage caller;
        CudaModuleCache<String> cache;
        CudaGraph graph;
        CudaArray tile, canvas;
        CudaSampler bilinear;
        %s

        abstract void publish();

        void run() throws Exception {
      %s
        }
      }
      """;

  /** The names that mean something else on some pages. */
  private static final Map<String, String> OWN_NAMES =
      Map.of(
          "cuda4j.md", "com.ibm.cuda.CudaModule module; com.ibm.cuda.CudaStream stream;",
          "textures.md", "CudaModule module; CudaArray image; CudaFunction kernel;");

  private static final String USUAL_NAMES =
      "CudaStream stream; CudaImage image; CudaProgram kernel;";

  static List<org.junit.jupiter.params.provider.Arguments> snippets() throws IOException {
    Path root = Path.of(System.getProperty("tests.root"));
    List<org.junit.jupiter.params.provider.Arguments> snippets = new ArrayList<>();
    try (Stream<Path> docs = Files.list(root.resolve("docs"))) {
      for (Path page :
          Stream.concat(Stream.of(root.resolve("README.md")), docs.sorted()).toList()) {
        Pattern.compile("(?s)```java\n(.*?)```")
            .matcher(Files.readString(page))
            .results()
            .forEach(
                it ->
                    snippets.add(
                        org.junit.jupiter.params.provider.Arguments.of(
                            page.getFileName().toString(), it.group(1))));
      }
    }
    return snippets;
  }

  @ParameterizedTest(name = "{0} {index}")
  @MethodSource("snippets")
  void compiles(String page, String snippet, @TempDir Path folder) throws Exception {
    Path source =
        Files.writeString(
            folder.resolve("Snippet.java"),
            FRAME.formatted(OWN_NAMES.getOrDefault(page, USUAL_NAMES), snippet));
    StringWriter complaints = new StringWriter();
    PrintWriter writer = new PrintWriter(complaints);
    String jars =
        ChildJvm.jarOf(Cuda.class) + File.pathSeparator + ChildJvm.jarOf(com.ibm.cuda.Cuda.class);
    int status =
        ToolProvider.findFirst("javac")
            .orElseThrow()
            .run(writer, writer, "-cp", jars, source.toString());
    assertEquals(0, status, complaints::toString);
  }
}
