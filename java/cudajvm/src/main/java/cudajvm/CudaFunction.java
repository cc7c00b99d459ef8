package cudajvm;

import cudajvm.internal.Kernel;
import cudajvm.internal.Native;
import cudajvm.internal.Recorder;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A kernel. It is a view of its module.
 *
 * <table>
 *   <caption>Arguments</caption>
 *   <tr><th>Java<th>CUDA C
 *   <tr><td>{@code boolean}, {@code byte}<td>{@code bool}, {@code char}
 *   <tr><td>{@code short}, {@code char}<td>{@code short}, {@code unsigned short}
 *   <tr><td>{@code int}, {@code long}<td>{@code int}, {@code long long}, or their unsigned forms
 *   <tr><td>{@code float}, {@code double}<td>{@code float}, {@code double}
 *   <tr><td>{@link CudaMemory}, {@code null}<td>any pointer
 *   <tr><td>A texture or surface<td>{@code cudaTextureObject_t}, {@code cudaSurfaceObject_t}
 *   <tr><td>{@link CudaStruct}<td>a struct or vector type, by value
 * </table>
 *
 * <p>The number of arguments and the size of each are checked against the kernel. The driver does
 * not know types, so an {@code int} passed for a {@code float} goes unnoticed. Drivers before CUDA
 * 12.4 know neither count nor sizes: there, whatever the kernel declares beyond the arguments given
 * is zero.
 */
public final class CudaFunction extends CudaObject {
  private static final int PREFERRED_SHARED_MEMORY_CARVEOUT = 9;

  /** A property of a compiled kernel. */
  public enum Attribute {
    /** The largest block that can be launched. */
    MAX_THREADS_PER_BLOCK(0),
    /** Each block's static shared memory, in bytes. */
    SHARED_SIZE_BYTES(1),
    /** The constant memory used, in bytes. */
    CONST_SIZE_BYTES(2),
    /** Each thread's local memory, in bytes. */
    LOCAL_SIZE_BYTES(3),
    /** Each thread's registers. */
    NUM_REGS(4),
    /** The architecture of the PTX, as 10 × major + minor. */
    PTX_VERSION(5),
    /** The architecture of the machine code, as 10 × major + minor. */
    BINARY_VERSION(6),
    /** 1 if compiled to cache loads at every level. */
    CACHE_MODE_CA(7),
    /** The dynamic shared memory granted so far, in bytes. A launch raises it as needed. */
    MAX_DYNAMIC_SHARED_SIZE_BYTES(8),
    /** See {@link CudaFunction#setSharedMemoryCarveout}; -1 for no preference. */
    PREFERRED_SHARED_MEMORY_CARVEOUT(9),
    /** 1 if the kernel runs only in clusters. */
    CLUSTER_SIZE_MUST_BE_SET(10),
    /** The cluster width that the kernel was compiled for, or 0. */
    REQUIRED_CLUSTER_WIDTH(11),
    /** The cluster height that the kernel was compiled for, or 0. */
    REQUIRED_CLUSTER_HEIGHT(12),
    /** The cluster depth that the kernel was compiled for, or 0. */
    REQUIRED_CLUSTER_DEPTH(13);

    private final int code;

    Attribute(int code) {
      this.code = code;
    }
  }

  private final Kernel kernel;

  CudaFunction(Kernel kernel) {
    super(kernel);
    this.kernel = kernel;
  }

  /**
   * Queues the kernel and returns. The arguments may be closed straight away: their release waits
   * for the kernel.
   *
   * @throws IllegalArgumentException if the arguments do not match the kernel, or if they or the
   *     stream are on another device
   * @throws IllegalStateException if the module, the stream or an argument is closed
   * @throws CudaException if the grid exceeds a limit
   */
  public void launch(CudaGrid grid, @Nullable Object @Nullable ... arguments) {
    if (Recorder.current() == null) {
      grid.launch(Arguments.pack(kernel, grid, orOneNull(arguments), /* prepared= */ false));
    } else {
      prepare(grid, arguments).launch();
    }
  }

  /** Checks a launch once, as {@link #launch} does, so that it can be repeated at least cost. */
  public CudaLaunch prepare(CudaGrid grid, @Nullable Object @Nullable ... arguments) {
    return new CudaLaunch(this, kernel, grid, orOneNull(arguments));
  }

  /** Java passes a lone null in place of the array. */
  private static @Nullable Object[] orOneNull(@Nullable Object @Nullable [] arguments) {
    return arguments == null ? new Object[1] : arguments;
  }

  /** The name in the module. */
  public String getName() {
    return kernel.name();
  }

  /** The size of each parameter in bytes, unless the driver is older than CUDA 12.4. */
  public Optional<List<Integer>> getParameterSizes() {
    return Optional.ofNullable(kernel.parameterSizes())
        .map(sizes -> Arrays.stream(sizes).boxed().toList());
  }

  /** Reads an attribute. */
  public int getAttribute(Attribute attribute) {
    return Native.functionAttribute(kernel.owner().id(), kernel.index(), attribute.code);
  }

  /** Sets this kernel's preference, which overrides the device's. */
  public void setCacheConfig(CudaCacheConfig config) {
    Native.functionSetCacheConfig(kernel.owner().id(), kernel.index(), config.ordinal());
  }

  /**
   * Hints how much of the on-chip memory should be shared memory.
   *
   * @throws IllegalArgumentException unless {@code percent} is from 0 to 100
   */
  public void setSharedMemoryCarveout(int percent) {
    if (percent < 0 || percent > 100) {
      throw new IllegalArgumentException("A carveout of " + percent + " is no percentage");
    }
    Native.functionSetAttribute(
        kernel.owner().id(), kernel.index(), PREFERRED_SHARED_MEMORY_CARVEOUT, percent);
  }

  /**
   * The occupancy: how many blocks of this size and dynamic shared memory one multiprocessor runs
   * at once.
   *
   * @throws IllegalArgumentException if there are no threads, or the shared memory is negative
   */
  public int getActiveBlocksPerMultiprocessor(int threads, int sharedBytes) {
    if (threads < 1) {
      throw new IllegalArgumentException("A block cannot have " + threads + " threads");
    }
    return Native.functionActiveBlocks(
        kernel.owner().id(), kernel.index(), threads, CudaGrid.checkedShared(sharedBytes));
  }

  /** A block size that reaches the highest occupancy, with no dynamic shared memory. */
  public int suggestBlockSize() {
    return suggestBlockSize(0);
  }

  /**
   * A block size that reaches the highest occupancy with this much dynamic shared memory.
   *
   * @throws IllegalArgumentException if that is negative
   */
  public int suggestBlockSize(int sharedBytes) {
    return Native.functionSuggestBlockSize(
        kernel.owner().id(), kernel.index(), CudaGrid.checkedShared(sharedBytes));
  }

  @Override
  public String toString() {
    return "CudaFunction[" + kernel.name() + "]";
  }
}
