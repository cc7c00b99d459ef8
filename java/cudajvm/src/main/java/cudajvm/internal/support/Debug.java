package cudajvm.internal.support;

import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Whether debug mode is on, and who has turned it on. */
public final class Debug {
  private static final boolean BY_PROPERTY =
      Privileged.get(() -> Boolean.getBoolean("cudajvm.debug"));
  private static final InheritableThreadLocal<@Nullable Period> CURRENT =
      new InheritableThreadLocal<>();

  private static volatile boolean isOn = BY_PROPERTY;

  /** Guarded by the class. */
  private static int periods;

  private static volatile boolean hasReportedFault;

  private Debug() {}

  public static void recordReportedFault() {
    hasReportedFault = true;
  }

  /** Whether any call has reported a device's fault to Java. */
  public static boolean hasReportedFault() {
    return hasReportedFault;
  }

  public static boolean isOn() {
    return isOn;
  }

  /** The period that this thread's work belongs to, if any. */
  public static @Nullable Period current() {
    Period period = isOn ? CURRENT.get() : null;
    Thread thread = Thread.currentThread();
    // A ForkJoinPool's thread inherits the period of whoever started it, but works for everyone.
    boolean isShared = thread instanceof java.util.concurrent.ForkJoinWorkerThread;
    return period == null || period.hasEnded || (isShared && !thread.equals(period.thread))
        ? null
        : period;
  }

  private static synchronized void count(int change) {
    periods += change;
    isOn = BY_PROPERTY || periods > 0;
  }

  /**
   * A time for which one caller wants debug mode. It covers a thread, and those that this starts.
   */
  public static final class Period {
    /** Where each object that is still open was made. */
    public final Set<Throwable> open = Collections.synchronizedSet(new LinkedHashSet<>());

    /** The message on a launch that debug mode has stopped waiting for, if there was one. */
    public volatile @Nullable String timeout;

    private final Thread thread = Thread.currentThread();
    private final @Nullable Period outer = CURRENT.get();
    private volatile boolean hasEnded;

    public Period() {
      count(1);
      CURRENT.set(this);
    }

    /** Repeatable. */
    public synchronized void end() {
      if (!hasEnded) {
        hasEnded = true;
        count(-1);
      }
      if (equals(CURRENT.get())) {
        CURRENT.set(outer);
      }
    }
  }

  /** The first frame of a trace that is the user's. */
  public static String placeOf(Throwable origin) {
    return Stream.of(origin.getStackTrace())
        .filter(
            it ->
                Stream.of("cudajvm.", "com.ibm.cuda.", "java.")
                    .noneMatch(it.getClassName()::startsWith))
        .map(StackTraceElement::toString)
        .findFirst()
        .orElse("an unknown place");
  }
}
