package cudajvm;

import cudajvm.internal.Handle;
import cudajvm.internal.Kernel;
import cudajvm.internal.LaunchFrame;
import cudajvm.internal.Recorder;
import cudajvm.internal.Seam;
import java.lang.invoke.MethodType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A checked launch that can be repeated and changed without allocating. It owns nothing. Threads
 * may launch it at once, but none may use it while another changes it.
 *
 * <p>Each {@code set} returns this launch. It throws {@link IndexOutOfBoundsException} for an index
 * that the kernel lacks and {@link IllegalArgumentException} for a value of another size, and then
 * changes nothing. Launches already queued keep their values.
 */
public final class CudaLaunch extends CudaObject {
  // Unlike the other zeros, these two would be boxed anew each time.
  private static final Float A_FLOAT = 0f;
  private static final Double A_DOUBLE = 0d;

  private final CudaFunction function;
  private final LaunchFrame frame;
  private final int[] sizes;

  /**
   * Of a primitive only the type counts, so that a change need not box it. The frame has its bits.
   */
  private final @Nullable Object[] arguments;

  private CudaGrid grid;

  CudaLaunch(CudaFunction function, Kernel kernel, CudaGrid grid, @Nullable Object[] arguments) {
    super(Arguments.pack(kernel, grid, arguments, /* prepared= */ true));
    frame = (LaunchFrame) Seam.coreOf(this);
    this.function = function;
    this.arguments = Arrays.copyOf(arguments, arguments.length, Object[].class);
    this.grid = grid;
    sizes = new int[arguments.length];
    for (int i = 0; i < sizes.length; i++) {
      sizes[i] = Arguments.size(kernel, i, arguments[i]);
    }
  }

  /**
   * Queues the kernel and returns.
   *
   * @throws IllegalStateException if the module, the stream or an argument has been closed
   * @throws CudaException if the grid exceeds a limit
   */
  public void launch() {
    if (Recorder.current() == null || !record()) {
      grid.launch(frame);
    }
  }

  private boolean record() {
    Handle stream = Seam.handleOf(grid.getStream().orElseGet(getDevice()::getDefaultStream));
    Recorder recorder = Recorder.of(stream);
    if (recorder != null) {
      recorder.launch(stream, this);
    }
    return recorder != null;
  }

  /** The kernel. */
  public CudaFunction getFunction() {
    return function;
  }

  /** A copy of the arguments of the next launch, with primitives boxed. */
  public List<@Nullable Object> getArguments() {
    List<@Nullable Object> values = new ArrayList<>();
    for (int i = 0; i < arguments.length; i++) {
      values.add(Scalars.withBits(arguments[i], frame.word(frame.start(i))));
    }
    return Collections.unmodifiableList(values);
  }

  /** The grid of the next launch. */
  public CudaGrid getGrid() {
    return grid;
  }

  /** Replaces the grid, and with it the stream. */
  public CudaLaunch setGrid(CudaGrid grid) {
    grid.writeTo(frame);
    this.grid = grid;
    return this;
  }

  /** Replaces an argument of 1 byte. */
  public CudaLaunch set(int index, boolean value) {
    return setBits(index, false, value ? 1 : 0);
  }

  /** Replaces an argument of 1 byte. */
  public CudaLaunch set(int index, byte value) {
    return setBits(index, (byte) 0, value);
  }

  /** Replaces an argument of 2 bytes. */
  public CudaLaunch set(int index, char value) {
    return setBits(index, '0', value);
  }

  /** Replaces an argument of 2 bytes. */
  public CudaLaunch set(int index, short value) {
    return setBits(index, (short) 0, value);
  }

  /** Replaces an argument of 4 bytes. */
  public CudaLaunch set(int index, int value) {
    return setBits(index, 0, value);
  }

  /** Replaces an argument of 8 bytes. */
  public CudaLaunch set(int index, long value) {
    return setBits(index, 0L, value);
  }

  /** Replaces an argument of 4 bytes. */
  public CudaLaunch set(int index, float value) {
    return setBits(index, A_FLOAT, Float.floatToRawIntBits(value));
  }

  /** Replaces an argument of 8 bytes. */
  public CudaLaunch set(int index, double value) {
    return setBits(index, A_DOUBLE, Double.doubleToRawLongBits(value));
  }

  /** Replaces a pointer or a struct. */
  public CudaLaunch set(int index, @Nullable CudaArgument value) {
    int size = Arguments.size(frame.kernel(), index, value);
    if (size != sizes[Objects.checkIndex(index, sizes.length)]) {
      throw wrongSize(index, size, Arguments.typeName(value));
    }
    Arguments.write(frame, index, value);
    arguments[index] = value;
    return this;
  }

  private CudaLaunch setBits(int index, Object sample, long bits) {
    int size = Scalars.size(sample);
    if (size != sizes[Objects.checkIndex(index, sizes.length)]) {
      Class<?> primitive = MethodType.methodType(sample.getClass()).unwrap().returnType();
      throw wrongSize(index, size, primitive.getName());
    }
    frame.setWord(frame.start(index), bits, null);
    arguments[index] = sample;
    return this;
  }

  private IllegalArgumentException wrongSize(int index, int size, String type) {
    return Arguments.wrongSize(frame.kernel(), index, sizes[index], size, type);
  }
}
