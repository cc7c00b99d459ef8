package cudajvm.internal.queue;

import cudajvm.internal.jni.Handle;
import cudajvm.internal.jni.Native;
import cudajvm.internal.jni.NodeParameters;
import cudajvm.internal.memory.Region;
import cudajvm.internal.transfer.Ordering;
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
    int low = (int) bits;
    int high = (int) (bits >>> Integer.SIZE);
    if (width < Long.BYTES || low == high) {
      queue.submit(stream, dense(target, low, Math.min(width, Integer.BYTES)));
    } else {
      // CUDA has no 64-bit fill, so each half is a fill with gaps.
      queue.submit(stream, new FillWork(target, low, Integer.BYTES, Long.BYTES));
      queue.submit(
          stream,
          new FillWork(target.slice(Integer.BYTES, bytes), high, Integer.BYTES, Long.BYTES));
    }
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
    Native.memoryFill(
        stream.id(), target.owner().id(), target.address(), value, width, count(), stride);
    if (target.host() != null) {
      Ordering.awaitEarlierWork(stream, target.owner());
    }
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
