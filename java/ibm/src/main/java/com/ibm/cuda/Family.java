package com.ibm.cuda;

/**
 * Which of NVIDIA's two APIs a method of CUDA4J uses, which decides the sign of its rarer codes.
 * Every call into cudajvm goes through one of them.
 */
enum Family {
  RUNTIME,
  DRIVER;

  /**
   * Before a thread's first driver call CUDA4J makes a runtime call, and a device that has already
   * faulted fails that one instead.
   */
  private static final ThreadLocal<Boolean> PREPARED = ThreadLocal.withInitial(() -> false);

  /** The ids of some such threads, which spares their launches the thread-local lookup. */
  private static final long[] RECENTLY_PREPARED = new long[64];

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
    prepare();
    return result;
  }

  void run(Action action) throws CudaException {
    try {
      action.run();
    } catch (cudajvm.CudaException e) {
      throw translate(e);
    }
    prepare();
  }

  private void prepare() {
    long thread = Thread.currentThread().getId();
    int place = (int) (thread % RECENTLY_PREPARED.length);
    if (this == DRIVER && RECENTLY_PREPARED[place] != thread) {
      PREPARED.set(true);
      RECENTLY_PREPARED[place] = thread;
    }
  }

  CudaException translate(cudajvm.CudaException e) {
    if (!(e instanceof cudajvm.CudaFaultException)) {
      prepare();
    }
    boolean negated = this == DRIVER && PREPARED.get();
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
