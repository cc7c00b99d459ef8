package cudajvm;

import cudajvm.internal.launch.Arguments;
import cudajvm.internal.launch.KernelParameter;
import cudajvm.internal.launch.LaunchFrame;
import cudajvm.internal.queue.LaunchWork;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A checked launch, from {@link CudaFunction#prepare}, that can be changed and repeated without
 * allocating. It owns nothing. Threads may launch it at once, but none may use it while another
 * changes it.
 *
 * <pre>{@code
 * CudaLaunch repeated = function.prepare(grid, data, 0);
 * for (int i = 0; i < 1000; i++) {
 *   repeated.set(1, i).launch();
 * }
 * }</pre>
 */
public final class CudaLaunch extends CudaObject {
  private final LaunchWork work;
  private final LaunchFrame frame;
  private CudaGrid grid;

  /** The caller sets every argument. */
  CudaLaunch(LaunchWork work, CudaGrid grid) {
    super(work);
    this.work = work;
    frame = work.frame();
    grid.writeTo(frame);
    this.grid = grid;
  }

  /**
   * Queues the kernel with its present grid and arguments. It returns without waiting for the GPU.
   * It allocates nothing on the Java heap.
   *
   * <p>CUDA function: {@code cuLaunchKernelEx}.
   *
   * @throws IllegalStateException if the module, the stream or an argument has been closed
   * @throws IllegalArgumentException if an argument needs peer access that has been disabled
   * @throws CudaException if the grid exceeds a limit of the kernel or the device
   */
  public void launch() {
    work.submit();
  }

  /** The kernel that this launches. */
  public CudaFunction getFunction() {
    return frame.kernel().function();
  }

  /** A copy of the arguments of the next launch, with primitives boxed. */
  public List<@Nullable Object> getArguments() {
    return frame.arguments();
  }

  /** The grid of the next launch. */
  public CudaGrid getGrid() {
    return grid;
  }

  /**
   * Replaces the grid, and with it the stream, for later launches.
   *
   * @return this launch
   * @throws IllegalArgumentException if the stream is on another device
   * @throws IllegalStateException if the stream is closed
   */
  public CudaLaunch setGrid(CudaGrid grid) {
    grid.writeTo(frame);
    this.grid = grid;
    return this;
  }

  /**
   * Replaces an argument for later launches. Those already queued keep their values, and a call
   * that throws changes nothing.
   *
   * @param index of the kernel's parameter, from 0
   * @return this launch
   * @throws IndexOutOfBoundsException if the kernel has no such parameter
   * @throws IllegalArgumentException if the value does not fit the parameter: its type has another
   *     size, or one of the two is an integer and the other floating-point
   */
  public CudaLaunch set(int index, boolean value) {
    Arguments.write(frame, parameter(index), value);
    return this;
  }

  /**
   * Replaces an argument for later launches. Those already queued keep their values, and a call
   * that throws changes nothing.
   *
   * @param index of the kernel's parameter, from 0
   * @return this launch
   * @throws IndexOutOfBoundsException if the kernel has no such parameter
   * @throws IllegalArgumentException if the value does not fit the parameter: its type has another
   *     size, or one of the two is an integer and the other floating-point
   */
  public CudaLaunch set(int index, byte value) {
    Arguments.write(frame, parameter(index), value);
    return this;
  }

  /**
   * Replaces an argument for later launches. Those already queued keep their values, and a call
   * that throws changes nothing.
   *
   * @param index of the kernel's parameter, from 0
   * @return this launch
   * @throws IndexOutOfBoundsException if the kernel has no such parameter
   * @throws IllegalArgumentException if the value does not fit the parameter: its type has another
   *     size, or one of the two is an integer and the other floating-point
   */
  public CudaLaunch set(int index, char value) {
    Arguments.write(frame, parameter(index), value);
    return this;
  }

  /**
   * Replaces an argument for later launches. Those already queued keep their values, and a call
   * that throws changes nothing.
   *
   * @param index of the kernel's parameter, from 0
   * @return this launch
   * @throws IndexOutOfBoundsException if the kernel has no such parameter
   * @throws IllegalArgumentException if the value does not fit the parameter: its type has another
   *     size, or one of the two is an integer and the other floating-point
   */
  public CudaLaunch set(int index, short value) {
    Arguments.write(frame, parameter(index), value);
    return this;
  }

  /**
   * Replaces an argument for later launches. Those already queued keep their values, and a call
   * that throws changes nothing.
   *
   * @param index of the kernel's parameter, from 0
   * @return this launch
   * @throws IndexOutOfBoundsException if the kernel has no such parameter
   * @throws IllegalArgumentException if the value does not fit the parameter: its type has another
   *     size, or one of the two is an integer and the other floating-point
   */
  public CudaLaunch set(int index, int value) {
    Arguments.write(frame, parameter(index), value);
    return this;
  }

  /**
   * Replaces an argument for later launches. Those already queued keep their values, and a call
   * that throws changes nothing.
   *
   * @param index of the kernel's parameter, from 0
   * @return this launch
   * @throws IndexOutOfBoundsException if the kernel has no such parameter
   * @throws IllegalArgumentException if the value does not fit the parameter: its type has another
   *     size, or one of the two is an integer and the other floating-point
   */
  public CudaLaunch set(int index, long value) {
    Arguments.write(frame, parameter(index), value);
    return this;
  }

  /**
   * Replaces an argument for later launches. Those already queued keep their values, and a call
   * that throws changes nothing.
   *
   * @param index of the kernel's parameter, from 0
   * @return this launch
   * @throws IndexOutOfBoundsException if the kernel has no such parameter
   * @throws IllegalArgumentException if the value does not fit the parameter: its type has another
   *     size, or one of the two is an integer and the other floating-point
   */
  public CudaLaunch set(int index, float value) {
    Arguments.write(frame, parameter(index), value);
    return this;
  }

  /**
   * Replaces an argument for later launches. Those already queued keep their values, and a call
   * that throws changes nothing.
   *
   * @param index of the kernel's parameter, from 0
   * @return this launch
   * @throws IndexOutOfBoundsException if the kernel has no such parameter
   * @throws IllegalArgumentException if the value does not fit the parameter: its type has another
   *     size, or one of the two is an integer and the other floating-point
   */
  public CudaLaunch set(int index, double value) {
    Arguments.write(frame, parameter(index), value);
    return this;
  }

  /**
   * Replaces an argument for later launches with memory, a texture, a record, an enum or any other
   * value that {@link CudaFunction#launch} takes. Only the first record for a parameter allocates.
   *
   * @param index the parameter's place, from 0
   * @param value null for a null pointer
   * @return this launch
   * @throws IllegalArgumentException if the value does not fit the parameter; nothing is changed
   *     then
   * @throws IllegalStateException if it holds memory that is closed
   * @throws IndexOutOfBoundsException if there is no such parameter
   * @since 0.2.0
   */
  public CudaLaunch set(int index, @Nullable Object value) {
    Arguments.write(frame, parameter(index), value);
    return this;
  }

  private KernelParameter parameter(int index) {
    KernelParameter[] parameters = frame.kernel().parameters();
    return parameters[Objects.checkIndex(index, parameters.length)];
  }
}
