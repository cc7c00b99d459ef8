package cudajvm.graph;

import cudajvm.CudaDevice;
import cudajvm.CudaStream;
import cudajvm.internal.Callback;
import cudajvm.internal.Handle;
import cudajvm.internal.HandleKind;
import cudajvm.internal.Native;
import cudajvm.internal.Opening;
import cudajvm.internal.Seam;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;

/**
 * A description of GPU work, to {@link #instantiate} and then launch. The caller closes it, which
 * leaves its copies and executables working.
 *
 * <pre>{@code
 * try (CudaGraph graph = CudaGraph.create(gpu)) {
 *   var zero = graph.add(CudaOperation.fillInt(total, 0));
 *   graph.add(CudaOperation.launch(sum, grid, n, values, total), zero);
 *   return graph.instantiate();
 * }
 * }</pre>
 */
public final class CudaGraph extends CudaGraphBody implements AutoCloseable {
  /** The handle of the graph that this is a copy of, or 0. Handles are never given twice. */
  private final long original;

  /** The number after the last node that was copied. */
  private int copied;

  CudaGraph(Handle handle, long original) {
    super(new Tree(handle), 0);
    this.original = original;
  }

  /** A graph with no nodes. */
  public static CudaGraph create(CudaDevice device) {
    int ordinal = device.getOrdinal();
    return Opening.open(
        ordinal,
        HandleKind.GRAPH,
        () -> Native.graphCreate(ordinal),
        handle -> new CudaGraph(handle, 0));
  }

  /** Captures the work that {@code body} queues on the device's default stream. */
  public static CudaGraph capture(CudaDevice device, Consumer<CudaCapture> body) {
    return capture(device.getDefaultStream(), body);
  }

  /**
   * Runs {@code body} on this thread, and makes a graph of the work that it queues on this stream
   * and on the capture's own. None of that work runs now. Other threads may go on using the stream,
   * and so may this one afterwards, even if the body throws. It may first give way, briefly, to
   * another thread that waits for the whole device.
   *
   * @throws IllegalStateException from any call in the body that cannot be captured
   */
  public static CudaGraph capture(CudaStream stream, Consumer<CudaCapture> body) {
    return Capture.run(Seam.handleOf(stream), Objects.requireNonNull(body, "body"));
  }

  /**
   * An independent graph with the same nodes and edges, for the caller to close.
   *
   * @throws IllegalStateException if this has allocation, free or conditional nodes
   */
  public CudaGraph copy() {
    return copyFor("be copied");
  }

  CudaGraph copyFor(String purpose) {
    synchronized (tree) {
      requireOpen();
      long id = tree.handle.id();
      Rules.requireCopyable(tree, purpose);
      return Opening.open(
          tree.handle.device(),
          HandleKind.GRAPH,
          () -> Native.graphCopy(id),
          handle -> mirror(new CudaGraph(handle, id)));
    }
  }

  /** Enters the nodes and edges that the core has copied. */
  private CudaGraph mirror(CudaGraph copy) {
    Map<CudaNode<?>, CudaNode<?>> twins = new HashMap<>();
    nodes.forEach(it -> twins.put(it, copy.adopt(it.number, it.getOperation(), it.footprint)));
    for (CudaNode<?> node : nodes) {
      CudaNode<?> twin = Objects.requireNonNull(twins.get(node));
      node.dependencies.forEach(it -> twin.follow(Objects.requireNonNull(twins.get(it))));
    }
    copy.copied = tree.nextNumber;
    return copy;
  }

  /**
   * The node here that {@link #copy} made of one in the original, which may be closed.
   *
   * @throws IllegalArgumentException if there is none
   */
  @SuppressWarnings("unchecked") // A twin has the very operation of its original.
  public <T extends CudaOperation> CudaNode<T> findCopyOf(CudaNode<T> node) {
    synchronized (tree) {
      requireOpen();
      CudaNode<?> twin = tree.nodes.get(node.number);
      if (twin == null || node.number >= copied || !node.body.tree.handle.hasId(original)) {
        throw new IllegalArgumentException("This graph has no copy of " + node);
      }
      return (CudaNode<T>) twin;
    }
  }

  /** Makes an executable with the default options. */
  public CudaExecutableGraph instantiate() {
    return instantiate(CudaGraphOptions.defaults());
  }

  /**
   * Makes an executable of the graph as it is now, for the caller to close.
   *
   * @throws IllegalStateException if a node may run outside the life of an allocation that it uses,
   *     if a condition steers nothing or a loop cannot end, or if the graph has allocation or
   *     conditional nodes and an open executable
   */
  public CudaExecutableGraph instantiate(CudaGraphOptions options) {
    return Opening.withRetry(() -> instantiateOnce(options));
  }

  private CudaExecutableGraph instantiateOnce(CudaGraphOptions options) {
    synchronized (tree) {
      requireOpen();
      if (tree.hasOpenExecutable()) {
        Rules.requireCopyable(tree, "have two executables at once");
      }
      Rules.requireRunnable(tree);
      return Opening.open(
          tree.handle.device(),
          HandleKind.EXECUTABLE_GRAPH,
          () -> Native.executableCreate(tree.handle.id(), options.toFlags(tree)),
          handle -> {
            CudaExecutableGraph executable = new CudaExecutableGraph(handle, tree);
            tree.executable = handle;
            return executable;
          });
    }
  }

  /** The graph in Graphviz's DOT language, with conditionals' bodies and children in boxes. */
  public String toDot() {
    synchronized (tree) {
      return Dot.of(getNodes());
    }
  }

  /** Releases the graph without waiting. What only it kept alive is released soon after. */
  @Override
  public void close() {
    try {
      tree.handle.close();
    } finally {
      Callback.outside(this::clear);
    }
  }

  private void clear() {
    synchronized (tree) {
      nodes.clear();
      tree.clear();
    }
  }
}
