package cudajvm.compile;

import static cudajvm.compile.Sources.CALLEE;
import static cudajvm.compile.Sources.CALLER;
import static cudajvm.compile.Sources.RELOCATABLE;
import static cudajvm.compile.Sources.SM_80;
import static cudajvm.compile.Sources.SM_90;
import static cudajvm.compile.Sources.WHOLE;
import static cudajvm.compile.Sources.program;
import static cudajvm.compile.Sources.ptx;
import static cudajvm.compile.Sources.text;
import static cudajvm.testing.Checks.assertFails;
import static cudajvm.testing.Checks.assertMentions;
import static cudajvm.testing.Checks.onAnotherThread;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;

import cudajvm.CudaException;
import cudajvm.CudaImage;
import cudajvm.testing.Kernels;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class CudaLtoLinkerTest {
  private static final CudaCompilation CALLER_IR = CALLER.compileToLtoIr(SM_90);
  private static final CudaCompilation CALLEE_IR = CALLEE.compileToLtoIr(SM_90);

  private final CudaLtoLinker linker = CudaLtoLinker.create(SM_90);

  @Test
  void aCallAcrossSourcesIsInlined() {
    String ptx = text(linker.add(CALLER_IR).add(CALLEE_IR).linkToPtx());
    assertMentions(ptx, ".entry callTriple", "mul.lo");
    assertFalse(ptx.contains("call.uni"));
    assertEquals(
        CudaImage.Kind.CUBIN, linker.setMaxRegisters(32).linkToCubin().getImage().getKind());
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"callee.ptx", "callee.sm_90.cubin", "callee.fatbin", "callee.o", "callee.a"})
  void everyKindLinksWithAndWithoutLtoIr(String name, @TempDir Path folder) throws IOException {
    assertMentions(
        text(linker.add(Kernels.image(name)).add(CALLER_IR).linkToCubin()), "callTriple");
    Path file = Files.write(folder.resolve(name), Kernels.bytes(name));
    assertMentions(
        text(CudaLtoLinker.create(SM_90).add(Kernels.image("caller.ptx")).add(file).linkToCubin()),
        "callTriple");
  }

  @Test
  void ltoIrInsideAFatbinIsUsed() {
    CudaImage fatbin = CudaFatbinBuilder.create().add(CALLER_IR).build();
    assertMentions(
        text(linker.add(fatbin).add(CudaFatbinBuilder.create().add(CALLEE_IR).build()).linkToPtx()),
        "callTriple");
  }

  @Test
  void aCubinThatWouldBeDroppedIsAnError() {
    assertFails(
        IllegalArgumentException.class,
        linker.add(CALLEE_IR).add(WHOLE.compileToCubin(SM_90))::linkToCubin,
        "input 2 is a cubin",
        "withRelocatableCode");
  }

  @ParameterizedTest
  @EnumSource(CudaFatbinOptions.Compression.class)
  void soIsOneInsideAFatbinHoweverItIsCompressed(CudaFatbinOptions.Compression compression) {
    CudaFatbinOptions options =
        CudaFatbinOptions.defaults()
            .withCompression(compression)
            .withCompressAll(compression != CudaFatbinOptions.Compression.NONE);
    Function<CudaProgram, CudaImage> pack =
        program ->
            CudaFatbinBuilder.create(options)
                .add(program.compileToCubin(SM_90))
                .add(program.compileToPtx(SM_80))
                .build();
    CudaImage linked = pack.apply(WHOLE);
    assertFails(
        IllegalArgumentException.class, linker.add(linked, "old")::linkToCubin, "old is a fatbin");
    assertMentions(text(CudaLtoLinker.create(SM_80).add(linked).linkToCubin()), ".text.k");
    assertMentions(
        text(
            CudaLtoLinker.create(SM_90)
                .add(pack.apply(WHOLE.withOptions(RELOCATABLE)))
                .linkToCubin()),
        ".text.k");
  }

  @ParameterizedTest
  @ValueSource(strings = {"whole.o", "whole.a"})
  void soIsAnObjectThatWasNotCompiledForLinking(String name) {
    assertFails(
        IllegalArgumentException.class,
        linker.add(Kernels.image(name))::linkToCubin,
        "no relocatable code");
  }

  @Test
  void aRefusedInputFailsTheLinkEveryTimeAndBlocksNoLaterOne() throws Exception {
    linker.add(Kernels.image("callee.ptx")).add(Kernels.image("caller.sm_75.cubin"), "too old");
    for (int i = 0; i < 2; i++) {
      assertFails(
          CudaException.class,
          linker::linkToCubin,
          "add too old to the link",
          "NVJITLINK_ERROR_INVALID_INPUT");
    }
    onAnotherThread(CudaLtoLinker.create(SM_90).add(Kernels.image("callee.ptx"))::linkToCubin);
  }

  @Test
  void failuresCarryTheLog() {
    assertFails(IllegalStateException.class, linker::linkToCubin, "no input");
    assertMentions(
        assertFails(CudaException.class, linker.add(CALLER_IR)::linkToCubin).getLog(), "triple");
    assertFails(
        CudaException.class,
        CudaLtoLinker.create(SM_90).add(CudaImage.of(Kernels.BROKEN))::linkToCubin,
        "line 12");
    assertMentions(
        assertFails(
                CudaException.class, linker.addRawOption("-nonsense")::linkToCubin, "start a link")
            .getLog(),
        "-nonsense");
    assertFails(
        IllegalArgumentException.class,
        linker.add(Kernels.image("callee.ptx"))::linkToPtx,
        "only LTO-IR");
    assertFails(IllegalArgumentException.class, () -> linker.addRawOption("-arch=sm_80"), "sm_90");
  }

  @Test
  void ptxNeedsNoNulEvenAtTheEndOfAPage() {
    String ptx = Kernels.HEADER + ".visible .entry k() { ret; }";
    for (int size : new int[] {4095, 4096, 1 << 20}) {
      CudaImage image = CudaImage.of(" ".repeat(size - ptx.length()) + ptx);
      assertMentions(text(CudaLtoLinker.create(SM_90).add(image).linkToCubin()), ".text.k");
    }
  }

  @Test
  void truncatedLtoIrIsAnException() {
    byte[] whole = CALLEE_IR.getImage().toByteArray();
    for (int size = 4; size < whole.length - 8; size += size < 64 ? 1 : 97) {
      CudaImage cut = CudaImage.of(Arrays.copyOf(whole, size));
      assertThrows(
          CudaException.class, CudaLtoLinker.create(SM_90).add(cut)::linkToCubin, size + " bytes");
    }
  }

  @Test
  void entriesThatWereCompressedTogetherAreCheckedLikeOthers() {
    assertFails(
        IllegalArgumentException.class,
        linker.add(Kernels.image("kernels.concat.fatbin"))::linkToCubin,
        "no relocatable code");
    byte[] damaged = Kernels.bytes("caller.concat.fatbin");
    Arrays.fill(damaged, damaged.length - 900, damaged.length - 800, (byte) 0xFF);
    assertFails(IllegalArgumentException.class, () -> CudaImage.of(damaged), "fatbin");
  }
}
