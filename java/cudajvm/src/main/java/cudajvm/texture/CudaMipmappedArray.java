package cudajvm.texture;

import cudajvm.CudaDevice;
import cudajvm.CudaDim;
import cudajvm.CudaObject;
import cudajvm.internal.Handle;
import cudajvm.internal.Native;
import java.util.Objects;

/**
 * An array with ever smaller copies of itself, each half the size of the last. The caller closes
 * it.
 */
public final class CudaMipmappedArray extends CudaObject implements AutoCloseable {
  private final Handle handle;
  private final CudaArrayDescriptor descriptor;
  private final int levels;

  private CudaMipmappedArray(Handle handle, CudaArrayDescriptor descriptor, int levels) {
    super(handle);
    this.handle = handle;
    this.descriptor = descriptor;
    this.levels = levels;
  }

  /**
   * Allocates the levels, of which the descriptor gives the first. The caller fills each.
   *
   * @throws IllegalArgumentException if the size is past a limit, or does not give so many levels
   */
  public static CudaMipmappedArray allocate(
      CudaDevice device, CudaArrayDescriptor descriptor, int levels) {
    CudaDim extent = descriptor.getExtent();
    int longest =
        Math.max(
            Math.max(extent.x(), extent.y()), descriptor.getDimensions() == 3 ? extent.z() : 1);
    int most = Integer.SIZE - Integer.numberOfLeadingZeros(longest);
    if (levels < 1 || levels > most) {
      throw new IllegalArgumentException(
          descriptor + " has from 1 to " + most + " levels, not " + levels);
    }
    return CudaArray.open(
        device, descriptor, levels, handle -> new CudaMipmappedArray(handle, descriptor, levels));
  }

  /** The shape and format of level 0. */
  public CudaArrayDescriptor getDescriptor() {
    return descriptor;
  }

  /** The number of levels. */
  public int getLevelCount() {
    return levels;
  }

  /**
   * A view of one level, counted from 0.
   *
   * @throws IndexOutOfBoundsException if there is no such level
   */
  public CudaArray getLevel(int level) {
    return new CudaArray(
        handle, Native.arrayLevel(handle.id(), Objects.checkIndex(level, levels)), true);
  }

  /** The CUmipmappedArray, for other libraries. It is valid until this closes. */
  public long getRawHandle() {
    return Native.arrayRawHandle(handle.id());
  }

  /** Gives the array up, as {@link CudaArray#close} does. */
  @Override
  public void close() {
    handle.close();
  }
}
