package cudajvm.graph;

import cudajvm.CudaDevice;
import cudajvm.CudaException;
import cudajvm.CudaStream;
import cudajvm.internal.Internals;
import cudajvm.internal.bridge.Callback;
import cudajvm.internal.bridge.Native;
import cudajvm.internal.debug.ProbeTable;
import cudajvm.internal.runtime.Handle;
import cudajvm.internal.runtime.HandleKind;
import cudajvm.internal.runtime.Opening;
import cudajvm.internal.runtime.Shortage;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;

/**
 * A description of GPU work, to {@link #instantiate} and then launch. The caller closes it, which
 * leaves its copies and executables working.
 *
 * <pre>{@code
 * try (CudaGraph work = CudaGraph.create(gpu)) {
 *   var zero = work.add(CudaOperation.fillFloat(y, 0));
 *   work.add(CudaOperation.launch(axpy, grid, n, 2f, x, y), zero);
 *   try (CudaExecutableGraph executable = work.instantiate()) {
 *     executable.launch();
 *   }
 * }
 * }</pre>
 */
public final class CudaGraph extends CudaGraphBody implements AutoCloseable {
  /** The CUresult for a second executable of a graph that can have only one. */
  private static final int NOT_SUPPORTED = 801;

  /** The handle of the graph that this is a copy of, or 0. Handles are never given twice. */
  private final long original;

  /** The numbers of the nodes that were copied. */
  private final BitSet copied = new BitSet();

  CudaGraph(Handle handle, long original) {
    super(new Tree(handle), 0);
    this.original = original;
  }

  /**
   * Creates a graph with no nodes. The caller closes the result.
   *
   * <p>CUDA function: {@code cuGraphCreate}.
   */
  public static CudaGraph create(CudaDevice device) {
    int ordinal = device.getOrdinal();
    return Opening.open(
        ordinal,
        HandleKind.GRAPH,
        () -> Native.graphCreate(ordinal),
        handle -> new CudaGraph(handle, 0));
  }

  /**
   * Runs {@code body} on this thread, and makes a graph of the work that it queues on the device's
   * default stream and on the capture's own streams. None of that work runs now. The caller closes
   * the result. It may first wait, briefly, for another thread that waits for the whole device.
   *
   * <p>CUDA functions: {@code cuStreamBeginCapture}, {@code cuStreamEndCapture}.
   *
   * @throws IllegalStateException from any call in the body that cannot be captured, such as a wait
   */
  public static CudaGraph capture(CudaDevice device, Consumer<CudaCapture> body) {
    return capture(device.getDefaultStream(), body);
  }

  /**
   * Runs {@code body} on this thread, and makes a graph of the work that it queues on this stream
   * and on the capture's own. None of that work runs now. The caller closes the result. Other
   * threads may go on using the stream, and so may this one afterwards, even if the body throws. It
   * may first wait, briefly, for another thread that waits for the whole device.
   *
   * <p>CUDA functions: {@code cuStreamBeginCapture}, {@code cuStreamEndCapture}.
   *
   * @throws IllegalStateException if the stream is closed, and from any call in the body that
   *     cannot be captured, such as a wait
   */
  public static CudaGraph capture(CudaStream stream, Consumer<CudaCapture> body) {
    return Capture.run(Internals.handleOf(stream), Objects.requireNonNull(body, "body"));
  }

  /**
   * Makes an independent graph with the same nodes and edges. The caller closes the result.
   *
   * <p>CUDA function: {@code cuGraphClone}.
   *
   * @throws IllegalStateException if this is closed, or has allocation, free or conditional nodes
   */
  public CudaGraph copy() {
    return copyFor("be copied");
  }

  CudaGraph copyFor(String purpose) {
    synchronized (tree.lock()) {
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

  /** Enters the nodes and edges that the Rust core has copied. */
  private CudaGraph mirror(CudaGraph copy) {
    Map<CudaNode<?>, CudaNode<?>> counterparts = new HashMap<>();
    nodes.forEach(
        it -> counterparts.put(it, copy.adopt(it.number, it.getOperation(), it.footprint)));
    for (CudaNode<?> node : nodes) {
      CudaNode<?> counterpart = Objects.requireNonNull(counterparts.get(node));
      counterpart.workspaces = node.workspaces;
      node.dependencies.forEach(
          it -> counterpart.follow(Objects.requireNonNull(counterparts.get(it))));
    }
    copy.copied.or(tree.numbers());
    return copy;
  }

  /**
   * Finds the node here that {@link #copy} made of another.
   *
   * @param node of the original graph, which may be closed
   * @throws IllegalArgumentException if this graph has no copy of it
   * @throws IllegalStateException if the graph is closed
   */
  @SuppressWarnings("unchecked") // A counterpart has the very operation of its original.
  public <T extends CudaOperation> CudaNode<T> findCopyOf(CudaNode<T> node) {
    synchronized (tree.lock()) {
      requireOpen();
      CudaNode<?> counterpart = tree.nodes.get(node.number);
      if (counterpart == null
          || !copied.get(node.number)
          || !node.body.tree.handle.hasId(original)) {
        throw new IllegalArgumentException("This graph has no copy of " + node);
      }
      return (CudaNode<T>) counterpart;
    }
  }

  /**
   * Makes an executable of the graph as it is now; later changes to the graph do not reach it. The
   * caller closes the result. If the graph has allocation nodes and an earlier executable is closed
   * but still running, this blocks until that has ended.
   *
   * <p>CUDA function: {@code cuGraphInstantiateWithParams}.
   *
   * @throws IllegalStateException if the graph is closed, if a node may run outside the life of an
   *     allocation that it uses, if a condition has no node or a loop cannot end, or if the graph
   *     has allocation or conditional nodes and an executable that is open, or whose memory an open
   *     object points to
   */
  public CudaExecutableGraph instantiate() {
    return instantiate(CudaGraphOptions.defaults());
  }

  /**
   * Makes an executable of the graph as it is now; later changes to the graph do not reach it. The
   * caller closes the result. If the graph has allocation nodes and an earlier executable is closed
   * but still running, this blocks until that has ended.
   *
   * <p>CUDA function: {@code cuGraphInstantiateWithParams}.
   *
   * @throws IllegalStateException if the graph is closed, if a node may run outside the life of an
   *     allocation that it uses, if a condition has no node or a loop cannot end, or if the graph
   *     has allocation or conditional nodes and an executable that is open, or whose memory an open
   *     object points to
   */
  public CudaExecutableGraph instantiate(CudaGraphOptions options) {
    try {
      return Shortage.retrying(
          () -> instantiateOnce(options),
          failure -> Shortage.isOutOfMemory(failure) || isDueToLastExecutable(failure));
    } catch (CudaException e) {
      if (!isDueToLastExecutable(e)) {
        throw e;
      }
      throw new IllegalStateException(
          "A graph with allocation nodes cannot have two executables at once. Its last one is"
              + " closed, but something that is still open points to memory from its getMemory."
              + " Close that first",
          e);
    }
  }

  /** A closed executable that allocates is destroyed only after its launches. */
  private boolean isDueToLastExecutable(RuntimeException failure) {
    if (!(failure instanceof CudaException status) || status.getCode() != NOT_SUPPORTED) {
      return false;
    }
    synchronized (tree.lock()) {
      return tree.executable != null && !tree.allocations.isEmpty();
    }
  }

  private CudaExecutableGraph instantiateOnce(CudaGraphOptions options) {
    ProbeTable table = Probes.tableFor(tree);
    synchronized (tree.lock()) {
      requireOpen();
      if (tree.hasOpenExecutable()) {
        Rules.requireCopyable(tree, "have two executables at once");
      }
      Rules.requireRunnable(tree);
      Workspaces.separate(this);
      try (Probes probes = Probes.addTo(tree, table)) {
        return Opening.open(
            tree.handle.device(),
            HandleKind.EXECUTABLE_GRAPH,
            () ->
                Native.executableCreate(
                    tree.handle.id(),
                    options.toFlags(tree),
                    !tree.allocations.isEmpty(),
                    tree.unfreedAddresses()),
            handle -> {
              CudaExecutableGraph executable = new CudaExecutableGraph(handle, tree, table);
              tree.executable = handle;
              return executable;
            });
      }
    }
  }

  /**
   * The graph as text in Graphviz's DOT language, with conditionals' bodies and children in boxes.
   *
   * @throws IllegalStateException if the graph is closed
   */
  public String toDot() {
    synchronized (tree.lock()) {
      return Dot.of(getNodes());
    }
  }

  /**
   * Releases the graph without waiting. Its copies and executables keep working, and what only it
   * kept alive is released soon after. Closing again does nothing.
   *
   * <p>CUDA function: {@code cuGraphDestroy}.
   */
  @Override
  public void close() {
    try {
      tree.handle.close();
    } finally {
      Callback.outside(this::clear);
    }
  }

  private void clear() {
    synchronized (tree.lock()) {
      nodes.clear();
      tree.clear();
    }
  }
}
