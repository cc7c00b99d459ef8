package com.ibm.cuda;

/**
 * Which of NVIDIA's two APIs a method of CUDA4J uses, which decides the sign of its rarer codes.
 * Every call into cudajvm goes through one of them.
 */
enum Family {
  RUNTIME,
  DRIVER;

  interface Call<T> {
    T get() throws CudaException;
  }

  interface Action {
    void run() throws CudaException;
  }

  <T> T get(Call<T> call) throws CudaException {
    T result;
    try {
      result = call.get();
    } catch (cudajvm.CudaException e) {
      throw translate(e);
    }
    recordCall();
    return result;
  }

  void run(Action action) throws CudaException {
    try {
      action.run();
    } catch (cudajvm.CudaException e) {
      throw translate(e);
    }
    recordCall();
  }

  private void recordCall() {
    if (this == DRIVER) {
      PerThread.current().hasCalledDriver = true;
    }
  }

  CudaException translate(cudajvm.CudaException e) {
    if (!(e instanceof cudajvm.CudaFaultException)) {
      recordCall();
    }
    boolean negated = this == DRIVER && PerThread.current().hasCalledDriver;
    return new CudaException(ErrorCodes.of(e.getCode(), negated), e.getMessage());
  }

  /** Asks whether work is done, with the answer or the failure as a code. */
  static int query(Call<Boolean> isDone) {
    try {
      return RUNTIME.get(isDone) ? CudaError.Success : CudaError.NotReady;
    } catch (CudaException e) {
      return e.code;
    }
  }
}
