package cudajvm.compute;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import cudajvm.compute.internal.translate.Bodies;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Pipelines with no driver. */
class PipelineOnJvmTest extends PipelineContract {
  @Override
  CudaCompute compute() {
    return CudaCompute.onJvm();
  }

  @Test
  void thereIsNoDeviceForABuffer() {
    assertThrows(IllegalStateException.class, () -> compute().range(1).toBuffer());
  }

  @Test
  void theBuildFindsTheRefusedFunctionsAndNoOthers() {
    List<String> found = Bodies.refusalsIn(PipelineContract.class);
    assertEquals(3, found.size(), found.toString());
    assertTrue(
        found.stream()
            .allMatch(it -> it.matches("(?s)PipelineContract.java:\\d+: error: .*Math.random.*")));
  }
}
