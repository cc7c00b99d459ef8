package cudajvm.internal.queue;

import cudajvm.internal.jni.Handle;

/** One operation for a stream. A capture refuses it unless it is a {@link NodeWork}. */
public interface Work {
  /** Makes the driver call. */
  void enqueue(Handle stream);

  /**
   * The form for a capture to keep, which later changes do not reach. Work that cannot be captured
   * may throw IllegalStateException here, to say what to use instead.
   */
  default Work forCapture() {
    return this;
  }
}
