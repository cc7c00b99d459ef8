package cudajvm.examples;

import cudajvm.Cuda;
import cudajvm.CudaDevice;
import cudajvm.CudaDim;
import cudajvm.CudaDoubles;
import cudajvm.CudaFunction;
import cudajvm.CudaGrid;
import cudajvm.CudaInts;
import cudajvm.CudaLaunch;
import cudajvm.CudaModule;
import cudajvm.compile.CudaProgram;
import cudajvm.graph.CudaCondition;
import cudajvm.graph.CudaExecutableGraph;
import cudajvm.graph.CudaGraph;
import cudajvm.graph.CudaGraphBody;
import cudajvm.graph.CudaOperation;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;

/**
 * Finds the temperatures in a plate with one hot edge by Jacobi iteration. The whole loop, with its
 * test for convergence, is one graph, so the host takes no part until the end.
 */
public final class Jacobi {
  private static final int SIDE = 128;
  private static final double TOLERANCE = 1e-4;

  private static final String SOURCE =
      """
      struct Progress { int rounds; int moved; };

      extern "C" __global__ void sweep(const double* from, double* to, int side,
                                       double tolerance, Progress* progress) {
        int x = 1 + blockIdx.x * blockDim.x + threadIdx.x;
        int y = 1 + blockIdx.y * blockDim.y + threadIdx.y;
        if (x >= side - 1 || y >= side - 1) return;
        int i = y * side + x;
        to[i] = (from[i - 1] + from[i + 1] + from[i - side] + from[i + side]) / 4;
        if (fabs(to[i] - from[i]) > tolerance) progress->moved = 1;
      }

      extern "C" __global__ void decide(cudaGraphConditionalHandle again, Progress* progress) {
        cudaGraphSetConditional(again, progress->moved);
        *progress = {progress->rounds + 1, 0};
      }
      """;

  private static final CudaGrid GRID =
      CudaGrid.covering(CudaDim.of(SIDE - 2, SIDE - 2), CudaDim.of(32, 8));

  private Jacobi() {}

  /** Takes the file to write the graph to, or writes jacobi.dot. */
  public static void main(String[] args) throws IOException {
    if (!Cuda.isAvailable()) {
      System.out.println("This example needs a GPU. " + Cuda.getUnavailableReason().orElseThrow());
      return;
    }
    double[] start = new double[SIDE * SIDE];
    Arrays.fill(start, 0, SIDE, 100);
    double[] expected = start.clone();
    int rounds = solveOnCpu(expected);

    CudaDevice gpu = CudaDevice.get(0);
    try (CudaModule module = CudaProgram.of(SOURCE).load(gpu);
        CudaDoubles plate = CudaDoubles.of(gpu, start);
        CudaDoubles spare = CudaDoubles.of(gpu, start);
        CudaInts progress = CudaInts.of(gpu, new int[2]);
        CudaGraph graph = CudaGraph.create(gpu)) {
      CudaFunction sweep = module.getFunction("sweep");
      CudaLaunch there = sweep.prepare(GRID, plate, spare, SIDE, TOLERANCE, progress);
      CudaLaunch back = sweep.prepare(GRID, spare, plate, SIDE, TOLERANCE, progress);

      CudaCondition again = graph.createCondition(1);
      var reset = graph.add(CudaOperation.fill(progress, 0));
      CudaGraphBody body = graph.addWhile(again, reset).getOperation().getBody();
      var first =
          body.add(CudaOperation.launch(sweep, GRID, plate, spare, SIDE, TOLERANCE, progress));
      var second =
          body.add(
              CudaOperation.launch(sweep, GRID, spare, plate, SIDE, TOLERANCE, progress), first);
      body.add(
          CudaOperation.launch(module.getFunction("decide"), CudaGrid.of(1, 1), again, progress),
          second);
      Path file =
          Files.writeString(Path.of(args.length > 0 ? args[0] : "jacobi.dot"), graph.toDot());

      int[] state = new int[2];
      double asGraph;
      try (CudaExecutableGraph executable = graph.instantiate()) {
        executable.upload(gpu.getDefaultStream());
        asGraph = timeAndCheck(plate, start, expected, executable::launch);
      }
      progress.copyTo(state);
      if (state[0] != rounds) {
        throw new AssertionError("The graph took " + state[0] + " rounds, and the CPU " + rounds);
      }
      double plain =
          timeAndCheck(
              plate,
              start,
              expected,
              () -> {
                do {
                  progress.fill(0);
                  there.launch();
                  back.launch();
                  progress.copyTo(state);
                } while (state[1] != 0);
              });
      System.out.printf(
          "%s: %d sweeps match the CPU. One graph: %.1f ms. Plain launches: %.1f ms, %.1f times as"
              + " long.%n",
          gpu.getName(), 2 * rounds, asGraph, plain, plain / asGraph);
      System.out.println("Wrote " + file.toAbsolutePath());
    }
  }

  private static double timeAndCheck(
      CudaDoubles plate, double[] start, double[] expected, Runnable solve) {
    plate.copyFrom(start);
    long before = System.nanoTime();
    solve.run();
    plate.getDevice().synchronize();
    double millis = (System.nanoTime() - before) / 1e6;
    double[] found = plate.toArray();
    if (!Arrays.equals(found, expected)) {
      throw new AssertionError(
          "Cell " + Arrays.mismatch(found, expected) + " differs from the CPU's");
    }
    return millis;
  }

  /** Returns the number of rounds, each of two sweeps. */
  private static int solveOnCpu(double[] plate) {
    double[] spare = plate.clone();
    int rounds = 0;
    boolean moved = true;
    for (; moved; rounds++) {
      moved = sweep(plate, spare);
      moved |= sweep(spare, plate);
    }
    return rounds;
  }

  private static boolean sweep(double[] from, double[] to) {
    boolean moved = false;
    for (int y = 1; y < SIDE - 1; y++) {
      for (int i = y * SIDE + 1; i < (y + 1) * SIDE - 1; i++) {
        to[i] = (from[i - 1] + from[i + 1] + from[i - SIDE] + from[i + SIDE]) / 4;
        moved |= Math.abs(to[i] - from[i]) > TOLERANCE;
      }
    }
    return moved;
  }
}
