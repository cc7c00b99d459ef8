package cudajvm;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import cudajvm.blas.CudaMatrix;
import cudajvm.compile.CudaToolkit;
import cudajvm.compute.Oracles;
import cudajvm.fft.CudaFft;
import cudajvm.solver.CudaSolver;
import cudajvm.sparse.CudaSparse;
import cudajvm.sparse.CudaSparseMatrix;
import cudajvm.testing.ChildJvm;
import java.lang.reflect.Field;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LibrariesTest {
  static final class WithoutThem {
    public static void main(String[] args) {
      CudaDevice gpu = CudaDevice.get(0);
      try (CudaArena arena = CudaArena.create(gpu)) {
        CudaFloats x = arena.floats(new float[] {7});
        var a =
            arena.keep(
                CudaSparseMatrix.ofTriplets(gpu, 1, 1, new int[1], new int[1], new float[1]));
        for (Executable call :
            List.<Executable>of(
                () -> CudaFft.on(gpu).forward(x, arena.records(CudaComplex.class, 1)),
                () -> CudaSparse.on(gpu).spmv(a, x, arena.floats(1)),
                () -> CudaSolver.on(gpu).lu(CudaMatrix.of(x, 1, 1)))) {
          System.out.println(assertThrows(CudaException.class, call).getMessage());
        }
        System.out.println("The buffer has " + x.get(0));
      }
    }
  }

  @Test
  void aMissingOneFailsAloneAndNamesTheCommand() throws Exception {
    String output =
        new ChildJvm().driver("fakeDriver").flags("-Dcudajvm.toolkit=off").run(WithoutThem.class);
    for (String phrase :
        List.of(
            "install --cufft", "install --cusparse", "install --cusolver", "The buffer has 7")) {
      assertTrue(output.contains(phrase), output);
    }
  }

  @ParameterizedTest
  @CsvSource({
    "blas.DotInDouble, PTX",
    "cli.Diagnosis, KERNEL",
    "fft.Spectra, PTX",
    "graph.ConditionKernel, PTX",
    "internal.debug.ProbeTable, KERNEL",
    "solver.Pivots, PTX",
    "solver.Triangles, PTX",
    "sparse.SegmentProduct, PTX",
    "texture.Samples, PTX"
  })
  @EnabledOnOs(value = OS.LINUX, architectures = "amd64")
  void theKernelsThatAreWrittenInPtxAssemble(String owner, String name, @TempDir Path folder)
      throws Exception {
    Field code = Class.forName("cudajvm." + owner).getDeclaredField(name);
    code.setAccessible(true);
    Oracles.assertAssembles((String) code.get(null), folder);
  }

  @Test
  void anyLibraryOfTheToolkitIsFound() {
    assertTrue(Files.isRegularFile(CudaToolkit.findLibrary("curand").orElseThrow()));
    assertEquals(Optional.empty(), CudaToolkit.findLibrary("nothing"));
    assertThrows(IllegalArgumentException.class, () -> CudaToolkit.findLibrary("cu*"));
  }
}
