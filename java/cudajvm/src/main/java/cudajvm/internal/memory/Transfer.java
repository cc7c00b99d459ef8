package cudajvm.internal.memory;

import cudajvm.internal.bridge.Native;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * One copy between Java's memory and a device. A small one is a single driver call. A large one
 * goes straight from a pinned heap, or else in chunks through pinned lanes, with helper threads
 * copying while the DMA runs. All come after the earlier uses of the memory.
 */
final class Transfer {
  /** Below this size, waking a helper costs more than it saves. */
  private static final int SMALLEST_SHARED = 1 << 20;

  private static final int BYTES_PER_THREAD = 256 << 10;
  private static final int SMALLEST_CHUNK = 128 << 10;
  private static final int SMALLEST_TAPERED = 512 << 10;

  /** From this size on, the wait for the first chunk and the last hardly counts. */
  private static final int SMALLEST_WITH_FULL_CHUNKS = 64 << 20;

  private static final long HELPERS_USUAL_NANOS = 2_000_000;

  private final Region region;
  private final Direction direction;
  private final HostData data;
  private final StagingPool pool;
  private final long size;
  private final int threads;
  private final int chunk;
  private final AtomicLong cursor = new AtomicLong();
  private final AtomicReference<@Nullable Throwable> failure = new AtomicReference<>();

  /**
   * A helper counts itself before it claims a chunk, so 0 after the last claim means all is done.
   */
  private final AtomicInteger helping = new AtomicInteger();

  private Transfer(Region region, Direction direction, HostData data) {
    this.region = region;
    this.direction = direction;
    this.data = data;
    pool = StagingPool.of(region.stream().device());
    size = data.size();
    threads =
        mayUseHelpers(size) && data.allowsHelpers()
            ? (int) Math.min(CopyThreads.LIMIT, size / BYTES_PER_THREAD)
            : 1;
    chunk = chunkFor(size);
  }

  /** Each is a multiple of the smallest, and so holds whole elements. */
  private static int chunkFor(long size) {
    if (size >= SMALLEST_WITH_FULL_CHUNKS) {
      return StagingSlot.CAPACITY;
    }
    // The square root balances the cost of each chunk's calls against that of filling the pipeline.
    double balanced =
        mayUseHelpers(size)
            ? SMALLEST_CHUNK * Math.sqrt((double) size / SMALLEST_SHARED)
            : size / 2.0;
    return Math.max(SMALLEST_CHUNK, Integer.highestOneBit((int) balanced));
  }

  /**
   * The chunks of a large upload shrink towards both ends, so that the link starts early and all
   * threads end together. A download would lose more by missing the JDK's faster copy.
   */
  private int chunkAt(long offset) {
    if (direction == Direction.TO_HOST) {
      return chunk;
    }
    long share = Math.min(offset, size - offset) / threads / SMALLEST_CHUNK * SMALLEST_CHUNK;
    return (int) Math.min(chunk, Math.max(SMALLEST_TAPERED, share));
  }

  static boolean mayUseHelpers(long size) {
    return size >= SMALLEST_SHARED;
  }

  static void run(Region region, Direction direction, HostData data) {
    Native.requireSpareStack();
    if (!Scratch.tryCopy(region, direction, data)) {
      // Waiting before taking a lane or an array keeps a slow kernel from holding up anything else.
      region.awaitAllUses();
      runAtOnce(region, direction, data);
    }
  }

  /** Copies now, without waiting for queued work. */
  static void runAtOnce(Region region, Direction direction, HostData data) {
    if (!PinnedHeap.tryCopy(region, direction, data)) {
      new Transfer(region, direction, data).runStaged();
    }
  }

  private void runStaged() {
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
  @SuppressWarnings("ThreadPriorityCheck") // Yielding only matters where cores are scarce.
  private @Nullable Throwable awaitHelpers() {
    // The helpers have at most two chunks left, which take less time than waking a parked thread.
    long began = System.nanoTime();
    while (helping.get() > 0) {
      if (System.nanoTime() - began < HELPERS_USUAL_NANOS) {
        Thread.yield();
      } else {
        LockSupport.parkNanos(HELPERS_USUAL_NANOS);
      }
    }
    return failure.get();
  }

  private void help() {
    helping.incrementAndGet();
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
      helping.decrementAndGet();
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
        long offset = cursor.getAndUpdate(at -> at + chunkAt(at));
        if (offset >= size) {
          break;
        }
        next.start(
            region,
            direction,
            data,
            offset,
            (int) Math.min(chunkAt(offset), size - offset),
            threads > 1 || size <= chunk);
        other.finish(direction, data);
        StagingSlot started = next;
        next = other;
        other = started;
      }
      other.finish(direction, data);
    } catch (RuntimeException | Error e) {
      next.abandon();
      other.abandon();
      throw e;
    }
  }
}
