package cudajvm.examples;

import cudajvm.Cuda;
import cudajvm.CudaDevice;
import cudajvm.CudaFloats;
import cudajvm.CudaGrid;
import cudajvm.CudaPinnedBuffer;
import cudajvm.CudaStream;
import cudajvm.compute.CudaCompute;
import cudajvm.examples.kernels.Square;
import java.util.Arrays;

/**
 * The program of docs/first-steps.md: squares a million numbers in three ways, and checks each
 * result.
 */
public final class FirstSteps {
  private FirstSteps() {}

  /** Takes no arguments. */
  public static void main(String[] args) {
    if (!Cuda.isAvailable()) {
      System.out.println("This needs a GPU. " + Cuda.getUnavailableReason().orElseThrow());
      return;
    }
    CudaDevice gpu = CudaDevice.get(0);

    int n = 1_000_000;
    float[] input = new float[n];
    for (int i = 0; i < n; i++) {
      input[i] = i % 1000;
    }
    float[] output = new float[n];
    CudaCompute.on(gpu).forEach(n, i -> output[i] = input[i] * input[i]);

    for (int i = 0; i < n; i++) {
      if (output[i] != input[i] * input[i]) {
        throw new IllegalStateException("Element " + i + " is " + output[i]);
      }
    }
    System.out.println(gpu.getName() + " squared " + n + " numbers");

    CudaGrid grid = CudaGrid.covering(n, 256);

    try (Square kernels = Square.load(gpu);
        CudaFloats values = CudaFloats.of(gpu, input)) {
      kernels.square(grid, n, values);
      if (!Arrays.equals(values.toArray(), output)) {
        throw new IllegalStateException("The kernel gave another result");
      }
    }

    try (Square kernels = Square.load(gpu);
        CudaStream stream = CudaStream.create(gpu);
        CudaPinnedBuffer pinned = CudaPinnedBuffer.allocate(gpu, (long) Float.BYTES * n);
        CudaFloats values = CudaFloats.allocate(stream, n)) {
      CudaFloats host = CudaFloats.view(pinned);
      host.copyFrom(input);
      values.on(stream).queueCopyFrom(host);
      kernels.square(grid.on(stream), n, values);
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
