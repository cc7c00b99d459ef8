package cudajvm;

import cudajvm.internal.Backed;
import cudajvm.internal.Internals;
import cudajvm.internal.jni.Backing;

/** Something that lives on one device. Only this library's classes extend it. */
public abstract class CudaObject extends Backed {
  /** For this library's packages; the parameter's type is not exported. */
  protected CudaObject(Backing backing) {
    super(backing);
  }

  /** The device that this is on. It can be read after closing too. */
  public final CudaDevice getDevice() {
    return CudaDevice.get(Internals.handleOf(this).device());
  }
}
