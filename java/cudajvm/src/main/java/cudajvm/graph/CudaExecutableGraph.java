package cudajvm.graph;

import cudajvm.CudaException;
import cudajvm.CudaGrid;
import cudajvm.CudaMemory;
import cudajvm.CudaObject;
import cudajvm.CudaStream;
import cudajvm.graph.CudaOperation.Allocation;
import cudajvm.graph.CudaOperation.Kind;
import cudajvm.internal.Callback;
import cudajvm.internal.Handle;
import cudajvm.internal.Native;
import cudajvm.internal.Opening;
import cudajvm.internal.Region;
import cudajvm.internal.Seam;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * A graph that is ready to launch, any number of times. The caller closes it. Its launches never
 * overlap each other, even on different streams.
 *
 * <p>A change affects later launches only. Nodes are named by those of the graph that was
 * instantiated, which must still be open and hold them; others throw {@link
 * IllegalArgumentException}.
 */
public final class CudaExecutableGraph extends CudaObject implements AutoCloseable {
  private final Handle handle;
  private final Handle defaultStream;
  private final Tree source;

  /** The number after the last node that was instantiated. */
  private final int instantiated;

  /** By their owners, the allocations that outlast a launch. */
  private final Set<Handle> unfreed;

  /** Whether the allocations and conditions in use are still those of the source. */
  private volatile boolean usesSource = true;

  private volatile boolean launched;

  /**
   * The driver lets one thread at a time use an executable, and a launch may wait for room in the
   * queue. This is taken before any graph's lock, so that only the executable's users wait with it.
   */
  private final Object turn = new Object();

  /** The other devices whose memory its kernels use. Guarded by {@link #turn}. */
  private int[] peers;

  CudaExecutableGraph(Handle handle, Tree source) {
    super(handle);
    this.handle = handle;
    this.source = source;
    defaultStream = Handle.defaultStream(handle.device());
    instantiated = source.nextNumber;
    unfreed = source.unfreed();
    peers = toArray(source.peers());
  }

  private static int[] toArray(Set<Integer> devices) {
    return devices.stream().mapToInt(Integer::intValue).toArray();
  }

  /** A callback must not wait for the turn. It gets a lock of its own, and the core refuses it. */
  private Object turn() {
    return Callback.isRunning() ? new Object() : turn;
  }

  /** Queues the graph on the default stream and returns. */
  public void launch() {
    launchOn(defaultStream);
  }

  /**
   * Queues the graph and returns. It allocates nothing on the Java heap.
   *
   * @throws IllegalArgumentException if the stream is on another device
   */
  public void launch(CudaStream stream) {
    launchOn(Seam.handleOf(stream));
  }

  private void launchOn(Handle stream) {
    stream.requireDeviceOf(handle);
    for (int drains = 0; ; drains++) {
      try {
        launchInTurn(stream);
        return;
      } catch (CudaException e) {
        Opening.drainOrThrow(e, drains);
      }
    }
  }

  private void launchInTurn(Handle stream) {
    synchronized (turn()) {
      for (int peer : peers) {
        if (!Native.deviceHasPeerAccess(handle.device(), peer)) {
          throw new IllegalArgumentException(
              "The graph uses memory of device %s, but runs on device %s. Enable peer access"
                  .formatted(peer, handle.device()));
        }
      }
      Native.executableLaunch(handle.id(), stream.id());
    }
    if (!launched) {
      launched = true;
    }
  }

  /** Queues the set-up that the first launch would otherwise do, and runs no node. */
  public void upload(CudaStream stream) {
    Handle queue = Seam.handleOf(stream);
    queue.requireDeviceOf(handle);
    synchronized (turn()) {
      Native.executableUpload(handle.id(), queue.id());
    }
  }

  /**
   * Gives a node other parameters: a launch, linear copy, fill, host, child or event node. A launch
   * keeps its cluster, cooperation and priority, and a child its shape.
   *
   * @throws IllegalArgumentException if CUDA cannot make such a change
   * @throws cudajvm.CudaException if the driver refuses, as for a copy between other kinds of
   *     memory
   */
  public <T extends CudaOperation> void set(CudaNode<T> node, T operation) {
    requireSettable(node.getOperation(), operation);
    try (Encoding encoding = Encoding.of(operation, handle)) {
      if (encoding.footprint().kind() == Kind.EMPTY || node.footprint.kind() == Kind.EMPTY) {
        throw new IllegalArgumentException(
            "Work of no size cannot replace or be replaced in " + node + "; see setEnabled");
      }
      synchronized (turn()) {
        setInTurn(node, encoding);
      }
    }
  }

  private void setInTurn(CudaNode<?> node, Encoding encoding) {
    synchronized (source) {
      requireInstantiated(node);
      for (Handle used : encoding.footprint().uses()) {
        if (!usesSource) {
          throw Rules.foreignUse(node);
        }
        Rules.requireInReach(source, used, Set.of(node), instantiated);
      }
      Native.executableSet(handle.id(), source.handle.id(), node.number, encoding.toArray());
      Set<Integer> added = encoding.footprint().peers();
      if (!added.isEmpty()) {
        peers =
            IntStream.concat(IntStream.of(peers), IntStream.of(toArray(added)))
                .distinct()
                .toArray();
      }
    }
  }

  private static void requireSettable(CudaOperation before, CudaOperation after) {
    if (before.getKind() != after.getKind()) {
      throw new IllegalArgumentException(
          "A node's kind cannot change from " + before + " to " + after);
    } else if (before instanceof CudaOperation.BoxCopy || after instanceof CudaOperation.BoxCopy) {
      throw new IllegalArgumentException("A strided copy can be changed only by update");
    } else if (before instanceof CudaOperation.Launch old
        && after instanceof CudaOperation.Launch launch
        && !attributesOf(old).equals(attributesOf(launch))) {
      throw new IllegalArgumentException(
          "A launch node's cluster, cooperation and priority cannot change");
    }
  }

  private static List<Object> attributesOf(CudaOperation.Launch launch) {
    CudaGrid grid = launch.getGrid();
    return List.of(grid.getCluster(), grid.isCooperative(), launch.getPriority());
  }

  /** Makes a launch, copy or fill node do nothing, or do its work again. Its edges stay. */
  public void setEnabled(CudaNode<?> node, boolean enabled) {
    requireSwitchable(node);
    synchronized (turn()) {
      Native.executableSetEnabled(handle.id(), source.handle.id(), node.number, enabled);
    }
  }

  /** Whether a launch, copy or fill node does its work. */
  public boolean isEnabled(CudaNode<?> node) {
    requireSwitchable(node);
    synchronized (turn()) {
      return Native.executableIsEnabled(handle.id(), source.handle.id(), node.number);
    }
  }

  private void requireSwitchable(CudaNode<?> node) {
    requireInstantiated(node);
    if (!Set.of(Kind.LAUNCH, Kind.COPY, Kind.FILL).contains(node.footprint.kind())) {
      throw new IllegalArgumentException(
          "Only a launch, copy or fill of some size can be enabled and disabled, not " + node);
    }
  }

  private void requireInstantiated(CudaNode<?> node) {
    handle.requireOpen();
    if (!node.body.tree.equals(source)) {
      throw new IllegalArgumentException(
          "This " + node + " belongs to another graph than the one instantiated");
    } else if (node.number >= instantiated) {
      throw new IllegalArgumentException(
          "This " + node + " was added after the graph was instantiated");
    }
    synchronized (source) {
      node.body.requireOwn(node);
    }
  }

  /**
   * Takes all parameters from a graph of the same shape, whose nodes and edges were added in the
   * same order. That is much cheaper than instantiating it. Disabled nodes stay disabled.
   *
   * @throws CudaUpdateException with the reason and the node, if the graph does not fit
   * @throws IllegalStateException as {@link CudaGraph#instantiate} does
   */
  public void update(CudaGraph graph) {
    graph.tree.handle.requireDeviceOf(handle);
    synchronized (turn()) {
      updateInTurn(graph);
    }
  }

  private void updateInTurn(CudaGraph graph) {
    Tree tree = graph.tree;
    synchronized (tree) {
      graph.requireOpen();
      Rules.requireRunnable(tree);
      if (!unfreed.isEmpty() || !tree.unfreed().isEmpty()) {
        throw new CudaUpdateException(
            CudaUpdateException.Reason.NOT_SUPPORTED, "an allocation has no free node", null);
      }
      int[] refusal = Native.executableUpdate(handle.id(), tree.handle.id());
      if (refusal != null) {
        throw new CudaUpdateException(
            CudaUpdateException.Reason.of(refusal[0]), tree.nodes.get(refusal[1]));
      }
      usesSource = tree.equals(source);
      peers = toArray(tree.peers());
    }
  }

  /**
   * The memory of an allocation that no node frees, for work that comes after a launch and before
   * the next. It is a view of this executable.
   *
   * @throws IllegalArgumentException if a node frees it, or it is of another graph
   * @throws IllegalStateException before the first launch
   */
  public CudaMemory getMemory(CudaNode<Allocation> allocation) {
    handle.requireOpen();
    Region region = Encoding.regionOf(allocation.getOperation().getMemory());
    if (!unfreed.contains(region.owner())) {
      throw new IllegalArgumentException(
          "The memory of " + allocation + " does not outlast a launch of this graph");
    } else if (!launched) {
      throw new IllegalStateException(
          "The memory of " + allocation + " does not exist before the first launch");
    }
    return Seam.wrap(CudaMemory.class, new Region(handle, region.address(), region.size()));
  }

  /** The CUgraphExec, for other libraries or a kernel. It is valid until this closes. */
  public long getRawHandle() {
    return Native.executableRawHandle(handle.id());
  }

  /**
   * Releases the executable. Launches under way still finish. It blocks until the device's work is
   * done only if the graph allocates, or can be launched from the device.
   */
  @Override
  public void close() {
    handle.close();
  }
}
