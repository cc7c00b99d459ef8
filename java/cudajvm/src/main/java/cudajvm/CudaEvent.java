package cudajvm;

import cudajvm.internal.Internals;
import cudajvm.internal.bridge.Native;
import cudajvm.internal.queue.WorkQueue;
import cudajvm.internal.runtime.FailureScope;
import cudajvm.internal.runtime.Handle;
import cudajvm.internal.runtime.HandleKind;
import cudajvm.internal.runtime.Opening;
import cudajvm.internal.runtime.TimedNative;
import java.time.Duration;

/**
 * A marker in a stream's work, for waiting, for ordering streams and for timing. Recording an event
 * places it behind the work queued so far, and the GPU reaches it when that work is done. The
 * caller closes it.
 *
 * <pre>{@code
 * try (CudaEvent start = CudaEvent.create(gpu);
 *     CudaEvent end = CudaEvent.create(gpu)) {
 *   start.record(stream);
 *   function.launch(grid.on(stream), data);
 *   end.record(stream);
 *   end.synchronize();
 *   System.out.println(end.elapsedSince(start));
 * }
 * }</pre>
 */
public final class CudaEvent extends CudaObject implements AutoCloseable {
  private static final int DISABLE_TIMING = 2;
  private static final int INTERPROCESS = 4;

  private final Handle handle;

  CudaEvent(Handle handle) {
    super(handle);
    this.handle = handle;
  }

  /**
   * Creates an event that keeps the time at which the GPU reaches it, for {@link #elapsedSince}.
   * The caller closes the result.
   *
   * <p>CUDA function: {@code cuEventCreate}.
   */
  public static CudaEvent create(CudaDevice device) {
    return withFlags(device.getOrdinal(), 0);
  }

  /**
   * Creates an event that serves only for waiting, and costs less to record. The caller closes the
   * result.
   *
   * <p>CUDA function: {@code cuEventCreate}.
   */
  public static CudaEvent createWithoutTiming(CudaDevice device) {
    return withFlags(device.getOrdinal(), DISABLE_TIMING);
  }

  /**
   * Creates an event that can be exported to other processes, and that has no timing. The caller
   * closes it.
   *
   * <p>CUDA function: {@code cuEventCreate}.
   *
   * @since 0.2.0
   */
  public static CudaEvent createInterprocess(CudaDevice device) {
    return withFlags(device.getOrdinal(), DISABLE_TIMING | INTERPROCESS);
  }

  private static CudaEvent withFlags(int device, int flags) {
    return Opening.open(
        device, HandleKind.EVENT, () -> Native.eventCreate(device, flags), CudaEvent::new);
  }

  /**
   * The {@code CUevent}, for other CUDA libraries. It is valid until this event is closed.
   *
   * @throws IllegalStateException if this object is closed
   */
  public long getRawHandle() {
    return Native.eventRawHandle(handle.id());
  }

  /**
   * Places this event behind the work queued so far on the default stream, in place of any earlier
   * record. It returns without waiting for the GPU.
   *
   * <p>CUDA function: {@code cuEventRecord}.
   *
   * @throws IllegalStateException if this object is closed
   */
  public void record() {
    record(getDevice().getDefaultStream());
  }

  /**
   * Places this event behind the work queued so far on a stream, in place of any earlier record. It
   * returns without waiting for the GPU.
   *
   * <p>CUDA function: {@code cuEventRecord}.
   *
   * @throws IllegalArgumentException if the stream is on another device
   * @throws IllegalStateException if the event or the stream is closed
   */
  public void record(CudaStream stream) {
    Handle queue = Internals.handleOf(stream);
    queue.requireDeviceOf(handle);
    WorkQueue.current().recordEvent(queue, handle);
  }

  /**
   * Whether the GPU has reached this event's latest record. It does not block.
   *
   * <p>CUDA function: {@code cuEventQuery}.
   *
   * @return true also if it was never recorded
   * @throws IllegalStateException if this object is closed
   * @throws CudaFaultException if work on the device has faulted
   */
  public boolean isDone() {
    return FailureScope.ofEvent(handle).checkIf(Native.eventIsDone(handle.id()));
  }

  /**
   * Blocks until the GPU has reached the record that this event has now. It ignores interrupts, and
   * keeps the thread's interrupt flag. It does what {@code cuEventSynchronize} does, but parks the
   * thread.
   *
   * <p>CUDA function: {@code cuEventQuery}.
   *
   * @throws IllegalStateException if the event is closed, or this thread is capturing a graph
   * @throws CudaFaultException if work on the device has faulted
   */
  public void synchronize() {
    TimedNative.eventSynchronize(handle);
  }

  /**
   * Blocks until the GPU has reached the record that this event has now, or until the timeout.
   * Giving up does not stop the work.
   *
   * <p>CUDA function: {@code cuEventQuery}.
   *
   * @param timeout how long to wait; zero or less only checks
   * @return true if the work is done, and false if the time ran out
   * @throws InterruptedException if the thread is interrupted before or while it waits; that clears
   *     its flag
   * @throws CudaFaultException if work on the device has faulted
   * @throws IllegalStateException if the event is closed, or this thread is capturing a graph
   * @since 0.2.0
   */
  public boolean synchronize(Duration timeout) throws InterruptedException {
    return TimedNative.eventSynchronize(handle, timeout);
  }

  /**
   * The time that passed on the GPU from an earlier event to this one, to about half a microsecond.
   * It does not block.
   *
   * <p>CUDA function: {@code cuEventElapsedTime}.
   *
   * @throws CudaException unless both were created with timing, were recorded, and have been
   *     reached
   * @throws IllegalArgumentException if they are on different devices
   * @throws IllegalStateException if either is closed
   */
  public Duration elapsedSince(CudaEvent start) {
    start.handle.requireDeviceOf(handle);
    float millis = Native.eventMillisSince(handle.id(), start.handle.id());
    return Duration.ofNanos(Math.round(millis * 1e6));
  }

  /**
   * Releases the event without waiting. Streams that wait for it still do. Closing again does
   * nothing.
   *
   * <p>CUDA function: {@code cuEventDestroy}.
   */
  @Override
  public void close() {
    handle.close();
  }
}
