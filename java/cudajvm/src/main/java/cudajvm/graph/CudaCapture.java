package cudajvm.graph;

import cudajvm.CudaStream;
import cudajvm.internal.Seam;

/**
 * A capture under way. It and its streams work only inside the body, on the capturing thread, and
 * elsewhere throw {@link IllegalStateException}. Its nodes show their edges once it has ended.
 */
public final class CudaCapture {
  private final Capture capture;

  CudaCapture(Capture capture) {
    this.capture = capture;
  }

  /**
   * The capture's own stream, for which the captured one stands. Give another library this one's
   * raw handle, and its work is captured too; the graph does not keep alive what that work uses.
   */
  public CudaStream getStream() {
    return capture.origin();
  }

  /**
   * A further stream, whose work comes after what {@link #getStream} has so far. Events order the
   * streams as usual. The capture closes it, and it need not be joined.
   */
  public CudaStream fork() {
    return capture.fork();
  }

  /** Adds a node at the end of {@link #getStream}. */
  public <T extends CudaOperation> CudaNode<T> add(T operation) {
    return add(getStream(), operation);
  }

  /**
   * Adds a node at the end of a stream, for kinds that no stream call makes, or to keep the node.
   */
  public <T extends CudaOperation> CudaNode<T> add(CudaStream stream, T operation) {
    return capture.add(Seam.handleOf(stream), operation);
  }
}
