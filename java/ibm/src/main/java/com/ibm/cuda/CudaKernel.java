package com.ibm.cuda;

import cudajvm.internal.Handle;
import cudajvm.internal.Kernel;
import cudajvm.internal.LaunchFrame;
import cudajvm.internal.Region;
import cudajvm.internal.Seam;
import org.jspecify.annotations.Nullable;

/**
 * Launches a function. It owns nothing.
 *
 * <p>Each argument fills a 64-bit slot, of which the kernel reads as many low bytes as it declares.
 * Integers are sign-extended, so an {@code int} suits a 64-bit parameter, but a {@code double} is
 * garbage to a {@code float} one. A buffer is its address, and null is 0. Surplus arguments are
 * ignored.
 */
public class CudaKernel {
  private final CudaFunction function;

  private record Packed(Kernel kernel, CudaGrid grid, LaunchFrame frame) {}

  /**
   * Arguments that can be reused and changed. A launch copies them. Not thread-safe while changing.
   *
   * <p>{@code add} sets the lowest unset slot, and {@code set} any. Both return this object, and
   * throw {@link IndexOutOfBoundsException} if there is no such slot.
   */
  public static final class Parameters implements Cloneable {
    private final long[] slots;
    private final @Nullable Handle[] owners;

    /** A bit for each slot that has no value yet. */
    private long unset;

    /**
     * The first launch that took these, kept in step with them so that its repeats need no packing.
     */
    private @Nullable Packed packed;

    /**
     * This many unset slots.
     *
     * @throws IllegalArgumentException unless the count is from 0 to 64
     */
    public Parameters(int count) {
      if (count < 0 || count > Long.SIZE) {
        throw new IllegalArgumentException();
      }
      slots = new long[count];
      owners = new Handle[count];
      unset = count == 0 ? 0 : -1L >>> (Long.SIZE - count);
    }

    /**
     * A slot for each value.
     *
     * @throws IllegalArgumentException if one is not a boxed primitive, a buffer or null
     */
    public Parameters(@Nullable Object... values) {
      slots = new long[values.length];
      owners = new Handle[values.length];
      for (int i = 0; i < values.length; i++) {
        if (values[i] instanceof CudaBuffer buffer) {
          set(i, buffer);
        } else {
          slots[i] = bits(values[i]);
        }
      }
    }

    /** An independent copy. */
    public Parameters(Parameters that) {
      slots = that.slots.clone();
      owners = that.owners.clone();
      unset = that.unset;
    }

    private static long bits(@Nullable Object value) {
      if (value == null) {
        return 0;
      } else if (value instanceof Integer
          || value instanceof Long
          || value instanceof Short
          || value instanceof Byte) {
        return ((Number) value).longValue();
      } else if (value instanceof Float number) {
        return Float.floatToRawIntBits(number);
      } else if (value instanceof Double number) {
        return Double.doubleToRawLongBits(number);
      } else if (value instanceof Character character) {
        return character;
      } else if (value instanceof Boolean flag) {
        return flag ? 1 : 0;
      }
      throw new IllegalArgumentException();
    }

    /** An independent copy. */
    @Override
    public Parameters clone() {
      return new Parameters(this);
    }

    /** Adds a buffer's address as it is now, or 0 for null. */
    public Parameters add(@Nullable CudaBuffer value) {
      return set(lowestUnset(), value);
    }

    /** Adds a value. */
    public Parameters add(byte value) {
      return set(lowestUnset(), value);
    }

    /** Adds a value. */
    public Parameters add(char value) {
      return set(lowestUnset(), value);
    }

    /** Adds a value. */
    public Parameters add(double value) {
      return set(lowestUnset(), value);
    }

    /** Adds a value. */
    public Parameters add(float value) {
      return set(lowestUnset(), value);
    }

    /** Adds a value. */
    public Parameters add(int value) {
      return set(lowestUnset(), value);
    }

    /** Adds a value. */
    public Parameters add(long value) {
      return set(lowestUnset(), value);
    }

    /** Adds a value. */
    public Parameters add(short value) {
      return set(lowestUnset(), value);
    }

    /** Sets a buffer's address as it is now, or 0 for null. */
    public Parameters set(int index, @Nullable CudaBuffer value) {
      Region region = value == null ? null : value.open();
      return region == null ? put(index, 0, null) : put(index, region.address(), region.owner());
    }

    /** Sets a value. */
    public Parameters set(int index, byte value) {
      return put(index, value, null);
    }

    /** Sets a value. */
    public Parameters set(int index, char value) {
      return put(index, value, null);
    }

    /** Sets a value. */
    public Parameters set(int index, double value) {
      return put(index, Double.doubleToRawLongBits(value), null);
    }

    /** Sets a value. */
    public Parameters set(int index, float value) {
      return put(index, Float.floatToRawIntBits(value), null);
    }

    /** Sets a value. */
    public Parameters set(int index, int value) {
      return put(index, value, null);
    }

    /** Sets a value. */
    public Parameters set(int index, long value) {
      return put(index, value, null);
    }

    /** Sets a value. */
    public Parameters set(int index, short value) {
      return put(index, value, null);
    }

    private int lowestUnset() {
      return unset == 0 ? slots.length : Long.numberOfTrailingZeros(unset);
    }

    private Parameters put(int index, long bits, @Nullable Handle owner) {
      if (index < 0 || index >= slots.length) {
        throw new IndexOutOfBoundsException(String.valueOf(index));
      }
      slots[index] = bits;
      owners[index] = owner;
      if (packed != null) {
        packed.frame().setWord(index, bits, owner);
      }
      unset &= ~(1L << index);
      return this;
    }
  }

  /**
   * A kernel for a function, which may be of another module.
   *
   * @throws IllegalArgumentException if the two are on different devices
   */
  public CudaKernel(CudaModule module, CudaFunction function) {
    if (Seam.handleOf(module.unwrap()).device() != function.kernel.owner().device()) {
      throw new IllegalArgumentException();
    }
    this.function = function;
  }

  /** A kernel for the function that {@link CudaModule#getFunction} finds. */
  public CudaKernel(CudaModule module, String functionName) throws CudaException {
    function = module.getFunction(functionName);
  }

  final cudajvm.CudaFunction unwrap() {
    return function.unwrap();
  }

  /** See {@link CudaFunction#getAttribute}. */
  public final int getAttribute(int attribute) throws CudaException {
    return function.getAttribute(attribute);
  }

  /** Queues the kernel and returns. Throws as {@link Parameters} and the other form do. */
  public final void launch(CudaGrid grid, @Nullable Object... parameters) throws CudaException {
    LaunchFrame frame = LaunchFrame.once(function.kernel, parameters.length, parameters.length);
    for (int i = 0; i < parameters.length; i++) {
      if (parameters[i] instanceof CudaBuffer buffer) {
        Region region = buffer.open();
        frame.setWord(i, region.address(), region.owner());
      } else {
        frame.setWord(i, Parameters.bits(parameters[i]), null);
      }
    }
    describe(grid, frame, parameters.length);
    Family.DRIVER.run(frame::launch);
  }

  /**
   * Queues the kernel and returns.
   *
   * @throws IllegalArgumentException if a slot is unset, or if the kernel declares more; drivers
   *     before CUDA 12.4 cannot tell, and there the missing ones are 0
   * @throws IllegalStateException if the stream or a buffer is closed, or the module unloaded
   */
  public final void launch(CudaGrid grid, Parameters parameters) throws CudaException {
    if (parameters.unset != 0) {
      throw new IllegalArgumentException();
    }
    Packed packed = parameters.packed;
    if (packed != null && packed.kernel().equals(function.kernel) && packed.grid().equals(grid)) {
      requireOpen(grid);
      Family.DRIVER.run(packed.frame()::launch);
      return;
    }
    int count = parameters.slots.length;
    LaunchFrame frame =
        packed == null
            ? LaunchFrame.prepared(function.kernel, count, count)
            : LaunchFrame.once(function.kernel, count, count);
    for (int i = 0; i < count; i++) {
      frame.setWord(i, parameters.slots[i], parameters.owners[i]);
    }
    describe(grid, frame, count);
    if (packed == null) {
      parameters.packed = new Packed(function.kernel, grid, frame);
    }
    Family.DRIVER.run(frame::launch);
  }

  /** Returns the grid's stream. */
  private @Nullable Handle requireOpen(CudaGrid grid) {
    Handle stream = grid.stream == null ? null : grid.stream.handle();
    Handles.open(function.kernel.owner());
    return stream;
  }

  private void describe(CudaGrid grid, LaunchFrame frame, int count) {
    frame.setStream(requireOpen(grid));
    Kernel kernel = function.kernel;
    int[] declared = kernel.parameterSizes();
    if (declared != null && count < declared.length) {
      throw kernel.wrongCount(declared.length, count);
    }
    frame.setBlocks(grid.gridDimX, grid.gridDimY, grid.gridDimZ);
    frame.setThreads(grid.blockDimX, grid.blockDimY, grid.blockDimZ);
    frame.setCluster(0, 0, 0);
    frame.setSharedBytes(grid.sharedMemBytes);
    frame.setFlags(LaunchFrame.AS_IS);
    for (int i = 0; i < count; i++) {
      frame.setStart(i, i);
    }
  }

  /** See {@link CudaFunction#setCacheConfig}. */
  public final void setCacheConfig(CudaDevice.CacheConfig config) throws CudaException {
    function.setCacheConfig(config);
  }

  /** See {@link CudaFunction#setSharedMemConfig}. */
  public final void setSharedMemConfig(CudaDevice.SharedMemConfig config) throws CudaException {
    function.setSharedMemConfig(config);
  }
}
