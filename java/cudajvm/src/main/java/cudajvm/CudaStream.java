package cudajvm;

import cudajvm.internal.Callback;
import cudajvm.internal.Completions;
import cudajvm.internal.Handle;
import cudajvm.internal.HandleKind;
import cudajvm.internal.Native;
import cudajvm.internal.Opening;
import cudajvm.internal.Recorder;
import cudajvm.internal.Seam;
import cudajvm.internal.TimedNative;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongSupplier;

/**
 * A queue of GPU work, which runs in order. The caller closes it. Work gets here through {@link
 * CudaGrid#on} and {@link CudaMemory#on}.
 */
public final class CudaStream extends CudaObject implements AutoCloseable {
  private static final int NON_BLOCKING = 1;

  static {
    Seam.register(CudaStream.class, Handle.class, CudaStream::new);
  }

  private final Handle handle;

  CudaStream(Handle handle) {
    super(handle);
    this.handle = handle;
  }

  /** A stream that is ordered with the default stream, so a plain copy sees its earlier work. */
  public static CudaStream create(CudaDevice device) {
    return create(device, 0);
  }

  /**
   * Such a stream with a priority. Lower numbers are more urgent; the driver clamps them to {@link
   * CudaDevice#getGreatestStreamPriority} and {@link CudaDevice#getLeastStreamPriority}.
   */
  public static CudaStream create(CudaDevice device, int priority) {
    return open(device, () -> Native.streamCreate(device.getOrdinal(), 0, priority));
  }

  /** A stream that neither waits for the default stream nor holds it back. */
  public static CudaStream createNonBlocking(CudaDevice device) {
    return createNonBlocking(device, 0);
  }

  /** Such a stream with a priority, as in {@link #create(CudaDevice, int)}. */
  public static CudaStream createNonBlocking(CudaDevice device, int priority) {
    return open(device, () -> Native.streamCreate(device.getOrdinal(), NON_BLOCKING, priority));
  }

  /**
   * Uses another library's CUstream. Closing the result leaves that stream alone. The caller
   * vouches that it is a stream, and stays one until then.
   *
   * @throws IllegalArgumentException if it is not in the device's primary context, or is {@code
   *     CU_STREAM_PER_THREAD}
   */
  public static CudaStream wrap(CudaDevice device, long rawHandle) {
    return open(device, () -> Native.streamWrap(device.getOrdinal(), rawHandle));
  }

  private static CudaStream open(CudaDevice device, LongSupplier entry) {
    return Opening.open(device.getOrdinal(), HandleKind.STREAM, entry, CudaStream::new);
  }

  /** The priority, as the driver clamped it. */
  public int getPriority() {
    return Native.streamPriority(handle.id());
  }

  /** Whether this is independent of the default stream. */
  public boolean isNonBlocking() {
    return (Native.streamFlags(handle.id()) & NON_BLOCKING) != 0;
  }

  /**
   * The CUstream, for other libraries. It is valid until this closes.
   *
   * @throws IllegalStateException in the body of a capture of this stream, since work that is given
   *     this handle would run at once and be missing from the graph
   */
  public long getRawHandle() {
    Recorder recorder = Recorder.of(handle);
    if (recorder != null && recorder.standsIn(handle)) {
      throw new IllegalStateException(
          "Work that another library queues on this stream's raw handle would run now, and be"
              + " missing from the graph. Give it capture.getStream().getRawHandle()");
    }
    return Native.streamRawHandle(handle.id());
  }

  /** Whether all work queued so far is done. */
  public boolean isDone() {
    return Native.streamIsDone(handle.id());
  }

  /**
   * Blocks until all work queued so far is done. It ignores interrupts, and keeps the thread's
   * flag.
   *
   * @throws CudaFaultException if work on the device has faulted
   */
  public void synchronize() {
    TimedNative.streamSynchronize(handle);
  }

  /**
   * Blocks until all work queued so far is done, or for at most {@code timeout}. Giving up does not
   * stop the work.
   *
   * @param timeout zero or less only looks
   * @return true if the work is done, and false if the time ran out
   * @throws InterruptedException if the thread is interrupted before or while it waits; that clears
   *     its flag
   * @throws CudaFaultException if work on the device has faulted
   * @since 0.2.0
   */
  public boolean synchronize(Duration timeout) throws InterruptedException {
    return TimedNative.streamSynchronize(handle, timeout);
  }

  /**
   * A future that completes once all work queued so far is done, or fails with a {@link
   * CudaFaultException}. No thread of the caller's waits meanwhile. Dependents run on a daemon
   * thread of this library, and may call CUDA and block. Cancelling it does not stop the work.
   */
  public CompletableFuture<Void> whenDone() {
    return Completions.whenDone(handle);
  }

  /**
   * Holds back later work, not the caller, until the event's latest record is reached. The event
   * may be on another device.
   */
  public void waitFor(CudaEvent event) {
    Recorder recorder = Recorder.of(handle);
    if (recorder == null) {
      Native.streamWaitFor(handle.id(), Seam.handleOf(event).id());
    } else {
      recorder.waitFor(handle, Seam.handleOf(event));
    }
  }

  /**
   * Runs {@code action} once, after the work queued so far and before the work queued later. It
   * runs on the driver's thread, so it must not wait for GPU work, and a CUDA call from it throws
   * {@link CudaException}; {@link #whenDone} has neither limit. Closing objects is allowed.
   *
   * <p>What it throws goes to the uncaught-exception handler, which runs on another thread. After a
   * device fault it still runs, and the handler gets the fault.
   */
  public void addCallback(Runnable action) {
    Callback.add(handle, action);
  }

  /** Releases the stream without waiting. Its queued work still runs. */
  @Override
  public void close() {
    handle.close();
  }
}
