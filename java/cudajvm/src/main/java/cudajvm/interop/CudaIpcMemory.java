package cudajvm.interop;

import cudajvm.CudaBuffer;
import cudajvm.CudaDevice;
import cudajvm.CudaException;
import cudajvm.CudaRange;
import cudajvm.internal.Internals;
import cudajvm.internal.bridge.ExportedMemory;
import cudajvm.internal.bridge.Native;
import cudajvm.internal.memory.DeviceMemory;
import cudajvm.internal.memory.Region;
import cudajvm.internal.runtime.Handle;
import cudajvm.internal.runtime.HandleKind;
import cudajvm.internal.runtime.Opening;
import java.io.InvalidObjectException;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * A handle with which another process on this machine opens some of this one's device memory, with
 * no copy. It is immutable, and owns nothing. Whoever gets it can read and write the whole buffer
 * that it is from, and no other.
 *
 * <p>It has 80 bytes: the driver's {@code CUipcMemHandle}, and then the offset in that allocation
 * and the size, as little-endian longs. To Python's {@code struct} that is {@code "<64sqq"}.
 *
 * <p>The exporter must keep its buffer open until all others have closed theirs. If it closes it or
 * dies first, they do not fault, but the content is undefined. The two order their work with a
 * {@link CudaIpcEvent}, or by synchronizing before they send a message.
 *
 * @since 0.2.0
 */
public final class CudaIpcMemory implements Serializable {
  private static final long serialVersionUID = 1L;

  private static final int OFFSET = 64;
  private static final int SIZE = 72;
  private static final int LENGTH = 80;

  /** As {@link #toByteArray} gives them. */
  private final byte[] bytes;

  private CudaIpcMemory(byte[] bytes) {
    this.bytes = bytes;
  }

  /**
   * Exports a buffer from {@link CudaBuffer#allocateShareable}, or a slice of one. Any other
   * allocation by {@code cuMemAlloc} can be exported only as a whole, and if its size is a multiple
   * of 2 MiB. It does not wait for the GPU.
   *
   * <p>CUDA function: {@code cuIpcGetMemHandle}.
   *
   * @throws IllegalArgumentException if the memory is empty, is a pool's, or would bring other
   *     memory with it
   * @throws IllegalStateException if it is closed
   * @throws CudaException if the driver or the system cannot share it
   */
  public static CudaIpcMemory export(CudaRange memory) {
    Region region = Region.of(memory);
    Handle owner = region.owner();
    long id = owner.id();
    boolean isShareable = owner.kind() == HandleKind.SHAREABLE_BUFFER;
    if (!isShareable
        && owner.kind() != HandleKind.BUFFER
        && owner.kind() != HandleKind.FOREIGN_MEMORY) {
      throw new IllegalArgumentException(
          "The memory of a pool, a graph or the host cannot be exported. Use"
              + " CudaBuffer.allocateShareable, and for a typed buffer CudaFloats.view or its"
              + " like");
    } else if (region.size() == 0) {
      throw new IllegalArgumentException("Memory of no bytes cannot be exported");
    }
    ExportedMemory exported = Native.ipcExportMemory(owner.device(), id, region.address());
    boolean isWholeBlocks =
        region.size() == exported.size()
            && (region.address() | region.size()) % DeviceMemory.BLOCK == 0;
    if (!isShareable && !isWholeBlocks) {
      throw new IllegalArgumentException(
          "CUDA shares whole allocations, in blocks of 2 MiB, so the other process could also reach"
              + " what lies beside these "
              + region.size()
              + " bytes. Use CudaBuffer.allocateShareable");
    }
    owner.expose();
    return new CudaIpcMemory(
        fields(new byte[LENGTH])
            .put(exported.handle())
            .putLong(exported.offset())
            .putLong(region.size())
            .array());
  }

  /**
   * The handle that these bytes stand for, which any program may have written.
   *
   * @throws IllegalArgumentException unless there are 80, with an offset and a size that can be
   *     right
   */
  public static CudaIpcMemory of(byte[] bytes) {
    CudaIpcMemory handle = new CudaIpcMemory(bytes.clone());
    if (bytes.length != LENGTH) {
      throw new IllegalArgumentException(
          "A handle for memory has " + LENGTH + " bytes, not " + bytes.length);
    } else if (handle.offset() < 0
        || handle.getSize() <= 0
        || handle.offset() + handle.getSize() < 0) {
      throw new IllegalArgumentException(
          "A handle cannot have %s bytes at the offset %s"
              .formatted(handle.getSize(), handle.offset()));
    }
    return handle;
  }

  private static ByteBuffer fields(byte[] bytes) {
    return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
  }

  private long offset() {
    return fields(bytes).getLong(OFFSET);
  }

  /** The size of the memory, in bytes. */
  public long getSize() {
    return fields(bytes).getLong(SIZE);
  }

  /** A copy of the 80 bytes, to send to the other process. */
  public byte[] toByteArray() {
    return bytes.clone();
  }

  /**
   * Opens the memory in this process. The caller closes the result, which frees nothing in the
   * exporter.
   *
   * <p>CUDA function: {@code cuIpcOpenMemHandle}.
   *
   * @param device the GPU that has the memory, or a peer of it
   * @throws IllegalArgumentException if the allocation is smaller than the handle says
   * @throws CudaException if the handle is this process's own, or its exporter has ended
   */
  public CudaBuffer open(CudaDevice device) {
    int ordinal = device.getOrdinal();
    return Opening.open(
        ordinal,
        HandleKind.BUFFER,
        () -> Native.ipcOpenMemory(ordinal, Arrays.copyOf(bytes, OFFSET), offset() + getSize()),
        owner ->
            Internals.api()
                .newBuffer(
                    new Region(owner, Native.bufferAddress(owner.id()) + offset(), getSize())));
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof CudaIpcMemory that && Arrays.equals(bytes, that.bytes);
  }

  @Override
  public int hashCode() {
    return Arrays.hashCode(bytes);
  }

  /** A stream may hold anything, so what it gives is checked like any other bytes. */
  private Object readResolve() throws InvalidObjectException {
    try {
      return of(bytes);
    } catch (IllegalArgumentException | NullPointerException e) {
      throw new InvalidObjectException(String.valueOf(e.getMessage()));
    }
  }
}
