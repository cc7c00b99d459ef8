package cudajvm.texture;

import cudajvm.CudaDevice;
import cudajvm.CudaDim;
import cudajvm.CudaObject;
import cudajvm.internal.bridge.Native;
import cudajvm.internal.runtime.Handle;
import cudajvm.internal.support.Debug;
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
   * Allocates all levels, whose content is undefined: the caller fills each. The caller closes the
   * result.
   *
   * <p>CUDA function: {@code cuMipmappedArrayCreate}.
   *
   * @param descriptor of level 0, the largest
   * @param levels from 1 up to the number at which the longest side is 1
   * @throws IllegalArgumentException if a size is past a limit of the device, or does not give so
   *     many levels
   * @throws cudajvm.CudaException if the device is out of memory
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
        device,
        descriptor,
        levels,
        handle -> {
          CudaMipmappedArray array = new CudaMipmappedArray(handle, descriptor, levels);
          for (int level = 0; Debug.isOn() && level < levels; level++) {
            array.getLevel(level).markedAsNew();
          }
          return array;
        });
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
   * A view of one level, for copies and surfaces. It is valid until this array is closed.
   *
   * <p>CUDA function: {@code cuMipmappedArrayGetLevel}.
   *
   * @param level counted from 0, the largest
   * @throws IndexOutOfBoundsException if there is no such level
   * @throws IllegalStateException if this object is closed
   */
  public CudaArray getLevel(int level) {
    return new CudaArray(
        handle, Native.arrayLevel(handle.id(), Objects.checkIndex(level, levels)), true);
  }

  /**
   * The {@code CUmipmappedArray}, for other CUDA libraries. It is valid until this array is closed.
   * All the device's work counts as its use from then on, as after {@link
   * cudajvm.CudaRange#getAddress}.
   *
   * @throws IllegalStateException if this object is closed
   */
  public long getRawHandle() {
    handle.expose();
    return Native.arrayRawHandle(handle.id());
  }

  /**
   * Frees the array with all its levels, after the work that uses it. It does not wait for that.
   * Closing again does nothing. Textures over it keep working, and it is then freed after the last
   * of them.
   *
   * <p>CUDA function: {@code cuMipmappedArrayDestroy}.
   */
  @Override
  public void close() {
    handle.close();
  }
}
