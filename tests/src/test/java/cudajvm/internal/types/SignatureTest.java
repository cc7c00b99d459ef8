package cudajvm.internal.types;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import cudajvm.CudaImage;
import cudajvm.CudaSignature;
import cudajvm.CudaTarget;
import cudajvm.CudaType;
import cudajvm.compile.CudaCompilation;
import cudajvm.compile.CudaCompileCache;
import cudajvm.compile.CudaCompileOptions;
import cudajvm.compile.CudaCompiler;
import cudajvm.compile.CudaFatbinBuilder;
import cudajvm.compile.CudaLtoLinker;
import cudajvm.compile.CudaProgram;
import cudajvm.internal.Internals;
import cudajvm.internal.bridge.ImageAnnotation;
import cudajvm.internal.toolkit.TemporaryFolder;
import cudajvm.testing.Host;
import cudajvm.testing.Task;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Where signatures come from. ArgumentTypesTest has what launches make of them. */
class SignatureTest {
  private static final CudaTarget SM_90 = CudaTarget.of(9, 0);

  private static final String SOURCE =
      """
      #include <cuda_fp16.h>
      namespace ns {
      struct Base { int id; };
      struct Body : Base { float3 at; double m[2][3]; union { int i; float f; } either; Body* next; };
      struct Bits { unsigned a : 3, b : 5; };
      template <class T, int N> __global__ void scale(T* __restrict__ to, const T* from, T by) {}
      }
      typedef float real;
      extern "C" __global__ void k(int n, const real* x, ns::Body body, ns::Bits*, void* any, half2 h, size_t size) {}
      """;

  static List<CudaSignature.Parameter> stored(CudaImage image, String symbol) {
    return Stream.of(Internals.api().checked(image).annotations())
        .filter(it -> it.topic() == ImageAnnotation.SIGNATURE && it.symbol().equals(symbol))
        .flatMap(it -> SignatureText.parameters(it.text()).stream())
        .findFirst()
        .orElseThrow();
  }

  @ParameterizedTest
  @EnumSource(CudaCompiler.class)
  void compiledCodeHasNamesTypesAndLayoutsWhereverItGoes(
      CudaCompiler compiler, @TempDir Path folder) {
    assumeTrue(
        compiler == CudaCompiler.NVRTC
            || (!Host.IS_EMULATED && TemporaryFolder.ask(List.of("g++", "--version")).isPresent()));
    CudaProgram program =
        CudaProgram.of(SOURCE)
            .withName("ns::scale<half, 3>")
            .withOptions(CudaCompileOptions.defaults().withCompiler(compiler))
            .withCache(CudaCompileCache.at(folder));
    program.compileToCubin(SM_90).getImage();
    CudaCompilation cached = program.compileToCubin(SM_90);
    assertTrue(cached.isFromCache());
    CudaImage ltoIr = CudaFatbinBuilder.create().add(program.compileToLtoIr(SM_90)).build();
    for (CudaImage image :
        List.of(
            cached.getImage(),
            program.compileToFatbin(SM_90),
            CudaLtoLinker.create(SM_90).add(ltoIr).linkToCubin().getImage())) {
      List<CudaSignature.Parameter> parameters = stored(image, "k");
      assertEquals(
          "[int n, const real* x, Body body, Bits*, void* any, __half2 h, size_t size]",
          parameters.toString());
      assertTrue(parameters.get(1).type().getTarget().orElseThrow().isConst());
      assertEquals(
          List.of(
              "0 Base STRUCT",
              "4 float3 STRUCT",
              "16 double[2][3] ARRAY",
              "64 OPAQUE",
              "72 Body* POINTER"),
          parameters.get(2).type().getFields().stream()
              .map(
                  it ->
                      it.offset()
                          + " "
                          + (it.name().equals("either") ? "" : it.type() + " ")
                          + it.type().getKind())
              .toList());
      assertEquals(
          "[__half* to, const __half* from, __half by]",
          stored(image, cached.getLinkNames().get("ns::scale<half, 3>")).toString());
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "_Z1kv | k()",
        "_Z4axpyifPKfPf | axpy(int, float, const float*, float*)",
        "_ZN2ns5scaleIfEEvPT_ | ns::scale<float>(float*)",
        "_ZN2ns5scaleI6__halfLi3EEEvPT_PKS2_S2_ | ns::scale<__half, 3>(__half*, const __half*,"
            + " __half)",
        "_Z1kPfS_PKdS1_P6float4S2_ | k(float*, float*, const double*, const double*, float4*,"
            + " float4)",
        "_Z1kN2ns3BoxIiEEPS1_NS_4PairEPA3_f | k(ns::Box<int>, ns::Box<int>*, ns::Pair, float[3]*)",
        "_Z1kI3BoxIfELb1EEvT_PS2_S0_IdE | k<Box<float>, true>(Box<float>, Box<float>*,"
            + " Box<double>)",
        "__nv_static_22__969a1420_4_a_cu_plain__ZN33_GLOBAL__N__969a1420_4_a_cu_plain4anonEm |"
            + " (anonymous namespace)::anon(unsigned long)",
        "plain | ",
        "_Z1kPFvvE | ",
        "_Z1kIJifEEvDpT_ | ",
        "_Z1kS9_ | ",
        "_Z99k | ",
        "_Z1k | "
      })
  void aMangledNameGivesTheTypesOrNothing(String symbol, String signature) {
    assertEquals(
        Optional.ofNullable(signature),
        Demangler.signature(symbol, null).map(CudaSignature::toString));
  }

  @Test
  void damagedTextAndNamesGiveNothingAndNeverThrow() throws Exception {
    String name = "_Z1kN2ns3BoxIiLi3EEEPS1_NS_4PairEPA3_KfT_";
    String text = "k;2;a;p;;8;0;s;S;8;0;1;x;0;a;;0;0;2;f;float;4;1;b;i;int;4;0;";
    assertEquals("[S* a, int b]", SignatureText.parameters(text).orElseThrow().toString());
    Random random = new Random(1);
    UnaryOperator<String> damage =
        whole ->
            new StringBuilder(whole)
                .insert(
                    random.nextInt(whole.length()), whole.charAt(random.nextInt(whole.length())))
                .deleteCharAt(random.nextInt(whole.length()))
                .toString();
    for (int i = 0; i < 20_000; i++) {
      Demangler.signature(damage.apply(name), null)
          .ifPresent(it -> assertFalse(it.toString().isEmpty()));
      SignatureText.parameters(damage.apply(text))
          .ifPresent(it -> assertFalse(it.toString().isEmpty()));
    }
    Task.start(
            256 << 10,
            () -> {
              assertEquals(
                  Optional.empty(), Demangler.signature("_Z1k" + "P".repeat(100_000) + "f", null));
              assertEquals(
                  Optional.empty(), Demangler.signature("_Z1k" + "1AI".repeat(100_000), null));
              assertEquals(Optional.empty(), SignatureText.variable("p;;8;0;".repeat(100_000)));
            })
        .join();
  }

  private static String typesOf(String symbol, int... sizes) {
    return Demangler.signature(symbol, sizes).orElseThrow().getParameters().stream()
        .map(it -> it.type().getTarget().orElse(it.type()))
        .map(it -> it.getKind() + " " + it.getSize())
        .toList()
        .toString();
  }

  @Test
  void theSizesOfParametersTellHowWideALongWas() {
    assertEquals("[SIGNED 8, UNSIGNED 8, STRUCT 16]", typesOf("_Z1klPmP5long2", 8, 8, 8));
    assertEquals("[SIGNED 4, UNSIGNED 4, STRUCT 8]", typesOf("_Z1klPmP5long2", 4, 8, 8));
    assertEquals("[STRUCT 12, SIGNED 4]", typesOf("_Z1k6ulong3Pl", 12, 8));
    assertEquals(
        Host.IS_WINDOWS ? "[OPAQUE 0, OPAQUE 0, SIGNED 8]" : "[UNSIGNED 8, STRUCT 16, SIGNED 8]",
        typesOf("_Z1kPmP5long2x", 8, 8, 8));
    assertEquals(Host.IS_ARM ? "[UNSIGNED 1]" : "[SIGNED 1]", typesOf("_Z1kc", 1));
  }

  @Test
  void compiledCodeHasTheLongAndTheCharOfItsPlatform() {
    CudaImage image =
        CudaProgram.of("__global__ void k(long a, unsigned long* b, long2 c, char d, size_t e) {}")
            .compileToCubin(SM_90)
            .getImage();
    List<CudaType> types =
        image.getSignatures().values().iterator().next().getParameters().stream()
            .map(it -> it.type().getTarget().orElse(it.type()))
            .toList();
    long width = Host.IS_WINDOWS ? 4 : 8;
    assertEquals(
        List.of(width, width, 2 * width, 1L, 8L), types.stream().map(CudaType::getSize).toList());
    assertEquals(2 * width, types.get(2).getAlignment());
    assertEquals(
        Host.IS_ARM ? CudaType.Kind.UNSIGNED : CudaType.Kind.SIGNED, types.get(3).getKind());
  }
}
