package cudajvm.internal.runtime;

import cudajvm.internal.bridge.CheckedImage;
import cudajvm.internal.bridge.JitOutput;
import cudajvm.internal.bridge.JitSetting;
import cudajvm.internal.bridge.Native;
import cudajvm.internal.support.Flight;
import java.time.Duration;

/** The entries that other packages call and that have a {@link Flight} event. */
public final class TimedNative {
  private TimedNative() {}

  public static void streamSynchronize(Handle stream) {
    FailureScope scope = FailureScope.ofStream(stream);
    streamSynchronizeUnchecked(stream);
    scope.check();
  }

  /** It leaves the failures of kernels to the caller. */
  public static void streamSynchronizeUnchecked(Handle stream) {
    try (Flight.Span span = Flight.waiting(stream.device(), "stream")) {
      Waits.await(Native.streamSynchronize(stream.id()));
    }
  }

  public static boolean streamSynchronize(Handle stream, Duration timeout)
      throws InterruptedException {
    try (Flight.Span span = Flight.waiting(stream.device(), "stream")) {
      return FailureScope.ofStream(stream)
          .checkIf(Waits.await(() -> Native.streamSynchronize(stream.id()), timeout));
    }
  }

  public static void eventSynchronize(Handle event) {
    try (Flight.Span span = Flight.waiting(event.device(), "event")) {
      FailureScope scope = FailureScope.ofEvent(event);
      Waits.await(Native.eventSynchronize(event.id()));
      scope.check();
    }
  }

  public static boolean eventSynchronize(Handle event, Duration timeout)
      throws InterruptedException {
    try (Flight.Span span = Flight.waiting(event.device(), "event")) {
      return FailureScope.ofEvent(event)
          .checkIf(Waits.await(() -> Native.eventSynchronize(event.id()), timeout));
    }
  }

  public static void linkerAdd(
      long linker, CheckedImage image, String name, JitSetting[] options, JitOutput output) {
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
