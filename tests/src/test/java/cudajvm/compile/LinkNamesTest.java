package cudajvm.compile;

import static cudajvm.compile.Sources.DEFAULTS;
import static cudajvm.compile.Sources.NVCC;
import static cudajvm.compile.Sources.RELOCATABLE;
import static cudajvm.compile.Sources.SM_80;
import static cudajvm.compile.Sources.SM_90;
import static cudajvm.compile.Sources.TUNED;
import static cudajvm.testing.Checks.assertFails;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;

import cudajvm.CudaBuffer;
import cudajvm.CudaDevice;
import cudajvm.CudaException;
import cudajvm.CudaGrid;
import cudajvm.CudaImage;
import cudajvm.CudaLinker;
import cudajvm.CudaModule;
import cudajvm.CudaTarget;
import cudajvm.internal.toolkit.Machine;
import cudajvm.testing.ChildJvm;
import cudajvm.testing.DeviceTest;
import cudajvm.testing.Kernels;
import cudajvm.testing.OnBoth;
import cudajvm.testing.OnGpu;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Link names go wherever the image goes. */
class LinkNamesTest extends DeviceTest {
  private static final String KERNEL = "ns::tuned<ARCH>";

  private final CudaTarget target = gpu.getComputeCapability();
  private final CudaTarget other = target.getMajor() == 8 ? SM_90 : SM_80;
  private final int own = 10 * Machine.architecture(target);

  @TempDir Path folder;

  /** The kernel stores the architecture that it was compiled for. */
  private static int run(CudaDevice gpu, CudaImage image) {
    int[] result = new int[1];
    try (CudaModule module = CudaModule.load(gpu, CudaImage.of(image.toByteArray()));
        CudaBuffer out = CudaBuffer.of(gpu, result)) {
      module.getGlobal("&ns::total").fillInt(1);
      module.getFunction(KERNEL).launch(CudaGrid.of(1, 1), out);
      out.copyTo(result);
    }
    return result[0] - 1;
  }

  @Test
  @OnGpu
  void eachEntryOfAFatbinHasItsOwn() {
    CudaTarget oldest = CudaTarget.of(7, 5);
    assertEquals(own, run(gpu, TUNED.compileToFatbin(oldest, target, other, CudaTarget.of(12, 0))));
    CudaFatbinBuilder builder =
        CudaFatbinBuilder.create(CudaFatbinOptions.defaults().withCompressAll(true));
    assertEquals(
        750,
        run(gpu, builder.add(TUNED.compileToCubin(other)).add(TUNED.compileToPtx(oldest)).build()));
    assertEquals(own, run(gpu, TUNED.compileToCubin(target).getImage()));
    assertEquals(
        own,
        run(gpu, TUNED.withOptions(DEFAULTS.withDebugInfo(true)).compileToPtx(target).getImage()));
  }

  @Test
  @OnGpu
  void theySurviveBothLinkers() {
    CudaProgram relocatable = TUNED.withOptions(RELOCATABLE);
    for (CudaImage input :
        List.of(
            relocatable.compileToCubin(target).getImage(),
            relocatable.compileToPtx(target).getImage(),
            relocatable.compileToFatbin(other, target))) {
      assertEquals(
          own,
          run(
              gpu,
              keep(CudaLinker.create(gpu)).add(input).add(Kernels.image("callee.ptx")).complete()));
      assertEquals(own, run(gpu, CudaLtoLinker.create(target).add(input).linkToCubin().getImage()));
    }
    CudaLtoLinker lto =
        CudaLtoLinker.create(target)
            .add(CudaImage.of(TUNED.compileToLtoIr(target).getImage().toByteArray()));
    assertEquals(own, run(gpu, lto.linkToCubin().getImage()));
    assertEquals(own, run(gpu, lto.linkToPtx().getImage()));
  }

  static final class WithNoToolkit {
    public static void main(String[] args) throws IOException {
      assertTrue(CudaToolkit.getUnavailableReason().isPresent());
      System.out.print(LinkNamesTest.run(CudaDevice.get(0), CudaImage.read(Path.of(args[0]))));
      assertFalse(
          Pattern.compile("libnvrtc|libnvJitLink|libnvfatbin")
              .matcher(Files.readString(Path.of("/proc/self/maps")))
              .find());
    }
  }

  @Test
  @OnGpu
  void aTemplateRunsByNameFromAFileInAJvmWithNoToolkit() throws Exception {
    Path file = folder.resolve("tuned.fatbin");
    CudaTarget oldest = CudaTarget.of(7, 5);
    CudaFatbinBuilder.create()
        .add(TUNED.compileToCubin(target))
        .add(TUNED.compileToPtx(oldest))
        .build()
        .write(file);
    ChildJvm child = new ChildJvm().flags("-Dcudajvm.toolkit=off");
    assertEquals("" + own, child.run(WithNoToolkit.class, file.toString()));
    assertEquals(
        "750",
        child.environment("CUDA_FORCE_PTX_JIT", "1").run(WithNoToolkit.class, file.toString()));
    TUNED.withOptions(NVCC).compileToFatbin(other, target).write(file);
    assertEquals(
        "" + own,
        new ChildJvm().flags("-Dcudajvm.toolkit=off").run(WithNoToolkit.class, file.toString()));
  }

  @Test
  @OnBoth
  void aModuleTakesThemAndListsThemForAWrongName() {
    CudaModule module =
        keep(
            CudaModule.load(
                gpu, CudaImage.of(TUNED.compileToPtx(target).getImage().toByteArray())));
    assertSame(module.getFunction("_ZN2ns5tunedILi" + own + "EEEvPi"), module.getFunction(KERNEL));
    assertSame(module.getGlobal("&ns::total"), module.getGlobal("_ZN2ns5totalE"));
    assertFails(CudaException.class, () -> module.getFunction("ns::tuned<1>"), "are: " + KERNEL);
  }
}
