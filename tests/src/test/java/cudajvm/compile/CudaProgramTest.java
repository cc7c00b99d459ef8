package cudajvm.compile;

import static cudajvm.compile.Sources.CALLEE;
import static cudajvm.compile.Sources.DEFAULTS;
import static cudajvm.compile.Sources.RELOCATABLE;
import static cudajvm.compile.Sources.SM_80;
import static cudajvm.compile.Sources.SM_90;
import static cudajvm.compile.Sources.STORE;
import static cudajvm.compile.Sources.WHOLE;
import static cudajvm.compile.Sources.program;
import static cudajvm.compile.Sources.ptx;
import static cudajvm.compile.Sources.text;
import static cudajvm.compile.Sources.write;
import static cudajvm.testing.Checks.assertFails;
import static cudajvm.testing.Checks.assertMentions;
import static cudajvm.testing.Checks.inParallel;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import cudajvm.CudaException;
import cudajvm.CudaImage;
import cudajvm.CudaTarget;
import cudajvm.testing.Host;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.FutureTask;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class CudaProgramTest {
  @TempDir Path folder;

  @Test
  void eachOutputIsOfItsKindAndTarget() {
    CudaCompilation ptx = WHOLE.compileToPtx(CudaTarget.of("sm_90a"));
    assertMentions(text(ptx), ".target sm_90a", "4711");
    assertFalse(text(ptx).contains("\0"));
    assertEquals("", ptx.getLog());
    assertEquals(CudaImage.Kind.PTX, ptx.getImage().getKind());
    assertEquals(CudaImage.Kind.CUBIN, WHOLE.compileToCubin(SM_90).getImage().getKind());
    assertEquals(CudaImage.Kind.LTO_IR, WHOLE.compileToLtoIr(SM_90).getImage().getKind());
  }

  @Test
  void anOutputThatWasNotMadeIsNoEmptyImage() {
    CudaProgram lto = WHOLE.withOptions(DEFAULTS.withRawOption("-dlto"));
    assertFails(
        IllegalArgumentException.class, () -> lto.compileToCubin(SM_90), "does not give a cubin");
    assertFails(IllegalArgumentException.class, () -> lto.compileToPtx(SM_90), "does not give PTX");
  }

  @Test
  void anUnsupportedTargetIsRefusedWithTheList() {
    assertTrue(CudaToolkit.getTargets().contains(SM_90));
    assertFails(
        IllegalArgumentException.class,
        () -> WHOLE.compileToCubin(CudaTarget.of(7, 0)),
        "sm_75",
        "not for sm_70");
  }

  @Test
  void anErrorHasItsFileAndLineAndAWarningSurvivesSuccess() throws IOException {
    Path header = write(folder.resolve("a b/bad.h"), "\n\nint broken = missing;\n");
    CudaProgram program = program("\n#include <bad.h>\n").withIncludeFolder(header.getParent());
    CudaException e =
        assertFails(CudaException.class, () -> ptx(program), "compile source.cu", "missing");
    assertEquals(List.of(6, "NVRTC_ERROR_COMPILATION"), List.of(e.getCode(), e.getName()));
    assertMentions(e.getLog(), header.toRealPath().toString().replace('\\', '/') + "(3)");
    assertMentions(
        program("\n__global__ void k() { int idle; }").compileToCubin(SM_90).getLog(),
        "source.cu(2)",
        "warning",
        "idle");
  }

  @Test
  void typedOptionsTakeEffect() {
    CudaProgram cosine = program("extern \"C\" __global__ void k(float* x) { *x = cosf(*x); }");
    assertFalse(ptx(cosine).contains("cos.approx"));
    assertMentions(ptx(cosine.withOptions(DEFAULTS.withFastMath(true))), "cos.approx");
    assertEquals(DEFAULTS, DEFAULTS.withFastMath(true).withFastMath(false));
    assertMentions(ptx(cosine.withOptions(DEFAULTS.withLineInfo(true))), ".loc");
    assertMentions(ptx(cosine.withOptions(DEFAULTS.withDebugInfo(true))), ".debug_info");
    assertMentions(
        text(cosine.withOptions(DEFAULTS.withMaxRegisters(40)).compileToCubin(SM_90)),
        "maxrregcount 40");
    assertMentions(ptx(CALLEE.withOptions(RELOCATABLE)), ".visible .func");
    CudaProgram version = program("#define VALUE __cplusplus\n" + STORE);
    assertMentions(
        ptx(version.withOptions(DEFAULTS.withStandard(CudaCompileOptions.Standard.CPP_20))),
        "202002");
    assertMentions(
        ptx(version.withOptions(DEFAULTS.withStandard(CudaCompileOptions.Standard.CPP_14))),
        "201402");
  }

  @Test
  void aDefineStaysText() {
    CudaCompileOptions options =
        DEFAULTS
            .withDefine("TEXT", "\"a, b -G\"")
            .withDefine("ONE")
            .withDefine("BASE", 5)
            .withDefine("BASE", 4700);
    String ptx =
        ptx(program("#define VALUE BASE + sizeof(TEXT) + ONE\n" + STORE).withOptions(options));
    assertMentions(ptx, "4709");
    assertFalse(ptx.contains("debug"));
    assertFails(IllegalArgumentException.class, () -> DEFAULTS.withDefine("A -G"), "not the name");
    assertFails(
        IllegalArgumentException.class, () -> DEFAULTS.withDefine("A", "1\n#error"), "one line");
    assertFails(
        IllegalArgumentException.class, () -> DEFAULTS.withRawOption("-arch=sm_80"), "CudaTarget");
    assertFails(
        IllegalArgumentException.class,
        () -> ptx(WHOLE.withOptions(DEFAULTS.withRawOption("-w\0"))),
        "NUL");
    assertFails(
        CudaException.class,
        () -> ptx(WHOLE.withOptions(DEFAULTS.withRawOption("--nonsense"))),
        "INVALID_OPTION",
        "--nonsense");
  }

  @Test
  void expressionsGetTheirMangledNames() {
    CudaProgram program =
        program(
            "namespace ns { __device__ int total; template <class T> __global__ void scale(T*) {}"
                + " }");
    CudaCompilation compiled =
        program.withName("ns::scale<float>").withName("&ns::total").compileToPtx(SM_80);
    assertEquals(
        Map.of("ns::scale<float>", "_ZN2ns5scaleIfEEvPT_", "&ns::total", "_ZN2ns5totalE"),
        compiled.getLinkNames());
    assertMentions(text(compiled), "_ZN2ns5scaleIfEEvPT_");
    assertFails(CudaException.class, () -> ptx(program.withName("ns::absent")), "absent");
  }

  @Test
  void headersFindTheirNeighboursInMemoryOnDiskAndOnTheClassPath() throws IOException {
    Map<String, String> headers =
        Map.of(
            "include/outer.h",
            "#pragma once\n#include \"detail/inner.h\"\nstruct Once {};\n",
            "include/detail/inner.h",
            "#include \"../outer.h\"\n#define VALUE 4711\n");
    String source = "#include \"./include/outer.h\"\n#include <include/outer.h>\n" + STORE;
    CudaProgram inMemory = program(source);
    for (Map.Entry<String, String> header : headers.entrySet()) {
      inMemory = inMemory.withHeader(header.getKey(), header.getValue());
      write(folder.resolve(header.getKey()), header.getValue());
    }
    Path file = write(folder.resolve("main.cu"), "#include \"include/outer.h\"\n" + STORE);
    for (CudaProgram program :
        List.of(
            inMemory,
            program(source).withIncludeFolder(folder),
            CudaProgram.read(file),
            program("#include \"" + folder.resolve("include/outer.h") + "\"\n" + STORE),
            program(source).withIncludeResources(getClass(), ""),
            program("#include <outer.h>\n" + STORE)
                .withIncludeResources(getClass(), "/cudajvm/compile/include/"),
            CudaProgram.ofResource(getClass(), "resource.cu"))) {
      assertMentions(ptx(program), "4711");
    }
  }

  @Test
  void theSearchGoesBesideThenMemoryThenFoldersAndNeverToTheWorkingDirectory() throws IOException {
    Path first = write(folder.resolve("first/v.h"), "#define VALUE 1001").getParent();
    Path second = write(folder.resolve("second/v.h"), "#define VALUE 1002").getParent();
    write(folder.resolve("v.h"), "#define VALUE 1003");
    CudaProgram quoted =
        CudaProgram.read(write(folder.resolve("quoted.cu"), "#include \"v.h\"\n" + STORE));
    CudaProgram angled =
        CudaProgram.read(write(folder.resolve("angled.cu"), "#include <v.h>\n" + STORE))
            .withIncludeFolder(first)
            .withIncludeFolder(second);
    assertMentions(ptx(angled), "1001");
    assertMentions(ptx(angled.withHeader("v.h", "#define VALUE 1004")), "1004");
    assertMentions(
        ptx(quoted.withIncludeFolder(first).withHeader("v.h", "#define VALUE 1004")), "1003");
    Path relative = Path.of("build.gradle");
    assertTrue(Files.exists(relative));
    assertFails(
        CudaException.class,
        () -> ptx(program("#include \"" + relative + "\"")),
        "open source file");
  }

  @Test
  void theToolkitsHeadersWork() {
    String source =
        """
        #include <cuda_fp16.h>
        #include <cooperative_groups.h>
        #include <cuda/std/cstdint>
        __global__ void k(__half* x, cuda::std::int32_t i) {
          x[i] = __hadd(x[0], x[1]);
          cooperative_groups::this_thread_block().sync();
        }
        """;
    assertMentions(ptx(program(source)), "add.f16");
  }

  @ParameterizedTest
  @CsvSource({"true, '\r\n', UTF-8", "false, '\r', UTF-8", "false, '\n', ISO-8859-1"})
  void filesCompileTheSameHoweverTheyWereSaved(boolean mark, String lineEnd, String charset)
      throws IOException {
    Path place =
        Files.createDirectories(
            folder.resolve(
                Host.IS_WINDOWS ? "Jos\u00e9's 100% \u674e" : "my \"best\", 100% kernels"));
    UnaryOperator<String> saved = text -> (mark ? "\uFEFF" : "") + text.replace("\n", lineEnd);
    Files.writeString(
        place.resolve("v h.h"),
        saved.apply("// réglage\n#define \\\nVALUE 4711\n"),
        Charset.forName(charset));
    Path file =
        Files.writeString(
            place.resolve("k 1.cu"),
            saved.apply("#include \"v h.h\"\n// café\n" + STORE),
            Charset.forName(charset));
    assertEquals(ptx(WHOLE), ptx(CudaProgram.read(file)));
  }

  @Test
  void namesAndTextsNeedNotBeAscii() {
    String header = "größe/李.h";
    String source =
        """
        #include "größe/李.h"
        static_assert(sizeof("größe/李.h") == 14 && "é"[0] == char(0xc3));
        extern "C" __global__ void k(Pair* out) { out->a = 4711; }
        """;
    CudaCompilation compiled =
        program(source)
            .withHeader(header, "struct Pair { int a, b; };\n#warning noted\n")
            .compileToPtx(SM_90);
    assertMentions(text(compiled), "4711");
    assertMentions(compiled.getLog(), header + "(2)");
    assertFails(
        CudaException.class,
        () -> ptx(program(source).withHeader(header, "int int;")),
        header + "(1)");
  }

  @Test
  void whatIsNoSourceIsRefusedByName() throws IOException {
    Path wide = Files.writeString(folder.resolve("wide.h"), STORE, StandardCharsets.UTF_16);
    assertFails(IllegalArgumentException.class, () -> CudaProgram.read(wide), "wide.h", "UTF-16");
    assertFails(
        CudaException.class,
        () -> ptx(program("#include <wide.h>").withIncludeFolder(folder)),
        "wide.h",
        "UTF-16");
    assertMentions(
        ptx(
            program("#if 0\n#include <wide.h>\n#endif\n#define VALUE 4711\n" + STORE)
                .withIncludeFolder(folder)),
        "4711");
    assertFails(IllegalArgumentException.class, () -> CudaProgram.of("\uFEFF\n"), "is empty");
    if (!Host.IS_WINDOWS) {
      assertFails(
          IllegalArgumentException.class, () -> CudaProgram.read(Path.of("/dev/zero")), "64 MiB");
    }
    assertFails(
        NoSuchFileException.class,
        () -> CudaProgram.read(folder.resolve("absent.cu")),
        "absent.cu");
    assertFails(
        IllegalArgumentException.class,
        () -> CudaProgram.ofResource(getClass(), "absent.cu"),
        "/cudajvm/compile/absent.cu");
    assertFails(
        IllegalArgumentException.class, () -> WHOLE.withIncludeFolder(wide), "not a folder");
  }

  @Test
  void deepSourceCompilesFromASmallStack() throws Exception {
    String source =
        "__global__ void k(int* x) { *x = x[1]"
            + " + x[2]".repeat(8000)
            + "; }"
            + " /**/".repeat(20_000);
    FutureTask<String> task = new FutureTask<>(() -> ptx(program(source)));
    new Thread(null, task, "small stack", 256 << 10).start();
    assertMentions(task.get(), ".entry");
  }

  @Test
  void threadsCompileAtOnce() throws Exception {
    List<String> results =
        inParallel(
            6,
            index -> ptx(program(STORE).withOptions(DEFAULTS.withDefine("VALUE", 7000 + index))));
    for (int i = 0; i < results.size(); i++) {
      assertMentions(results.get(i), "700" + i);
    }
  }

  @Test
  void textureReferencesAreGoneFromTheLanguageAndTheLogSaysWhere() {
    assertFails(
        CudaException.class,
        () -> ptx(program("texture<float, 2> old;")),
        "source.cu(1)",
        "texture");
  }

  /** At a cost that grows with the square, each of these would take hours. */
  @ParameterizedTest
  @Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
  @ValueSource(strings = {"\\\n", "/**/", "*/ #include <", "__has_include /*"})
  void headersAreFoundInLinearTime(String filler) {
    Location source = new Location.InMemory(Map.of(), "source.cu");
    String text = filler.repeat(1_000_000) + "\n\n#include \"missing.h\"";
    Snapshot snapshot = new Snapshot(source, text, Map.of(), List.of());
    assertTrue(snapshot.files().get("source.cu").endsWith("#include <missing.h>"));
  }
}
