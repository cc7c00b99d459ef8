package cudajvm;

import cudajvm.internal.EarlyInitialization;
import cudajvm.internal.bridge.Native;
import cudajvm.internal.bridge.NativeLibrary;
import cudajvm.internal.memory.Peers;
import cudajvm.internal.memory.PinnedHeap;
import cudajvm.internal.queue.Allocator;
import cudajvm.internal.queue.WorkQueue;
import cudajvm.internal.runtime.FailureScope;
import cudajvm.internal.runtime.FaultWatch;
import cudajvm.internal.runtime.Handle;
import cudajvm.internal.runtime.Waits;
import cudajvm.internal.support.Flight;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * A GPU. There is one object for each, and nothing to close. All work uses the device's primary
 * context, which other CUDA libraries in the process share; the first call that needs it creates
 * it, which can take some hundred milliseconds.
 *
 * <pre>{@code
 * CudaDevice first = CudaDevice.get(0);
 * System.out.println(first.getName() + " has " + first.getFreeMemory() + " bytes free");
 * }</pre>
 */
public final class CudaDevice {
  private static final Map<Integer, CudaDevice> DEVICES = new ConcurrentHashMap<>();
  private static final int PEER_ACCESS_ALREADY_ENABLED = 704;
  private static final int PEER_ACCESS_NOT_ENABLED = 705;

  private final int ordinal;
  private final CudaStream defaultStream;
  private final AtomicReference<@Nullable CudaMemoryPool> pool = new AtomicReference<>();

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
   * The GPU with this ordinal. The same ordinal always gives the same object.
   *
   * <p>CUDA function: {@code cuDeviceGet}.
   *
   * @param ordinal counted from 0, among the devices that {@code CUDA_VISIBLE_DEVICES} shows
   * @throws CudaException if there is no such device, or CUDA is not available; the message says
   *     why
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

  /** This device's number, counted from 0, as {@link #get} takes it. */
  public int getOrdinal() {
    return ordinal;
  }

  /**
   * The product's name, such as "NVIDIA H100 80GB HBM3".
   *
   * <p>CUDA function: {@code cuDeviceGetName}.
   */
  public String getName() {
    return Native.deviceName(ordinal);
  }

  /**
   * The identifier that {@code nvidia-smi -L} shows after "GPU-".
   *
   * <p>CUDA function: {@code cuDeviceGetUuid}.
   */
  public UUID getUuid() {
    ByteBuffer bytes = ByteBuffer.wrap(Native.deviceUuid(ordinal));
    return new UUID(bytes.getLong(0), bytes.getLong(Long.BYTES));
  }

  /**
   * The architecture of this device, such as {@code sm_90} for compute capability 9.0.
   *
   * <p>CUDA function: {@code cuDeviceGetAttribute}.
   */
  public CudaTarget getComputeCapability() {
    return CudaTarget.of(
        getAttribute(CudaDeviceAttribute.COMPUTE_CAPABILITY_MAJOR),
        getAttribute(CudaDeviceAttribute.COMPUTE_CAPABILITY_MINOR));
  }

  /**
   * The size of the device's memory.
   *
   * <p>CUDA function: {@code cuDeviceTotalMem}.
   *
   * @return bytes
   */
  public long getTotalMemory() {
    return Native.deviceTotalMemory(ordinal);
  }

  /**
   * How much of the device's memory no process has allocated, at this moment.
   *
   * <p>CUDA function: {@code cuMemGetInfo}.
   *
   * @return bytes
   */
  public long getFreeMemory() {
    return Native.deviceFreeMemory(ordinal);
  }

  /**
   * Reads a fixed property of the device.
   *
   * <p>CUDA function: {@code cuDeviceGetAttribute}.
   *
   * @return a size in bytes, a rate in kHz, a count, or 0 or 1 for a flag
   * @throws CudaException if the driver is older than the attribute
   */
  public int getAttribute(CudaDeviceAttribute attribute) {
    return getAttribute(attribute.code);
  }

  /**
   * Reads a fixed property of the device by its number, for attributes that are newer than this
   * library.
   *
   * <p>CUDA function: {@code cuDeviceGetAttribute}.
   *
   * @param attribute a {@code CUdevice_attribute} of cuda.h
   * @throws CudaException if the driver does not know it
   */
  public int getAttribute(int attribute) {
    return Native.deviceAttribute(ordinal, attribute);
  }

  /**
   * Reads the present size of one of the device's adjustable resources.
   *
   * <p>CUDA function: {@code cuCtxGetLimit}.
   *
   * @return the size, in the unit that the limit names
   */
  public long getLimit(Limit limit) {
    return Native.deviceLimit(ordinal, limit.code);
  }

  /**
   * Sets the size of one of the device's adjustable resources, which the driver may round. It
   * blocks until the device's queued work is done.
   *
   * <p>CUDA function: {@code cuCtxSetLimit}.
   *
   * @param value in the unit that the limit names
   * @throws IllegalArgumentException if the value is negative
   * @throws CudaException if the driver refuses the value, or memory is short
   */
  public void setLimit(Limit limit, long value) {
    if (value < 0) {
      throw new IllegalArgumentException(
          "The limit " + limit + " must not be negative, but is " + value);
    }
    Waits.awaitOutsideDriver(ordinal);
    Native.deviceSetLimit(ordinal, limit.code, value);
  }

  /**
   * How kernels with no preference of their own split on-chip memory between L1 cache and shared
   * memory.
   *
   * <p>CUDA function: {@code cuCtxGetCacheConfig}.
   */
  public CudaCacheConfig getCacheConfig() {
    return CudaCacheConfig.values()[Native.deviceCacheConfig(ordinal)];
  }

  /**
   * Hints how kernels with no preference of their own should split on-chip memory between L1 cache
   * and shared memory.
   *
   * <p>CUDA function: {@code cuCtxSetCacheConfig}.
   */
  public void setCacheConfig(CudaCacheConfig config) {
    Native.deviceSetCacheConfig(ordinal, config.ordinal());
  }

  /**
   * The least urgent priority that a stream can have, which is the highest number.
   *
   * <p>CUDA function: {@code cuCtxGetStreamPriorityRange}.
   */
  public int getLeastStreamPriority() {
    return Native.deviceStreamPriorities(ordinal).least();
  }

  /**
   * The most urgent priority that a stream can have, which is the lowest number.
   *
   * <p>CUDA function: {@code cuCtxGetStreamPriorityRange}.
   */
  public int getGreatestStreamPriority() {
    return Native.deviceStreamPriorities(ordinal).greatest();
  }

  /**
   * Whether this device's kernels could use another device's memory, after {@link
   * #enablePeerAccess}.
   *
   * <p>CUDA function: {@code cuDeviceCanAccessPeer}.
   */
  public boolean canAccessPeer(CudaDevice peer) {
    return Native.deviceCanAccessPeer(ordinal, peer.ordinal);
  }

  /**
   * Lets this device's kernels take the peer's buffers and globals as arguments, but not its
   * textures or the memory of its pools and graphs. Enabling it again does nothing. Copies between
   * devices work without it.
   *
   * <p>CUDA function: {@code cuCtxEnablePeerAccess}.
   *
   * @throws CudaException if the two devices cannot be peers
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
   * Ends the access of this device's kernels to the peer's memory, if they have it. It blocks until
   * this device's queued work is done. Prepared launches and graphs that use the peer's memory then
   * throw {@link IllegalArgumentException}.
   *
   * <p>CUDA function: {@code cuCtxDisablePeerAccess}.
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
   * The stream of all work that names none: CUDA's legacy default stream. Its work waits for, and
   * holds back, the work of every stream that is not non-blocking. Closing it does nothing.
   */
  public CudaStream getDefaultStream() {
    return defaultStream;
  }

  /**
   * The pool that typed buffers come from, so its budget limits them all. It keeps up to an eighth
   * of the device's memory for reuse, and nothing once it has been idle for a second. Closing it
   * does nothing.
   *
   * @throws UnsupportedOperationException if no pool can be made on this device
   * @since 0.3.0
   */
  public CudaMemoryPool getMemoryPool() {
    Handle handle =
        Allocator.poolOf(ordinal)
            .orElseThrow(
                () ->
                    new UnsupportedOperationException(
                        "No memory pool can be made on device " + ordinal));
    return pool.updateAndGet(
        it -> it != null ? it : new CudaMemoryPool(handle, /* isShared= */ true));
  }

  /**
   * Lets the L2 cache evict what access policy windows have made persist. It does not wait for the
   * GPU.
   *
   * <p>CUDA function: {@code cuCtxResetPersistingL2Cache}.
   *
   * @throws CudaException if the GPU is older than sm_80
   * @since 0.2.0
   */
  public void resetPersistingL2Cache() {
    Native.deviceResetPersistingCache(ordinal);
  }

  /**
   * The fault that has made this device unusable until the process ends, if there is one. It asks
   * the driver and does not block, so it suits a server's health check.
   *
   * <p>CUDA function: {@code cuStreamQuery}.
   *
   * @throws CudaException if this thread is running a stream's callback
   * @since 0.2.0
   */
  public Optional<CudaFaultException> getFault() {
    try {
      Native.deviceCheckForFault(ordinal);
      return Optional.empty();
    } catch (CudaFaultException e) {
      return Optional.of(e);
    }
  }

  /**
   * A future that completes, once, with this device's fault: as soon as any call throws it, or
   * {@link #getFault} finds it, or straight away if it has happened. It does not block. Its
   * dependents run on a daemon thread of this library, unless it is complete already.
   *
   * @since 0.2.0
   */
  public CompletableFuture<CudaFaultException> whenFaulted() {
    return FaultWatch.of(this);
  }

  /**
   * Pins Java's whole heap, so that every device reads and writes arrays where they lie: at the
   * full rate of the link, and with no helper threads. The system property {@code
   * cudajvm.pinHeap=true} does the same at the first large copy. The heap then stays in physical
   * memory until the process ends.
   *
   * <p>It needs JDK 22 or later but not 25.0.0 to 25.0.2, G1, and an {@code -Xms} as large as
   * {@code -Xmx}. Otherwise it logs what is missing, and copies are staged as before. It blocks for
   * up to half a second for each GiB. Only the first call in the process tries, and later ones give
   * the same answer.
   *
   * <p>CUDA function: {@code cuMemHostRegister}.
   *
   * @return whether the heap is pinned
   * @throws IllegalStateException if this thread is capturing a graph
   * @throws CudaException if this thread is running a stream's callback
   * @since 0.2.0
   */
  public boolean pinHeap() {
    if (WorkQueue.current().isCapture()) {
      throw new IllegalStateException("Pinning the heap cannot be captured. Do it beforehand");
    }
    return PinnedHeap.pin(getOrdinal()).isEmpty();
  }

  /**
   * Blocks until all work queued on the device so far is done, on any stream and from any library.
   * It first waits for the device's running graph captures to end. It ignores interrupts, and keeps
   * the thread's interrupt flag. It does what {@code cuCtxSynchronize} does, but parks the thread.
   *
   * <p>CUDA functions: {@code cuCtxRecordEvent}, {@code cuEventQuery}.
   *
   * @throws CudaFaultException if work on the device has faulted
   * @throws IllegalStateException if this thread is capturing a graph
   */
  public void synchronize() {
    try (Flight.Span span = Flight.waiting(ordinal, "device")) {
      FailureScope scope = FailureScope.ofDevice(ordinal);
      Waits.await(Native.deviceSynchronize(ordinal));
      scope.check();
    }
  }

  /**
   * Blocks until the device's running graph captures have ended and all its queued work is done, or
   * until the timeout. Giving up does not stop the work.
   *
   * <p>CUDA functions: {@code cuCtxRecordEvent}, {@code cuEventQuery}.
   *
   * @param timeout how long to wait; zero or less only checks
   * @return true if the work is done, and false if the time ran out
   * @throws InterruptedException if the thread is interrupted before or while it waits; that clears
   *     its flag
   * @throws CudaFaultException if work on the device has faulted
   * @throws IllegalStateException if this thread is capturing a graph
   * @since 0.2.0
   */
  public boolean synchronize(Duration timeout) throws InterruptedException {
    try (Flight.Span span = Flight.waiting(ordinal, "device")) {
      return FailureScope.ofDevice(ordinal)
          .checkIf(Waits.await(() -> Native.deviceSynchronize(ordinal), timeout));
    }
  }

  /**
   * The {@code CUcontext} of the device's primary context, for other CUDA libraries. It is valid
   * until the process ends.
   *
   * <p>CUDA function: {@code cuDevicePrimaryCtxRetain}.
   */
  public long getRawContext() {
    return Native.deviceContextHandle(ordinal);
  }

  @Override
  public String toString() {
    return "CudaDevice[" + ordinal + "]";
  }
}
