package cudajvm.examples;

import cudajvm.Cuda;
import cudajvm.CudaDevice;
import cudajvm.CudaFloats;
import cudajvm.CudaFunction;
import cudajvm.CudaGrid;
import cudajvm.CudaModule;
import cudajvm.CudaPinnedBuffer;
import cudajvm.CudaStream;
import cudajvm.compile.CudaProgram;
import java.util.Arrays;

/** The program of docs/first-steps.md: squares a million numbers twice, and checks each result. */
public final class FirstSteps {
  private FirstSteps() {}

  /** Takes no arguments. */
  public static void main(String[] args) {
    if (!Cuda.isAvailable()) {
      System.out.println("This needs a GPU. " + Cuda.getUnavailableReason().orElseThrow());
      return;
    }
    CudaDevice gpu = CudaDevice.get(0);

    String source =
        """
        extern "C" __global__ void square(int n, float* values) {
          int i = blockIdx.x * blockDim.x + threadIdx.x;
          if (i < n) values[i] *= values[i];
        }
        """;

    int n = 1_000_000;
    float[] input = new float[n];
    for (int i = 0; i < n; i++) {
      input[i] = i % 1000;
    }
    CudaGrid grid = CudaGrid.covering(n, 256);

    float[] output;
    try (CudaModule module = CudaProgram.of(source).load(gpu);
        CudaFloats values = CudaFloats.of(gpu, input)) {
      CudaFunction square = module.getFunction("square");
      square.launch(grid, n, values);
      output = values.toArray();
    }

    for (int i = 0; i < n; i++) {
      if (output[i] != input[i] * input[i]) {
        throw new IllegalStateException("Element " + i + " is " + output[i]);
      }
    }
    System.out.println(gpu.getName() + " squared " + n + " numbers");

    try (CudaModule module = CudaProgram.of(source).load(gpu);
        CudaStream stream = CudaStream.create(gpu);
        CudaPinnedBuffer pinned = CudaPinnedBuffer.allocate(gpu, (long) Float.BYTES * n);
        CudaFloats values = CudaFloats.allocate(stream, n)) {
      CudaFloats host = CudaFloats.view(pinned);
      host.copyFrom(input);
      values.on(stream).queueCopyFrom(host);
      module.getFunction("square").launch(grid.on(stream), n, values);
      values.on(stream).queueCopyTo(host);
      // This thread is free until here.
      stream.synchronize();
      if (!Arrays.equals(host.toArray(), output)) {
        throw new IllegalStateException("The stream gave another result");
      }
    }
    System.out.println("A stream gave the same result");
  }
}
