package com.ibm.cuda;

import cudajvm.internal.Internals;
import cudajvm.internal.launch.Kernel;
import cudajvm.internal.launch.LaunchFrame;
import cudajvm.internal.memory.Region;
import cudajvm.internal.runtime.Handle;
import cudajvm.internal.support.Debug;
import org.jspecify.annotations.Nullable;

/**
 * Launches a function. It owns nothing.
 *
 * <p>Each argument fills a 64-bit slot, of which the kernel reads as many low bytes as it declares.
 * Integers are sign-extended, so an {@code int} suits a 64-bit parameter, but a {@code double} is
 * garbage to a {@code float} one. A buffer is its address, and null is 0. Surplus arguments are
 * ignored.
 *
 * <pre>{@code
 * try (var buffer = new com.ibm.cuda.CudaBuffer(new com.ibm.cuda.CudaDevice(0), 4 * 256)) {
 *   new com.ibm.cuda.CudaKernel(module, "fill").launch(new com.ibm.cuda.CudaGrid(1, 256), buffer);
 *   buffer.copyTo(new int[256]);
 * }
 * }</pre>
 */
public class CudaKernel {

  private final CudaFunction function;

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
     * Arguments whose slots are all unset, and must be set before a launch.
     *
     * @param count the number of slots, from 0 to 64
     * @throws IllegalArgumentException if it is outside that range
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
     * Arguments with one slot for each value.
     *
     * @throws IllegalArgumentException if one is not a boxed primitive, a buffer or null
     * @throws IllegalStateException if a buffer is closed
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

    /** Makes a copy of the arguments, which can be changed without changing the original. */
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

    /** Makes a copy of the arguments, which can be changed without changing the original. */
    @Override
    public Parameters clone() {
      return new Parameters(this);
    }

    /**
     * Puts a buffer's address into the lowest unset slot.
     *
     * @param value null for a null pointer
     * @return this object
     * @throws IndexOutOfBoundsException if every slot is set
     * @throws IllegalStateException if the buffer is closed
     */
    public Parameters add(@Nullable CudaBuffer value) {
      return set(lowestUnset(), value);
    }

    /**
     * Puts a value into the lowest unset slot, which has 64 bits.
     *
     * @return this object
     * @throws IndexOutOfBoundsException if every slot is set
     */
    public Parameters add(byte value) {
      return set(lowestUnset(), value);
    }

    /**
     * Puts a value into the lowest unset slot, which has 64 bits.
     *
     * @return this object
     * @throws IndexOutOfBoundsException if every slot is set
     */
    public Parameters add(char value) {
      return set(lowestUnset(), value);
    }

    /**
     * Puts a value into the lowest unset slot, which has 64 bits.
     *
     * @return this object
     * @throws IndexOutOfBoundsException if every slot is set
     */
    public Parameters add(double value) {
      return set(lowestUnset(), value);
    }

    /**
     * Puts a value into the lowest unset slot, which has 64 bits.
     *
     * @return this object
     * @throws IndexOutOfBoundsException if every slot is set
     */
    public Parameters add(float value) {
      return set(lowestUnset(), value);
    }

    /**
     * Puts a value into the lowest unset slot, which has 64 bits.
     *
     * @return this object
     * @throws IndexOutOfBoundsException if every slot is set
     */
    public Parameters add(int value) {
      return set(lowestUnset(), value);
    }

    /**
     * Puts a value into the lowest unset slot, which has 64 bits.
     *
     * @return this object
     * @throws IndexOutOfBoundsException if every slot is set
     */
    public Parameters add(long value) {
      return set(lowestUnset(), value);
    }

    /**
     * Puts a value into the lowest unset slot, which has 64 bits.
     *
     * @return this object
     * @throws IndexOutOfBoundsException if every slot is set
     */
    public Parameters add(short value) {
      return set(lowestUnset(), value);
    }

    /**
     * Puts a buffer's address into a slot, for later launches.
     *
     * @param index of the kernel's parameter, from 0
     * @param value null for a null pointer
     * @return this object
     * @throws IndexOutOfBoundsException if there is no such slot
     * @throws IllegalStateException if the buffer is closed
     */
    public Parameters set(int index, @Nullable CudaBuffer value) {
      Region region = value == null ? null : value.open();
      return region == null ? put(index, 0, null) : put(index, region.address(), region.owner());
    }

    /**
     * Puts a value into a 64-bit slot, for later launches.
     *
     * @param index of the kernel's parameter, from 0
     * @return this object
     * @throws IndexOutOfBoundsException if there is no such slot
     */
    public Parameters set(int index, byte value) {
      return put(index, value, null);
    }

    /**
     * Puts a value into a 64-bit slot, for later launches.
     *
     * @param index of the kernel's parameter, from 0
     * @return this object
     * @throws IndexOutOfBoundsException if there is no such slot
     */
    public Parameters set(int index, char value) {
      return put(index, value, null);
    }

    /**
     * Puts a value into a 64-bit slot, for later launches.
     *
     * @param index of the kernel's parameter, from 0
     * @return this object
     * @throws IndexOutOfBoundsException if there is no such slot
     */
    public Parameters set(int index, double value) {
      return put(index, Double.doubleToRawLongBits(value), null);
    }

    /**
     * Puts a value into a 64-bit slot, for later launches.
     *
     * @param index of the kernel's parameter, from 0
     * @return this object
     * @throws IndexOutOfBoundsException if there is no such slot
     */
    public Parameters set(int index, float value) {
      return put(index, Float.floatToRawIntBits(value), null);
    }

    /**
     * Puts a value into a 64-bit slot, for later launches.
     *
     * @param index of the kernel's parameter, from 0
     * @return this object
     * @throws IndexOutOfBoundsException if there is no such slot
     */
    public Parameters set(int index, int value) {
      return put(index, value, null);
    }

    /**
     * Puts a value into a 64-bit slot, for later launches.
     *
     * @param index of the kernel's parameter, from 0
     * @return this object
     * @throws IndexOutOfBoundsException if there is no such slot
     */
    public Parameters set(int index, long value) {
      return put(index, value, null);
    }

    /**
     * Puts a value into a 64-bit slot, for later launches.
     *
     * @param index of the kernel's parameter, from 0
     * @return this object
     * @throws IndexOutOfBoundsException if there is no such slot
     */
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
    if (Internals.handleOf(module.unwrap()).device() != function.kernel.owner().device()) {
      throw new IllegalArgumentException();
    }
    this.function = function;
  }

  /**
   * A kernel for one of a module's functions.
   *
   * <p>CUDA function: {@code cuModuleGetFunction}.
   *
   * @param functionName as in the compiled code, which for C++ is mangled
   * @throws CudaException with code -500 if there is none
   * @throws IllegalStateException if the module is unloaded
   */
  public CudaKernel(CudaModule module, String functionName) throws CudaException {
    function = module.getFunction(functionName);
  }

  final cudajvm.CudaFunction unwrap() {
    return function.unwrap();
  }

  /**
   * Reads a property of the compiled kernel.
   *
   * <p>CUDA function: {@code cuFuncGetAttribute}.
   *
   * @param attribute one of the {@code ATTRIBUTE_} constants of {@link CudaFunction}
   * @throws CudaException with {@link CudaError#InvalidValue} for any other
   * @throws IllegalStateException if the module is unloaded
   */
  public final int getAttribute(int attribute) throws CudaException {
    return function.getAttribute(attribute);
  }

  /**
   * Queues the kernel on the grid's stream. It returns without waiting for the GPU.
   *
   * <p>CUDA function: {@code cuLaunchKernelEx}.
   *
   * @param parameters boxed primitives, buffers or null, each of which fills a 64-bit slot
   * @throws IllegalArgumentException for any other type, or if the kernel declares more
   * @throws IllegalStateException if the stream or a buffer is closed, or the module unloaded
   * @throws CudaException if the grid exceeds a limit, or CUDA fails
   */
  public final void launch(CudaGrid grid, @Nullable Object... parameters) throws CudaException {
    int slots = parameters.length;
    int[] slotOfWord = function.slotOfWord();
    PerThread thread = PerThread.current();
    LaunchFrame frame = beginFrame(thread);
    try {
      for (int word = 0; word < slotOfWord.length; word++) {
        Object value = slotOfWord[word] < slots ? parameters[slotOfWord[word]] : null;
        if (value instanceof CudaBuffer buffer) {
          Region region = buffer.open();
          frame.setWord(word, region.address(), region.owner());
        } else {
          frame.setWord(word, Parameters.bits(value), null);
        }
      }
      for (int surplus = function.kernel.parameters().length; surplus < slots; surplus++) {
        if (parameters[surplus] instanceof CudaBuffer buffer) {
          buffer.open();
        } else {
          Parameters.bits(parameters[surplus]);
        }
      }
      queue(thread, frame, grid, slots);
    } finally {
      frame.end();
    }
  }

  /**
   * Queues the kernel on the grid's stream. It returns without waiting for the GPU.
   *
   * <p>CUDA function: {@code cuLaunchKernelEx}.
   *
   * @throws IllegalArgumentException if a slot is unset, or if the kernel declares more
   * @throws IllegalStateException if the stream or a buffer is closed, or the module unloaded
   * @throws CudaException if the grid exceeds a limit, or CUDA fails
   */
  public final void launch(CudaGrid grid, Parameters parameters) throws CudaException {
    if (parameters.unset != 0) {
      throw new IllegalArgumentException();
    }
    int slots = parameters.slots.length;
    int[] slotOfWord = function.slotOfWord();
    PerThread thread = PerThread.current();
    LaunchFrame frame = beginFrame(thread);
    try {
      for (int word = 0; word < slotOfWord.length; word++) {
        int slot = slotOfWord[word];
        if (slot < slots) {
          frame.setWord(word, parameters.slots[slot], parameters.owners[slot]);
        } else {
          frame.setWord(word, 0, null);
        }
      }
      queue(thread, frame, grid, slots);
    } finally {
      frame.end();
    }
  }

  private LaunchFrame beginFrame(PerThread thread) {
    return Debug.isOn() ? new LaunchFrame(function.kernel) : thread.frame.begin(function.kernel);
  }

  private void queue(PerThread thread, LaunchFrame frame, CudaGrid grid, int slots)
      throws CudaException {
    frame.setStream(grid.stream == null ? null : grid.stream.handle());
    Kernel kernel = function.kernel;
    Handles.open(kernel.owner());
    if (slots < kernel.parameters().length) {
      throw kernel.wrongCount(slots);
    }
    frame.setBlocks(grid.gridDimX, grid.gridDimY, grid.gridDimZ);
    frame.setThreads(grid.blockDimX, grid.blockDimY, grid.blockDimZ);
    frame.setCluster(0, 0, 0);
    frame.setSharedBytes(grid.sharedMemBytes);
    frame.setFlags(LaunchFrame.KEEP_LIMITS);
    try {
      frame.launch();
    } catch (cudajvm.CudaException e) {
      throw Family.DRIVER.translate(e);
    }
    thread.hasCalledDriver = true;
  }

  /**
   * Hints how this kernel should split on-chip memory between L1 cache and shared memory.
   *
   * <p>CUDA function: {@code cuFuncSetCacheConfig}.
   *
   * @throws IllegalStateException if the module is unloaded
   * @throws CudaException if CUDA fails
   */
  public final void setCacheConfig(CudaDevice.CacheConfig config) throws CudaException {
    function.setCacheConfig(config);
  }

  /**
   * Sets the width of this kernel's shared memory banks, which current GPUs ignore.
   *
   * <p>CUDA function: {@code cuFuncSetSharedMemConfig}.
   *
   * @throws IllegalStateException if the module is unloaded
   * @throws CudaException if CUDA fails
   */
  public final void setSharedMemConfig(CudaDevice.SharedMemConfig config) throws CudaException {
    function.setSharedMemConfig(config);
  }
}
