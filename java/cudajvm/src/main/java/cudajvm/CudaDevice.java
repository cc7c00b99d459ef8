package cudajvm;

import cudajvm.internal.EarlyInitialization;
import cudajvm.internal.Flight;
import cudajvm.internal.Handle;
import cudajvm.internal.Native;
import cudajvm.internal.NativeLibrary;
import cudajvm.internal.Peers;
import cudajvm.internal.Waits;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;

/**
 * A GPU. There is one object for each, and nothing to close. All work uses the device's primary
 * context, which other CUDA libraries in the process share; the first call that needs it creates
 * it, which can take some hundred milliseconds.
 */
public final class CudaDevice {
  private static final Map<Integer, CudaDevice> DEVICES = new ConcurrentHashMap<>();
  private static final int PEER_ACCESS_ALREADY_ENABLED = 704;
  private static final int PEER_ACCESS_NOT_ENABLED = 705;

  private final int ordinal;
  private final CudaStream defaultStream;

  /** A resource of the device that has an adjustable size. */
  public enum Limit {
    /** Each GPU thread's stack, in bytes. */
    STACK_SIZE(0),
    /** The buffer of {@code printf} in kernels, in bytes. */
    PRINTF_FIFO_SIZE(1),
    /** The heap of {@code malloc} in kernels, in bytes. */
    MALLOC_HEAP_SIZE(2),
    /** How many launches made by kernels may be pending. */
    DEV_RUNTIME_PENDING_LAUNCH_COUNT(4),
    /** How much the L2 cache fetches at once, in bytes. */
    MAX_L2_FETCH_GRANULARITY(5),
    /** The part of the L2 cache that is set aside for persisting data, in bytes. */
    PERSISTING_L2_CACHE_SIZE(6);

    private final int code;

    Limit(int code) {
      this.code = code;
    }
  }

  private CudaDevice(int ordinal) {
    this.ordinal = ordinal;
    defaultStream = new CudaStream(Handle.defaultStream(ordinal));
  }

  /**
   * The device with this ordinal, counted from 0.
   *
   * @throws CudaException if there is no such device, or CUDA is not available; it says why
   * @throws UnsatisfiedLinkError if this library's native part cannot be loaded
   */
  public static CudaDevice get(int ordinal) {
    CudaDevice known = DEVICES.get(ordinal);
    if (known != null) {
      return known;
    }
    NativeLibrary.require();
    Native.deviceCheck(ordinal);
    EarlyInitialization.run();
    return DEVICES.computeIfAbsent(ordinal, CudaDevice::new);
  }

  /** The number that {@link #get} takes. */
  public int getOrdinal() {
    return ordinal;
  }

  /** The product's name. */
  public String getName() {
    return Native.deviceName(ordinal);
  }

  /** The identifier that {@code nvidia-smi -L} shows after "GPU-". */
  public UUID getUuid() {
    ByteBuffer bytes = ByteBuffer.wrap(Native.deviceUuid(ordinal));
    return new UUID(bytes.getLong(0), bytes.getLong(Long.BYTES));
  }

  /** The architecture, such as {@code sm_90} for compute capability 9.0. */
  public CudaTarget getComputeCapability() {
    return CudaTarget.of(
        getAttribute(CudaDeviceAttribute.COMPUTE_CAPABILITY_MAJOR),
        getAttribute(CudaDeviceAttribute.COMPUTE_CAPABILITY_MINOR));
  }

  /** The size of the device's memory, in bytes. */
  public long getTotalMemory() {
    return Native.deviceTotalMemory(ordinal);
  }

  /** How many bytes no process has allocated, at this moment. */
  public long getFreeMemory() {
    return Native.deviceFreeMemory(ordinal);
  }

  /**
   * Reads an attribute.
   *
   * @throws CudaException if the driver is older than the attribute
   */
  public int getAttribute(CudaDeviceAttribute attribute) {
    return getAttribute(attribute.code);
  }

  /**
   * Reads an attribute by its number in cuda.h, for those newer than this library.
   *
   * @throws CudaException if the driver does not know it
   */
  public int getAttribute(int attribute) {
    return Native.deviceAttribute(ordinal, attribute);
  }

  /** Reads a limit. */
  public long getLimit(Limit limit) {
    return Native.deviceLimit(ordinal, limit.code);
  }

  /**
   * Sets a limit, which the driver may round. Blocks until the device's queued work is done.
   *
   * @throws IllegalArgumentException if the value is negative
   */
  public void setLimit(Limit limit, long value) {
    if (value < 0) {
      throw new IllegalArgumentException(limit + " cannot be " + value);
    }
    Waits.awaitOutsideDriver(ordinal);
    Native.deviceSetLimit(ordinal, limit.code, value);
  }

  /** The preference of kernels that have none of their own. */
  public CudaCacheConfig getCacheConfig() {
    return CudaCacheConfig.values()[Native.deviceCacheConfig(ordinal)];
  }

  /** Sets the preference of kernels that have none of their own. */
  public void setCacheConfig(CudaCacheConfig config) {
    Native.deviceSetCacheConfig(ordinal, config.ordinal());
  }

  /** The least urgent stream priority, which is the highest number. */
  public int getLeastStreamPriority() {
    return Native.deviceStreamPriorities(ordinal)[0];
  }

  /** The most urgent stream priority, which is the lowest number. */
  public int getGreatestStreamPriority() {
    return Native.deviceStreamPriorities(ordinal)[1];
  }

  /** Whether {@link #enablePeerAccess} can work. */
  public boolean canAccessPeer(CudaDevice peer) {
    return Native.deviceCanAccessPeer(ordinal, peer.ordinal);
  }

  /**
   * Lets this device's kernels take the peer's buffers and globals as arguments, but not its
   * textures or the memory of its pools and graphs. Repeatable. Copies between devices work without
   * it.
   */
  public void enablePeerAccess(CudaDevice peer) {
    try {
      Native.deviceEnablePeerAccess(ordinal, peer.ordinal);
    } catch (CudaException e) {
      if (e.getCode() != PEER_ACCESS_ALREADY_ENABLED) {
        throw e;
      }
    }
  }

  /**
   * Undoes {@link #enablePeerAccess}. Repeatable. Blocks until this device's queued work is done.
   * Prepared launches and graphs that use the peer's memory then throw.
   */
  public void disablePeerAccess(CudaDevice peer) {
    try {
      Peers.disable(ordinal, peer.ordinal);
    } catch (CudaException e) {
      if (e.getCode() != PEER_ACCESS_NOT_ENABLED) {
        throw e;
      }
    }
  }

  /**
   * The stream of all work that names none: CUDA's legacy default stream. It waits for, and holds
   * back, every stream that is not non-blocking. Closing it does nothing.
   */
  public CudaStream getDefaultStream() {
    return defaultStream;
  }

  /**
   * Blocks until all work on the device is done, and first until its captures have ended. It
   * ignores interrupts, and keeps the thread's flag.
   *
   * @throws CudaFaultException if some of it faulted
   */
  public void synchronize() {
    try (Flight.Span span = Flight.waiting(ordinal, "device")) {
      Waits.await(Native.deviceSynchronize(ordinal));
    }
  }

  /**
   * Blocks until the device's captures have ended and all its work is done, or for at most {@code
   * timeout}. Giving up does not stop the work.
   *
   * @param timeout zero or less only looks
   * @return true if the work is done, and false if the time ran out
   * @throws InterruptedException if the thread is interrupted before or while it waits; that clears
   *     its flag
   * @throws CudaFaultException if work on the device has faulted
   * @since 0.2.0
   */
  public boolean synchronize(Duration timeout) throws InterruptedException {
    try (Flight.Span span = Flight.waiting(ordinal, "device")) {
      return Waits.await(() -> Native.deviceSynchronize(ordinal), timeout);
    }
  }

  /** The primary context's CUcontext, for other libraries. It is valid until the process ends. */
  public long getRawContext() {
    return Native.deviceContextHandle(ordinal);
  }

  @Override
  public String toString() {
    return "CudaDevice[" + ordinal + "]";
  }
}
