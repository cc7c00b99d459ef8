package com.ibm.cuda;

import cudajvm.internal.Handle;
import cudajvm.internal.HandleKind;
import cudajvm.internal.Native;
import cudajvm.internal.TimedNative;
import java.util.Objects;

/** A queue of GPU work, which runs in order. */
public final class CudaStream implements AutoCloseable {
  /** The stream waits for the default stream, and holds it back. */
  public static final int FLAG_DEFAULT = 0;

  /** The stream is independent of the default stream. */
  public static final int FLAG_NON_BLOCKING = 1;

  private static final String CALLBACK_THREAD = "cuda4j-callback";

  private final cudajvm.CudaStream stream;

  /** A stream with the default flags and priority. */
  public CudaStream(CudaDevice device) throws CudaException {
    this(device, FLAG_DEFAULT, 0);
  }

  /** A stream with these flags. Lower priorities are more urgent, and CUDA clamps them. */
  public CudaStream(CudaDevice device, int flags, int priority) throws CudaException {
    int ordinal = device.ordinal();
    stream =
        Handles.create(
            ordinal,
            HandleKind.STREAM,
            () -> Native.streamCreate(ordinal, flags, priority),
            cudajvm.CudaStream.class);
  }

  cudajvm.CudaStream unwrap() {
    return stream;
  }

  Handle handle() {
    return Handles.open(stream);
  }

  /**
   * Runs {@code callback} once, after the work queued so far and before the work queued later, even
   * after a fault. It runs on CUDA's thread and must not call CUDA. What it throws goes to the
   * uncaught-exception handler, and so does a fault.
   */
  public void addCallback(Runnable callback) throws CudaException {
    Objects.requireNonNull(callback);
    addCallback(stream, callback);
  }

  static void addCallback(cudajvm.CudaStream stream, Runnable callback) throws CudaException {
    Handles.open(stream);
    Runnable named =
        () -> {
          Thread.currentThread().setName(CALLBACK_THREAD);
          callback.run();
        };
    Family.RUNTIME.run(() -> stream.addCallback(named));
  }

  /** The flags that the stream was made with. */
  public int getFlags() throws CudaException {
    return Family.RUNTIME.get(() -> Native.streamFlags(handle().id()));
  }

  /** The priority, as CUDA clamped it. */
  public int getPriority() throws CudaException {
    return Family.RUNTIME.get(() -> Native.streamPriority(handle().id()));
  }

  /** Returns 0 if all work is done, {@link CudaError#NotReady} if not, or the code of a failure. */
  public int query() {
    return Family.query(() -> Native.streamIsDone(handle().id()));
  }

  /** Blocks until all work queued so far is done. */
  public void synchronize() throws CudaException {
    Family.RUNTIME.run(() -> TimedNative.streamSynchronize(handle()));
  }

  /** Holds back later work, not the caller, until the event is reached. */
  public void waitFor(CudaEvent event) throws CudaException {
    Family.RUNTIME.run(() -> Native.streamWaitFor(handle().id(), event.handle().id()));
  }

  /** Releases the stream without waiting. Its queued work still runs. */
  @Override
  public void close() throws CudaException {
    Family.RUNTIME.run(stream::close);
  }
}
