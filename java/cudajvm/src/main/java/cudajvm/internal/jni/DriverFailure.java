package cudajvm.internal.jni;

/** What code below the public API needs to know of a CudaException. */
public interface DriverFailure {
  int getCode();
}
