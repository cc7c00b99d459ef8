package cudajvm.internal.queue;

import cudajvm.CudaObject;
import cudajvm.internal.bridge.Native;
import cudajvm.internal.bridge.NodeParameters;
import cudajvm.internal.memory.Box;
import cudajvm.internal.runtime.Handle;
import cudajvm.internal.runtime.Waits;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A strided copy, of which neither end is Java's memory.
 *
 * @param copy the CudaCopy
 */
public record BoxCopyWork(Box box, CudaObject copy, boolean blocks) implements NodeWork {
  @Override
  public void enqueue(Handle stream) {
    Waits.await(Native.boxCopy(stream.id(), box.toParameters(), null, blocks));
  }

  @Override
  public Work forCapture() {
    if (blocks) {
      throw new IllegalStateException(
          "A copy of a box that blocks cannot be captured. Use CudaCopy.queue");
    }
    return this;
  }

  @Override
  public Node toNode(Handle graph) {
    return nodeOf(box, graph);
  }

  @Override
  public @Nullable Handle readsAtOnce() {
    return blocks ? box.from().owner() : null;
  }

  static Node nodeOf(Box box, Handle graph) {
    List<Handle> owners =
        List.of(
            Objects.requireNonNull(box.from().owner()), Objects.requireNonNull(box.to().owner()));
    owners.forEach(owner -> owner.requireDeviceOf(graph));
    NodeParameters parameters = new NodeParameters.Copy(box.toParameters());
    return box.size() == 0 ? Node.empty() : new Node(parameters, owners);
  }
}
