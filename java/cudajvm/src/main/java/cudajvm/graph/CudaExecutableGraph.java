package cudajvm.graph;

import cudajvm.CudaException;
import cudajvm.CudaGrid;
import cudajvm.CudaMemory;
import cudajvm.CudaObject;
import cudajvm.CudaParameter;
import cudajvm.CudaStream;
import cudajvm.graph.CudaOperation.Allocation;
import cudajvm.graph.CudaOperation.Kind;
import cudajvm.internal.Internals;
import cudajvm.internal.bridge.Callback;
import cudajvm.internal.bridge.Native;
import cudajvm.internal.bridge.UpdateRefusal;
import cudajvm.internal.debug.GraphWatch;
import cudajvm.internal.debug.ProbeTable;
import cudajvm.internal.debug.Supervisor;
import cudajvm.internal.queue.Work;
import cudajvm.internal.queue.WorkQueue;
import cudajvm.internal.runtime.FailureSource;
import cudajvm.internal.runtime.Handle;
import cudajvm.internal.runtime.Shortage;
import cudajvm.internal.support.Debug;
import cudajvm.internal.support.LockRank;
import cudajvm.internal.types.Scalars;
import java.util.BitSet;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A graph that is ready to launch, any number of times. The caller closes it. Its launches never
 * overlap each other, even on different streams.
 *
 * <p>A change affects later launches only. Nodes are named by those of the graph that was
 * instantiated, which must still be open and hold them; others throw {@link
 * IllegalArgumentException}.
 *
 * <pre>{@code
 * try (CudaExecutableGraph executable = graph.instantiate()) {
 *   for (int i = 0; i < 1000; i++) {
 *     executable.launch(stream);
 *   }
 * }
 * }</pre>
 */
public final class CudaExecutableGraph extends CudaObject implements AutoCloseable {
  private final Handle handle;
  private final Handle defaultStream;
  private final Tree source;

  /** The numbers of the nodes that were instantiated. */
  private final BitSet instantiated;

  /** Made once, so that a launch allocates nothing. */
  private final Work launch = this::queue;

  private final UnfreedMemory unfreed;
  private final GraphMemory memory;

  /** Whether the allocations and conditions in use are still those of the source. */
  private volatile boolean usesSource = true;

  /**
   * The driver lets one thread at a time use an executable, and a launch may wait for room in the
   * queue. This is taken before any graph's lock, so that only the executable's users wait with it.
   */
  private final Object turn = new Object();

  /** The other devices whose memory its kernels use. Guarded by {@link #turn}. */
  private int[] peers;

  /** Those of its kernels that can throw. It is guarded by the turn. */
  private Set<FailureSource> failureSources;

  /**
   * Null unless debug mode was on when this was instantiated, which has put probes around its
   * launches.
   */
  private final @Nullable ProbeTable probes;

  /** It is replaced and changed under {@link #turn}. */
  private volatile Supervision supervision;

  /** Guarded by {@link #turn}. */
  private Workspaces workspaces;

  /** Guarded by {@link #turn}. */
  private ParameterUses parameters;

  /**
   * A second handle for the source graph, so that parameters can be set after the user has closed
   * that. It is 0 if there are no parameters.
   */
  private final long sourceShare;

  CudaExecutableGraph(Handle handle, Tree source, @Nullable ProbeTable probes) {
    super(handle);
    this.handle = handle;
    this.source = source;
    defaultStream = Handle.defaultStream(handle.device());
    instantiated = source.numbers();
    unfreed = new UnfreedMemory(handle, source);
    memory = GraphMemory.of(source);
    this.probes = probes;
    supervision = new Supervision(source, probes);
    workspaces = new Workspaces(source);
    peers = toArray(source.peers());
    failureSources = source.failureSources();
    parameters = new ParameterUses(source.nodes.stream().toList());
    sourceShare = parameters.isEmpty() ? 0 : Native.share(source.handle.id());
  }

  private static int[] toArray(Set<Integer> devices) {
    return devices.stream().mapToInt(Integer::intValue).toArray();
  }

  /**
   * A callback must not wait for the turn. It gets a lock of its own, and the Rust core refuses it.
   */
  private Object turn() {
    return Callback.isRunning() ? new Object() : LockRank.EXECUTABLE.check(turn);
  }

  /**
   * Queues all the graph's work on the default stream. It does not wait for the GPU, except before
   * a first launch that finds too little memory for the graph's allocations: it then waits for
   * closed objects to be freed.
   *
   * <p>CUDA function: {@code cuGraphLaunch}.
   *
   * @throws IllegalStateException if this object is closed
   * @throws cudajvm.CudaException if the device lacks the memory for the graph's allocations
   */
  public void launch() {
    launchOn(defaultStream);
  }

  /**
   * Queues all the graph's work on a stream. It does not wait for the GPU, except before a first
   * launch that finds too little memory for the graph's allocations: it then waits for closed
   * objects to be freed. It allocates nothing on the Java heap.
   *
   * <p>CUDA function: {@code cuGraphLaunch}.
   *
   * @throws IllegalArgumentException if the stream is on another device
   * @throws IllegalStateException if the executable or the stream is closed, or this thread is
   *     capturing a graph
   * @throws cudajvm.CudaException if the device lacks the memory for the graph's allocations
   */
  public void launch(CudaStream stream) {
    launchOn(Internals.handleOf(stream));
  }

  private void launchOn(Handle stream) {
    stream.requireDeviceOf(handle);
    makeRoom();
    try {
      submit(stream);
    } catch (CudaException e) {
      Shortage.retry(e, () -> submit(stream));
    }
  }

  private Work submit(Handle stream) {
    WorkQueue.current().submit(stream, launch);
    return launch;
  }

  /** A capture must not wait for memory, and will refuse the launch anyway. */
  private void makeRoom() {
    if (memory.mostBytes() > 0
        && !WorkQueue.current().isCapture()
        && !Native.executableWasLaunched(handle.id())) {
      memory.makeRoom(handle.device());
    }
  }

  private void queue(Handle stream) {
    if (Debug.isOn()) {
      handle.requireOpen();
      Supervision now = supervision;
      GraphWatch watch = now.newWatch();
      Supervisor.runGraph(stream, now.description, () -> launchInTurn(stream, watch), watch);
    } else {
      launchInTurn(stream, null);
    }
  }

  private void launchInTurn(Handle stream, @Nullable GraphWatch watch) {
    synchronized (turn()) {
      for (int peer : peers) {
        if (!Native.deviceHasPeerAccess(handle.device(), peer)) {
          throw new IllegalArgumentException(
              "The graph uses memory of device %s, but runs on device %s. Enable peer access"
                  .formatted(peer, handle.device()));
        }
      }
      if (!failureSources.isEmpty()) {
        FailureSource.noteLaunch(failureSources, stream);
      }
      if (watch != null) {
        supervision.arm(watch);
      }
      Native.executableLaunch(handle.id(), stream.id());
      unfreed.noteLaunch();
    }
  }

  /**
   * Queues the set-up that the first launch would otherwise do, and runs no node. It does not wait
   * for the GPU, except before a first launch that finds too little memory for the graph's
   * allocations: it then waits for closed objects to be freed.
   *
   * <p>CUDA function: {@code cuGraphUpload}.
   *
   * @throws IllegalArgumentException if the stream is on another device
   * @throws IllegalStateException if the executable or the stream is closed
   * @throws cudajvm.CudaException if the device lacks the memory for the graph's allocations
   */
  public void upload(CudaStream stream) {
    Handle queue = Internals.handleOf(stream);
    queue.requireDeviceOf(handle);
    makeRoom();
    WorkQueue.current().submit(queue, this::uploadInTurn);
  }

  private void uploadInTurn(Handle stream) {
    synchronized (turn()) {
      Native.executableUpload(handle.id(), stream.id());
    }
  }

  /**
   * Gives a node other parameters in later launches. It must be a launch, linear copy, fill, host,
   * child or event node. A launch keeps its cluster, cooperation and priority, and a child its
   * shape.
   *
   * <p>CUDA functions: {@code cuGraphExecKernelNodeSetParams}, {@code
   * cuGraphExecMemcpyNodeSetParams}, {@code cuGraphExecMemsetNodeSetParams}.
   *
   * @param node of the graph that was instantiated, which must still be open and hold it
   * @param operation of the same kind as the node's
   * @throws IllegalArgumentException if the node is of another graph, or CUDA cannot make such a
   *     change
   * @throws IllegalStateException if the executable, its graph or something that the operation uses
   *     is closed
   * @throws cudajvm.CudaException if the driver refuses, as for a copy between other kinds of
   *     memory
   */
  public <T extends CudaOperation> void set(CudaNode<T> node, T operation) {
    requireSettable(node.getOperation(), operation);
    try (Encoding encoding = Encoding.of(operation, handle)) {
      if (encoding.footprint().kind() == Kind.EMPTY || node.footprint.kind() == Kind.EMPTY) {
        throw new IllegalArgumentException(
            "Cannot change "
                + node
                + " to or from work of no size (0 bytes or 0 blocks). To skip a node, use"
                + " setEnabled");
      }
      if (encoding.footprint().kind() != node.footprint.kind()) {
        throw new IllegalArgumentException(
            "Cannot change " + node + " between elements of 8 bytes and smaller ones");
      }
      synchronized (turn()) {
        setInTurn(node, encoding);
        supervision.noteSet(node, operation, encoding.footprint());
      }
    }
  }

  /**
   * Gives a parameter another value in all nodes that take it, for later launches. It does not wait
   * for the GPU, allocates nothing on the Java heap, and works after the graph has been closed too.
   * A node that was changed by {@code set}, or by an update from another graph, no longer takes any
   * parameter.
   *
   * <p>CUDA function: {@code cuGraphExecKernelNodeSetParams}.
   *
   * @throws IllegalArgumentException if no node takes it, or a child graph does
   * @throws IllegalStateException if this is closed
   * @since 0.2.0
   */
  public void set(CudaParameter<Integer> parameter, int value) {
    setBits(parameter, value, null);
  }

  /**
   * Gives a parameter another value in all nodes that take it, for later launches. It does not wait
   * for the GPU, allocates nothing on the Java heap, and works after the graph has been closed too.
   * A node that was changed by {@code set}, or by an update from another graph, no longer takes any
   * parameter.
   *
   * <p>CUDA function: {@code cuGraphExecKernelNodeSetParams}.
   *
   * @throws IllegalArgumentException if no node takes it, or a child graph does
   * @throws IllegalStateException if this is closed
   * @since 0.2.0
   */
  public void set(CudaParameter<Long> parameter, long value) {
    setBits(parameter, value, null);
  }

  /**
   * Gives a parameter another value in all nodes that take it, for later launches. It does not wait
   * for the GPU, allocates nothing on the Java heap, and works after the graph has been closed too.
   * A node that was changed by {@code set}, or by an update from another graph, no longer takes any
   * parameter.
   *
   * <p>CUDA function: {@code cuGraphExecKernelNodeSetParams}.
   *
   * @throws IllegalArgumentException if no node takes it, or a child graph does
   * @throws IllegalStateException if this is closed
   * @since 0.2.0
   */
  public void set(CudaParameter<Float> parameter, float value) {
    setBits(parameter, Float.floatToRawIntBits(value), null);
  }

  /**
   * Gives a parameter another value in all nodes that take it, for later launches. It does not wait
   * for the GPU, allocates nothing on the Java heap, and works after the graph has been closed too.
   * A node that was changed by {@code set}, or by an update from another graph, no longer takes any
   * parameter.
   *
   * <p>CUDA function: {@code cuGraphExecKernelNodeSetParams}.
   *
   * @throws IllegalArgumentException if no node takes it, or a child graph does
   * @throws IllegalStateException if this is closed
   * @since 0.2.0
   */
  public void set(CudaParameter<Double> parameter, double value) {
    setBits(parameter, Double.doubleToRawLongBits(value), null);
  }

  /**
   * Gives a parameter another value in all nodes that take it, for later launches. It does not wait
   * for the GPU, allocates nothing on the Java heap, and works after the graph has been closed too.
   * A node that was changed by {@code set}, or by an update from another graph, no longer takes any
   * parameter.
   *
   * <p>CUDA function: {@code cuGraphExecKernelNodeSetParams}.
   *
   * @param value of the type of the first. The executable keeps it alive
   * @throws IllegalArgumentException if no node takes it, or a child graph does; or if the value is
   *     on another device, or does not fit a kernel
   * @throws IllegalStateException if this is closed, or the value is
   * @since 0.2.0
   */
  public <T> void set(CudaParameter<T> parameter, T value) {
    Object first = parameter.getInitialValue();
    Handle owner = Scalars.owner(Objects.requireNonNull(value, "value"));
    if (owner == null ? classOf(value) != classOf(first) : Scalars.owner(first) == null) {
      throw new IllegalArgumentException(
          "The parameter %s is a %s, and cannot be a %s"
              .formatted(
                  parameter.getName(),
                  classOf(first).getSimpleName(),
                  classOf(value).getSimpleName()));
    }
    setBits(parameter, 0, value);
  }

  private static Class<?> classOf(Object value) {
    return value instanceof Enum<?> constant ? constant.getDeclaringClass() : value.getClass();
  }

  private void setBits(CudaParameter<?> parameter, long bits, @Nullable Object value) {
    handle.requireOpen();
    synchronized (turn()) {
      parameters.set(
          handle,
          sourceShare,
          Objects.requireNonNull(parameter, "parameter"),
          bits,
          value,
          supervision);
    }
  }

  private void setInTurn(CudaNode<?> node, Encoding encoding) {
    synchronized (source.lock()) {
      requireInstantiated(node);
      for (Handle used : encoding.footprint().uses()) {
        if (!usesSource) {
          throw Rules.foreignUse(node);
        }
        Rules.requireInReach(source, used, Set.of(node), instantiated::get);
      }
      workspaces.admit(node, encoding.footprint());
      Native.executableSet(handle.id(), source.handle.id(), node.number, encoding.parameters());
      parameters.forget(node);
      if (!encoding.footprint().failureSources().isEmpty()) {
        failureSources = new HashSet<>(failureSources);
        failureSources.addAll(encoding.footprint().failureSources());
      }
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
        && after instanceof CudaOperation.Launch next
        && !attributesOf(old).equals(attributesOf(next))) {
      throw new IllegalArgumentException(
          "A launch node's cluster, cooperation and priority cannot change");
    } else if (before instanceof CudaOperation.Launch old
        && after instanceof CudaOperation.Launch next
        && old.getGrid().isDependentLaunch()
        && !next.getGrid().isDependentLaunch()) {
      throw new IllegalArgumentException(
          "A dependent launch may begin before the kernel in front has ended, so only another"
              + " dependent launch can replace it");
    }
  }

  private static List<Object> attributesOf(CudaOperation.Launch launch) {
    CudaGrid grid = launch.getGrid();
    return List.of(grid.getCluster(), grid.isCooperative(), launch.getPriority());
  }

  /**
   * Makes a launch, copy or fill node do nothing in later launches, or do its work again. Its edges
   * stay.
   *
   * <p>CUDA function: {@code cuGraphNodeSetEnabled}.
   *
   * @param node of the graph that was instantiated, which must still be open and hold it
   * @throws IllegalArgumentException if the node is of another kind or graph
   * @throws IllegalStateException if the executable or its graph is closed
   */
  public void setEnabled(CudaNode<?> node, boolean enabled) {
    requireSwitchable(node);
    synchronized (turn()) {
      Native.executableSetEnabled(handle.id(), source.handle.id(), node.number, enabled);
    }
  }

  /**
   * Whether a launch, copy or fill node does its work in later launches.
   *
   * <p>CUDA function: {@code cuGraphNodeGetEnabled}.
   *
   * @param node of the graph that was instantiated, which must still be open and hold it
   * @throws IllegalArgumentException if the node is of another kind or graph
   * @throws IllegalStateException if the executable or its graph is closed
   */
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
    }
    synchronized (source.lock()) {
      node.body.requireOwn(node);
    }
    if (!instantiated.get(node.number)) {
      throw new IllegalArgumentException(
          "This " + node + " was added after the graph was instantiated");
    }
  }

  /**
   * Takes every node's parameters from another graph, for later launches. That is much cheaper than
   * instantiating it. Disabled nodes stay disabled.
   *
   * <p>CUDA function: {@code cuGraphExecUpdate}.
   *
   * @param graph of the same shape, whose nodes and edges were added in the same order
   * @throws CudaUpdateException with the reason and the node, if the graph does not fit
   * @throws IllegalStateException if either is closed, or if the graph could not be instantiated
   */
  public void update(CudaGraph graph) {
    graph.tree.handle.requireDeviceOf(handle);
    synchronized (turn()) {
      updateInTurn(graph);
    }
  }

  private void updateInTurn(CudaGraph graph) {
    Tree tree = graph.tree;
    synchronized (tree.lock()) {
      graph.requireOpen();
      Rules.requireRunnable(tree);
      if (!unfreed.isEmpty() || !tree.unfreed().isEmpty()) {
        throw new CudaUpdateException(
            CudaUpdateException.Reason.NOT_SUPPORTED, "an allocation has no free node", null);
      }
      Workspaces.separate(graph);
      UpdateRefusal refusal;
      try (Probes added = Probes.addTo(tree, probes)) {
        refusal = Native.executableUpdate(handle.id(), tree.handle.id());
      }
      if (refusal != null) {
        throw new CudaUpdateException(
            CudaUpdateException.Reason.of(refusal.reason()), tree.nodes.get(refusal.node()));
      }
      usesSource = tree.equals(source);
      supervision = new Supervision(tree, probes);
      workspaces = new Workspaces(tree);
      parameters =
          new ParameterUses(
              usesSource
                  ? source.nodes.stream().filter(it -> instantiated.get(it.number)).toList()
                  : List.of());
      peers = toArray(tree.peers());
      failureSources = tree.failureSources();
    }
  }

  /**
   * The memory of an allocation that no node frees, for work that comes after one launch and before
   * the next. It is valid until this executable is closed.
   *
   * @throws IllegalArgumentException if a node frees it, or it is of another graph
   * @throws IllegalStateException before the first launch, or after closing
   */
  public CudaMemory getMemory(CudaNode<Allocation> allocation) {
    return Internals.api().newView(unfreed.view(allocation));
  }

  /**
   * Frees what the last launch has left allocated for a node, and closes its views. It blocks until
   * the device's queued work is done. The next launch allocates it again. If there is none, it does
   * nothing.
   *
   * <p>CUDA function: {@code cuMemFree}.
   *
   * @throws IllegalArgumentException if a node frees it, or it belongs to another graph
   * @throws IllegalStateException if this is closed, or this thread is capturing a graph
   * @since 0.2.0
   */
  public void free(CudaNode<Allocation> allocation) {
    unfreed.free(allocation, this::turn, getDevice()::synchronize);
  }

  /**
   * The {@code CUgraphExec}, for other CUDA libraries or a kernel. It is valid until this
   * executable is closed. All the device's work counts as its use from then on, as after {@link
   * cudajvm.CudaRange#getAddress}.
   *
   * @throws IllegalStateException if this object is closed, or shares a workspace with another
   *     executable, whose launches could then not be kept apart from its own
   */
  public long getRawHandle() {
    handle.expose();
    return Native.executableRawHandle(handle.id());
  }

  /**
   * Releases the executable without waiting. Launches under way still finish. Closing again does
   * nothing.
   *
   * <p>CUDA function: {@code cuGraphExecDestroy}.
   */
  @Override
  public void close() {
    try {
      handle.close();
    } finally {
      Native.discard(sourceShare);
      unfreed.closeViews();
    }
  }
}
