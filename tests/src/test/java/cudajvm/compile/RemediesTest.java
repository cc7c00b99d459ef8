package cudajvm.compile;

import static cudajvm.compile.Sources.DEFAULTS;
import static cudajvm.compile.Sources.NVCC;
import static cudajvm.compile.Sources.STORE;
import static cudajvm.compile.Sources.WHOLE;
import static cudajvm.compile.Sources.assumeHostCompiler;
import static cudajvm.compile.Sources.program;
import static cudajvm.compile.Sources.ptx;
import static cudajvm.compile.Sources.write;
import static cudajvm.testing.Checks.assertFails;
import static cudajvm.testing.Checks.assertMentions;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import cudajvm.CudaException;
import cudajvm.internal.toolkit.TemporaryFolder;
import cudajvm.testing.ChildJvm;
import cudajvm.testing.Host;
import cudajvm.testing.Slow;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.DisabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** The first line of an error names the cause, and what to do. */
@Slow
class RemediesTest {
  @TempDir Path folder;

  private static void assertSays(CudaProgram program, String... phrases) {
    String message = assertFails(CudaException.class, () -> ptx(program)).getMessage();
    Stream.of(phrases)
        .forEach(it -> assertTrue(message.lines().findFirst().orElseThrow().contains(it), message));
  }

  private CudaProgram saved(String name, String text, String encoding) throws IOException {
    return CudaProgram.read(Files.write(folder.resolve(name), text.getBytes(encoding)))
        .withCache(CudaCompileCache.none());
  }

  @Test
  void bytesOfAnotherEncodingAreRefusedWhereTheyWouldChangeTheCode() throws IOException {
    // In Latin-1 these stand for the bytes 94 5C, which are one letter of Shift-JIS.
    String swallowing = "__global__ void k(int* p) {\r\n  // \u0094\\\r\n  *p += 41;\r\n}";
    assertFails(
        IllegalArgumentException.class,
        () -> saved("a.cu", swallowing, "ISO-8859-1"),
        "a.cu",
        "line 2",
        "save it as UTF-8");
    for (String text : List.of("\"Gr\u00f6\u00dfe\"", "R\"(\" // \u00f6)\"")) {
      assertFails(
          IllegalArgumentException.class,
          () -> saved("b.cu", "__global__ void k() { printf(" + text + "); }", "ISO-8859-1"),
          "line 1",
          "save it as UTF-8");
    }
    Files.write(folder.resolve("old.h"), swallowing.getBytes(StandardCharsets.ISO_8859_1));
    assertSays(
        saved("c.cu", "#include \"old.h\"\n", "UTF-8"), "old.h", "line 2", "save it as UTF-8");
  }

  @Test
  void elsewhereInACommentTheyDoNoHarm() throws IOException {
    String comments =
        "// Gr\u00f6\u00dfe \u0094\\ x\n/* \u0094\\\n */\n#define VALUE 4711 // \u00e9\n";
    assertMentions(ptx(saved("a.cu", comments + STORE, "ISO-8859-1")), "4711");
    assertMentions(
        ptx(
            saved(
                "b.cu",
                "// \u00e9\\\nnonsense\n#define VALUE sizeof(\"\uFFFD\") + 4707\n" + STORE,
                "UTF-8")),
        "4711");
  }

  @Test
  @DisabledOnOs(value = OS.WINDOWS, disabledReason = "It finds these headers")
  void aHeaderThatOnlyWindowsWouldFindIsNamed() throws IOException {
    write(folder.resolve("util/v.h"), "");
    write(folder.resolve("values.h"), "");
    assertSays(saved("a.cu", "#include \"util\\v.h\"\n", "UTF-8"), "backslash", "Write util/v.h");
    assertSays(saved("b.cu", "#include \"Values.h\"\n", "UTF-8"), "is named values.h");
    assertSays(program("#include <Util/V.h>\n").withIncludeFolder(folder), "is named util/v.h");
  }

  @Test
  void whatCudaHasRemovedIsNamedWithItsSuccessor() {
    List<CudaCompileOptions> compilers =
        Host.IS_EMULATED ? List.of(DEFAULTS) : List.of(DEFAULTS, NVCC);
    assumeTrue(
        compilers.size() == 1 || TemporaryFolder.ask(List.of("g++", "--version")).isPresent(),
        "g++ is not installed");
    for (CudaCompileOptions options : compilers) {
      assertSays(
          program("texture<float> t;\n__global__ void k(float* x) { *x = tex1Dfetch(t, 0); }")
              .withOptions(options),
          "removed in CUDA 12",
          "cudaTextureObject_t");
      assertSays(
          program("__global__ void k() { cudaDeviceSynchronize(); }").withOptions(options),
          "removed in CUDA 12",
          "cudaStreamTailLaunch");
      assertSays(
          program("__global__ void k(int* x) { *x = __shfl_down(*x, 1); }").withOptions(options),
          "_sync");
    }
  }

  @Test
  void aNameIsTracedToTheHeaderThatWasEmptiedOrPassedOver() {
    String helper =
        "#include <cstdio>\n"
            + "inline void report(int line) { fprintf(stderr, \"%d\", line); }\n"
            + "#define CHECK() report(__LINE__)\n";
    assertSays(
        program(
                "#include \"check.h\"\n"
                    + "__global__ void k() {}\n"
                    + "void run() { k<<<1, 1>>>(); CHECK(); }")
            .withHeader("check.h", helper),
        "NVCC");
    assertSays(
        program("#include \"check.h\"\n__global__ void k() {}\nvoid run() { CHECK(); }")
            .withHeader("check.h", helper),
        "check.h holds host code",
        "NVCC");
    assertSays(
        program("#include <cufft.h>\n__global__ void k(cufftComplex* x) {}"),
        "cufft.h",
        "taken as empty",
        "cuComplex");
    assertSays(
        program("#include <random>\n__global__ void k() { std::mt19937 engine; }"),
        "taken as empty",
        "curand_kernel.h");
    assertSays(
        program("#include <mpi.h>\n__global__ void k(ompi_thing* x) {}"),
        "mpi.h",
        "taken as empty");
  }

  @Test
  void soIsOneThatNvccDidNotFind() {
    assumeHostCompiler();
    assertSays(
        program("#include <vulkan/absent.h>\nVkDevice device;").withOptions(NVCC),
        "vulkan/absent.h",
        "not found",
        "withIncludeFolder");
  }

  static final class Mistyped {
    public static void main(String[] args) {
      assertSays(WHOLE, "cudajvm.toolkit names " + System.getProperty("cudajvm.toolkit"), args[0]);
    }
  }

  @Test
  void aMistypedToolkitIsNotReplacedByAnother() throws Exception {
    ChildJvm child = new ChildJvm().environment("CUDA_HOME", System.getProperty("cudajvm.toolkit"));
    child
        .flags("-Dcudajvm.toolkit=" + folder.resolve("mistyped"))
        .run(Mistyped.class, "not a folder");
    child.flags("-Dcudajvm.toolkit=" + folder).run(Mistyped.class, "no part of a CUDA toolkit");
  }
}
