package cudajvm.spark;

import cudajvm.Cuda;
import cudajvm.CudaDevice;
import cudajvm.CudaDeviceAttribute;
import java.util.Comparator;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Between Spark's addresses of GPUs, which are whatever discovery printed, and CUDA's ordinals. */
final class Addresses {
  private static final String UUID_PREFIX = "GPU-";

  /** A device that this process can see. {@code pciPlace} sorts as nvidia-smi's indices do. */
  record Gpu(int ordinal, UUID uuid, long pciPlace) {
    static Gpu of(CudaDevice device) {
      long place =
          (long) device.getAttribute(CudaDeviceAttribute.PCI_DOMAIN_ID) << 16
              | device.getAttribute(CudaDeviceAttribute.PCI_BUS_ID) << 8
              | device.getAttribute(CudaDeviceAttribute.PCI_DEVICE_ID);
      return new Gpu(device.getOrdinal(), device.getUuid(), place);
    }

    /** As nvidia-smi prints it. It means the same GPU in every process. */
    String address() {
      return UUID_PREFIX + uuid;
    }
  }

  private Addresses() {}

  /** Throws if there is no driver or no device. */
  static List<Gpu> visible() {
    Cuda.getUnavailableReason()
        .ifPresent(
            reason -> {
              throw new IllegalStateException("This Spark process has no GPU. " + reason);
            });
    return Cuda.getDevices().stream().map(Gpu::of).toList();
  }

  /** {@code mask} is the value of CUDA_VISIBLE_DEVICES, if that is set. */
  static int ordinalOf(String address, @Nullable String mask, List<Gpu> gpus) {
    List<Gpu> found = candidates(address, mask, gpus);
    if (found.size() != 1) {
      throw new IllegalStateException(
          "Spark assigned the GPU \"%s\", but this executor sees %s%s. Set %s, whose addresses are UUIDs"
              .formatted(
                  address,
                  gpus.stream().map(Gpu::address).toList(),
                  mask == null ? "" : " through CUDA_VISIBLE_DEVICES=" + mask,
                  CudaDiscovery.SETTING));
    }
    return found.get(0).ordinal;
  }

  private static List<Gpu> candidates(String address, @Nullable String mask, List<Gpu> gpus) {
    if (address.startsWith(UUID_PREFIX)) {
      return gpus.stream().filter(it -> it.address().startsWith(address)).toList();
    } else if (mask != null) {
      List<String> entries = Stream.of(mask.split(",", -1)).map(String::strip).toList();
      int position = entries.indexOf(address);
      // A mask of one UUID is how a container is given its GPU, whatever the index is outside.
      boolean isIsolated = entries.size() == 1 && !isIndex(entries.get(0));
      return gpus.stream().filter(it -> isIsolated || it.ordinal == position).toList();
    }
    // CUDA puts the fastest GPU first, but nvidia-smi counts along the PCI bus.
    return gpus.stream()
        .sorted(Comparator.comparingLong(Gpu::pciPlace))
        .skip(isIndex(address) ? Integer.parseInt(address) : gpus.size())
        .limit(1)
        .toList();
  }

  private static boolean isIndex(String address) {
    return address.matches("[0-9]{1,9}");
  }
}
