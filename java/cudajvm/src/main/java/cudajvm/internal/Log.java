package cudajvm.internal;

import org.jspecify.annotations.Nullable;

/** Where trouble goes that has no caller to throw to. The bridge calls this too. */
final class Log {
  private Log() {}

  /**
   * The bridge calls this to learn whether the stack has room for a call. HotSpot would skip the
   * check for an empty method.
   */
  static boolean probeStack() {
    return true;
  }

  static void warn(String message) {
    warn(message, null);
  }

  static void warn(String message, @Nullable Throwable trace) {
    System.getLogger("cudajvm").log(System.Logger.Level.WARNING, message, trace);
  }
}
