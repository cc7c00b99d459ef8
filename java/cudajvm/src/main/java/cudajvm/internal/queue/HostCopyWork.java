package cudajvm.internal.queue;

import cudajvm.internal.memory.Direction;
import cudajvm.internal.memory.HostData;
import cudajvm.internal.memory.Region;
import cudajvm.internal.memory.Routes;
import cudajvm.internal.runtime.Handle;
import java.nio.Buffer;
import org.jspecify.annotations.Nullable;

/** A copy with Java's memory or a file at one end. No graph can repeat one. */
public interface HostCopyWork extends Work {
  /** Copies between the start of a region and Java's memory. */
  static void submit(Region region, Direction direction, HostData data) {
    WorkQueue.current().submit(region.stream(), new OfData(region, direction, data));
  }

  /**
   * Copies a buffer's remaining elements. They go by value, or with {@code asBytes} as they lie in
   * a direct buffer.
   */
  static void submit(Region region, Direction direction, Buffer buffer, boolean asBytes) {
    WorkQueue.current().submit(region.stream(), new OfBuffer(region, direction, buffer, asBytes));
  }

  /** Waits for all that a copy would come after, and throws if any of it has failed. */
  static void awaitAllUses(Region region) {
    WorkQueue.current().submit(region.stream(), new OfNothing(region));
  }

  @Override
  default Work forCapture() {
    throw notCapturable();
  }

  /** For a call that queues other work before its copy. */
  static void refuseInCapture() {
    if (WorkQueue.current().isCapture()) {
      throw notCapturable();
    }
  }

  private static IllegalStateException notCapturable() {
    return new IllegalStateException(
        "A copy to or from a Java array, NIO buffer, segment or file cannot be captured. Use a"
            + " CudaPinnedBuffer");
  }

  record OfNothing(Region region) implements HostCopyWork {
    @Override
    public void enqueue(Handle stream) {
      region.awaitAllUses();
    }

    @Override
    public Handle readsAtOnce() {
      return region.owner();
    }
  }

  record OfData(Region region, Direction direction, HostData data) implements HostCopyWork {
    @Override
    public void enqueue(Handle stream) {
      Routes.copy(region, direction, data);
    }

    @Override
    public @Nullable Handle readsAtOnce() {
      return direction == Direction.TO_HOST ? region.owner() : null;
    }
  }

  record OfBuffer(Region region, Direction direction, Buffer buffer, boolean asBytes)
      implements HostCopyWork {
    @Override
    public void enqueue(Handle stream) {
      if (asBytes) {
        Routes.copyBytes(region, direction, buffer);
      } else {
        Routes.copyValues(region, direction, buffer);
      }
    }

    @Override
    public @Nullable Handle readsAtOnce() {
      return direction == Direction.TO_HOST ? region.owner() : null;
    }
  }
}
