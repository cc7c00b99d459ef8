package com.ibm.cuda;

import cudajvm.internal.memory.HostViews;
import cudajvm.internal.support.DaemonThreads;
import java.nio.ByteBuffer;
import java.util.Optional;

/** What concerns all devices. */
public final class Cuda {
  private static final HostViews PINNED =
      new HostViews(new DaemonThreads("CUDA pinned buffer cleaner"));

  private Cuda() {}

  /** Any reason why CUDA cannot be used looks like a machine with no device. */
  static void require() throws CudaException {
    Optional<String> reason = cudajvm.Cuda.getUnavailableReason();
    if (reason.isPresent()) {
      throw new CudaException(CudaError.NoDevice, reason.get());
    }
  }

  /**
   * The number of GPUs that this process can see. It never throws.
   *
   * <p>CUDA function: {@code cuDeviceGetCount}.
   *
   * @return 0 if CUDA cannot be used
   */
  public static int getDeviceCount() throws CudaException {
    return cudajvm.Cuda.getDevices().size();
  }

  /**
   * The newest CUDA version that the driver supports.
   *
   * <p>CUDA function: {@code cuDriverGetVersion}.
   *
   * @return 1000 × major + 10 × minor
   * @throws CudaException with {@link CudaError#NoDevice} if CUDA cannot be used
   */
  public static int getDriverVersion() throws CudaException {
    require();
    return cudajvm.Cuda.getDriverVersion();
  }

  /**
   * The newest CUDA version that the driver supports, since no runtime library is loaded.
   *
   * <p>CUDA function: {@code cuDriverGetVersion}.
   *
   * @return 1000 × major + 10 × minor
   * @throws CudaException with {@link CudaError#NoDevice} if CUDA cannot be used
   */
  public static int getRuntimeVersion() throws CudaException {
    return getDriverVersion();
  }

  /**
   * Allocates a little-endian direct buffer of pinned memory, which devices copy at full speed. Its
   * content is undefined. The collector frees it once neither it nor any slice or view of it is
   * reachable.
   *
   * <p>CUDA function: {@code cuMemHostAlloc}.
   *
   * @param capacity in bytes
   * @throws IllegalArgumentException if the capacity is negative or above {@link Integer#MAX_VALUE}
   * @throws CudaException if that much cannot be pinned
   */
  public static ByteBuffer allocatePinnedHostBuffer(long capacity) throws CudaException {
    if (capacity < 0 || capacity > Integer.MAX_VALUE) {
      throw new IllegalArgumentException(String.valueOf(capacity));
    }
    require();
    return Family.RUNTIME.get(() -> PINNED.allocate(0, (int) capacity));
  }
}
