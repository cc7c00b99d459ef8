package cudajvm.internal;

/** The entries that both jars call and that have a {@link Flight} event. */
public final class TimedNative {
  private TimedNative() {}

  public static void streamSynchronize(Handle stream) {
    try (Flight.Span span = Flight.waiting(stream.device(), "stream")) {
      Native.streamSynchronize(stream.id());
    }
  }

  public static void eventSynchronize(Handle event) {
    try (Flight.Span span = Flight.waiting(event.device(), "event")) {
      Native.eventSynchronize(event.id());
    }
  }

  public static void linkerAdd(
      long linker, byte[] image, String name, int[] options, JitOutput output) {
    try (Flight.Span span = Flight.link("driver")) {
      Native.linkerAdd(linker, image, name, options, output);
    }
  }

  public static byte[] linkerComplete(long linker) {
    try (Flight.Span span = Flight.link("driver")) {
      return Native.linkerComplete(linker);
    }
  }
}
