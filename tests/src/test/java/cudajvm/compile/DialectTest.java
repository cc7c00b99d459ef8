package cudajvm.compile;

import static cudajvm.compile.Sources.DEFAULTS;
import static cudajvm.compile.Sources.NVCC;
import static cudajvm.compile.Sources.SM_80;
import static cudajvm.compile.Sources.STORE;
import static cudajvm.compile.Sources.assumeHostCompiler;
import static cudajvm.compile.Sources.program;
import static cudajvm.compile.Sources.ptx;
import static cudajvm.compile.Sources.write;
import static cudajvm.testing.Checks.assertFails;
import static cudajvm.testing.Checks.assertMentions;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import cudajvm.CudaDevice;
import cudajvm.CudaDoubles;
import cudajvm.CudaException;
import cudajvm.CudaGrid;
import cudajvm.CudaModule;
import cudajvm.CudaSignature;
import cudajvm.CudaType;
import cudajvm.internal.toolkit.TemporaryFolder;
import cudajvm.testing.OnGpu;
import cudajvm.testing.Slow;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The same probes go to NVRTC and to nvcc, and must give the same constants. */
@Slow
class DialectTest {
  private static final Pattern PROBE = Pattern.compile("\\.global .* (probe\\w*)(.*);");

  /**
   * The macros of nvcc's host compiler that tell the machine's numbers, or which machine and
   * compiler it is.
   */
  private static final Pattern PORTABLE =
      Pattern.compile(
          "(?!__(FLT\\d|DEC\\d|BFLT|SIZEOF_FLOAT\\d|SIZEOF_PTHREAD|GCC|GLIBCXX|BITINT|\\w+_NORM_MAX))"
              + "(__\\w+_(MAX|MIN|WIDTH|DIG|EXP|EPSILON|ENDIAN|ORDER)__|__SIZEOF_\\w+|__CHAR_BIT__|__FLT_RADIX__"
              + "|__(linux|unix|x86_64|amd64|aarch64|ELF|NVCC)__|_LP64|__WORDSIZE|_*(BYTE_ORDER|(BIG|LITTLE)_ENDIAN)"
              + "|(S?CHAR|UCHAR|U?SHRT|U?INT|U?L?LONG)_(MAX|MIN|BIT)|RAND_MAX|EOF|EXIT_FAILURE|M_PI|M_E|FP_NAN|INFINITY)");

  private static Map<String, String> probes(CudaProgram program) {
    Map<String, String> values = new TreeMap<>();
    PROBE.matcher(ptx(program)).results().forEach(it -> values.put(it.group(1), it.group(2)));
    return values;
  }

  private static void assertSameUnderBoth(String source, int fewest) {
    assumeHostCompiler();
    CudaProgram program = program(source);
    Map<String, String> nvccs = probes(program.withOptions(NVCC));
    Map<String, String> ours = probes(program);
    assertTrue(nvccs.size() >= fewest, nvccs::toString);
    assertEquals(
        List.of(),
        nvccs.keySet().stream()
            .filter(it -> !nvccs.get(it).equals(ours.get(it)))
            .map(it -> it + nvccs.get(it) + " but " + ours.get(it))
            .toList());
    assertEquals(nvccs.keySet(), ours.keySet());
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        "#include <cuda_fp16.h>\n#include <cuda/std/limits>\n#include <cuda/atomic>\n"
      })
  void macrosWithNoInclude(String toolkitHeaders, @TempDir Path folder) throws IOException {
    assumeHostCompiler();
    String nvcc = Toolchain.of(CudaCompiler.NVCC).file().toString();
    String listed =
        TemporaryFolder.ask(
                List.of(
                    nvcc, "-E", "-Xcompiler=-dM", write(folder.resolve("empty.cu"), "").toString()))
            .orElseThrow();
    StringBuilder source = new StringBuilder(toolkitHeaders);
    for (String name : listed.lines().map(it -> it.split("[ (]", -1)[1]).toList()) {
      if (PORTABLE.matcher(name).matches() && !name.matches("__LDBL_(MAX|MIN|DENORM_MIN)__")) {
        source.append(
            "#ifdef %1$s\n__device__ double probe_%1$s[] = {(double) (%1$s), sizeof(%1$s)};\n#endif\n"
                .formatted(name));
      } else if (name.matches("__(U?INT\\w+|SIZE|PTRDIFF)_TYPE__")) {
        source.append(
            "__device__ int probe_%1$s[] = {sizeof(%1$s), (%1$s) -1 < 0};\n".formatted(name));
      }
    }
    assertSameUnderBoth(source.toString(), 150);
  }

  @Test
  void conditions() {
    List<String> conditions =
        List.of(
            "__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__",
            "BYTE_ORDER == BIG_ENDIAN",
            "__SIZEOF_POINTER__ == 8",
            "INT_MAX > 32767",
            "WIDE",
            "__GNUC__ >= 4",
            "defined(M_PI)",
            "defined(FLT_MAX)",
            "defined(_WIN32)",
            "defined(__INT_MIN__)",
            "__has_include(<stdint.h>)",
            "CHAR_MIN < 0");
    StringBuilder source = new StringBuilder("#define WIDE (ULONG_MAX > UINT_MAX)\n");
    for (String condition : conditions) {
      source.append(
          "#if %s\n__device__ int probe%s = 1;\n#endif\n"
              .formatted(condition, conditions.indexOf(condition)));
    }
    assertSameUnderBoth(source.toString(), 6);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"", "#include <cmath>\n#include <cuda/std/cmath>\nusing namespace std;\n"})
  void overloads(String headers) {
    List<String> types = List.of("float", "double", "int", "unsigned", "long", "char");
    List<String> calls = new ArrayList<>();
    for (String x : types) {
      Stream.of("isnan", "isinf", "isfinite", "signbit", "sqrt", "floor", "fabs", "log", "lround")
          .forEach(it -> calls.add("%s(of<%s>())".formatted(it, x)));
      calls.add("ldexp(of<%s>(), 2)".formatted(x));
      calls.add("frexp(of<%s>(), of<int*>())".formatted(x));
      for (String y : types) {
        String pair = "of<%s>(), of<%s>()".formatted(x, y);
        Stream.of(
                "pow",
                "fmod",
                "fmax",
                "fmin",
                "fdim",
                "hypot",
                "atan2",
                "remainder",
                "nextafter",
                "copysign")
            .forEach(it -> calls.add(it + "(" + pair + ")"));
        calls.addAll(
            List.of(
                "fma(1.f, " + pair + ")",
                "remquo(" + pair + ", of<int*>())",
                "std::pow(" + pair + ")"));
      }
    }
    StringBuilder source = new StringBuilder(headers + "template <class T> __device__ T of();\n");
    for (int i = 0; i < calls.size(); i++) {
      source.append(
          "__device__ int probe%s_%s = sizeof(%s);\n"
              .formatted(i, calls.get(i).replaceAll("\\W+", "_"), calls.get(i)));
    }
    assertSameUnderBoth(source.toString(), calls.size());
  }

  @Test
  void sizesAndAlignments() {
    String source =
        """
        #include <cuda/std/cstdint>
        #include <cuda/std/type_traits>
        #ifdef __GNUC__
        #define PACKED __attribute__((packed))
        #define ALIGNED(n) __attribute__((aligned(n)))
        #endif
        struct Behind { char c; int i; } __attribute__((packed));
        typedef struct { char c; struct { short s; } ALIGNED(8) inner; } PACKED
            ALIGNED(
              4) Both;
        struct [[gnu::packed]] Standard { char c; int i; };
        template <class T> struct Derived : Behind { T t; } __align__(32);
        enum Small { ONE } PACKED;
        union Either { char c; } ALIGNED(16);
        struct Behind __device__ function() { return {}; } __align__(16) __device__ char probeArray[3] = {1};
        struct Bits { int a : 3; long b : 40; char c; };
        #define PROBE(T, name) __device__ int probe##name[] = {sizeof(T), alignof(T)};
        PROBE(Behind, 1) PROBE(Both, 2) PROBE(Standard, 3) PROBE(Derived<char>, 4) PROBE(Small, 5) PROBE(Either, 6)
        PROBE(Bits, 7) PROBE(wchar_t, 8) PROBE(long double, 9) PROBE(__int128, 10) PROBE(long4_16a, 11) PROBE(clock_t, 12)
        __device__ int probeOthers[] = {__LINE__, char(-1) < 0, cuda::std::is_same_v<cuda::std::int64_t, long>};
        """;
    assertSameUnderBoth(source, 14);
  }

  @Test
  void whatCannotBeGivenNvccsMeaningIsRefused() {
    assertFails(
        CudaException.class,
        () ->
            ptx(
                program(
                    "#define PACK(s) s __attribute__((packed))\n"
                        + "PACK(struct S { char c; int i; });")),
        "directly behind the word struct");
    assertFails(
        CudaException.class,
        () -> ptx(program("__global__ void pow(float* x, int n) { *x = pow(*x, n); }")),
        "two floats or two doubles");
  }

  @Test
  void theUsersOwnNamesStay() {
    String source =
        """
        const float M_E = 3;
        struct Options { int pow; bool isnan; };
        __device__ float2 fmax(float2 a, int b) { return a; }
        extern "C" __global__ void signbit(Options options, float* x, char* text) {
          *x = options.pow * M_E + pow(*x, 2.f) + fmax(float2{}, 1).x;
          memcpy(text, "__GNUC__", 8);
        }
        """;
    CudaSignature signature =
        program(source.replace("extern \"C\" ", ""))
            .compileToPtx(SM_80)
            .getImage()
            .getSignatures()
            .values()
            .iterator()
            .next();
    assertEquals("signbit", signature.getName());
    assertEquals(
        List.of("pow", "isnan"),
        signature.getParameters().get(0).type().getFields().stream()
            .map(CudaType.Field::name)
            .toList());
  }

  @Test
  void anOptionOrAWordOnNvrtcKeepsTheCompilersMacrosAway() {
    String source = "#ifdef __GNUC__\n#error gcc\n#endif\n#define VALUE 4711\n" + STORE;
    assertMentions(ptx(program(source).withOptions(DEFAULTS.withRawOption("-U__GNUC__"))), "4711");
    assertMentions(ptx(program("#ifdef __CUDACC_RTC__\n#endif\n" + source)), "4711");
  }

  @Test
  @OnGpu
  void aFloatToThePowerOfAnIntIsComputedInDouble() {
    CudaDevice gpu = CudaDevice.get(0);
    try (CudaModule module =
            program(
                    "extern \"C\" __global__ void k(float x, int n, double* out) { *out = pow(x,"
                        + " n); }")
                .load(gpu);
        CudaDoubles out = CudaDoubles.allocate(gpu, 1)) {
      module.getFunction("k").launch(CudaGrid.of(1, 1), 1.0001f, 100_000, out);
      assertEquals(Math.pow(1.0001f, 100_000), out.toArray()[0], 1e-8);
    }
  }
}
