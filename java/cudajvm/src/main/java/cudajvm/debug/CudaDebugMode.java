package cudajvm.debug;

import cudajvm.CudaDevice;
import cudajvm.CudaException;
import cudajvm.internal.debug.Guard;
import cudajvm.internal.debug.Supervisor;
import cudajvm.internal.support.Debug;
import java.util.List;
import java.util.stream.Collectors;

/**
 * Turns debug mode on from code, for a test framework. {@code -Dcudajvm.debug=true} turns it on for
 * a whole program.
 *
 * <p>In debug mode a device runs one launch at a time, and each is waited for. So a fault is thrown
 * by the launch that caused it. New memory holds {@link #NEW_MEMORY}, and has guard bytes on both
 * sides; a launch that changes those throws {@link CudaException}. A float for an integer parameter
 * is refused, and the reverse. Leaks are traced, and source is compiled with line information.
 *
 * <pre>{@code
 * try (CudaDebugMode debug = CudaDebugMode.turnOn()) {
 *   function.launch(grid, n, data);
 *   debug.checkForLeaks();
 * }
 * }</pre>
 *
 * @since 0.2.0
 */
public final class CudaDebugMode implements AutoCloseable {
  /**
   * What each 16 bits of new memory hold. It is NaN in every floating type, and 2147123194 as an
   * int.
   */
  public static final short NEW_MEMORY = Guard.NEW_MEMORY;

  private final Debug.Period period = new Debug.Period();

  private CudaDebugMode() {}

  /** Whether debug mode is on, by the system property or by any thread's {@link #turnOn}. */
  public static boolean isOn() {
    return Debug.isOn();
  }

  /**
   * Turns debug mode on for all threads, until the caller closes the result. Memory that exists
   * already gets no guards.
   */
  public static CudaDebugMode turnOn() {
    return new CudaDebugMode();
  }

  /**
   * Throws if an object is still open that was made since {@link #turnOn}, by the thread that
   * called that or by one which it has started. The modules of a cache do not count, nor the
   * objects of {@code com.ibm.cuda}, nor those of a later {@code turnOn} on the same thread.
   *
   * @throws IllegalStateException that names where each was made, and suppresses those traces
   */
  public void checkForLeaks() {
    List<Throwable> open = List.copyOf(period.open);
    if (open.isEmpty()) {
      return;
    }
    List<Throwable> shown = open.subList(0, Math.min(open.size(), 10));
    String places =
        shown.stream()
            .map(it -> "\n  " + it.getMessage() + ": " + Debug.placeOf(it))
            .collect(Collectors.joining());
    IllegalStateException leak =
        new IllegalStateException("Objects that were never closed: " + open.size() + places);
    shown.forEach(leak::addSuppressed);
    throw leak;
  }

  /**
   * Whether the device's fault is known to come from a launch under another {@link #turnOn}, such
   * as that of a test which runs in parallel. It blocks while a launch is under way.
   */
  public boolean isFaultOfAnother(CudaDevice device) {
    return Supervisor.blamesAnother(device.getOrdinal(), period);
  }

  /** Turns debug mode off, unless something else still wants it. Closing again does nothing. */
  @Override
  public void close() {
    period.end();
  }
}
