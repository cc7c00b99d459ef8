package cudajvm;

import cudajvm.internal.memory.Region;

/**
 * A range of memory that a device can reach: the bytes of a {@link CudaMemory}, or the elements of
 * a {@link CudaTypedBuffer}. A kernel receives it as a pointer. One rule holds for every kind.
 *
 * <ul>
 *   <li>Launches, fills and copies within a device are queued, and run in their stream's order.
 *   <li>A copy to or from Java, a file or a {@link CudaHostBuffer} comes after all earlier work on
 *       the memory, on any stream, and before all later work. It also comes after the earlier work
 *       of a stream that was given to {@code on}, and waits for no other stream. It blocks, but a
 *       small upload returns as soon as its data is taken.
 *   <li>{@code close} does not wait. The memory is freed after the work that uses it, and once no
 *       graph, texture or record points to it.
 *   <li>Memory that is never closed is logged when the collector finds it, and freed.
 * </ul>
 *
 * <p>Work uses the memory if it is given it, or anything that points to it. Another library's
 * memory counts as used by all the device's work, and so does any whose address was {@linkplain
 * #getAddress given out}.
 *
 * @since 0.3.0
 */
public abstract sealed class CudaRange extends CudaObject implements CudaArgument
    permits CudaMemory, CudaTypedBuffer {
  CudaRange(Region region) {
    super(region);
  }

  final Region region() {
    return Region.of(this);
  }

  /** In bytes. */
  abstract int elementSize();

  /** The size in bytes. It can be read after closing too. */
  public final long getSize() {
    return region().size();
  }

  /**
   * The {@code CUdeviceptr} of the first byte, which is valid until the memory's owner is closed.
   * It blocks until any upload that returned early has arrived.
   *
   * <p>Any work may use the memory from now on. So its copies to and from Java, and its release,
   * come after all the device's work, and it is never freed unless it is closed. {@link
   * cudajvm.interop.CudaScope#addressOf} lends an address without that cost.
   *
   * @throws IllegalStateException if the owner is closed
   * @throws CudaException in a stream's callback, if it might have to wait for an upload
   */
  public final long getAddress() {
    region().owner().expose();
    return region().address();
  }

  /**
   * Whether this and the other memory have a byte in common. It never waits.
   *
   * @throws IllegalStateException if either is closed
   */
  public final boolean overlaps(CudaRange other) {
    region().owner().requireOpen();
    other.region().owner().requireOpen();
    long start = Math.max(region().address(), other.region().address());
    return start
        < Math.min(region().address() + getSize(), other.region().address() + other.getSize());
  }

  /**
   * The same memory as untyped bytes, which a kernel takes for any pointer. It owns nothing.
   *
   * @throws IllegalStateException if the memory is closed
   */
  public final CudaMemory asBytes() {
    region().owner().requireOpen();
    return new CudaMemory(region());
  }
}
