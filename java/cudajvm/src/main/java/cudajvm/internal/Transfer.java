package cudajvm.internal;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Queue;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import org.jspecify.annotations.Nullable;

/**
 * One blocking copy between Java's memory and a device. A small one is a single driver call. A
 * large one goes in chunks through pinned lanes, with helper threads copying while the DMA runs.
 * Both come after the stream's earlier work, and are complete on return.
 */
final class Transfer {
  /** Past these sizes staging is faster. The driver reads back to pageable memory slowly. */
  private static final int LARGEST_SMALL_UPLOAD = 32 << 10;

  private static final int LARGEST_SMALL_DOWNLOAD = 8 << 10;

  private static final int SMALLEST_CHUNK = 256 << 10;

  /** Below this share, waking a helper costs more than it saves. */
  private static final int BYTES_PER_THREAD = 2 << 20;

  private static final Queue<ByteBuffer> SPARE_SCRATCH = new ArrayBlockingQueue<>(32);

  private final Region region;
  private final Direction direction;
  private final HostData data;
  private final StagingPool pool;
  private final long size;
  private final int threads;
  private final int chunk;
  private final AtomicLong cursor = new AtomicLong();
  private final AtomicReference<@Nullable Throwable> failure = new AtomicReference<>();

  /** A helper holds the read lock before it claims a chunk, so the write lock waits for all. */
  private final ReadWriteLock helping = new ReentrantReadWriteLock();

  private Transfer(Region region, Direction direction, HostData data) {
    this.region = region;
    this.direction = direction;
    this.data = data;
    pool = StagingPool.of(region.owner().device());
    size = data.size();
    threads = (int) Math.max(1, Math.min(CopyThreads.LIMIT, size / BYTES_PER_THREAD));
    // A power of two holds whole elements. Each thread needs a few chunks to overlap its DMA.
    long share = Long.highestOneBit(size / (2L * threads));
    chunk = (int) Math.max(SMALLEST_CHUNK, Math.min(StagingSlot.CAPACITY, share));
  }

  static void run(Region region, Direction direction, HostData data) {
    if (data.size()
        <= (direction == Direction.TO_DEVICE ? LARGEST_SMALL_UPLOAD : LARGEST_SMALL_DOWNLOAD)) {
      runSmall(region, direction, data);
    } else {
      new Transfer(region, direction, data).runStaged();
    }
  }

  private static void runSmall(Region region, Direction direction, HostData data) {
    ByteBuffer scratch = SPARE_SCRATCH.poll();
    if (scratch == null) {
      scratch = ByteBuffer.allocateDirect(LARGEST_SMALL_UPLOAD).order(ByteOrder.LITTLE_ENDIAN);
    }
    int bytes = (int) data.size();
    if (direction == Direction.TO_DEVICE) {
      data.move(direction, 0, scratch, bytes);
    }
    region.copyDirectly(direction, scratch, 0, bytes);
    if (direction == Direction.TO_HOST) {
      data.move(direction, 0, scratch, bytes);
    }
    SPARE_SCRATCH.offer(scratch);
  }

  private void runStaged() {
    // Waiting before taking a lane keeps a slow kernel from holding up other streams' copies.
    Native.streamSynchronize(region.stream().id());
    StagingPool.Lane lane = pool.take();
    try {
      for (int i = 1; i < threads; i++) {
        CopyThreads.execute(this::help);
      }
      pump(lane, false);
    } catch (RuntimeException | Error e) {
      fail(e);
    } finally {
      pool.giveBack(lane);
    }
    Throwable first = awaitHelpers();
    if (first instanceof RuntimeException exception) {
      throw exception;
    } else if (first instanceof Error error) {
      throw error;
    }
  }

  /** Returns the first failure of any thread. */
  private @Nullable Throwable awaitHelpers() {
    helping.writeLock().lock();
    try {
      return failure.get();
    } finally {
      helping.writeLock().unlock();
    }
  }

  private void help() {
    helping.readLock().lock();
    try {
      StagingPool.Lane lane = cursor.get() < size ? pool.takeIfFree() : null;
      if (lane != null) {
        try {
          pump(lane, true);
        } finally {
          pool.giveBack(lane);
        }
      }
    } catch (RuntimeException | Error e) {
      fail(e);
    } finally {
      helping.readLock().unlock();
    }
  }

  private void fail(Throwable cause) {
    failure.compareAndSet(null, cause);
    cursor.set(size);
  }

  /**
   * Moves chunks through the lane's slots in turn: the CPU uses one while the DMA has the other.
   */
  private void pump(StagingPool.Lane lane, boolean yielding) {
    StagingSlot next = lane.first();
    StagingSlot other = lane.second();
    try {
      // A helper leaves its lane to a copy that has none.
      while (!(yielding && pool.isWanted())) {
        long offset = cursor.getAndAdd(chunk);
        if (offset >= size) {
          break;
        }
        next.start(region, direction, data, offset, (int) Math.min(chunk, size - offset));
        other.finish(direction, data);
        StagingSlot started = next;
        next = other;
        other = started;
      }
      other.finish(direction, data);
    } catch (RuntimeException | Error e) {
      next.abandon(e);
      other.abandon(e);
      throw e;
    }
  }
}
