package cudajvm.texture;

import cudajvm.CudaArgument;
import cudajvm.CudaObject;
import cudajvm.CudaSurfaceReference;
import cudajvm.internal.runtime.HandleKind;
import cudajvm.internal.runtime.RawObject;

/**
 * A way to read and write an array. A kernel receives it as a {@code cudaSurfaceObject_t}. The
 * caller closes it, and until then it keeps its array alive, even if that is closed.
 *
 * <pre>{@code
 * try (CudaSurface surface = CudaSurface.of(canvas)) {
 *   function.launch(grid, surface);
 * }
 * }</pre>
 */
public final class CudaSurface extends CudaObject implements CudaArgument, AutoCloseable {
  private final RawObject object;

  private CudaSurface(RawObject object) {
    super(object);
    this.object = object;
  }

  /**
   * Creates a surface, through which kernels read and write an array. The caller closes the result.
   * It keeps the array alive until then.
   *
   * <p>CUDA function: {@code cuSurfObjectCreate}.
   *
   * @throws IllegalArgumentException unless the array was made {@link
   *     CudaArrayDescriptor#withSurfaceAccess}
   * @throws IllegalStateException if it is closed
   */
  public static CudaSurface of(CudaArray array) {
    return writable(array).open(HandleKind.SURFACE, /* texture= */ null, CudaSurface::new);
  }

  /**
   * Makes a module's surface reference read and write an array, in launches from now on. The module
   * keeps the array alive until it is closed or the reference is bound again. A graph cannot run a
   * kernel that uses a reference.
   *
   * <p>CUDA function: {@code cuSurfRefSetArray}.
   *
   * @throws IllegalArgumentException unless the array is on the module's device, and was made
   *     {@link CudaArrayDescriptor#withSurfaceAccess}
   * @throws IllegalStateException if either is closed
   */
  public static void bind(CudaSurfaceReference reference, CudaArray array) {
    writable(array).bind(reference, /* texture= */ null);
  }

  private static Storage writable(CudaArray array) {
    if (!array.getDescriptor().hasSurfaceAccess()) {
      throw new IllegalArgumentException(
          "A surface needs an array made withSurfaceAccess, not " + array);
    }
    return Storage.of(array);
  }

  /**
   * The {@code CUsurfObject}, for other CUDA libraries or for storing in device memory. It is valid
   * until this surface is closed. All the device's work counts as its use from then on, as after
   * {@link cudajvm.CudaRange#getAddress}.
   *
   * @throws IllegalStateException if this object is closed
   */
  public long getRawHandle() {
    object.owner().expose();
    return object.bits();
  }

  /**
   * Releases the surface after the work that uses it, and does not wait for that. Closing again
   * does nothing.
   *
   * <p>CUDA function: {@code cuSurfObjectDestroy}.
   */
  @Override
  public void close() {
    object.owner().close();
  }
}
