package cudajvm.internal;

import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * Takes a thread's stream work in place of the driver while that thread captures. The core refuses
 * whatever work of that thread gets past it.
 */
public abstract class Recorder {
  private static final ThreadLocal<@Nullable Recorder> CURRENT = new ThreadLocal<>();

  /** Spares every launch the thread-local lookup while no thread captures. */
  private static final AtomicInteger RUNNING = new AtomicInteger();

  public static @Nullable Recorder current() {
    return RUNNING.get() == 0 ? null : CURRENT.get();
  }

  /** The recorder that takes this thread's work on the stream, if there is one. */
  public static @Nullable Recorder of(Handle stream) {
    Recorder recorder = current();
    return recorder != null && recorder.takes(stream) ? recorder : null;
  }

  public static IllegalStateException refusalOfJavaMemory() {
    return new IllegalStateException(
        "A copy to or from a Java array or NIO buffer cannot be captured. Use a CudaPinnedBuffer");
  }

  protected final void record(Runnable body) {
    CURRENT.set(this);
    RUNNING.incrementAndGet();
    try {
      body.run();
    } finally {
      RUNNING.decrementAndGet();
      CURRENT.remove();
    }
  }

  protected abstract boolean takes(Handle stream);

  /** Whether the driver captures another stream in place of this one, which it takes. */
  public abstract boolean standsIn(Handle stream);

  /** Orders two streams that it takes. */
  protected abstract void follow(Handle later, Handle earlier);

  /** Takes a CudaLaunch. */
  public abstract void launch(Handle stream, Backed launch);

  /** Takes a CudaCopy. */
  public abstract void copyBox(Handle stream, Backed copy);

  public abstract void copy(Region target, Region source);

  public abstract void fill(Region target, long value, int width);

  public abstract void callback(Handle stream, Runnable action);

  public abstract void recordEvent(Handle stream, Handle event);

  public abstract void waitFor(Handle stream, Handle event);

  /** Returns memory that closing frees on that stream. */
  public abstract Region allocate(Handle stream, long size);
}
