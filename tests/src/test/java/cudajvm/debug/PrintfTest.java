package cudajvm.debug;

import static cudajvm.testing.Checks.assertMentions;

import cudajvm.CudaDevice;
import cudajvm.CudaGrid;
import cudajvm.CudaModule;
import cudajvm.compile.CudaProgram;
import cudajvm.testing.ChildJvm;
import cudajvm.testing.OnGpu;
import org.junit.jupiter.api.Test;

@OnGpu
class PrintfTest {
  @Test
  void inDebugModeAKernelHasPrintedWhenItsLaunchReturns() throws Exception {
    assertMentions(
        new ChildJvm().flags("-Dcudajvm.debug=true").run(PrintfTest.class), "got 7\nlaunched\n");
  }

  public static void main(String[] args) {
    CudaProgram program =
        CudaProgram.of("__global__ void say(int n) { printf(\"got %d\\n\", n); }");
    try (CudaModule module = program.withName("say").load(CudaDevice.get(0))) {
      module.getFunction("say").launch(CudaGrid.of(1, 1), 7);
      System.out.println("launched");
    }
  }
}
