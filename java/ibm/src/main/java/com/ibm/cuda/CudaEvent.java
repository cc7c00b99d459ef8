package com.ibm.cuda;

import cudajvm.internal.Handle;
import cudajvm.internal.HandleKind;
import cudajvm.internal.Native;
import cudajvm.internal.TimedNative;
import java.util.Objects;

/** A mark in a stream, for waiting and for timing. */
public final class CudaEvent implements AutoCloseable {
  /** The event notes the time, and a thread that waits for it may spin. */
  public static final int FLAG_DEFAULT = 0;

  /** A thread that waits for the event sleeps. */
  public static final int FLAG_BLOCKING_SYNC = 1;

  /** The event notes no time. */
  public static final int FLAG_DISABLE_TIMING = 2;

  /** Other processes may use the event. It needs {@link #FLAG_DISABLE_TIMING}. */
  public static final int FLAG_INTERPROCESS = 4;

  private final cudajvm.CudaEvent event;

  /** An event with the default flags. */
  public CudaEvent(CudaDevice device) throws CudaException {
    this(device, FLAG_DEFAULT);
  }

  /** An event with these flags. */
  public CudaEvent(CudaDevice device, int flags) throws CudaException {
    int ordinal = device.ordinal();
    event =
        Handles.create(
            ordinal,
            HandleKind.EVENT,
            () -> Native.eventCreate(ordinal, flags),
            cudajvm.CudaEvent.class);
  }

  cudajvm.CudaEvent unwrap() {
    return event;
  }

  Handle handle() {
    return Handles.open(event);
  }

  /** The milliseconds from {@code earlier} to this. Both must have been reached, with timing. */
  public float elapsedTimeSince(CudaEvent earlier) throws CudaException {
    return Family.RUNTIME.get(() -> Native.eventMillisSince(handle().id(), earlier.handle().id()));
  }

  /** Returns 0 if it was reached, {@link CudaError#NotReady} if not, or the code of a failure. */
  public int query() {
    return Family.query(() -> Native.eventIsDone(handle().id()));
  }

  /** Marks the present end of the device's default stream. */
  public void record(CudaDevice device) throws CudaException {
    Objects.requireNonNull(device);
    long id = handle().id();
    Family.RUNTIME.run(() -> Native.eventRecord(id, Handle.defaultStream(device.ordinal()).id()));
  }

  /** Marks the present end of a stream. */
  public void record(CudaStream stream) throws CudaException {
    long queue = stream.handle().id();
    Family.RUNTIME.run(() -> Native.eventRecord(handle().id(), queue));
  }

  /** Blocks until the mark is reached. */
  public void synchronize() throws CudaException {
    Family.RUNTIME.run(() -> TimedNative.eventSynchronize(handle()));
  }

  /** Releases the event without waiting. */
  @Override
  public void close() throws CudaException {
    Family.RUNTIME.run(event::close);
  }
}
