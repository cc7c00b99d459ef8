package com.ibm.cuda;

import cudajvm.internal.Kernel;
import cudajvm.internal.Native;
import cudajvm.internal.Seam;

/** A kernel of a module, valid until that is unloaded. {@link CudaKernel} launches it. */
public final class CudaFunction {
  /** The largest block that can be launched. */
  public static final int ATTRIBUTE_MAX_THREADS_PER_BLOCK = 0;

  /** Each block's static shared memory, in bytes. */
  public static final int ATTRIBUTE_SHARED_SIZE_BYTES = 1;

  /** The constant memory used, in bytes. */
  public static final int ATTRIBUTE_CONST_SIZE_BYTES = 2;

  /** Each thread's local memory, in bytes. */
  public static final int ATTRIBUTE_LOCAL_SIZE_BYTES = 3;

  /** Each thread's registers. */
  public static final int ATTRIBUTE_NUM_REGS = 4;

  /** The architecture of the PTX, as 10 × major + minor. */
  public static final int ATTRIBUTE_PTX_VERSION = 5;

  /** The architecture of the machine code, as 10 × major + minor. */
  public static final int ATTRIBUTE_BINARY_VERSION = 6;

  final Kernel kernel;

  private final cudajvm.CudaFunction function;

  CudaFunction(cudajvm.CudaFunction function) {
    this.function = function;
    kernel = (Kernel) Seam.coreOf(function);
  }

  cudajvm.CudaFunction unwrap() {
    return function;
  }

  private long module() {
    return Handles.open(function).id();
  }

  /** Reads one of this class's attributes. Any other gives {@link CudaError#InvalidValue}. */
  public int getAttribute(int attribute) throws CudaException {
    long module = module();
    if (attribute < ATTRIBUTE_MAX_THREADS_PER_BLOCK || attribute > ATTRIBUTE_BINARY_VERSION) {
      throw new CudaException(CudaError.InvalidValue, "There is no attribute " + attribute);
    }
    return Family.DRIVER.get(() -> Native.functionAttribute(module, kernel.index(), attribute));
  }

  /** Sets this kernel's cache preference. */
  public void setCacheConfig(CudaDevice.CacheConfig config) throws CudaException {
    int code = config.code;
    Family.DRIVER.run(() -> Native.functionSetCacheConfig(module(), kernel.index(), code));
  }

  /** Sets this kernel's bank size, which current GPUs ignore. */
  public void setSharedMemConfig(CudaDevice.SharedMemConfig config) throws CudaException {
    int code = config.code;
    Family.DRIVER.run(() -> Native.functionSetSharedBankConfig(module(), kernel.index(), code));
  }
}
