package cudajvm.internal.jni;

import cudajvm.internal.support.Log;

/** The static methods that the bridge calls. */
final class Upcalls {
  private Upcalls() {}

  /**
   * Tells whether the stack has room for a call, by not overflowing. HotSpot would skip its check
   * for an empty method.
   */
  static boolean probeStack() {
    return true;
  }

  /** Reports the failure of a release that no caller waits for. */
  static void warn(String message) {
    Log.warn(message, null);
  }
}
