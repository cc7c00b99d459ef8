package com.ibm.cuda;

/**
 * Compute capabilities that CUDA 12 no longer compiles for. For current ones, see {@link
 * cudajvm.CudaTarget}.
 */
public enum CudaJitTarget {
  Compute10(10),
  Compute11(11),
  Compute12(12),
  Compute13(13),
  Compute20(20),
  Compute21(21),
  Compute30(30),
  Compute35(35);

  final int code;

  CudaJitTarget(int code) {
    this.code = code;
  }
}
