package cudajvm.internal.jni;

/** What code below the public API needs to know of a CudaFaultException: that it is one. */
public interface DeviceFault {}
