package com.ibm.cuda;

import org.jspecify.annotations.Nullable;

/** A failure of CUDA. */
public final class CudaException extends Exception {
  private static final long serialVersionUID = 6037047583818305980L;

  /**
   * A constant of {@link CudaError} where one fits. Otherwise it is CUDA's own status: negated from
   * modules, linkers, kernels, fills and {@link CudaDevice#getName}, and unchanged from the rest.
   */
  public final int code;

  /** What cudajvm knows beyond the code. */
  private final @Nullable String detail;

  /** An exception with this code. */
  public CudaException(int code) {
    this(code, null);
  }

  CudaException(int code, @Nullable String detail) {
    this.code = code;
    this.detail = detail;
  }

  CudaException withCode(int other) {
    return new CudaException(other, detail);
  }

  /** CUDA's text for the code, followed by what was attempted and any log, if they are known. */
  @Override
  public String getMessage() {
    return ErrorCodes.text(code) + (detail == null ? "" : ": " + detail);
  }
}
