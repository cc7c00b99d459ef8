package cudajvm.internal.runtime;

import cudajvm.internal.bridge.Native;
import cudajvm.internal.support.Log;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** Each device's pool for typed buffers. It is made on first need, and never closed. */
public final class DevicePool {
  /** The value of a CUdevice_attribute. */
  private static final int POOLS_SUPPORTED = 115;

  /** A device that can have no pool has an empty entry. */
  private static final Map<Integer, Optional<Handle>> POOLS = new ConcurrentHashMap<>();

  private DevicePool() {}

  public static boolean isKnown(int device) {
    return POOLS.containsKey(device);
  }

  /**
   * Empty if plain memory must serve instead. If the pool cannot be made now, the next call tries
   * again.
   */
  public static Optional<Handle> of(int device) {
    Optional<Handle> known = POOLS.get(device);
    if (known != null) {
      return known;
    } else if (Native.deviceAttribute(device, POOLS_SUPPORTED) == 0) {
      return POOLS.computeIfAbsent(device, unused -> Optional.empty());
    }
    try {
      return open(device);
    } catch (RuntimeException e) {
      // A pool reserves twice the device's memory in addresses, which may be lacking where memory
      // is not.
      if (!Shortage.isOutOfMemory(e)) {
        throw e;
      }
      return Optional.empty();
    }
  }

  private static Optional<Handle> open(int device) {
    return Opening.open(
        device,
        HandleKind.MEMORY_POOL,
        () -> Native.poolCreate(device, /* isShared= */ true),
        handle -> {
          handle.ignoreLeak();
          Optional<Handle> own = Optional.of(handle);
          Optional<Handle> first = POOLS.putIfAbsent(device, own);
          if (first != null) {
            handle.discard();
          }
          return Objects.requireNonNullElse(first, own);
        });
  }

  /** Gives the unused memory of all back to the driver. It does not wait. */
  static void trimAll() {
    for (Optional<Handle> pool : POOLS.values()) {
      try {
        pool.ifPresent(it -> Native.poolTrim(it.id(), 0));
      } catch (RuntimeException e) {
        // A device that has faulted keeps its memory, and must not hide the caller's own failure.
        Log.warn("Could not give a device's pooled memory back", e);
      }
    }
  }
}
