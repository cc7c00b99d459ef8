package cudajvm.testing;

import cudajvm.Cuda;
import cudajvm.CudaDevice;

/** Names the card that a run uses, and fails if there is none. */
public final class RequireGpu {
  private RequireGpu() {}

  public static void main(String[] args) {
    if (!Cuda.isAvailable()) {
      System.err.println(Cuda.getUnavailableReason().orElseThrow());
      System.exit(1);
    }
    System.out.printf(
        "%s, CUDA %d, %d cores, Java %s%n",
        CudaDevice.get(0).getName(),
        Cuda.getDriverVersion(),
        Runtime.getRuntime().availableProcessors(),
        Runtime.version());
  }
}
