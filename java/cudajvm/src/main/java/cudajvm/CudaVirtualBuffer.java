package cudajvm;

import cudajvm.internal.bridge.Callback;
import cudajvm.internal.bridge.Native;
import cudajvm.internal.debug.Guard;
import cudajvm.internal.memory.Region;
import cudajvm.internal.runtime.Handle;
import cudajvm.internal.runtime.HandleKind;
import cudajvm.internal.runtime.Opening;
import cudajvm.internal.runtime.Shortage;
import cudajvm.internal.support.Debug;
import cudajvm.internal.support.Flight;
import cudajvm.internal.support.LockRank;
import cudajvm.internal.support.Ranges;
import java.util.Optional;

/**
 * Device memory that grows and shrinks in place. It reserves a range of addresses, which costs no
 * memory, and backs as much of that as its size says. So its address and its content stay the same,
 * and nothing is copied. Any thread may use it. The caller closes it.
 *
 * <pre>{@code
 * try (CudaVirtualBuffer log = CudaVirtualBuffer.reserve(gpu, 1L << 36)) {
 *   log.resize(4L * n);
 *   function.launch(grid, n, log.getMemory());
 *   log.resize(8L * n); // The kernel may still be running.
 * }
 * }</pre>
 *
 * @since 0.2.0
 */
public final class CudaVirtualBuffer extends CudaObject implements AutoCloseable {
  /** A claim to no bytes, which keeps the addresses. */
  private final Handle range;

  private final long capacity;

  /** Its owner is the claim to its bytes. Changed under the lock. */
  private volatile Region memory;

  /**
   * It is held across the driver's calls, but across a wait only for debug mode's fill of new
   * bytes.
   */
  private final Object lock = new Object();

  private CudaVirtualBuffer(Handle range, long capacity) {
    super(range);
    this.range = range;
    this.capacity = capacity;
    memory = new Region(claimPartOf(range, 0), Native.claimAddress(range.id()), 0);
    // Views have only the claim, so it is the claim that tells of a leak.
    range.ignoreLeak();
  }

  /**
   * Reserves addresses for a buffer whose size is 0 for now. The caller closes it.
   *
   * <p>CUDA function: {@code cuMemAddressReserve}.
   *
   * @param capacity the most bytes that it can grow to. That may be far more than the device has
   * @throws IllegalArgumentException if that is negative
   * @throws CudaException if the device has no virtual memory, or the process has too few addresses
   */
  public static CudaVirtualBuffer reserve(CudaDevice device, long capacity) {
    return reserve(device.getOrdinal(), capacity, /* isCompressible= */ false);
  }

  /**
   * Reserves addresses for a buffer whose size is 0 for now. The device may compress its memory,
   * which saves bandwidth on data with many zeros or repeats, but no space. The caller closes it.
   *
   * <p>CUDA function: {@code cuMemAddressReserve}.
   *
   * @param capacity the most bytes that it can grow to. That may be far more than the device has
   * @throws IllegalArgumentException if that is negative
   * @throws CudaException if the device has no compression, or the process has too few addresses
   */
  public static CudaVirtualBuffer reserveCompressible(CudaDevice device, long capacity) {
    return reserve(device.getOrdinal(), capacity, /* isCompressible= */ true);
  }

  private static CudaVirtualBuffer reserve(int device, long capacity, boolean isCompressible) {
    Ranges.byteCount("A virtual buffer's capacity", capacity);
    return Opening.open(
        device,
        HandleKind.VIRTUAL_BUFFER,
        () -> Native.claimReserve(device, capacity, isCompressible),
        it -> new CudaVirtualBuffer(it, capacity));
  }

  private Handle claimPartOf(Handle claim, long bytes) {
    return Opening.open(
        claim.device(),
        HandleKind.VIRTUAL_BUFFER,
        () -> Native.claimPart(claim.id(), bytes),
        it -> {
          it.forgetWith(range.lastId());
          Optional.ofNullable(claim.pointees()).ifPresent(it::offerPointees);
          return it;
        });
  }

  /** The most bytes that this can have. It can be read after closing too. */
  public long getCapacity() {
    return capacity;
  }

  /** The size in bytes. It can be read after closing too. */
  public long getSize() {
    return memory.size();
  }

  /**
   * A view of all the bytes that this has now, for kernels, copies and typed views. It owns
   * nothing. It stays valid when the buffer grows, and counts as closed once that has shrunk.
   *
   * @throws IllegalStateException if this is closed
   */
  public CudaMemory getMemory() {
    range.requireOpen();
    return new CudaMemory(memory);
  }

  /**
   * Grows or shrinks this, and keeps the content of the bytes that stay. New bytes are undefined.
   * It does not wait for queued work. Memory is given back in pieces of 2 MiB or more, after the
   * work that uses it, and once nothing points to an older view.
   *
   * <p>CUDA functions: {@code cuMemCreate}, {@code cuMemMap}, {@code cuMemUnmap}.
   *
   * @param size in bytes
   * @throws IllegalArgumentException if that is negative, or over the capacity
   * @throws IllegalStateException if this is closed
   * @throws CudaException if the device is out of memory. Nothing has changed then
   */
  public void resize(long size) {
    if (size < 0 || size > capacity) {
      throw new IllegalArgumentException(
          "The size must be from 0 to the capacity of %s bytes, but is %s"
              .formatted(capacity, size));
    }
    // This refuses a callback, which must not wait for the lock.
    Native.deviceCheckContext(range.device());
    try (Flight.Span span = Flight.allocation(range.device(), "virtual buffer", size)) {
      Shortage.retrying(() -> resizeOnce(size));
    }
  }

  private Region resizeOnce(long size) {
    synchronized (LockRank.OBJECT.check(lock)) {
      range.requireOpen();
      Region old = memory;
      if (size < old.size()) {
        memory = new Region(claimPartOf(old.owner(), size), old.address(), size);
        old.owner().discard();
        return memory;
      }
      Native.claimGrow(old.owner().id(), size);
      long firstNew = old.size() + old.size() % 2;
      if (Debug.isOn() && size - firstNew > 1) {
        Native.guardFill(
            range.device(),
            old.owner().id(),
            old.address() + firstNew,
            Guard.NEW_MEMORY,
            (size - firstNew) / 2);
      }
      memory = new Region(old.owner(), old.address(), size);
      return memory;
    }
  }

  /**
   * The bytes of device memory that this takes now. That is its size rounded up, and what is not
   * yet given back.
   *
   * @throws IllegalStateException if this is closed
   */
  public long getMappedBytes() {
    return Native.claimMappedBytes(range.id());
  }

  /**
   * How many of the mapped bytes the device may compress. The driver grants that for only so much
   * memory.
   *
   * <p>CUDA function: {@code cuMemGetAllocationPropertiesFromHandle}.
   *
   * @throws IllegalStateException if this is closed
   */
  public long getCompressibleBytes() {
    return Native.claimCompressibleBytes(range.id());
  }

  /**
   * Lets another device's kernels and copies use this, at any size, until it is closed. That needs
   * no {@link CudaDevice#enablePeerAccess}.
   *
   * <p>CUDA function: {@code cuMemSetAccess}.
   *
   * @throws IllegalStateException if this is closed
   * @throws CudaException if the two devices cannot be peers
   */
  public void grantAccess(CudaDevice peer) {
    Native.claimGrantAccess(range.id(), peer.getOrdinal());
  }

  /**
   * Frees the memory and the addresses after the work that uses them, and does not wait for that. A
   * graph, a texture or a record that has a view keeps it alive. Closing again does nothing.
   *
   * <p>CUDA functions: {@code cuMemUnmap}, {@code cuMemAddressFree}.
   */
  @Override
  public void close() {
    try {
      range.close();
    } finally {
      // A resize that began before the range was closed may still be changing the memory.
      Callback.outside(() -> claim().close());
    }
  }

  private Handle claim() {
    synchronized (LockRank.OBJECT.check(lock)) {
      return memory.owner();
    }
  }

  /** Such as {@code CudaVirtualBuffer[1000 of 4096 bytes at 0x7f00]}. */
  @Override
  public String toString() {
    return "CudaVirtualBuffer[%s of %s bytes at 0x%x]"
        .formatted(getSize(), capacity, memory.address());
  }
}
