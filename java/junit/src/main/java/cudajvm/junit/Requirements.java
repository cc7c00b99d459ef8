package cudajvm.junit;

import cudajvm.Cuda;
import cudajvm.CudaDevice;
import cudajvm.CudaTarget;
import java.util.Comparator;
import java.util.Optional;

/** Whether this machine has the GPU that a test asks for. */
final class Requirements {
  private Requirements() {}

  /** What is missing, if anything. */
  static Optional<String> lack(CudaTest test) {
    // A wrong name must show on a machine with no GPU too.
    CudaTarget wanted = test.minimumTarget().isEmpty() ? null : CudaTarget.of(test.minimumTarget());
    if (!Cuda.isAvailable()) {
      return Cuda.getUnavailableReason().map(reason -> "There is no GPU. " + reason);
    } else if (test.device() >= Cuda.getDevices().size()) {
      return Optional.of(
          "It needs device %s, and the devices are only %s"
              .formatted(test.device(), Cuda.getDevices().size()));
    }
    CudaDevice device = CudaDevice.get(test.device());
    CudaTarget own = device.getComputeCapability();
    boolean isTooOld =
        wanted != null
            && Comparator.comparingInt(CudaTarget::getMajor)
                    .thenComparingInt(CudaTarget::getMinor)
                    .compare(own, wanted)
                < 0;
    return isTooOld
        ? Optional.of("It needs %s or later, and %s is %s".formatted(wanted, device.getName(), own))
        : Optional.empty();
  }
}
