package cudajvm.internal.support;

import jdk.jfr.FlightRecorder;

/**
 * Flight Recorder events, each around one call. Until the JVM's first recording, one costs a read
 * of a flag, and none of the event classes is loaded. A launch has none.
 */
public final class Flight {
  /** An event under way. Closing ends it. */
  public interface Span extends AutoCloseable {
    @Override
    default void close() {}
  }

  public static final Span NOTHING = new Span() {};

  private static final boolean HAS_MODULE = hasModule();

  private Flight() {}

  private static boolean hasModule() {
    Module recorder = ModuleLayer.boot().findModule("jdk.jfr").orElse(null);
    return recorder != null && Flight.class.getModule().canRead(recorder);
  }

  private static boolean isOff() {
    return !HAS_MODULE || !FlightRecorder.isInitialized();
  }

  public static Span compile(String source, String target) {
    return isOff() ? NOTHING : FlightEvents.compile(source, target);
  }

  public static Span load(int device, long bytes) {
    return isOff() ? NOTHING : FlightEvents.load(device, bytes);
  }

  public static Span link(String linker) {
    return isOff() ? NOTHING : FlightEvents.link(linker);
  }

  public static Span allocation(int device, String kind, long bytes) {
    return isOff() ? NOTHING : FlightEvents.allocation(device, kind, bytes);
  }

  public static Span copy(int device, String route, long bytes) {
    return isOff() ? NOTHING : FlightEvents.copy(device, route, bytes);
  }

  public static Span waiting(int device, String subject) {
    return isOff() ? NOTHING : FlightEvents.waiting(device, subject);
  }

  public static Span range(String name) {
    return isOff() ? NOTHING : FlightEvents.range(name);
  }
}
