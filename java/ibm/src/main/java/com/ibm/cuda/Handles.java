package com.ibm.cuda;

import cudajvm.CudaObject;
import cudajvm.internal.Internals;
import cudajvm.internal.bridge.Native;
import cudajvm.internal.runtime.Handle;
import cudajvm.internal.runtime.HandleKind;
import cudajvm.internal.runtime.Opening;
import java.util.function.Function;
import java.util.function.LongSupplier;

/** CUDA4J's lifetime rules, applied to cudajvm's objects. */
final class Handles {
  private Handles() {}

  /**
   * Takes a new object, which a program may leave open for good without being told. Closing a
   * buffer or a module waits for the device.
   */
  static <T extends CudaObject> T adopt(T object) {
    Handle handle = Internals.handleOf(object);
    handle.ignoreLeak();
    Native.allocationAwaitRelease(handle.id());
    return object;
  }

  /** Makes a stream or an event with CUDA4J's raw flags. */
  static <T extends CudaObject> T create(
      int device, HandleKind kind, LongSupplier entry, Function<Handle, T> wrap)
      throws CudaException {
    return adopt(Family.RUNTIME.get(() -> Opening.open(device, kind, entry, wrap)));
  }

  static Handle open(CudaObject object) {
    return open(Internals.handleOf(object));
  }

  /** CUDA4J's exception has no message. */
  static Handle open(Handle handle) {
    if (handle.isClosed()) {
      throw new IllegalStateException();
    }
    return handle;
  }
}
