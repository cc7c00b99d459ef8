package cudajvm;

import cudajvm.internal.Kernel;
import cudajvm.internal.LaunchFrame;
import cudajvm.internal.Seam;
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
  private final LaunchFrame frame;
  private final int[] sizes;
  private CudaGrid grid;

  CudaLaunch(Kernel kernel, CudaGrid grid, @Nullable Object[] arguments) {
    super(Arguments.pack(kernel, grid, arguments, /* prepared= */ true));
    frame = (LaunchFrame) Seam.coreOf(this);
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
    grid.launch(frame);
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
    return setBits(index, 1, "boolean", value ? 1 : 0);
  }

  /** Replaces an argument of 1 byte. */
  public CudaLaunch set(int index, byte value) {
    return setBits(index, 1, "byte", value);
  }

  /** Replaces an argument of 2 bytes. */
  public CudaLaunch set(int index, char value) {
    return setBits(index, 2, "char", value);
  }

  /** Replaces an argument of 2 bytes. */
  public CudaLaunch set(int index, short value) {
    return setBits(index, 2, "short", value);
  }

  /** Replaces an argument of 4 bytes. */
  public CudaLaunch set(int index, int value) {
    return setBits(index, 4, "int", value);
  }

  /** Replaces an argument of 8 bytes. */
  public CudaLaunch set(int index, long value) {
    return setBits(index, 8, "long", value);
  }

  /** Replaces an argument of 4 bytes. */
  public CudaLaunch set(int index, float value) {
    return setBits(index, 4, "float", Float.floatToRawIntBits(value));
  }

  /** Replaces an argument of 8 bytes. */
  public CudaLaunch set(int index, double value) {
    return setBits(index, 8, "double", Double.doubleToRawLongBits(value));
  }

  /** Replaces a pointer or a struct. */
  public CudaLaunch set(int index, @Nullable CudaArgument value) {
    int size = Arguments.size(frame.kernel(), index, value);
    if (size != sizes[Objects.checkIndex(index, sizes.length)]) {
      throw wrongSize(index, size, Arguments.typeName(value));
    }
    Arguments.write(frame, index, value);
    return this;
  }

  private CudaLaunch setBits(int index, int size, String type, long bits) {
    if (size != sizes[Objects.checkIndex(index, sizes.length)]) {
      throw wrongSize(index, size, type);
    }
    frame.setWord(frame.start(index), bits, null);
    return this;
  }

  private IllegalArgumentException wrongSize(int index, int size, String type) {
    return Arguments.wrongSize(frame.kernel(), index, sizes[index], size, type);
  }
}
