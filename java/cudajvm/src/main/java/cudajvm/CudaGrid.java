package cudajvm;

import cudajvm.internal.Handle;
import cudajvm.internal.LaunchFrame;
import cudajvm.internal.Seam;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * How a kernel is launched: what CUDA C writes between {@code <<<} and {@code >>>}. Immutable. A
 * size that cannot work on any device throws {@link IllegalArgumentException}. A grid of no blocks
 * launches nothing, so empty input needs no special case.
 *
 * <pre>{@code
 * CudaGrid.covering(n, 256).withSharedMemory(64 * 1024).on(stream)
 * }</pre>
 */
public final class CudaGrid {
  private final CudaDim blocks;
  private final CudaDim threads;
  private final int sharedBytes;
  private final @Nullable CudaDim cluster;
  private final boolean cooperative;
  private final @Nullable CudaStream stream;

  private CudaGrid(
      CudaDim blocks,
      CudaDim threads,
      int sharedBytes,
      @Nullable CudaDim cluster,
      boolean cooperative,
      @Nullable CudaStream stream) {
    this.blocks = blocks;
    this.threads = threads;
    this.sharedBytes = sharedBytes;
    this.cluster = cluster;
    this.cooperative = cooperative;
    this.stream = stream;
  }

  /** A row of {@code blocks} blocks of {@code threads} threads each. */
  public static CudaGrid of(int blocks, int threads) {
    return of(CudaDim.of(blocks), CudaDim.of(threads));
  }

  /** Blocks and threads in up to three dimensions. */
  public static CudaGrid of(CudaDim blocks, CudaDim threads) {
    Objects.requireNonNull(blocks, "blocks");
    return new CudaGrid(blocks, checked(threads), 0, null, false, null);
  }

  /** Enough blocks of {@code threads} threads to give each item a thread. */
  public static CudaGrid covering(long items, int threads) {
    CudaDim block = checked(CudaDim.of(threads));
    return of(CudaDim.of(blocksFor(items, threads)), block);
  }

  /** Enough blocks to give each item a thread, in up to three dimensions. */
  public static CudaGrid covering(CudaDim items, CudaDim threads) {
    checked(threads);
    int x = blocksFor(items.x(), threads.x());
    int y = blocksFor(items.y(), threads.y());
    return of(CudaDim.of(x, y, blocksFor(items.z(), threads.z())), threads);
  }

  private static CudaDim checked(CudaDim threads) {
    if (threads.isEmpty()) {
      throw new IllegalArgumentException("A block of " + threads + " has no threads");
    }
    return threads;
  }

  private static int blocksFor(long items, int threads) {
    if (items < 0 || items > (long) Integer.MAX_VALUE * threads) {
      throw new IllegalArgumentException(
          "No grid covers " + items + " items with blocks of " + threads);
    }
    return (int) ((items + threads - 1) / threads);
  }

  /** Gives each block dynamic shared memory. More than 48 KiB needs no further step. */
  public CudaGrid withSharedMemory(int bytes) {
    return new CudaGrid(blocks, threads, checkedShared(bytes), cluster, cooperative, stream);
  }

  static int checkedShared(int bytes) {
    if (bytes < 0) {
      throw new IllegalArgumentException("Shared memory cannot be " + bytes + " bytes");
    }
    return bytes;
  }

  /** Groups the blocks in clusters of this size. Needs compute capability 9.0. */
  public CudaGrid withCluster(CudaDim size) {
    if (size.isEmpty()
        || blocks.x() % size.x() != 0
        || blocks.y() % size.y() != 0
        || blocks.z() % size.z() != 0) {
      throw new IllegalArgumentException(
          "Clusters of " + size + " do not divide " + blocks + " blocks");
    }
    return new CudaGrid(blocks, threads, sharedBytes, size, cooperative, stream);
  }

  /**
   * Lets the blocks synchronize with each other. They must all fit on the device at once; see
   * {@link CudaFunction#getActiveBlocksPerMultiprocessor}.
   */
  public CudaGrid withCooperative(boolean on) {
    return new CudaGrid(blocks, threads, sharedBytes, cluster, on, stream);
  }

  /** Launches on this stream instead of the default one. */
  public CudaGrid on(CudaStream stream) {
    Objects.requireNonNull(stream, "stream");
    return new CudaGrid(blocks, threads, sharedBytes, cluster, cooperative, stream);
  }

  /** The number of blocks. */
  public CudaDim getBlocks() {
    return blocks;
  }

  /** The number of threads in a block. */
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
    return cooperative;
  }

  /** The stream, if one was given. */
  public Optional<CudaStream> getStream() {
    return Optional.ofNullable(stream);
  }

  /** Changes nothing if the stream is refused. */
  void writeTo(LaunchFrame frame) {
    Handle queue = stream == null ? null : Seam.handleOf(stream);
    if (queue != null) {
      queue.requireDeviceOf(frame.kernel().owner());
    }
    frame.setStream(queue);
    frame.setBlocks(blocks.x(), blocks.y(), blocks.z());
    frame.setThreads(threads.x(), threads.y(), threads.z());
    if (cluster == null) {
      frame.setCluster(0, 0, 0);
    } else {
      frame.setCluster(cluster.x(), cluster.y(), cluster.z());
    }
    frame.setSharedBytes(sharedBytes);
    frame.setFlags(cooperative ? LaunchFrame.COOPERATIVE : 0);
  }

  void launch(LaunchFrame frame) {
    if (blocks.isEmpty()) {
      frame.requireOpen();
    } else {
      frame.launch();
    }
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof CudaGrid grid
        && blocks.equals(grid.blocks)
        && threads.equals(grid.threads)
        && sharedBytes == grid.sharedBytes
        && Objects.equals(cluster, grid.cluster)
        && cooperative == grid.cooperative
        && Objects.equals(stream, grid.stream);
  }

  @Override
  public int hashCode() {
    return Objects.hash(blocks, threads, sharedBytes, cluster, cooperative, stream);
  }

  @Override
  public String toString() {
    return "CudaGrid[" + blocks + " blocks of " + threads + " threads]";
  }
}
