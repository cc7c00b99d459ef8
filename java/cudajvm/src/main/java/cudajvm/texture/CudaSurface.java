package cudajvm.texture;

import cudajvm.CudaArgument;
import cudajvm.CudaObject;
import cudajvm.CudaSurfaceReference;
import cudajvm.internal.HandleKind;
import cudajvm.internal.RawObject;

/**
 * A way to read and write an array. A kernel receives it as a {@code cudaSurfaceObject_t}. The
 * caller closes it, and until then it keeps its array alive, even if that is closed.
 */
public final class CudaSurface extends CudaObject implements CudaArgument, AutoCloseable {
  private final RawObject object;

  private CudaSurface(RawObject object) {
    super(object);
    this.object = object;
  }

  /** A surface over an array made {@link CudaArrayDescriptor#withSurfaceAccess}. */
  public static CudaSurface of(CudaArray array) {
    return writable(array).open(HandleKind.SURFACE, Storage.surface(), CudaSurface::new);
  }

  /** Binds a module's reference to such an array, as {@link CudaTexture#bind} does. */
  public static void bind(CudaSurfaceReference reference, CudaArray array) {
    writable(array).bind(reference, Storage.surface());
  }

  private static Storage writable(CudaArray array) {
    if (!array.getDescriptor().hasSurfaceAccess()) {
      throw new IllegalArgumentException(
          "A surface needs an array made withSurfaceAccess, not " + array);
    }
    return Storage.of(array);
  }

  /** The CUsurfObject, for other libraries or device memory. It is valid until this closes. */
  public long getRawHandle() {
    object.owner().requireOpen();
    return object.bits();
  }

  /** Releases the surface. Blocks until the device's queued work is done. */
  @Override
  public void close() {
    object.owner().close();
  }
}
