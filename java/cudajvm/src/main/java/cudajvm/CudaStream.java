package cudajvm;

import cudajvm.internal.Internals;
import cudajvm.internal.bridge.Native;
import cudajvm.internal.queue.CallbackWork;
import cudajvm.internal.queue.WorkQueue;
import cudajvm.internal.runtime.Completion;
import cudajvm.internal.runtime.Completions;
import cudajvm.internal.runtime.FailureScope;
import cudajvm.internal.runtime.Handle;
import cudajvm.internal.runtime.HandleKind;
import cudajvm.internal.runtime.Opening;
import cudajvm.internal.runtime.TimedNative;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongSupplier;

/**
 * A queue of GPU work, which runs in the order of its queuing while the caller goes on. Work on
 * different streams may overlap. Work gets here through {@link CudaGrid#on} and {@link
 * CudaMemory#on}. The caller closes it. If Java code that {@code cudajvm-compute} has queued
 * throws, the next wait for it throws that exception.
 *
 * <pre>{@code
 * try (CudaStream own = CudaStream.create(gpu)) {
 *   data.on(own).fillFloat(1);
 *   function.launch(grid.on(own), data);
 *   own.synchronize();
 * }
 * }</pre>
 */
public final class CudaStream extends CudaObject implements AutoCloseable {
  private static final int NON_BLOCKING = 1;

  private final Handle handle;

  CudaStream(Handle handle) {
    super(handle);
    this.handle = handle;
  }

  /**
   * Creates a stream that is ordered with the default stream: each waits for the other's earlier
   * work, so a copy that names no stream sees this one's results. The caller closes the result.
   *
   * <p>CUDA function: {@code cuStreamCreateWithPriority}.
   */
  public static CudaStream create(CudaDevice device) {
    return create(device, 0);
  }

  /**
   * Creates a stream with a priority. It is ordered with the default stream: each waits for the
   * other's earlier work. The caller closes the result.
   *
   * <p>CUDA function: {@code cuStreamCreateWithPriority}.
   *
   * @param priority lower numbers are more urgent; the driver clamps it to the range from {@link
   *     CudaDevice#getGreatestStreamPriority} to {@link CudaDevice#getLeastStreamPriority}
   */
  public static CudaStream create(CudaDevice device, int priority) {
    return open(device, () -> Native.streamCreate(device.getOrdinal(), 0, priority));
  }

  /**
   * Creates a stream that neither waits for the default stream nor holds it back. The caller closes
   * the result.
   *
   * <p>CUDA function: {@code cuStreamCreateWithPriority}.
   */
  public static CudaStream createNonBlocking(CudaDevice device) {
    return createNonBlocking(device, 0);
  }

  /**
   * Creates a stream with a priority, which neither waits for the default stream nor holds it back.
   * The caller closes the result.
   *
   * <p>CUDA function: {@code cuStreamCreateWithPriority}.
   *
   * @param priority lower numbers are more urgent; the driver clamps it to the range from {@link
   *     CudaDevice#getGreatestStreamPriority} to {@link CudaDevice#getLeastStreamPriority}
   */
  public static CudaStream createNonBlocking(CudaDevice device, int priority) {
    return open(device, () -> Native.streamCreate(device.getOrdinal(), NON_BLOCKING, priority));
  }

  /**
   * Uses a stream of another CUDA library. Closing the result leaves that stream alone.
   *
   * <p>CUDA function: {@code cuStreamGetCtx}.
   *
   * @param rawHandle a {@code CUstream}, which the caller must keep alive until the result is
   *     closed; a wrong one can end the JVM
   * @throws IllegalArgumentException if it is not in the device's primary context, or is {@code
   *     CU_STREAM_PER_THREAD}
   */
  public static CudaStream wrap(CudaDevice device, long rawHandle) {
    return open(device, () -> Native.streamWrap(device.getOrdinal(), rawHandle));
  }

  private static CudaStream open(CudaDevice device, LongSupplier entry) {
    return Opening.open(device.getOrdinal(), HandleKind.STREAM, entry, CudaStream::new);
  }

  /**
   * This stream's priority, as the driver clamped it. Lower numbers are more urgent.
   *
   * <p>CUDA function: {@code cuStreamGetPriority}.
   *
   * @throws IllegalStateException if this object is closed
   */
  public int getPriority() {
    return Native.streamPriority(handle.id());
  }

  /**
   * Whether this stream is independent of the default stream.
   *
   * <p>CUDA function: {@code cuStreamGetFlags}.
   *
   * @throws IllegalStateException if this object is closed
   */
  public boolean isNonBlocking() {
    return (Native.streamFlags(handle.id()) & NON_BLOCKING) != 0;
  }

  /**
   * The {@code CUstream}, for other CUDA libraries. It is valid until this stream is closed.
   *
   * @throws IllegalStateException if it is closed, or in the body of a capture of this stream,
   *     where work given to the handle would run at once and be missing from the graph
   */
  public long getRawHandle() {
    return WorkQueue.current().rawHandle(handle);
  }

  /**
   * Whether all work queued here so far is done. It does not block.
   *
   * <p>CUDA function: {@code cuStreamQuery}.
   *
   * @throws IllegalStateException if the stream is closed, or this thread is capturing a graph
   * @throws CudaFaultException if work on the device has faulted
   */
  public boolean isDone() {
    return FailureScope.ofStream(handle).checkIf(Native.streamIsDone(handle.id()));
  }

  /**
   * Blocks until all work queued here so far is done. It ignores interrupts, and keeps the thread's
   * interrupt flag. It does what {@code cuStreamSynchronize} does, but parks the thread.
   *
   * <p>CUDA functions: {@code cuStreamQuery}, {@code cuEventQuery}.
   *
   * @throws IllegalStateException if the stream is closed, or this thread is capturing a graph
   * @throws CudaFaultException if work on the device has faulted
   */
  public void synchronize() {
    TimedNative.streamSynchronize(handle);
  }

  /**
   * Blocks until all work queued here so far is done, or until the timeout. Giving up does not stop
   * the work.
   *
   * <p>CUDA functions: {@code cuStreamQuery}, {@code cuEventQuery}.
   *
   * @param timeout how long to wait; zero or less only checks
   * @return true if the work is done, and false if the time ran out
   * @throws InterruptedException if the thread is interrupted before or while it waits; that clears
   *     its flag
   * @throws CudaFaultException if work on the device has faulted
   * @throws IllegalStateException if the stream is closed, or this thread is capturing a graph
   * @since 0.2.0
   */
  public boolean synchronize(Duration timeout) throws InterruptedException {
    return TimedNative.streamSynchronize(handle, timeout);
  }

  /**
   * A future that completes once all work queued here so far is done. It does not block. Its
   * dependents run on a daemon thread of this library, and may call CUDA and block. Cancelling it
   * does not stop the work.
   *
   * <p>CUDA functions: {@code cuEventRecord}, {@code cuEventQuery}.
   *
   * @return a future that fails with {@link CudaFaultException} if the work faults
   * @throws IllegalStateException if the stream is closed, or this thread is capturing a graph
   */
  public CompletableFuture<Void> whenDone() {
    return Completions.after(
        () -> Native.streamWhenDone(handle.id()), new Completion<>(FailureScope.ofStream(handle)));
  }

  /**
   * Holds back this stream's later work until the GPU has reached an event's latest record. It does
   * not block the caller.
   *
   * <p>CUDA function: {@code cuStreamWaitEvent}.
   *
   * @param event which may be on another device
   * @throws IllegalStateException if either is closed, or in a capture that did not record the
   *     event
   */
  public void waitFor(CudaEvent event) {
    WorkQueue.current().waitForEvent(handle, Internals.handleOf(event));
  }

  /**
   * Runs Java code once, after the work queued here so far and before the work queued later. It
   * returns without waiting for the GPU.
   *
   * <p>The code runs on the driver's thread, so it must not wait for GPU work, and a CUDA call from
   * it throws {@link CudaException}; {@link #whenDone} has neither limit. It may close objects.
   * What it throws goes to the uncaught-exception handler, on another thread. After a device fault
   * it still runs, and the handler gets the fault.
   *
   * <p>CUDA function: {@code cuStreamAddCallback}.
   *
   * @throws IllegalStateException if this object is closed
   */
  public void addCallback(Runnable action) {
    WorkQueue.current().submit(handle, new CallbackWork(Objects.requireNonNull(action, "action")));
  }

  /**
   * Has the L2 cache keep a range that this stream's later kernels use often. The room for that is
   * set by {@link CudaDevice.Limit#PERSISTING_L2_CACHE_SIZE}. It is only a hint, replaces the last
   * one, and does not reach graphs. It does not keep the memory alive.
   *
   * <p>CUDA function: {@code cuStreamSetAttribute}.
   *
   * @param hitRatio the share of the range that persists, from 0 to 1. The rest is evicted first
   * @throws IllegalArgumentException if the ratio is outside that, the range is larger than the
   *     device allows, or it is on another device
   * @throws IllegalStateException if either is closed, or this thread is capturing a graph
   * @since 0.2.0
   */
  public void setAccessPolicyWindow(CudaRange window, float hitRatio) {
    window.region().requireUsable(0);
    window.region().owner().requireDeviceOf(handle);
    long stream = handle.id();
    int most = getDevice().getAttribute(CudaDeviceAttribute.MAX_ACCESS_POLICY_WINDOW_SIZE);
    if (!(hitRatio >= 0 && hitRatio <= 1)) {
      throw new IllegalArgumentException("The hit ratio must be from 0 to 1, but is " + hitRatio);
    } else if (window.getSize() > most) {
      throw new IllegalArgumentException(
          "An access policy window on %s has at most %s bytes, but this has %s"
              .formatted(getDevice(), most, window.getSize()));
    }
    Native.streamSetAccessPolicy(stream, window.region().address(), window.getSize(), hitRatio);
  }

  /**
   * Ends this stream's access policy for its later kernels. What persists in the cache stays there
   * until {@link CudaDevice#resetPersistingL2Cache}.
   *
   * <p>CUDA function: {@code cuStreamSetAttribute}.
   *
   * @throws IllegalStateException if the stream is closed, or this thread is capturing a graph
   * @since 0.2.0
   */
  public void clearAccessPolicyWindow() {
    Native.streamSetAccessPolicy(handle.id(), 0, 0, 0);
  }

  /**
   * Releases the stream without waiting. Its queued work still runs. Closing again does nothing.
   *
   * <p>CUDA function: {@code cuStreamDestroy}.
   */
  @Override
  public void close() {
    handle.close();
  }
}
