package cudajvm.blas;

import static cudajvm.junit.CudaAssertions.assertBufferEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import cudajvm.CudaDevice;
import cudajvm.CudaFaultException;
import cudajvm.CudaFloats;
import cudajvm.CudaFunction;
import cudajvm.CudaGrid;
import cudajvm.CudaModule;
import cudajvm.CudaStream;
import cudajvm.graph.CudaGraph;
import cudajvm.junit.CudaTest;
import cudajvm.testing.Kernels;
import cudajvm.testing.OnGpu;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeEach;

/** The first call of a process opens cuBLAS, and makes a handle. */
@OnGpu
class FirstCallTest {
  private CudaStream stream;
  private CudaFloats y;
  private Runnable product;

  @BeforeEach
  void prepare(CudaDevice gpu) {
    CudaFloats x = CudaFloats.of(gpu, new float[] {1, 2});
    y = CudaFloats.of(gpu, new float[1]);
    stream = CudaStream.createNonBlocking(gpu);
    product = () -> CudaBlas.on(stream).gemv(2, CudaMatrix.of(x, 1, 2), x, 0, y);
  }

  @CudaTest(ownJvm = true, debug = false)
  void itMayComeInACapture() {
    CudaGraph.capture(stream, capture -> product.run()).instantiate().launch(stream);
    assertBufferEquals(new float[] {10}, y, 0);
  }

  @CudaTest(ownJvm = true, debug = false)
  void itMayComeBesideACapture(CudaDevice gpu) {
    CudaGraph.capture(gpu, capture -> CompletableFuture.runAsync(product).join());
    assertBufferEquals(new float[] {10}, y, 0);
  }

  @CudaTest(ownJvm = true)
  void debugModeChangesNoResultAndAFaultKeepsItsOwnException(CudaDevice gpu) {
    product.run();
    assertBufferEquals(new float[] {10}, y, 0);
    CudaFunction put = CudaModule.load(gpu, Kernels.image("kernels.ptx")).getFunction("put");
    assertThrows(CudaFaultException.class, () -> put.launch(CudaGrid.of(1, 1), null, 0));
    assertThrows(CudaFaultException.class, product::run);
  }
}
