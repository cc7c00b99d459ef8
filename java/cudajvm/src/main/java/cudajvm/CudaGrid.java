package cudajvm;

import cudajvm.internal.Internals;
import cudajvm.internal.launch.LaunchFrame;
import cudajvm.internal.launch.Requirements;
import cudajvm.internal.runtime.Handle;
import cudajvm.internal.support.Ranges;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * How many threads run a kernel, and on which stream: what CUDA C writes between {@code <<<} and
 * {@code >>>}. A grid is a number of blocks, each of the same number of threads. Immutable. A grid
 * of no blocks launches nothing, so empty input needs no special case.
 *
 * <pre>{@code
 * function.launch(CudaGrid.covering(n, 256).withSharedMemory(4096).on(stream), n, data);
 * }</pre>
 */
public final class CudaGrid {
  private final CudaDim blocks;
  private final CudaDim threads;
  private final int sharedBytes;
  private final @Nullable CudaDim cluster;

  /** A sum of LaunchFrame's COOPERATIVE and DEPENDENT. */
  private final int flags;

  private final @Nullable CudaStream stream;

  private CudaGrid(
      CudaDim blocks,
      CudaDim threads,
      int sharedBytes,
      @Nullable CudaDim cluster,
      int flags,
      @Nullable CudaStream stream) {
    this.blocks = blocks;
    this.threads = threads;
    this.sharedBytes = sharedBytes;
    this.cluster = cluster;
    this.flags = flags;
    this.stream = stream;
  }

  /**
   * A one-dimensional grid on the default stream.
   *
   * @param blocks 0 or more
   * @param threads in each block: at least 1, and a device takes at most 1024
   * @throws IllegalArgumentException if there are no threads, or a number is negative
   */
  public static CudaGrid of(int blocks, int threads) {
    return of(CudaDim.of(blocks), CudaDim.of(threads));
  }

  /**
   * A grid of up to three dimensions on the default stream.
   *
   * @param blocks along each axis
   * @param threads of each block along each axis; a device takes at most 1024 in all
   * @throws IllegalArgumentException if a block has no threads
   */
  public static CudaGrid of(CudaDim blocks, CudaDim threads) {
    Objects.requireNonNull(blocks, "blocks");
    return new CudaGrid(blocks, checked(threads), 0, null, 0, null);
  }

  /**
   * A one-dimensional grid with enough blocks to give each item a thread. The last block may have
   * spare threads, so the kernel must check its index.
   *
   * @param items 0 or more
   * @param threads in each block: at least 1, and a device takes at most 1024
   * @throws IllegalArgumentException if there are no threads, or the items are negative or need
   *     2<sup>31</sup> blocks or more
   */
  public static CudaGrid covering(long items, int threads) {
    CudaDim block = checked(CudaDim.of(threads));
    return of(CudaDim.of(blocksFor(items, threads)), block);
  }

  /**
   * A grid with enough blocks along each axis to give each item a thread. Blocks at the edges may
   * have spare threads, so the kernel must check its indices.
   *
   * @param items along each axis
   * @param threads of each block along each axis
   * @throws IllegalArgumentException if a block has no threads
   */
  public static CudaGrid covering(CudaDim items, CudaDim threads) {
    checked(threads);
    int x = blocksFor(items.x(), threads.x());
    int y = blocksFor(items.y(), threads.y());
    return of(CudaDim.of(x, y, blocksFor(items.z(), threads.z())), threads);
  }

  private static CudaDim checked(CudaDim threads) {
    if (threads.isEmpty()) {
      throw new IllegalArgumentException(
          "A block of " + threads + " has no threads: each size must be at least 1");
    }
    return threads;
  }

  private static int blocksFor(long items, int threads) {
    if (items < 0 || items > (long) Integer.MAX_VALUE * threads) {
      throw new IllegalArgumentException(
          "No grid covers %s items with blocks of %s threads: the items must be from 0 to %s"
              .formatted(items, threads, (long) Integer.MAX_VALUE * threads));
    }
    return (int) ((items + threads - 1) / threads);
  }

  /**
   * A copy of this grid that gives each block dynamic shared memory, which the kernel declares as
   * {@code extern __shared__}. The launch raises the kernel's limit of 48 KiB if need be.
   *
   * @param bytes for each block
   * @throws IllegalArgumentException if that is negative
   */
  public CudaGrid withSharedMemory(int bytes) {
    return new CudaGrid(blocks, threads, checkedShared(bytes), cluster, flags, stream);
  }

  static int checkedShared(int bytes) {
    return (int) Ranges.byteCount("The size of shared memory", bytes);
  }

  /**
   * A copy of this grid that groups its blocks in thread block clusters. The launch needs compute
   * capability 9.0.
   *
   * @param size the blocks of a cluster along each axis
   * @throws IllegalArgumentException unless the grid's blocks are a multiple of it along each axis
   */
  public CudaGrid withCluster(CudaDim size) {
    if (size.isEmpty()
        || blocks.x() % size.x() != 0
        || blocks.y() % size.y() != 0
        || blocks.z() % size.z() != 0) {
      throw new IllegalArgumentException(
          "Clusters of "
              + size
              + " do not divide "
              + blocks
              + " blocks: along each axis, the blocks must be a multiple of the cluster's size");
    }
    return new CudaGrid(blocks, threads, sharedBytes, size, flags, stream);
  }

  /**
   * A copy of this grid whose blocks may, or may not, synchronize with each other. For a
   * cooperative launch they must all fit on the device at once; see {@link
   * CudaFunction#getActiveBlocksPerMultiprocessor}.
   */
  public CudaGrid withCooperative(boolean on) {
    return withFlag(LaunchFrame.COOPERATIVE, on);
  }

  /**
   * A copy of this grid that may, or may not, begin before the kernel in front of it on its stream
   * has ended: once all of that kernel's blocks have called {@code
   * cudaTriggerProgrammaticLaunchCompletion}. This kernel calls {@code
   * cudaGridDependencySynchronize} before it reads the other's results. It needs sm_90 or later. In
   * a graph, it may begin early only if its node depends on exactly one other, which is a launch.
   * In debug mode the kernel waits as usual.
   *
   * <p>CUDA attribute: {@code CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION}.
   *
   * @since 0.2.0
   */
  public CudaGrid withDependentLaunch(boolean on) {
    return withFlag(LaunchFrame.DEPENDENT, on);
  }

  private CudaGrid withFlag(int flag, boolean on) {
    return new CudaGrid(
        blocks, threads, sharedBytes, cluster, on ? flags | flag : flags & ~flag, stream);
  }

  /** A copy of this grid that launches on a stream, in place of the default one. */
  public CudaGrid on(CudaStream stream) {
    Objects.requireNonNull(stream, "stream");
    return new CudaGrid(blocks, threads, sharedBytes, cluster, flags, stream);
  }

  CudaGrid withoutStream() {
    return stream == null ? this : new CudaGrid(blocks, threads, sharedBytes, cluster, flags, null);
  }

  /** The number of blocks along each axis. */
  public CudaDim getBlocks() {
    return blocks;
  }

  /** The number of threads in a block along each axis. */
  public CudaDim getThreads() {
    return threads;
  }

  /** Each block's dynamic shared memory, in bytes. */
  public int getSharedMemory() {
    return sharedBytes;
  }

  /** The number of blocks in a cluster, if one was given. */
  public Optional<CudaDim> getCluster() {
    return Optional.ofNullable(cluster);
  }

  /** Whether the blocks may synchronize with each other. */
  public boolean isCooperative() {
    return (flags & LaunchFrame.COOPERATIVE) != 0;
  }

  /**
   * Whether the kernel may begin before the one in front has ended.
   *
   * @since 0.2.0
   */
  public boolean isDependentLaunch() {
    return (flags & LaunchFrame.DEPENDENT) != 0;
  }

  /** The stream, if one was given. */
  public Optional<CudaStream> getStream() {
    return Optional.ofNullable(stream);
  }

  /** Changes nothing if the stream is refused. */
  void writeTo(LaunchFrame frame) {
    Handle queue = stream == null ? null : Internals.handleOf(stream);
    if (queue != null) {
      queue.requireDeviceOf(frame.kernel().owner());
    }
    Requirements required = frame.kernel().requirements;
    if (required != null) {
      required.requireThreads(frame.kernel(), threads);
    }
    frame.setStream(queue);
    frame.setBlocks(blocks.x(), blocks.y(), blocks.z());
    frame.setThreads(threads.x(), threads.y(), threads.z());
    if (cluster == null) {
      frame.setCluster(0, 0, 0);
    } else {
      frame.setCluster(cluster.x(), cluster.y(), cluster.z());
    }
    frame.setSharedBytes(
        required == null ? sharedBytes : Math.max(sharedBytes, required.sharedBytes()));
    frame.setFlags(
        required != null && required.isCooperative() ? flags | LaunchFrame.COOPERATIVE : flags);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof CudaGrid grid
        && blocks.equals(grid.blocks)
        && threads.equals(grid.threads)
        && sharedBytes == grid.sharedBytes
        && Objects.equals(cluster, grid.cluster)
        && flags == grid.flags
        && Objects.equals(stream, grid.stream);
  }

  @Override
  public int hashCode() {
    return Objects.hash(blocks, threads, sharedBytes, cluster, flags, stream);
  }

  @Override
  public String toString() {
    return "CudaGrid[" + blocks + " blocks of " + threads + " threads]";
  }
}
