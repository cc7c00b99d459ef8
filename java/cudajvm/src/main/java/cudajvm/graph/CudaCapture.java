package cudajvm.graph;

import cudajvm.CudaStream;
import cudajvm.internal.Internals;

/**
 * A capture under way. It and its streams work only inside the body, on the capturing thread, and
 * elsewhere throw {@link IllegalStateException}. Its nodes show their edges once it has ended.
 *
 * <pre>{@code
 * CudaGraph captured =
 *     CudaGraph.capture(
 *         stream,
 *         capture -> {
 *           x.on(capture.fork()).fillFloat(1);
 *           y.on(stream).fillFloat(0);
 *         });
 * }</pre>
 */
public final class CudaCapture {
  private final Capture capture;

  CudaCapture(Capture capture) {
    this.capture = capture;
  }

  /**
   * The capture's own stream, which stands for the one being captured. Give its raw handle to
   * another CUDA library, and that library's work is captured too; the graph does not keep alive
   * what that work uses.
   *
   * @throws IllegalStateException outside the capture's body, or on another thread
   */
  public CudaStream getStream() {
    return capture.origin();
  }

  /**
   * A further stream of this capture, whose work comes after what {@link #getStream} has so far and
   * may overlap what it gets later. Events order the streams as usual. The capture closes it, and
   * it need not be joined.
   *
   * @throws IllegalStateException outside the capture's body, or on another thread
   */
  public CudaStream fork() {
    return capture.fork();
  }

  /**
   * Adds a node after the work that {@link #getStream} has so far. It serves for kinds that no
   * stream call makes, and to get the node for later changes.
   *
   * @throws IllegalStateException outside the capture's body, on another thread, or if something
   *     that the operation uses is closed
   */
  public <T extends CudaOperation> CudaNode<T> add(T operation) {
    return add(getStream(), operation);
  }

  /**
   * Adds a node after the work that one of the capture's streams has so far. It serves for kinds
   * that no stream call makes, and to get the node for later changes.
   *
   * @throws IllegalArgumentException if the stream is not one of this capture's
   * @throws IllegalStateException outside the capture's body, on another thread, or if something
   *     that the operation uses is closed
   */
  public <T extends CudaOperation> CudaNode<T> add(CudaStream stream, T operation) {
    return capture.add(Internals.handleOf(stream), operation);
  }
}
