package cudajvm.algorithms;

import static org.junit.jupiter.api.Assertions.assertTrue;

import cudajvm.CudaImage;
import cudajvm.CudaTarget;
import cudajvm.compile.CudaFatbinEntry;
import java.util.Optional;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class TargetsTest {
  /**
   * A Jetson runs only cubins for its own target, but the driver compiles PTX for any later GPU.
   */
  @ParameterizedTest
  @EnumSource
  void everyGpuFromTuringOnHasPtx(Kernels.Source source) {
    CudaImage fatbin = CudaImage.ofResource(CudaAlgorithms.class, source.resource);
    assertTrue(
        CudaFatbinEntry.list(fatbin).stream()
            .anyMatch(
                it ->
                    it.getKind() == CudaFatbinEntry.Kind.PTX
                        && it.getTarget().equals(Optional.of(CudaTarget.of(7, 5)))));
  }
}
