package cudajvm.compile;

import static cudajvm.compile.Sources.CALLEE;
import static cudajvm.compile.Sources.CALLER;
import static cudajvm.compile.Sources.SM_80;
import static cudajvm.compile.Sources.SM_90;
import static cudajvm.compile.Sources.WHOLE;
import static cudajvm.compile.Sources.ptx;
import static cudajvm.compile.Sources.text;
import static cudajvm.compile.Sources.write;
import static cudajvm.testing.Checks.assertFails;
import static cudajvm.testing.Checks.assertMentions;
import static cudajvm.testing.Checks.inParallel;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import cudajvm.CudaDevice;
import cudajvm.CudaException;
import cudajvm.CudaImage;
import cudajvm.CudaModule;
import cudajvm.CudaTarget;
import cudajvm.testing.ChildJvm;
import cudajvm.testing.Foreign;
import cudajvm.testing.Kernels;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Finding the libraries. Each case needs a process of its own, since they stay open. */
class CudaToolkitTest {
  private static final Path OLD = Path.of(System.getProperty("tests.oldToolkit"));
  private static final Path OLD_NVRTC = OLD.resolve("nvidia/cuda_nvrtc/lib");

  @TempDir Path folder;

  static final class Ask {
    public static void main(String[] args) {
      assertEquals(CudaToolkit.getUnavailableReason(), CudaToolkit.getUnavailableReason());
      System.out.print(
          CudaToolkit.getUnavailableReason()
              .orElseGet(
                  () -> {
                    assertMentions(ptx(WHOLE), "4711");
                    return CudaToolkit.getCompilerVersion();
                  }));
    }
  }

  /** Files that cannot be loaded hide any toolkit on this host's own library path. */
  private ChildJvm child(Object property, Object home) throws IOException {
    for (String stem : List.of("libnvrtc.so.", "libnvJitLink.so.", "libnvfatbin.so.")) {
      write(folder.resolve("hide/" + stem + 12), "");
      write(folder.resolve("hide/" + stem + 13), "");
    }
    write(folder.resolve("hide/libnvrtc-builtins.so.12.0"), "");
    return new ChildJvm()
        .flags("-Dcudajvm.toolkit=" + property)
        .environment("CUDA_HOME", home.toString())
        .environment(
            "LD_LIBRARY_PATH", folder.resolve("hide") + ":" + Foreign.nativeFolder("standIn"));
  }

  @Test
  void thePropertyComesBeforeCudaHomeAndThatBeforeTheSystem() throws Exception {
    String current = System.getProperty("cudajvm.toolkit");
    assertEquals("12.0", child(OLD, current).run(Ask.class));
    assertEquals(
        CudaToolkit.getCompilerVersion(),
        child(folder, current).environment("LD_LIBRARY_PATH", OLD_NVRTC.toString()).run(Ask.class));
    ChildJvm system = child("", "");
    Files.delete(folder.resolve("hide/libnvrtc.so.12"));
    assertEquals(
        "12.0",
        system
            .environment("LD_LIBRARY_PATH", OLD_NVRTC + ":" + folder.resolve("hide"))
            .run(Ask.class));
  }

  @Test
  void version13IsPreferredUnlessTheDriverIsOlder() throws Exception {
    Files.createSymbolicLink(folder.resolve("lib"), OLD_NVRTC);
    Files.createSymbolicLink(folder.resolve("lib64"), Tool.NVRTC.open().getParent());
    assertEquals(CudaToolkit.getCompilerVersion(), child(folder, "").run(Ask.class));
    assertEquals("12.0", child(folder, "").environment("STAND_IN_VERSION", "12040").run(Ask.class));
  }

  @Test
  void theBuiltinsAreFoundBesideTheLibraryOrNamed() throws Exception {
    Files.createSymbolicLink(folder.resolve("libnvrtc.so.12"), OLD_NVRTC.resolve("libnvrtc.so.12"));
    assertMentions(child(folder, "").run(Ask.class), "needs libnvrtc-builtins.so.12.0 beside it");
    String builtins = "libnvrtc-builtins.so.12.0";
    Files.createSymbolicLink(folder.resolve(builtins), OLD_NVRTC.resolve(builtins));
    assertEquals("12.0", child(folder, "").run(Ask.class));
  }

  static final class WithNothing {
    public static void main(String[] args) {
      CudaImage ptx = Kernels.image("callee.ptx");
      assertFails(
          CudaException.class,
          () -> ptx(WHOLE),
          "NVRTC was not found",
          "libnvrtc.so.13",
          "libnvrtc.so.12",
          "cudajvm.toolkit (/absent)",
          "CUDA_HOME (not set)",
          "pip install",
          "nvidia-cuda-nvrtc");
      assertFails(
          CudaException.class,
          CudaLtoLinker.create(SM_90).add(ptx)::linkToCubin,
          "nvidia-nvjitlink");
      assertFails(
          CudaException.class,
          CudaFatbinBuilder.create().add(ptx, SM_90)::build,
          "nvidia-nvfatbin");
      assertEquals(2, CudaFatbinEntry.list(Kernels.image("kernels.fatbin")).size());
      CudaModule.load(CudaDevice.get(0), ptx).close();
    }
  }

  @Test
  void aMissingLibrarySaysWhatWasTriedAndFailsAlone() throws Exception {
    assertEquals("", child("/absent", "").run(WithNothing.class));
  }

  static final class Link {
    public static void main(String[] args) {
      CudaLtoLinker linker = CudaLtoLinker.create(SM_80).add(CALLER.compileToLtoIr(SM_80));
      assertMentions(text(linker.add(CALLEE.compileToLtoIr(SM_80)).linkToCubin()), "callTriple");
    }
  }

  @Test
  void aLinkerWithOnlyVersionedSymbolsWorks() throws Exception {
    assertEquals("", child(OLD, "").run(Link.class));
  }

  static final class Terminate {
    public static void main(String[] args) throws Exception {
      CudaImage ptx = Kernels.image("callee.ptx");
      List<Runnable> firstUses =
          List.of(
              () -> ptx(WHOLE),
              CudaLtoLinker.create(SM_90).add(ptx)::linkToCubin,
              CudaFatbinBuilder.create().add(ptx, CudaTarget.of(7, 5))::build);
      inParallel(
          6,
          index -> {
            firstUses.get(index % 3).run();
            return null;
          });
      Runtime.getRuntime().addShutdownHook(new Thread(() -> Runtime.getRuntime().halt(0)));
      new ProcessBuilder("sh", "-c", "kill -TERM " + ProcessHandle.current().pid()).start();
      Thread.sleep(30_000);
      Runtime.getRuntime().halt(1);
    }
  }

  @Test
  void theJvmKeepsItsSignalHandlers() throws Exception {
    assertFalse(new ChildJvm().run(Terminate.class).contains("Exception"));
  }

  @Test
  void withNoGpuTheExampleStillWritesAndListsAFatbin() throws Exception {
    Path file = folder.resolve("out.fatbin");
    assertMentions(
        new ChildJvm().run(cudajvm.examples.FromSource.class, file.toString()),
        "PTX for sm_75",
        "CUBIN for sm_90",
        "needs a GPU");
    assertEquals(3, CudaFatbinEntry.list(CudaImage.read(file)).size());
  }
}
