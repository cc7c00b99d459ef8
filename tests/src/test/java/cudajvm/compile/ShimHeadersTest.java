package cudajvm.compile;

import static cudajvm.compile.Sources.DEFAULTS;
import static cudajvm.compile.Sources.NVCC;
import static cudajvm.compile.Sources.PARENT;
import static cudajvm.compile.Sources.SM_80;
import static cudajvm.compile.Sources.STORE;
import static cudajvm.compile.Sources.assumeHostCompiler;
import static cudajvm.compile.Sources.program;
import static cudajvm.compile.Sources.ptx;
import static cudajvm.compile.Sources.text;
import static cudajvm.testing.Checks.assertFails;
import static cudajvm.testing.Checks.assertMentions;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertIterableEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import cudajvm.CudaException;
import cudajvm.internal.toolkit.TemporaryFolder;
import cudajvm.testing.ChildJvm;
import cudajvm.testing.Slow;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Our standard headers, held against those that nvcc has. */
@Slow
class ShimHeadersTest {
  private static final String INCLUDES =
      Stream.of(
              "float.h",
              "inttypes.h",
              "limits.h",
              "math.h",
              "stddef.h",
              "stdint.h",
              "stdio.h",
              "stdlib.h",
              "sys/types.h",
              "time.h")
          .map(ShimHeaders::include)
          .collect(Collectors.joining());

  private static List<String> found(String regex, String text) {
    return Pattern.compile(regex).matcher(text).results().map(it -> it.group(1)).toList();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"", "#include <type_traits>\n#include <limits>\n#include <cuda_pipeline.h>\n"})
  void eachValueAndTypeIsNvccs(String toolkitHeaders) {
    assumeHostCompiler();
    String all =
        ShimHeaders.texts().entrySet().stream()
            .filter(it -> INCLUDES.contains("<" + it.getKey() + ">"))
            .map(Map.Entry::getValue)
            .collect(Collectors.joining());
    // Older versions of glibc lack the constants for float.
    List<String> macros = new ArrayList<>(found("#define (?!PRI|M_\\w+f )(\\w+) ", all));
    found("#define (\\w+_C)\\(", all).forEach(name -> macros.add(name + "(7)"));
    macros.add("offsetof(double4, z)");
    List<String> types = new ArrayList<>(found("typedef [\\w ]+ (?!FILE)(\\w+);", all));
    StringBuilder source =
        new StringBuilder(
            toolkitHeaders + INCLUDES + "template <class T> __global__ void type() {}\n");
    for (int i = 0; i < macros.size(); i++) {
      String macro = macros.get(i);
      types.add("decltype(" + macro + ")");
      if (!macro.matches("LDBL_(MAX|MIN|TRUE_MIN)")) {
        String value = macro.matches("LDBL.*|.*L|M_.*l") ? "(double)" + macro : macro;
        source.append(
            "__device__ auto value"
                + i
                + "_"
                + macro.replaceAll("\\W", "")
                + " = "
                + value
                + ";\n");
      }
    }
    found("#define (PRI\\w+) ", all)
        .forEach(name -> source.append("__device__ char value" + name + "[] = " + name + ";\n"));
    CudaProgram program = program(source.toString());
    for (String type : types) {
      program = program.withName("type<" + type + ">");
    }
    CudaCompilation ours = program.compileToPtx(SM_80);
    CudaCompilation nvccs = program.withOptions(NVCC).compileToPtx(SM_80);
    types.forEach(
        type ->
            assertEquals(
                nvccs.getLinkNames().get("type<" + type + ">"),
                ours.getLinkNames().get("type<" + type + ">"),
                type));
    List<String> expected = found("\\.global (.* value.*);", text(nvccs));
    assertTrue(expected.size() > 250, expected::toString);
    assertIterableEquals(expected, found("\\.global (.* value.*);", text(ours)));
  }

  @Test
  void nothingOfTheLimitsOrOfTheConstantsIsMissing() {
    assumeHostCompiler();
    Set<String> wanted =
        new TreeSet<>(
            hostMacros("-U_GNU_SOURCE", "-includefloat.h", "-includelimits.h", "-includestdint.h"));
    hostMacros("-includemath.h").stream()
        .filter(name -> name.matches("M_[A-Z0-9_]+[fl]?"))
        .forEach(wanted::add);
    assertTrue(
        wanted.containsAll(List.of("FLT_MAX", "INT_MAX", "UINT64_C", "M_PI")), wanted::toString);
    wanted.removeIf(name -> ShimHeaders.declarationOf(name).isPresent());
    assertEquals(Set.of(), wanted);
  }

  /** This needs no nvcc, and so also runs on the other platforms. */
  @ParameterizedTest
  @ValueSource(strings = {"", "#include <cuda/std/cstdint>\n#include <cuda/std/climits>\n"})
  void theIntegersAreThoseOfThePlatform(String toolkitHeaders) {
    String checks =
        """
        template <class A, class B> constexpr bool same = false;
        template <class A> constexpr bool same<A, A> = true;
        static_assert(same<int64_t, ptrdiff_t> && same<uint64_t, size_t> && same<uintptr_t, size_t>);
        static_assert(same<decltype(INT64_MIN), int64_t> && same<decltype(UINT64_C(1)), uint64_t>);
        static_assert(sizeof(ssize_t) == 8 && sizeof(intmax_t) == 8 && SIZE_MAX == size_t(-1));
        static_assert(ULONG_MAX == ~0UL && LONG_MAX == ~0UL >> 1 && LONG_WIDTH == 8 * sizeof(long));
        static_assert(UINT_FAST32_MAX == uint_fast32_t(-1) && CHAR_MIN == char(CHAR_MIN));
        static_assert(WCHAR_MIN == wchar_t(WCHAR_MIN) && WCHAR_MAX == wchar_t(WCHAR_MAX));
        static_assert(wchar_t(WCHAR_MAX + 1LL) == WCHAR_MIN);
        static_assert(sizeof(PRId64) == (sizeof(long) == 8 ? sizeof("ld") : sizeof("lld")));
        #define VALUE 4711
        """;
    assertMentions(ptx(program(toolkitHeaders + INCLUDES + checks + STORE)), "4711");
  }

  private static List<String> hostMacros(String... options) {
    List<String> command =
        new ArrayList<>(List.of("g++", "-std=c++17", "-dM", "-E", "-xc++", "/dev/null"));
    command.addAll(List.of(options));
    return found("#define ([A-Z]\\w*)", TemporaryFolder.ask(command).orElseThrow());
  }

  @ParameterizedTest
  @EnumSource(
      value = CudaCompileOptions.Standard.class,
      names = {"CPP_17", "CPP_20"})
  void allCompileTogetherWithNoWarning(CudaCompileOptions.Standard standard) {
    String includes =
        ShimHeaders.texts().keySet().stream()
            .filter(name -> !name.matches("cub/.*"))
            .map(ShimHeaders::include)
            .collect(Collectors.joining());
    CudaCompileOptions options =
        DEFAULTS.withStandard(standard).withDefine("VALUE", 4711).withDefine("N", 32);

    CudaCompilation compiled = program(includes + STORE).withOptions(options).compileToPtx(SM_80);
    assertMentions(text(compiled), "4711");
    assertEquals("", compiled.getLog());
  }

  static final class OnTheOldestCompiler {
    public static void main(String[] args) {
      String source =
          INCLUDES
              + "#include <cmath>\n"
              + "#include <algorithm>\n"
              + "#include <cuda_runtime.h>\n"
              + "#define VALUE std::max(uint(4711), UINT32_C(1)) * std::isinf(INFINITY)\n";
      assertMentions(ptx(program(source + STORE)), "4711");
      assertFails(
          CudaException.class,
          () -> ptx(program("#include <cuda_fp16.h>")),
          "cuda_fp16.h was not found",
          "nvidia-cuda-runtime",
          "toolkit install");
      assertFails(
          CudaException.class,
          () -> ptx(program("#include <curand_kernel.h>")),
          "nvidia-curand",
          "libcurand-dev");
      assertMentions(
          ptx(program("#include <chrono>\n#include <memory>\n#define VALUE 4711\n" + STORE)),
          "4711");
      assertFails(
          CudaException.class,
          () ->
              ptx(
                  program(
                      "#include <limits>\n#define VALUE std::numeric_limits<int>::max()\n"
                          + STORE)),
          "std::numeric_limits",
          "nvidia-cuda-cccl");
      assertFails(
          CudaException.class,
          () -> PARENT.compileToCubin(SM_80),
          "cudadevrt",
          "cuda-cudart-static");
    }
  }

  @Test
  void theyNeedNoOtherHeaderAndAMissingOneNamesItsPackage() throws Exception {
    new ChildJvm()
        .flags("-Dcudajvm.toolkit=" + System.getProperty("tests.oldToolkit"))
        .run(OnTheOldestCompiler.class);
  }
}
