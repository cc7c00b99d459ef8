package cudajvm.internal.toolkit;

import cudajvm.CudaException;
import cudajvm.internal.support.Privileged;
import java.lang.reflect.Constructor;

/** Makes a CudaException for a failure that Java's side finds. Its constructor is not public. */
public final class Failures {
  private Failures() {}

  /** The message gets the status behind it, as the Rust core words it. */
  public static CudaException of(int code, String name, String message, String log) {
    return create(code, name, message + " (" + name + ", " + code + ")", log);
  }

  public static CudaException notFound(String message) {
    return create(301, "CUDA_ERROR_FILE_NOT_FOUND", message, "");
  }

  static CudaException driverTooOld(String message) {
    return of(36, "CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER", message, "");
  }

  private static CudaException create(int code, String name, String message, String log) {
    return Privileged.get(
        () -> {
          try {
            Constructor<CudaException> constructor =
                CudaException.class.getDeclaredConstructor(
                    int.class, String.class, String.class, String.class);
            constructor.setAccessible(true);
            return constructor.newInstance(code, name, message, log);
          } catch (ReflectiveOperationException e) {
            throw new LinkageError("CudaException has changed", e);
          }
        });
  }
}
