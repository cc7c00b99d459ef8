package com.ibm.cuda;

import cudajvm.internal.Internals;
import cudajvm.internal.bridge.Native;
import cudajvm.internal.launch.Kernel;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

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

  /** Worked out at the first launch, which is refused if the parameters are not known. */
  private volatile int @Nullable [] slotOfWord;

  CudaFunction(cudajvm.CudaFunction function) {
    this.function = function;
    kernel = (Kernel) Internals.backingOf(function);
  }

  cudajvm.CudaFunction unwrap() {
    return function;
  }

  /**
   * For each word of a launch, the slot that fills it. As in CUDA4J, a parameter of over 64 bits
   * reads on into the slots behind its own.
   */
  int[] slotOfWord() {
    int[] known = slotOfWord;
    if (known == null) {
      known =
          Stream.of(kernel.parameters())
              .flatMapToInt(it -> IntStream.range(it.index, it.index + it.endWord - it.firstWord))
              .toArray();
      slotOfWord = known;
    }
    return known;
  }

  private long module() {
    return Handles.open(function).id();
  }

  /**
   * Reads a property of the compiled kernel.
   *
   * <p>CUDA function: {@code cuFuncGetAttribute}.
   *
   * @param attribute one of this class's {@code ATTRIBUTE_} constants
   * @throws CudaException with {@link CudaError#InvalidValue} for any other
   * @throws IllegalStateException if the module is unloaded
   */
  public int getAttribute(int attribute) throws CudaException {
    long module = module();
    if (attribute < ATTRIBUTE_MAX_THREADS_PER_BLOCK || attribute > ATTRIBUTE_BINARY_VERSION) {
      throw new CudaException(CudaError.InvalidValue, "There is no attribute " + attribute);
    }
    return Family.DRIVER.get(() -> Native.functionAttribute(module, kernel.index(), attribute));
  }

  /**
   * Hints how this kernel should split on-chip memory between L1 cache and shared memory.
   *
   * <p>CUDA function: {@code cuFuncSetCacheConfig}.
   *
   * @throws IllegalStateException if the module is unloaded
   * @throws CudaException if CUDA fails
   */
  public void setCacheConfig(CudaDevice.CacheConfig config) throws CudaException {
    int code = config.code;
    Family.DRIVER.run(() -> Native.functionSetCacheConfig(module(), kernel.index(), code));
  }

  /**
   * Sets the width of this kernel's shared memory banks, which current GPUs ignore.
   *
   * <p>CUDA function: {@code cuFuncSetSharedMemConfig}.
   *
   * @throws IllegalStateException if the module is unloaded
   * @throws CudaException if CUDA fails
   */
  public void setSharedMemConfig(CudaDevice.SharedMemConfig config) throws CudaException {
    int code = config.code;
    Family.DRIVER.run(() -> Native.functionSetSharedBankConfig(module(), kernel.index(), code));
  }
}
