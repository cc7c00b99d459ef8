package cudajvm;

import static cudajvm.testing.Checks.assertFails;
import static cudajvm.testing.Checks.assertMentions;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import cudajvm.compile.CudaProgram;
import cudajvm.graph.CudaOperation;
import cudajvm.testing.DeviceTest;
import cudajvm.testing.Kernels;
import cudajvm.testing.OnBoth;
import cudajvm.testing.OnGpu;
import java.util.ArrayList;
import java.util.List;
import java.util.logging.Logger;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/**
 * Launches are checked against signatures. The kernels are PTX, which the stand-in can load too.
 */
@OnBoth
class ArgumentTypesTest extends DeviceTest {
  private static final String SOURCE =
      """
      #include <cuda_fp16.h>
      struct Body { float mass, radius; double age; };
      struct Span { const Body* bodies; int n; };
      __constant__ float factors[4];
      __device__ Body first;
      extern "C" {
      __global__ void axpy(int n, float a, const float* x, float* y) {}
      __global__ void sized(float* x, size_t n, double scale) {}
      __global__ void wide(float4* x, void* any, half h) {}
      __global__ void byValue(Body body) {}
      __global__ void all(Body* bodies) {}
      __global__ void span(Span span) {}
      }
      """;

  private final List<String> warnings = new ArrayList<>();
  private CudaModule module;
  private CudaFloats floats;
  private CudaDoubles doubles;

  private record Body(float mass, float radius, double age) {}

  private record Swapped(float radius, float mass, double age) {}

  private record Narrow(float mass, float radius, float age) {}

  private record Partial(float mass, float radius) {}

  private record Span(CudaRecords<Body> bodies, int n) {}

  private record WrongSpan(CudaRecords<Swapped> bodies, int n) {}

  @BeforeEach
  void loadAndListen() {
    module = keep(CudaProgram.of(SOURCE).compileToPtx(CudaTarget.of(7, 5)).load(gpu));
    floats = keep(CudaFloats.allocate(gpu, 8));
    doubles = keep(CudaDoubles.allocate(gpu, 8));
    Logger logger = Logger.getLogger("cudajvm");
    logger.setFilter(record -> !warnings.add(record.getMessage()));
    keep(() -> logger.setFilter(null));
  }

  private void launch(String kernel, Object... arguments) {
    module.getFunction(kernel).launch(ONE, arguments);
  }

  private void assertRefused(String phrase, String kernel, Object... arguments) {
    CudaFunction function = module.getFunction(kernel);
    assertFails(IllegalArgumentException.class, () -> function.launch(ONE, arguments), phrase);
    assertFails(IllegalArgumentException.class, () -> function.prepare(ONE, arguments), phrase);
    assertFails(
        IllegalArgumentException.class,
        () -> CudaOperation.launch(function, ONE, arguments),
        phrase);
  }

  @Test
  void anIntegerForAFloatIsRefused() {
    assertEquals(
        "axpy(int n, float a, const float* x, float* y)",
        module.getFunction("axpy").getSignature().orElseThrow().toString());
    CudaLaunch prepared = module.getFunction("axpy").prepare(ONE, 1, 2f, floats, floats);
    assertRefused(
        "axpy: argument 1 (float a) was given the int 2. Write 2f", "axpy", 1, 2, floats, floats);
    assertRefused("the int -1", "axpy", 1, -1, floats, floats);
    assertRefused("(double scale) was given the long 3", "sized", floats, 1L, 3L);
    assertFails(
        IllegalArgumentException.class, () -> prepared.set(1, 3), "(float a) was given the int 3");
    assertFails(
        IllegalArgumentException.class,
        () -> prepared.set(2, doubles),
        "(const float* x) was given a CudaDoubles");
    assertEquals(List.of(1, 2f, floats, floats), prepared.getArguments());
    prepared.set(1, 0);
    assertFails(IllegalArgumentException.class, () -> prepared.set(1, 3), "the int 3");
  }

  @Test
  void whatCouldBeMeantPassesAndIsLoggedOnce() {
    launch("axpy", 0f, 0, null, doubles.asBytes());
    launch("sized", floats.asBytes().getAddress(), floats.asBytes(), 0L);
    launch("wide", floats, doubles, (short) 1);
    launch(
        "wide", keep(CudaRecords.allocate(gpu, CudaVectors.Float4.class, 1)), null, CudaHalf.of(1));
    launch("byValue", CudaStruct.of(1L, 2L));
    assertEquals(List.of(), warnings);
    for (int i = 0; i < 3; i++) {
      launch("axpy", 1f, Float.floatToRawIntBits(2f), floats, floats);
    }
    assertEquals(2, warnings.size());
    assertMentions(
        warnings.toString(), "argument 0 (int n) was given the float 1.0", "argument 1 (float a)");
  }

  @Test
  void aTypedBufferMustFitItsPointer() {
    launch("axpy", 1, 2f, floats, floats);
    assertRefused("argument 3 (float* y) was given a CudaDoubles", "axpy", 1, 2f, floats, doubles);
    assertRefused("a CudaInts", "axpy", 1, 2f, floats, CudaInts.view(floats.asBytes()));
    assertRefused("a CudaBytes", "axpy", 1, 2f, floats, CudaBytes.view(floats.asBytes()));
    assertRefused(
        "(size_t n) was given a CudaFloats. The kernel takes no pointer", "sized", 8L, floats, 1d);
    launch("wide", floats.slice(4), null, CudaHalf.of(1));
    assertRefused("multiple of 16 bytes", "wide", floats.slice(1), null, CudaHalf.of(1));
    assertRefused("(__half h) was given a CudaBfloat16", "wide", floats, null, CudaBfloat16.of(1));
    assertRefused("a CudaFloats", "all", floats);
  }

  @Test
  void aRecordNamesTheFirstFieldThatDiffers() {
    CudaRecords<Body> bodies = keep(CudaRecords.allocate(gpu, Body.class, 1));
    CudaRecords<Swapped> swapped = keep(CudaRecords.allocate(gpu, Swapped.class, 1));
    launch("byValue", new Body(1, 2, 3));
    launch("all", bodies);
    launch("span", new Span(bodies, 1));
    assertRefused(
        "It has float age at byte 8, where the kernel has double age at byte 8",
        "byValue",
        new Narrow(1, 2, 3));
    assertRefused("It lacks the kernel's double age at byte 8", "byValue", new Partial(1, 2));
    assertRefused(
        "a CudaRecords<Swapped>. It has float radius at byte 0, where the kernel has float mass",
        "all",
        swapped);
    assertRefused("It has Swapped* bodies at byte 0", "span", new WrongSpan(swapped, 1));
    assertRefused("Argument 0 of byValue must have 16 bytes", "byValue", 1L);
  }

  @Test
  @OnGpu
  void aViewOfAVariableIsCheckedToo() {
    CudaGlobal factors = module.getGlobal("factors");
    assertEquals("float[4]", factors.getType().orElseThrow().toString());
    CudaFloats.view(factors).fill(2);
    assertArrayEquals(new float[] {2, 2, 2, 2}, CudaFloats.view(factors).toArray());
    assertFails(
        IllegalArgumentException.class,
        () -> CudaDoubles.view(factors),
        "factors is of the type float[4]",
        "double");
    assertEquals(1, CudaRecords.view(module.getGlobal("first"), Body.class).getLength());
    assertFails(
        IllegalArgumentException.class,
        () -> CudaRecords.view(module.getGlobal("first"), Swapped.class),
        "float radius at byte 0");
  }

  @Test
  void otherCodeHasTheSignatureOfItsNameOrOfItsPtx() {
    String parameters = "(.param .f32 a, .param .u64 x) { ret; }\n";
    module =
        load(
            CudaImage.of(
                Kernels.HEADER
                    + ".visible .entry _Z1kfPKd"
                    + parameters
                    + ".visible .entry plain"
                    + parameters
                    + ".visible .entry _Z4liari"
                    + parameters));
    assertRefused("k: argument 1 (const double*) was given a CudaFloats", "_Z1kfPKd", 1f, floats);
    assertRefused("plain: argument 0 (float) was given the int 2", "plain", 2, floats);
    launch("plain", 2f, floats);
    launch("_Z4liari", 2f, doubles);
  }
}
