package cudajvm.testing;

import cudajvm.CudaStream;
import cudajvm.graph.CudaExecutableGraph;
import cudajvm.graph.CudaGraph;

/** Checks that some work gives its result both when it is queued and when a graph repeats it. */
public final class Replay {
  private Replay() {}

  /** {@code reset} gives the inputs and outputs their first values, before each run. */
  public static void directlyAndFromGraph(
      CudaStream stream, Runnable reset, Runnable work, Runnable check) {
    reset.run();
    work.run();
    check.run();
    try (CudaGraph graph = CudaGraph.capture(stream, capture -> work.run());
        CudaExecutableGraph executable = graph.instantiate()) {
      for (int run = 0; run < 2; run++) {
        reset.run();
        executable.launch(stream);
        check.run();
      }
    }
  }
}
