package cudajvm;

import cudajvm.internal.Handle;
import cudajvm.internal.HandleKind;
import cudajvm.internal.Native;
import cudajvm.internal.Opening;
import cudajvm.internal.Recorder;
import cudajvm.internal.Seam;
import cudajvm.internal.TimedNative;
import java.time.Duration;

/** A mark in a stream, for waiting and for timing. The caller closes it. */
public final class CudaEvent extends CudaObject implements AutoCloseable {
  private static final int DISABLE_TIMING = 2;

  static {
    Seam.register(CudaEvent.class, Handle.class, CudaEvent::new);
  }

  private final Handle handle;

  private CudaEvent(Handle handle) {
    super(handle);
    this.handle = handle;
  }

  /** An event that notes the time at which it is reached. */
  public static CudaEvent create(CudaDevice device) {
    return withFlags(device.getOrdinal(), 0);
  }

  /** An event only for waiting, which costs less to record. */
  public static CudaEvent createWithoutTiming(CudaDevice device) {
    return withFlags(device.getOrdinal(), DISABLE_TIMING);
  }

  private static CudaEvent withFlags(int device, int flags) {
    return Opening.open(
        device, HandleKind.EVENT, () -> Native.eventCreate(device, flags), CudaEvent::new);
  }

  /** The CUevent, for other libraries. It is valid until this closes. */
  public long getRawHandle() {
    return Native.eventRawHandle(handle.id());
  }

  /** Marks the present end of the default stream. */
  public void record() {
    record(getDevice().getDefaultStream());
  }

  /**
   * Marks the present end of a stream, in place of any earlier mark.
   *
   * @throws IllegalArgumentException if the stream is on another device
   */
  public void record(CudaStream stream) {
    Handle queue = Seam.handleOf(stream);
    queue.requireDeviceOf(handle);
    Recorder recorder = Recorder.of(queue);
    if (recorder == null) {
      Native.eventRecord(handle.id(), queue.id());
    } else {
      recorder.recordEvent(queue, handle);
    }
  }

  /** Whether the mark has been reached. True if there is none. */
  public boolean isDone() {
    return Native.eventIsDone(handle.id());
  }

  /**
   * Blocks until the mark that the event has now is reached. It ignores interrupts, and keeps the
   * thread's flag.
   *
   * @throws CudaFaultException if work on the device has faulted
   */
  public void synchronize() {
    TimedNative.eventSynchronize(handle);
  }

  /**
   * Blocks until the mark that the event has now is reached, or for at most {@code timeout}. Giving
   * up does not stop the work.
   *
   * @param timeout zero or less only looks
   * @return true if the work is done, and false if the time ran out
   * @throws InterruptedException if the thread is interrupted before or while it waits; that clears
   *     its flag
   * @throws CudaFaultException if work on the device has faulted
   * @since 0.2.0
   */
  public boolean synchronize(Duration timeout) throws InterruptedException {
    return TimedNative.eventSynchronize(handle, timeout);
  }

  /**
   * The GPU's time from {@code start} to this, to about half a microsecond. Does not wait.
   *
   * @throws CudaException unless both have timing and have been reached
   * @throws IllegalArgumentException if they are on different devices
   */
  public Duration elapsedSince(CudaEvent start) {
    start.handle.requireDeviceOf(handle);
    float millis = Native.eventMillisSince(handle.id(), start.handle.id());
    return Duration.ofNanos(Math.round(millis * 1e6));
  }

  /** Releases the event without waiting. Streams that wait for it still do. */
  @Override
  public void close() {
    handle.close();
  }
}
