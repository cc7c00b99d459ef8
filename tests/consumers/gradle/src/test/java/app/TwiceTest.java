package app;

import cudajvm.CudaDevice;
import cudajvm.CudaException;
import cudajvm.CudaFloats;
import cudajvm.CudaGrid;
import cudajvm.CudaStream;
import cudajvm.algorithms.CudaAlgorithms;
import cudajvm.junit.CudaTest;
import static org.junit.jupiter.api.Assertions.assertThrows;

import static cudajvm.junit.CudaAssertions.assertBufferEquals;
import app.kernels.Twice;

class TwiceTest {
  @CudaTest
  void doublesEachValue(CudaDevice gpu, CudaStream stream) {
    try (Twice kernels = Twice.load(gpu);
        CudaAlgorithms algorithms = CudaAlgorithms.load(gpu);
        CudaFloats values = CudaFloats.of(gpu, new float[] {3, 1, 2})) {
      kernels.twice(CudaGrid.covering(3, 32).on(stream), 3, values);
      algorithms.on(stream).sort(values);
      assertBufferEquals(new float[] {2, 4, 6}, values, 1e-6);
    }
  }

  @CudaTest(ownJvm = true)
  void aLengthThatIsTooLargeIsFound(CudaDevice gpu) {
    try (Twice kernels = Twice.load(gpu);
        CudaFloats values = CudaFloats.of(gpu, new float[3])) {
      assertThrows(CudaException.class, () -> kernels.twice(CudaGrid.covering(4, 32), 4, values));
    }
  }
}
