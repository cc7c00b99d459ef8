package cudajvm;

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

  /** It keeps the arguments of the thread's last call, so those that stay need no second check. */
  private final CudaLaunch launch;

  private final int count;
  private final Thread maker = Thread.currentThread();

  /** The index of the next argument. */
  private int next = ENDED;

  CudaCall(CudaLaunch launch, int count) {
    this.launch = launch;
    this.count = count;
  }

  /** False while arguments are being given, and for good once one of them has been refused. */
  @SuppressWarnings("ReferenceEquality")
  boolean isFreeForThisThread() {
    return maker == Thread.currentThread() && next == ENDED;
  }

  @SuppressWarnings("ReferenceEquality") // Comparing two grids would cost as much as writing one.
  CudaCall begin(CudaGrid grid) {
    if (launch.getGrid() != grid) {
      launch.setGrid(grid);
    }
    next = 0;
    return this;
  }

  /** Gives the next argument, which the kernel takes as a {@code bool}. */
  public CudaCall with(boolean value) {
    launch.set(index(), value);
    return advance();
  }

  /** Gives the next argument, which the kernel takes as an integer of 8 bits. */
  public CudaCall with(byte value) {
    launch.set(index(), value);
    return advance();
  }

  /** Gives the next argument, which the kernel takes as an integer of 16 bits. */
  public CudaCall with(short value) {
    launch.set(index(), value);
    return advance();
  }

  /** Gives the next argument, which the kernel takes as an unsigned integer of 16 bits. */
  public CudaCall with(char value) {
    launch.set(index(), value);
    return advance();
  }

  /** Gives the next argument, which the kernel takes as an integer of 32 bits. */
  public CudaCall with(int value) {
    launch.set(index(), value);
    return advance();
  }

  /** Gives the next argument, which the kernel takes as an integer of 64 bits. */
  public CudaCall with(long value) {
    launch.set(index(), value);
    return advance();
  }

  /** Gives the next argument, which the kernel takes as a {@code float}. */
  public CudaCall with(float value) {
    launch.set(index(), value);
    return advance();
  }

  /** Gives the next argument, which the kernel takes as a {@code double}. */
  public CudaCall with(double value) {
    launch.set(index(), value);
    return advance();
  }

  /**
   * Gives the next argument: memory, a texture, a record or any other value that {@link
   * CudaFunction#launch} takes. Null is a null pointer.
   */
  public CudaCall with(@Nullable Object value) {
    launch.replace(index(), value);
    return advance();
  }

  /**
   * Queues the kernel on the grid's stream. It returns without waiting for the GPU.
   *
   * <p>CUDA functions: {@code cuLaunchKernel}, {@code cuLaunchKernelEx}.
   *
   * @throws IllegalArgumentException if an argument is missing
   * @throws IllegalStateException if the module, the stream or an argument is closed, or the call
   *     has been launched
   * @throws CudaException if the grid exceeds a limit of the kernel or the device
   */
  public void launch() {
    if (next != count) {
      throw refusal(next);
    }
    next = ENDED;
    launch.launch();
  }

  /** There is one value for each parameter. */
  void launchWith(@Nullable Object[] values) {
    try {
      for (int i = 0; i < values.length; i++) {
        launch.replace(i, values[i]);
      }
    } finally {
      next = ENDED;
    }
    launch.launch();
  }

  private int index() {
    if (next == ENDED || next == count) {
      throw refusal(count + 1);
    }
    return next;
  }

  private CudaCall advance() {
    next++;
    return this;
  }

  private RuntimeException refusal(int given) {
    return next == ENDED
        ? new IllegalStateException("This call has been launched. Begin another with call")
        : launch.getFunction().wrongCount(count, given);
  }
}
