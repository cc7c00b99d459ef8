package com.ibm.cuda;

/** A module's variable. To use it, take the object behind it from {@link cudajvm.ibm.Cuda4j}. */
public final class CudaGlobal {
  private final cudajvm.CudaGlobal global;

  CudaGlobal(cudajvm.CudaGlobal global) {
    this.global = global;
  }

  cudajvm.CudaGlobal unwrap() {
    return global;
  }
}
