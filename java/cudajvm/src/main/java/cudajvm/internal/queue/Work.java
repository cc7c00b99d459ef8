package cudajvm.internal.queue;

import cudajvm.internal.runtime.Handle;
import org.jspecify.annotations.Nullable;

/** One operation for a stream. A capture takes only a {@link NodeWork} or a {@link ForeignWork}. */
public interface Work {
  /** Makes the driver call. */
  void enqueue(Handle stream);

  /** The memory that it has read when {@link #enqueue} returns, if it is a copy that blocks. */
  default @Nullable Handle readsAtOnce() {
    return null;
  }

  /**
   * The form for a capture to keep, which later changes do not reach. Work that cannot be captured
   * may throw IllegalStateException here, to say what to use instead.
   */
  default Work forCapture() {
    return this;
  }
}
