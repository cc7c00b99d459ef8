package cudajvm.internal.queue;

import cudajvm.internal.bridge.Native;
import cudajvm.internal.bridge.NodeParameters;
import cudajvm.internal.memory.Region;
import cudajvm.internal.runtime.Handle;
import cudajvm.internal.runtime.Waits;
import java.util.List;

/**
 * Writes a value of {@code width} bytes once every {@code stride} bytes of the target. It blocks if
 * Java can see the memory.
 */
public record FillWork(Region target, int value, int width, int stride) implements NodeWork {
  /**
   * Fills the first {@code count} elements with the low {@code width} bytes, on the region's
   * stream.
   */
  public static void submit(Region region, long bits, int width, long count) {
    long bytes = Math.multiplyExact(count, width);
    region.requireUsable(bytes);
    if (bytes == 0) {
      return;
    }
    WorkQueue queue = WorkQueue.current();
    Handle stream = region.stream();
    Region target = region.slice(0, bytes);
    if (width < Long.BYTES || (int) bits == (int) (bits >>> Integer.SIZE)) {
      queue.submit(stream, dense(target, (int) bits, Math.min(width, Integer.BYTES)));
    } else {
      halves(target, bits).forEach(half -> queue.submit(stream, half));
    }
  }

  /** Clears memory that was just allocated on its stream, before any other stream can use it. */
  public static void clearNew(Region region) {
    if (WorkQueue.current().isCapture()) {
      submit(region, 0, Byte.BYTES, region.size());
    } else if (region.size() > 0) {
      Waits.await(
          Native.memoryClear(
              region.stream().id(), region.owner().id(), region.address(), region.size()));
    }
  }

  /** CUDA has no 64-bit fill, so each half is a fill with gaps. The target is not empty. */
  public static List<FillWork> halves(Region target, long bits) {
    Region upper = target.slice(Integer.BYTES, target.size());
    return List.of(
        new FillWork(target, (int) bits, Integer.BYTES, Long.BYTES),
        new FillWork(upper, (int) (bits >>> Integer.SIZE), Integer.BYTES, Long.BYTES));
  }

  /** A fill of every element with the low {@code width} bytes, which are 1, 2 or 4. */
  public static FillWork dense(Region target, int bits, int width) {
    return new FillWork(target, bits & (-1 >>> (Integer.SIZE - Byte.SIZE * width)), width, width);
  }

  private long count() {
    return (target.size() + stride - 1) / stride;
  }

  @Override
  public void enqueue(Handle stream) {
    boolean blocks = target.host() != null;
    Waits.await(
        Native.memoryFill(
            stream.id(),
            target.owner().id(),
            target.address(),
            value,
            width,
            count(),
            stride,
            blocks));
  }

  @Override
  public Node toNode(Handle graph) {
    Handle owner = target.owner();
    owner.requireDeviceOf(graph);
    NodeParameters parameters =
        new NodeParameters.Fill(owner.id(), target.address(), value, width, count(), stride);
    return count() == 0 ? Node.empty() : new Node(parameters, List.of(owner));
  }
}
