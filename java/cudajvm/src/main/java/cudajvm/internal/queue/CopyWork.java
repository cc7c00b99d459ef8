package cudajvm.internal.queue;

import cudajvm.internal.bridge.Native;
import cudajvm.internal.memory.Box;
import cudajvm.internal.memory.Pointees;
import cudajvm.internal.memory.Region;
import cudajvm.internal.runtime.Handle;
import cudajvm.internal.runtime.Waits;
import cudajvm.internal.support.Flight;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A copy of all of {@code source} to the start of {@code target}. */
public record CopyWork(Region source, Region target, boolean blocks) implements NodeWork {
  /**
   * Checks a copy, and puts it on the target's stream. It also takes its place in the order of
   * {@code other}, the stream that the copy's other end names.
   */
  public static void submit(Region source, Region target, @Nullable Handle other, boolean blocks) {
    source.owner().requireOpen();
    if (other != null) {
      other.requireOpen();
    }
    target.requireUsable(source.size());
    if (source.size() == 0) {
      return;
    }
    WorkQueue queue = WorkQueue.current();
    // A copy that blocks takes the default stream for no stream, and so follows the one that is
    // named.
    boolean takesOther =
        blocks
            && target.namedStream() == null
            && other != null
            && other.device() == target.owner().device();
    Handle stream = takesOther ? Objects.requireNonNull(other) : target.stream();
    queue.follow(stream, other);
    queue.submit(stream, new CopyWork(source, target, blocks));
    if (!blocks) {
      queue.follow(other, stream);
    }
  }

  @Override
  public void enqueue(Handle stream) {
    Pointees.carry(source, target, () -> copy(stream));
  }

  @Override
  public @Nullable Handle readsAtOnce() {
    return blocks ? source.owner() : null;
  }

  private void copy(Handle stream) {
    Handle from = source.owner();
    int device = (from.isPortable() ? stream : from).device();
    try (Flight.Span span =
        Flight.copy(stream.device(), blocks ? "between buffers" : "queued", source.size())) {
      Waits.await(
          Native.memoryCopy(
              stream.id(),
              target.owner().id(),
              target.address(),
              device,
              from.id(),
              source.address(),
              source.size(),
              blocks));
    }
  }

  @Override
  public Work forCapture() {
    if (blocks) {
      throw new IllegalStateException(
          "A copy that blocks cannot be captured. Use queueCopyFrom or queueCopyTo");
    }
    return this;
  }

  @Override
  public Node toNode(Handle graph) {
    Node node = BoxCopyWork.nodeOf(Box.ofRow(source, target), graph);
    Pointees.carryLater(source, target);
    return node;
  }
}
