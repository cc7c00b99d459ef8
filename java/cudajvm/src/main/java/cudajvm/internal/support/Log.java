package cudajvm.internal.support;

import org.jspecify.annotations.Nullable;

/** Where trouble goes that has no caller to throw to. */
public final class Log {
  private Log() {}

  public static void warn(String message, @Nullable Throwable trace) {
    System.getLogger("cudajvm").log(System.Logger.Level.WARNING, message, trace);
  }
}
