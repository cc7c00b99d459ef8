package cudajvm.compile;

import static cudajvm.compile.Sources.CALLEE;
import static cudajvm.compile.Sources.CALLER;
import static cudajvm.compile.Sources.DEFAULTS;
import static cudajvm.compile.Sources.RELOCATABLE;
import static cudajvm.compile.Sources.SM_80;
import static cudajvm.compile.Sources.STORE;
import static cudajvm.compile.Sources.WHOLE;
import static cudajvm.compile.Sources.program;
import static cudajvm.testing.Checks.assertMentions;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;

import cudajvm.CudaBuffer;
import cudajvm.CudaGrid;
import cudajvm.CudaImage;
import cudajvm.CudaLinker;
import cudajvm.CudaModule;
import cudajvm.CudaTarget;
import cudajvm.testing.ChildJvm;
import cudajvm.testing.DeviceTest;
import cudajvm.testing.Kernels;
import cudajvm.testing.OnGpu;
import java.nio.file.Path;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What this package makes, run on a GPU. */
@OnGpu
class RunCompiledTest extends DeviceTest {
  private final CudaTarget target = gpu.getComputeCapability();

  private int run(CudaModule module, String kernel, Object... more) {
    CudaBuffer out = allocate(4);
    keep(module)
        .getFunction(kernel)
        .launch(ONE, Stream.concat(Stream.of(out), Stream.of(more)).toArray());
    return ints(out)[0];
  }

  @Test
  void sourceRunsAsTheDevicesCubinAlsoFromTheCache(@TempDir Path folder) {
    CudaProgram program = WHOLE.withCache(CudaCompileCache.at(folder));
    assertEquals(4711, run(program.load(gpu), "k"));
    CudaCompilation again = program.compileFor(gpu);
    assertEquals(
        List.of(true, CudaImage.Kind.CUBIN, target),
        List.of(again.isFromCache(), again.getImage().getKind(), again.getTarget()));
    assertEquals(4711, run(again.load(gpu), "k"));
    assertEquals(4711, run(WHOLE.compileToPtx(CudaTarget.of(7, 5)).load(gpu), "k"));
  }

  @Test
  void theTutorialRuns() throws Exception {
    assertMentions(
        new ChildJvm().run("cudajvm.examples.FirstSteps"),
        "squared 1000000 numbers",
        "the same result");
  }

  @Test
  void templatesAndVariablesAreFoundByTheirExpressions() {
    String source =
        "namespace ns { __device__ int factor; template <class T> __global__ void scale(T* x) {"
            + " x[threadIdx.x] *= factor; } }";
    CudaModule module =
        keep(
            program(source)
                .withName("ns::scale<float>")
                .withName("ns::scale<int>")
                .withName("&ns::factor")
                .load(gpu));
    module.getGlobal("&ns::factor").fillInt(3);
    CudaBuffer floats = keep(CudaBuffer.of(gpu, new float[] {0.5f, 2}));
    CudaBuffer ints = keep(CudaBuffer.of(gpu, new int[] {5, 7}));
    module.getFunction("ns::scale<float>").launch(CudaGrid.of(1, 2), floats);
    module.getFunction("ns::scale<int>").launch(CudaGrid.of(1, 2), ints);
    float[] scaled = new float[2];
    floats.copyTo(scaled);
    assertArrayEquals(new float[] {1.5f, 6}, scaled);
    assertArrayEquals(new int[] {15, 21}, ints(ints));
    assertSame(module.getFunction("_ZN2ns5scaleIfEEvPT_"), module.getFunction("ns::scale<float>"));
  }

  @Test
  void halfPrecisionRoundsAsItShould() {
    String source =
        """
        #include <cuda_fp16.h>
        #include <cooperative_groups.h>
        extern "C" __global__ void k(int* out, float a, float b) {
          cooperative_groups::this_thread_block().sync();
          *out = __half2int_rn(__hadd(__float2half(a), __float2half(b)));
        }
        """;
    assertEquals(2052, run(program(source).load(gpu), "k", 2048f, 3f));
  }

  @Test
  void twoSourcesRunAfterAnLtoLink() {
    CudaLtoLinker linker =
        CudaLtoLinker.create(target)
            .add(CALLER.withName("plus<100>").compileToLtoIr(target))
            .add(CALLEE.compileToLtoIr(target));
    assertEquals(42, run(linker.linkToCubin().load(gpu), "callTriple", 14));
    assertEquals(142, run(linker.linkToCubin().load(gpu), "plus<100>", 14));
    assertEquals(42, run(linker.linkToPtx().load(gpu), "callTriple", 14));
  }

  @ParameterizedTest
  @ValueSource(strings = {"callee.ptx", "callee.cubin", "callee.fatbin", "callee.o", "callee.a"})
  void bothLinkersJoinCompiledSourceWithEveryKind(String name) {
    CudaImage linked =
        keep(CudaLinker.create(gpu))
            .add(CALLER.withOptions(RELOCATABLE).compileFor(gpu).getImage())
            .add(Kernels.image(name))
            .complete();
    assertEquals(42, run(CudaModule.load(gpu, linked), "callTriple", 14));
    CudaLtoLinker lto =
        CudaLtoLinker.create(target).add(CALLER.compileToLtoIr(target)).add(Kernels.image(name));
    assertEquals(42, run(lto.linkToCubin().load(gpu), "callTriple", 14));
  }

  @ParameterizedTest
  @EnumSource(CudaFatbinOptions.Compression.class)
  void aFatbinRunsUnderEachCompression(CudaFatbinOptions.Compression compression) {
    IntFunction<CudaProgram> storing =
        value -> program(STORE).withOptions(DEFAULTS.withDefine("VALUE", value));
    for (boolean all : List.of(false, compression != CudaFatbinOptions.Compression.NONE)) {
      CudaFatbinBuilder builder =
          CudaFatbinBuilder.create(
              CudaFatbinOptions.defaults().withCompression(compression).withCompressAll(all));
      CudaTarget other = target.getMajor() == 8 ? CudaTarget.of(9, 0) : SM_80;
      builder
          .add(storing.apply(1).compileToCubin(other))
          .add(storing.apply(2).compileToPtx(CudaTarget.of(7, 5)));
      assertEquals(2, run(CudaModule.load(gpu, builder.build()), "k"));
      builder.add(storing.apply(3).compileToCubin(target));
      assertEquals(3, run(CudaModule.load(gpu, builder.build()), "k"));
    }
  }
}
