package com.ibm.cuda;

import cudajvm.CudaObject;
import cudajvm.internal.Handle;
import cudajvm.internal.Seam;

/** CUDA4J's lifetime rules, applied to cudajvm's objects. */
final class Handles {
  private Handles() {}

  /** Takes a new object, which a program may leave open for good without being told. */
  static <T extends CudaObject> T adopt(T object) {
    Seam.handleOf(object).ignoreLeak();
    return object;
  }

  static Handle open(CudaObject object) {
    return open(Seam.handleOf(object));
  }

  /** CUDA4J's exception has no message. */
  static Handle open(Handle handle) {
    if (handle.isClosed()) {
      throw new IllegalStateException();
    }
    return handle;
  }
}
