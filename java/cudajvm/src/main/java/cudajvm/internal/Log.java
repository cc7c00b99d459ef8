package cudajvm.internal;

/** Where trouble goes that has no caller to throw to. The bridge calls this too. */
final class Log {
  private Log() {}

  static void warn(String message) {
    System.getLogger("cudajvm").log(System.Logger.Level.WARNING, message);
  }
}
