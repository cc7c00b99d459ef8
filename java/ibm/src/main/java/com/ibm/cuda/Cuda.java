package com.ibm.cuda;

import cudajvm.internal.CollectedPinned;
import cudajvm.internal.DaemonThreads;
import java.nio.ByteBuffer;
import java.util.Optional;

/** What concerns all devices. */
public final class Cuda {
  private static final CollectedPinned PINNED =
      new CollectedPinned(new DaemonThreads("CUDA pinned buffer cleaner"));

  private Cuda() {}

  /** Any reason why CUDA cannot be used looks like a machine with no device. */
  static void require() throws CudaException {
    Optional<String> reason = cudajvm.Cuda.getUnavailableReason();
    if (reason.isPresent()) {
      throw new CudaException(CudaError.NoDevice, reason.get());
    }
  }

  /** The number of devices; 0 without usable CUDA. It never throws. */
  public static int getDeviceCount() throws CudaException {
    return cudajvm.Cuda.getDevices().size();
  }

  /** The CUDA version of the driver, as 1000 × major + 10 × minor. */
  public static int getDriverVersion() throws CudaException {
    require();
    return cudajvm.Cuda.getDriverVersion();
  }

  /** The same as {@link #getDriverVersion}, since no runtime library is loaded. */
  public static int getRuntimeVersion() throws CudaException {
    return getDriverVersion();
  }

  /**
   * A little-endian direct buffer that devices copy at full speed. Its content is undefined. The
   * collector frees it once neither it nor any slice or view of it is reachable.
   *
   * @throws IllegalArgumentException if the capacity is negative or above {@link Integer#MAX_VALUE}
   */
  public static ByteBuffer allocatePinnedHostBuffer(long capacity) throws CudaException {
    if (capacity < 0 || capacity > Integer.MAX_VALUE) {
      throw new IllegalArgumentException(String.valueOf(capacity));
    }
    require();
    return Family.RUNTIME.get(() -> PINNED.allocate(0, (int) capacity));
  }
}
