package cudajvm;

import cudajvm.internal.Handle;
import cudajvm.internal.Seam;

/**
 * A texture or surface that a module declares by name. It is a view of its module. The {@code bind}
 * methods of {@code cudajvm.texture} give it an array.
 */
public abstract sealed class CudaReference extends CudaObject
    permits CudaTextureReference, CudaSurfaceReference {
  private final String name;
  private final long rawHandle;

  CudaReference(Handle module, String name, long rawHandle) {
    super(module);
    this.name = name;
    this.rawHandle = rawHandle;
  }

  /** The name in the module. */
  public final String getName() {
    return name;
  }

  /** The CUtexref or CUsurfref, for other libraries. It is valid until the module closes. */
  public final long getRawHandle() {
    Seam.handleOf(this).requireOpen();
    return rawHandle;
  }

  @Override
  public final String toString() {
    return getClass().getSimpleName() + "[" + name + "]";
  }
}
