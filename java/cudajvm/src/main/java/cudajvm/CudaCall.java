package cudajvm;

import cudajvm.internal.launch.Arguments;
import cudajvm.internal.launch.Kernel;
import cudajvm.internal.launch.KernelParameter;
import cudajvm.internal.launch.LaunchFrame;
import cudajvm.internal.queue.LaunchWork;
import cudajvm.internal.queue.WorkQueue;
import cudajvm.internal.support.Debug;
import org.jspecify.annotations.Nullable;

/**
 * One launch, from {@link CudaFunction#call}, that takes its arguments one by one and so boxes
 * none. Generated classes use it. It is valid only in the thread that began it, until it is
 * launched.
 *
 * <p>Each {@code with} method gives the next argument, and returns this call. It throws {@link
 * IllegalArgumentException} for a value that does not fit or is one too many, and {@link
 * IllegalStateException} for one that is closed, or if the call has been launched.
 *
 * <pre>{@code
 * axpy.call(grid).with(n).with(2f).with(x).with(y).launch();
 * }</pre>
 *
 * @since 0.2.0
 */
public final class CudaCall {
  private static final int ENDED = -1;

  private static final ThreadLocal<CudaCall> OF_THREAD =
      ThreadLocal.withInitial(() -> new CudaCall(new LaunchFrame(), null));

  private final LaunchFrame frame;

  /** Null for a thread's own call, which goes straight to the driver. */
  private final @Nullable LaunchWork work;

  /** The index of the next argument. */
  private int next = ENDED;

  private CudaCall(LaunchFrame frame, @Nullable LaunchWork work) {
    this.frame = frame;
    this.work = work;
  }

  static CudaCall begin(Kernel kernel, CudaGrid grid) {
    CudaCall call = OF_THREAD.get();
    if (call.next != ENDED || Debug.isOn() || WorkQueue.current().isCapture()) {
      call = another(call, kernel);
    }
    grid.writeTo(call.frame.begin(kernel));
    call.next = 0;
    return call;
  }

  private static CudaCall another(CudaCall ofThread, Kernel kernel) {
    if (ofThread.next != ENDED) {
      // The thread's own call is in use: this one is nested in it, or it was abandoned.
      OF_THREAD.remove();
    }
    LaunchFrame frame = new LaunchFrame(kernel);
    return new CudaCall(frame, new LaunchWork(frame, 0));
  }

  /** Gives the next argument, which the kernel takes as a {@code bool}. */
  public CudaCall with(boolean value) {
    Arguments.write(frame, parameter(), value);
    return advance();
  }

  /** Gives the next argument, which the kernel takes as an integer of 8 bits. */
  public CudaCall with(byte value) {
    Arguments.write(frame, parameter(), value);
    return advance();
  }

  /** Gives the next argument, which the kernel takes as an integer of 16 bits. */
  public CudaCall with(short value) {
    Arguments.write(frame, parameter(), value);
    return advance();
  }

  /** Gives the next argument, which the kernel takes as an unsigned integer of 16 bits. */
  public CudaCall with(char value) {
    Arguments.write(frame, parameter(), value);
    return advance();
  }

  /** Gives the next argument, which the kernel takes as an integer of 32 bits. */
  public CudaCall with(int value) {
    Arguments.write(frame, parameter(), value);
    return advance();
  }

  /** Gives the next argument, which the kernel takes as an integer of 64 bits. */
  public CudaCall with(long value) {
    Arguments.write(frame, parameter(), value);
    return advance();
  }

  /** Gives the next argument, which the kernel takes as a {@code float}. */
  public CudaCall with(float value) {
    Arguments.write(frame, parameter(), value);
    return advance();
  }

  /** Gives the next argument, which the kernel takes as a {@code double}. */
  public CudaCall with(double value) {
    Arguments.write(frame, parameter(), value);
    return advance();
  }

  /**
   * Gives the next argument: memory, a texture, a record or any other value that {@link
   * CudaFunction#launch} takes. Null is a null pointer.
   */
  public CudaCall with(@Nullable Object value) {
    Arguments.write(frame, parameter(), value);
    return advance();
  }

  /**
   * Queues the kernel on the grid's stream. It returns without waiting for the GPU.
   *
   * <p>CUDA function: {@code cuLaunchKernelEx}.
   *
   * @throws IllegalArgumentException if an argument is missing
   * @throws IllegalStateException if the module, the stream or an argument is closed, or the call
   *     has been launched
   * @throws CudaException if the grid exceeds a limit of the kernel or the device
   */
  public void launch() {
    requireNotEnded();
    if (next != frame.kernel().parameters().length) {
      throw frame.kernel().wrongCount(next);
    }
    submit();
  }

  /** There is one value for each parameter. */
  void launchWith(@Nullable Object[] values) {
    KernelParameter[] parameters = frame.kernel().parameters();
    for (int i = 0; i < parameters.length; i++) {
      Arguments.write(frame, parameters[i], values[i]);
    }
    submit();
  }

  private void submit() {
    try {
      if (work == null) {
        frame.launchUnlessEmpty();
      } else {
        work.submit();
      }
    } finally {
      frame.end();
      next = ENDED;
    }
  }

  private KernelParameter parameter() {
    requireNotEnded();
    KernelParameter[] parameters = frame.kernel().parameters();
    if (next == parameters.length) {
      throw frame.kernel().wrongCount(next + 1);
    }
    return parameters[next];
  }

  private CudaCall advance() {
    next++;
    return this;
  }

  private void requireNotEnded() {
    if (next == ENDED) {
      throw new IllegalStateException("This call has been launched. Begin another with call");
    }
  }
}
