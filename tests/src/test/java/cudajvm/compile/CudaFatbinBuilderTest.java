package cudajvm.compile;

import static cudajvm.compile.Sources.RELOCATABLE;
import static cudajvm.compile.Sources.SM_80;
import static cudajvm.compile.Sources.SM_90;
import static cudajvm.compile.Sources.TUNED;
import static cudajvm.compile.Sources.WHOLE;
import static cudajvm.compile.Sources.text;
import static cudajvm.testing.Checks.assertFails;
import static cudajvm.testing.Checks.assertMentions;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import cudajvm.CudaException;
import cudajvm.CudaImage;
import cudajvm.CudaTarget;
import cudajvm.compile.CudaFatbinOptions.Compression;
import cudajvm.internal.toolkit.TemporaryFolder;
import cudajvm.testing.Host;
import cudajvm.testing.Kernels;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CudaFatbinBuilderTest {
  private static final CudaFatbinOptions OPTIONS = CudaFatbinOptions.defaults();
  private static final CudaCompilation PTX = WHOLE.compileToPtx(SM_80);
  private static final CudaCompilation CUBIN = WHOLE.compileToCubin(SM_90);

  private final CudaFatbinBuilder builder = CudaFatbinBuilder.create();

  private static List<String> contents(CudaImage fatbin) {
    return CudaFatbinEntry.list(fatbin).stream()
        .map(it -> it.getKind() + " " + it.getTarget().orElseThrow())
        .toList();
  }

  /** The flags of the first entry, which nothing but NVIDIA's tools would otherwise read. */
  private static int flags(CudaFatbinOptions options) {
    byte[] bytes = CudaFatbinBuilder.create(options).add(PTX).build().toByteArray();
    return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN).getInt(16 + 40);
  }

  private static List<Boolean> compressed(CudaFatbinOptions options) {
    CudaImage fatbin = CudaFatbinBuilder.create(options).add(PTX).add(CUBIN).build();
    return CudaFatbinEntry.list(fatbin).stream().map(CudaFatbinEntry::isCompressed).toList();
  }

  @Test
  void holdsAndListsEveryKindForSeveralTargets() {
    builder
        .add(PTX)
        .add(CUBIN)
        .add(WHOLE.compileToCubin(CudaTarget.of("sm_90a")))
        .add(WHOLE.compileToCubin(CudaTarget.of("sm_100f")));
    CudaImage fatbin =
        builder
            .add(WHOLE.compileToLtoIr(SM_90))
            .addRelocatablePtx(Kernels.image("callee.o"))
            .build();
    assertEquals(
        List.of(
            "PTX sm_80",
            "CUBIN sm_90",
            "CUBIN sm_90a",
            "CUBIN sm_100f",
            "LTO_IR sm_90",
            "RELOCATABLE_PTX sm_75"),
        contents(fatbin));
    assertEquals(CUBIN.getImage().getSize(), CudaFatbinEntry.list(fatbin).get(1).getSize());
    assertEquals(fatbin, builder.build());
    assertEquals(List.of("CUBIN sm_90", "PTX sm_75"), contents(Kernels.image("kernels.fatbin")));
    assertFails(
        IllegalArgumentException.class, () -> CudaFatbinEntry.list(PTX.getImage()), "not a fatbin");
  }

  @Test
  void compressionCoversWhatItSays() {
    assertEquals(List.of(true, false), compressed(OPTIONS));
    assertEquals(List.of(true, true), compressed(OPTIONS.withCompressAll(true)));
    assertEquals(List.of(true, true), compressed(OPTIONS.withDebugInfo(true)));
    assertEquals(
        List.of(false, false),
        compressed(OPTIONS.withCompression(Compression.NONE).withDebugInfo(true)));
    assertEquals(0x2000, flags(OPTIONS.withCompression(Compression.SPEED)) & 0xF000);
    for (Compression mode : List.of(Compression.DEFAULT, Compression.SIZE, Compression.BALANCE)) {
      assertEquals(0x8000, flags(OPTIONS.withCompression(mode)) & 0xF000);
    }
  }

  @Test
  void eachOptionMarksTheEntriesAndTheLastValueWins() {
    assertEquals(Host.IS_WINDOWS ? 0x41 : 0x11, flags(OPTIONS.withCompression(Compression.NONE)));
    CudaFatbinOptions plain =
        OPTIONS.withCompression(Compression.NONE).withHost(CudaFatbinOptions.Host.LINUX);
    CudaFatbinOptions narrow = plain.withAddressSize(CudaFatbinOptions.AddressSize.BITS_32);
    CudaFatbinOptions openCl = plain.withLanguage(CudaFatbinOptions.Language.OPENCL);
    CudaFatbinOptions windows = plain.withHost(CudaFatbinOptions.Host.WINDOWS);
    assertEquals(
        List.of(0x11, 0x10, 0x19, 0x41, 0x13),
        Stream.of(plain, narrow, openCl, windows, plain.withDebugInfo(true))
            .map(it -> flags(it))
            .toList());
    assertEquals(0x11, flags(narrow.withAddressSize(CudaFatbinOptions.AddressSize.BITS_64)));
    assertEquals(0x11, flags(windows.withHost(CudaFatbinOptions.Host.LINUX)));
    assertEquals(0, flags(openCl.withLanguage(CudaFatbinOptions.Language.CUDA)) & 0x08);
  }

  @Test
  void contradictionsAreRefusedByName() {
    assertFails(
        IllegalArgumentException.class,
        () -> OPTIONS.withCompressAll(true).withCompression(Compression.NONE),
        "withCompressAll",
        "NONE");
    assertFails(
        IllegalArgumentException.class,
        () -> OPTIONS.withCompression(Compression.NONE).withCompressAll(true),
        "withCompressAll",
        "NONE");
    CudaFatbinBuilder narrow =
        CudaFatbinBuilder.create(OPTIONS.withAddressSize(CudaFatbinOptions.AddressSize.BITS_32));
    assertFails(IllegalArgumentException.class, () -> narrow.add(CUBIN), "BITS_32");
  }

  @Test
  void whatNvFatbinWouldAcceptWronglyIsRefused() {
    assertFails(IllegalStateException.class, builder::build, "no entry");
    assertFails(
        IllegalArgumentException.class,
        () -> builder.add(CUBIN).add(CUBIN),
        "already has CUBIN for sm_90");
    assertFails(
        IllegalArgumentException.class,
        () -> builder.add(Kernels.image("callee.fatbin"), SM_90),
        "not FATBIN");
    assertFails(
        IllegalArgumentException.class, () -> builder.addRelocatablePtx(PTX.getImage()), "OBJECT");
    assertFails(
        IllegalArgumentException.class,
        CudaFatbinBuilder.create().add(PTX.getImage(), SM_90)::build,
        "for sm_90 declares sm_80");
    assertFails(
        CudaException.class,
        CudaFatbinBuilder.create().add(CUBIN.getImage(), SM_80)::build,
        "sm_80",
        "ELF_ARCH_MISMATCH");
    assertFails(
        CudaException.class,
        builder
                .addRelocatablePtx(Kernels.image("callee.o"))
                .addRelocatablePtx(Kernels.image("callee.o"))
            ::build,
        "IDENTIFIER_REUSE");
  }

  @Test
  void anObjectWithNoRelocatablePtxIsRefused() {
    assertFails(
        IllegalArgumentException.class,
        builder.add(PTX).addRelocatablePtx(Kernels.image("whole.o"))::build,
        "no relocatable PTX");
  }

  @Test
  void aProgramBecomesAFatbinInOneCall() {
    CudaImage fatbin =
        TUNED.compileToFatbin(SM_80, CudaTarget.of("sm_90a"), SM_80, CudaTarget.of(7, 5));
    assertEquals(
        List.of("CUBIN sm_80", "CUBIN sm_90a", "CUBIN sm_75", "PTX sm_75", "PTX sm_80"),
        CudaFatbinEntry.list(fatbin).stream()
            .map(it -> it.getKind() + " " + it.getTarget().orElseThrow())
            .toList());
    assertFails(IllegalArgumentException.class, TUNED::compileToFatbin, "at least one target");
  }

  @Test
  void linkNamesSurviveAFatbinSerializationAndALink() throws Exception {
    CudaFatbinBuilder ltoIr =
        CudaFatbinBuilder.create()
            .add(TUNED.compileToLtoIr(SM_80))
            .add(TUNED.compileToLtoIr(SM_90));
    for (CudaImage fatbin :
        List.of(TUNED.withOptions(RELOCATABLE).compileToFatbin(SM_80, SM_90), ltoIr.build())) {
      ByteArrayOutputStream stored = new ByteArrayOutputStream();
      try (ObjectOutputStream stream = new ObjectOutputStream(stored)) {
        stream.writeObject(fatbin);
      }
      CudaImage read =
          (CudaImage)
              new ObjectInputStream(new ByteArrayInputStream(stored.toByteArray())).readObject();
      for (CudaTarget target : List.of(SM_80, SM_90)) {
        CudaCompilation linked = CudaLtoLinker.create(target).add(read).linkToCubin();
        assertEquals(TUNED.compileToPtx(target).getLinkNames(), linked.getLinkNames());
        assertMentions(text(linked), ".text." + linked.getLinkNames().get("ns::tuned<ARCH>"));
      }
    }
  }

  @Test
  void codeWithLinkNamesIsValidForNvidiasPrograms(@TempDir Path folder) throws IOException {
    assumeFalse(Host.IS_ARM && Host.IS_EMULATED, "qemu runs only the JVM, not its children");
    CudaProgram program = TUNED.withOptions(RELOCATABLE.withLineInfo(true));
    program.compileToPtx(SM_90).getImage().write(folder.resolve("a.ptx"));
    program.compileToCubin(SM_90).getImage().write(folder.resolve("a.cubin"));
    Path bin = Toolchain.of(CudaCompiler.NVCC).file().getParent();
    for (String run : List.of("ptxas a.ptx", "nvlink a.cubin")) {
      String[] words = run.split(" ", -1);
      Path output = folder.resolve(words[0] + ".cubin");
      assertEquals(
          Optional.of(""),
          TemporaryFolder.ask(
              List.of(
                  bin.resolve(words[0]).toString(),
                  "-arch=sm_90",
                  folder.resolve(words[1]).toString(),
                  "-o",
                  output.toString())));
      assertEquals(CudaImage.Kind.CUBIN, CudaImage.read(output).getKind());
    }
  }
}
