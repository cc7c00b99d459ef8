package cudajvm.internal.runtime;

import cudajvm.internal.bridge.Native;
import cudajvm.internal.support.Log;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Each device's pool for typed buffers. It is made on first need, and never closed. */
public final class DevicePool {
  // The values of CUdevice_attribute and CUmemPool_attribute.
  private static final int POOLS_SUPPORTED = 115;
  private static final int RELEASE_THRESHOLD = 4;
  private static final int RESERVED = 5;

  private static final Map<Integer, DevicePool> POOLS = new ConcurrentHashMap<>();

  private final @Nullable Handle handle;

  /** A buffer has been closed since the last wait, so its free may still be queued. */
  private volatile boolean mayHaveQueuedFrees;

  private DevicePool(@Nullable Handle handle) {
    this.handle = handle;
  }

  public static @Nullable DevicePool ifMade(int device) {
    return POOLS.get(device);
  }

  /**
   * {@code keeps} is the most unused bytes that it holds on to. If it cannot be made now, the
   * result has no handle, and the next call tries again.
   */
  public static DevicePool make(int device, long keeps) {
    if (Native.deviceAttribute(device, POOLS_SUPPORTED) == 0) {
      return POOLS.computeIfAbsent(device, unused -> new DevicePool(null));
    }
    try {
      return open(device, keeps);
    } catch (RuntimeException e) {
      // A pool reserves twice the device's memory in addresses, which may be lacking where memory
      // is not.
      if (!Opening.isOutOfMemory(e)) {
        throw e;
      }
      return new DevicePool(null);
    }
  }

  private static DevicePool open(int device, long keeps) {
    return Opening.open(
        device,
        HandleKind.MEMORY_POOL,
        () -> Native.poolCreate(device, /* isShared= */ true),
        handle -> {
          Native.poolSetAttribute(handle.id(), RELEASE_THRESHOLD, keeps);
          handle.ignoreLeak();
          DevicePool own = new DevicePool(handle);
          DevicePool first = POOLS.putIfAbsent(device, own);
          if (first != null) {
            handle.discard();
          }
          return Objects.requireNonNullElse(first, own);
        });
  }

  /** Null if plain memory must serve instead. */
  public @Nullable Handle handle() {
    return handle;
  }

  public static void recordClose(int device) {
    DevicePool pool = POOLS.get(device);
    if (pool != null) {
      pool.mayHaveQueuedFrees = true;
    }
  }

  /** Gives the memory of all closed buffers back to the driver. It may wait for their devices. */
  static void giveBack() {
    for (DevicePool pool : POOLS.values()) {
      try {
        pool.trim();
      } catch (RuntimeException e) {
        // A device that has faulted keeps its memory, and must not hide the caller's own failure.
        Log.warn("Could not give a device's pooled memory back", e);
      }
    }
  }

  private void trim() {
    if (handle != null && Native.poolAttribute(handle.id(), RESERVED) > 0) {
      Native.poolTrim(handle.id(), 0);
      if (mayHaveQueuedFrees && Native.poolAttribute(handle.id(), RESERVED) > 0) {
        mayHaveQueuedFrees = false;
        Waits.await(Native.deviceSynchronize(handle.device()));
        Native.poolTrim(handle.id(), 0);
      }
    }
  }
}
