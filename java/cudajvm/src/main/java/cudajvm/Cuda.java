package cudajvm;

import cudajvm.internal.Native;
import cudajvm.internal.NativeLibrary;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * Whether CUDA can be used here. The first call starts the driver, and its answer never changes.
 */
public final class Cuda {
  private Cuda() {}

  /** Whether there is a usable driver and at least one device. Never throws. */
  public static boolean isAvailable() {
    return getUnavailableReason().isEmpty();
  }

  /**
   * Says what is missing, in words for the user: the driver, a recent enough driver, a device, or
   * this library's native part. Empty if CUDA is available. Never throws.
   */
  public static Optional<String> getUnavailableReason() {
    try {
      getDriverVersion();
      return Optional.empty();
    } catch (CudaException | UnsatisfiedLinkError e) {
      return Optional.of(String.valueOf(e.getMessage()));
    }
  }

  /** The devices in the order of their ordinals; none if CUDA is not available. Never throws. */
  public static List<CudaDevice> getDevices() {
    int count = isAvailable() ? Native.systemDeviceCount() : 0;
    return IntStream.range(0, count).mapToObj(CudaDevice::get).toList();
  }

  /**
   * The newest CUDA version that the driver supports, as 1000 × major + 10 × minor.
   *
   * @throws CudaException if CUDA is not available
   */
  public static int getDriverVersion() {
    NativeLibrary.require();
    return Native.systemDriverVersion();
  }

  /** The version of cudajvm, such as "1.2.3". It needs no driver. */
  public static String getLibraryVersion() {
    NativeLibrary.require();
    return Native.libraryVersion();
  }
}
