package com.ibm.cuda;

import cudajvm.internal.launch.LaunchFrame;

/** What the drop-in keeps for each thread. */
final class PerThread {
  private static final ThreadLocal<PerThread> ALL = ThreadLocal.withInitial(PerThread::new);

  final LaunchFrame frame = new LaunchFrame();

  /**
   * Before a thread's first driver call CUDA4J makes a runtime call. So until then a device that
   * has faulted gives the runtime's code, and not the driver's.
   */
  boolean hasCalledDriver;

  private PerThread() {}

  static PerThread current() {
    return ALL.get();
  }
}
