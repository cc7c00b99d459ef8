package cudajvm.graph;

import cudajvm.CudaException;
import cudajvm.CudaObject;
import cudajvm.CudaStream;
import cudajvm.graph.CudaConditional.Form;
import cudajvm.graph.CudaOperation.Allocation;
import cudajvm.graph.CudaOperation.Free;
import cudajvm.graph.CudaOperation.Kind;
import cudajvm.internal.Internals;
import cudajvm.internal.bridge.AddedNode;
import cudajvm.internal.bridge.Native;
import cudajvm.internal.bridge.NodeParameters;
import cudajvm.internal.debug.Guard;
import cudajvm.internal.memory.Region;
import cudajvm.internal.runtime.Handle;
import cudajvm.internal.runtime.HandleKind;
import cudajvm.internal.runtime.RawObject;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Nodes and the edges between them: those of a {@link CudaGraph}, or one body of a conditional
 * node, which is a view of its graph. Nodes that no path joins may run at the same time.
 *
 * <p>A node of another graph or body throws {@link IllegalArgumentException}. So does adding to a
 * conditional's body anything but launches, copies, fills, conditionals, empty nodes, and children
 * that hold only those. A call that throws changes nothing. Children and conditionals nest at most
 * 64 deep, and a child has at most 1,000,000 nodes with those of its own children.
 */
public sealed class CudaGraphBody extends CudaObject permits CudaGraph {
  private static final int MOST_CASES = 65_536;

  /** A dependency: {@code to} starts after {@code from} has ended. */
  public record Edge(CudaNode<?> from, CudaNode<?> to) {}

  final Tree tree;
  final int number;

  // Guarded by the tree.
  final List<CudaNode<?>> nodes = new ArrayList<>();
  @Nullable CudaNode<CudaConditional> parent;

  /** Where a node goes: into a body, or at the end of a captured stream. */
  interface Place {
    AddedNode add(int[] after, NodeParameters parameters);
  }

  CudaGraphBody(Tree tree, int number) {
    super(tree.handle);
    this.tree = tree;
    this.number = number;
  }

  /**
   * Adds a node, which keeps alive all that its operation uses. Nothing runs until an executable is
   * launched. It blocks only for a pool's buffer whose allocation is still queued.
   *
   * <p>CUDA functions: {@code cuGraphAddKernelNode}, {@code cuGraphAddMemcpyNode}, {@code
   * cuGraphAddMemsetNode}, {@code cuGraphAddHostNode}, {@code cuGraphAddChildGraphNode}.
   *
   * @param after the nodes of this body that must end before it starts
   * @throws IllegalArgumentException if a node is of another graph or body, or the operation is on
   *     another device or not allowed here
   * @throws IllegalStateException if the graph or something that the operation uses is closed, or
   *     if it is a child that has allocation, free or conditional nodes
   * @throws cudajvm.CudaException if a grid exceeds a limit
   */
  public final <T extends CudaOperation> CudaNode<T> add(T operation, CudaNode<?>... after) {
    return add(this::addHere, operation, List.of(after));
  }

  final <T extends CudaOperation> CudaNode<T> add(
      Place place, T operation, List<CudaNode<?>> after) {
    try (Encoding encoding = Encoding.of(operation, tree.handle)) {
      return insert(place, encoding, after, added -> operation);
    }
  }

  /**
   * Adds the work that some code queues on a stream, as {@link CudaGraph#capture(CudaStream,
   * Consumer)} does for a new graph. So a conditional's body can be ordinary stream code. The first
   * of the new nodes depend on none. If the code throws, the graph can only be closed.
   *
   * <p>CUDA function: {@code cuStreamBeginCaptureToGraph}.
   *
   * @throws IllegalArgumentException if the stream is on another device, or a conditional's body
   *     cannot hold what the code queues, such as an allocation
   * @throws IllegalStateException if the graph or the stream is closed, or this thread or this
   *     graph has a capture running
   * @throws CudaException if the driver is older than CUDA 12.3
   * @since 0.2.0
   */
  public final void addCaptured(CudaStream stream, Consumer<CudaCapture> code) {
    Capture.runInto(this, Internals.handleOf(stream), Objects.requireNonNull(code, "code"));
  }

  /** Adds an empty node that counts as a user of these allocations. */
  final CudaNode<?> addUseOf(Place place, Set<Handle> allocations) {
    Footprint footprint =
        new Footprint(Kind.EMPTY, allocations, Set.of(), Set.of(), Footprint.Inside.NOTHING);
    Encoding empty = new Encoding(new NodeParameters.Empty(), footprint, null);
    return insert(place, empty, List.of(), added -> CudaOperation.empty());
  }

  /**
   * Adds a node that allocates memory, with undefined content, for the nodes that depend on it. If
   * no node frees it, it lasts until the next launch, or until the executable is closed.
   *
   * <p>CUDA function: {@code cuGraphAddMemAllocNode}.
   *
   * @param size in bytes, at least 1
   * @param after the nodes of this body that must end before it starts
   * @throws IllegalArgumentException if the size is not positive, a node is of another graph, or
   *     this is a conditional's body
   * @throws IllegalStateException if the graph is closed
   */
  public final CudaNode<Allocation> addAllocation(long size, CudaNode<?>... after) {
    return addAllocation(this::addHere, size, null, List.of(after));
  }

  final CudaNode<Allocation> addAllocation(
      Place place, long size, @Nullable Consumer<Handle> onClose, List<CudaNode<?>> after) {
    if (size <= 0) {
      throw new IllegalArgumentException(
          "An allocation node needs at least 1 byte, and cannot have " + size + " bytes");
    }
    Handle owner = Handle.insideGraph(tree.handle.device(), HandleKind.GRAPH_BUFFER, onClose);
    int guard = Guard.widthFor(size);
    synchronized (tree.lock()) {
      CudaNode<Allocation> node =
          insert(
              place,
              Encoding.plain(Kind.ALLOCATION, new NodeParameters.Allocation(size + 2L * guard)),
              after,
              added -> new Allocation(new Region(owner, added.address() + guard, size)));
      tree.allocations.put(owner, node);
      if (guard > 0) {
        tree.guards.put(
            node, new GraphGuard(this, place, node, Region.of(node.getOperation().getMemory())));
      }
      return node;
    }
  }

  /**
   * Adds a node that frees an allocation. It depends on the allocation's node by itself.
   *
   * <p>CUDA function: {@code cuGraphAddMemFreeNode}.
   *
   * @param after every node that uses the memory, or nodes that come after those
   * @throws IllegalArgumentException if a node is of another graph or body
   * @throws IllegalStateException if another node frees it, or the graph is closed or has been
   *     instantiated
   */
  public final CudaNode<Free> addFree(CudaNode<Allocation> allocation, CudaNode<?>... after) {
    return addFree(this::addHere, allocation, List.of(after));
  }

  final CudaNode<Free> addFree(
      Place place, CudaNode<Allocation> allocation, List<CudaNode<?>> after) {
    Free free = new Free(allocation);
    Region memory = Region.of(allocation.getOperation().getMemory());
    synchronized (tree.lock()) {
      requireOwn(allocation);
      if (tree.frees.containsKey(memory.owner())) {
        throw new IllegalStateException(
            "The memory of "
                + allocation
                + " is freed by "
                + tree.frees.get(memory.owner())
                + " already");
      } else if (tree.executable != null) {
        throw new IllegalStateException(
            "A graph cannot take a free node once it has been instantiated");
      }
      List<CudaNode<?>> all = Stream.concat(Stream.of(allocation), after.stream()).toList();
      GraphGuard guard = tree.guards.get(allocation);
      if (guard != null) {
        all = List.of(allocation, guard.save(this, place, all));
      }
      CudaNode<Free> node =
          insert(
              place,
              Encoding.plain(Kind.FREE, new NodeParameters.Free(tree.startOf(allocation))),
              all,
              added -> free);
      tree.frees.put(memory.owner(), node);
      return node;
    }
  }

  /**
   * Creates the value that controls one conditional node of this body. Kernels take it as an
   * argument, and set it.
   *
   * <p>CUDA function: {@code cuGraphConditionalHandleCreate}.
   *
   * @param initialValue what it is at the start of each launch of the graph
   * @throws cudajvm.CudaException if the driver is older than CUDA 12.4
   * @throws IllegalStateException if the graph is closed
   */
  public final CudaCondition createCondition(int initialValue) {
    synchronized (tree.lock()) {
      requireOpen();
      Native.systemRequire(Form.IF.since, "create a condition");
      // A condition that no node can take would keep the graph from being instantiated.
      Rules.requireWithinLimits(Footprint.of(Kind.CONDITIONAL), levelsAround());
      long raw = Native.graphCreateCondition(tree.handle.id(), number, initialValue);
      Handle owner = Handle.insideGraph(tree.handle.device(), HandleKind.CONDITION, null);
      CudaCondition condition = new CudaCondition(new RawObject(owner, raw), this, initialValue);
      tree.conditions.put(owner, condition);
      return condition;
    }
  }

  /**
   * Adds a node whose body runs once if the condition is not 0.
   *
   * <p>CUDA function: {@code cuGraphAddNode}.
   *
   * @param condition from this body's {@link #createCondition}, and used by no other node
   * @param after the nodes of this body that must end before it starts
   * @return the node, whose operation has the empty bodies to fill
   * @throws IllegalArgumentException if the condition or a node does not belong here, or
   *     conditionals nest deeper than 64
   * @throws IllegalStateException if the graph is closed
   */
  public final CudaNode<CudaConditional> addIf(CudaCondition condition, CudaNode<?>... after) {
    return addConditional(Form.IF, condition, 1, after);
  }

  /**
   * Adds a node whose first body runs if the condition is not 0, and whose second runs otherwise.
   *
   * <p>CUDA function: {@code cuGraphAddNode}.
   *
   * @param condition from this body's {@link #createCondition}, and used by no other node
   * @param after the nodes of this body that must end before it starts
   * @return the node, whose operation has the empty bodies to fill
   * @throws IllegalArgumentException if the condition or a node does not belong here, or
   *     conditionals nest deeper than 64
   * @throws IllegalStateException if the graph is closed
   * @throws cudajvm.CudaException if the driver is older than CUDA 12.8
   */
  public final CudaNode<CudaConditional> addIfElse(CudaCondition condition, CudaNode<?>... after) {
    return addConditional(Form.IF_ELSE, condition, 2, after);
  }

  /**
   * Adds a node whose body runs again and again while the condition is not 0. A kernel in the body
   * must set it.
   *
   * <p>CUDA function: {@code cuGraphAddNode}.
   *
   * @param condition from this body's {@link #createCondition}, and used by no other node
   * @param after the nodes of this body that must end before it starts
   * @return the node, whose operation has the empty bodies to fill
   * @throws IllegalArgumentException if the condition or a node does not belong here, or
   *     conditionals nest deeper than 64
   * @throws IllegalStateException if the graph is closed
   */
  public final CudaNode<CudaConditional> addWhile(CudaCondition condition, CudaNode<?>... after) {
    return addConditional(Form.WHILE, condition, 1, after);
  }

  /**
   * Adds a node that runs the body whose index is the condition's value, or none if there is no
   * such body.
   *
   * <p>CUDA function: {@code cuGraphAddNode}.
   *
   * @param condition from this body's {@link #createCondition}, and used by no other node
   * @param cases the number of bodies, from 1 to 65,536
   * @param after the nodes of this body that must end before it starts
   * @return the node, whose operation has the empty bodies to fill
   * @throws IllegalArgumentException if the condition or a node does not belong here, or
   *     conditionals nest deeper than 64
   * @throws IllegalStateException if the graph is closed
   * @throws cudajvm.CudaException if the driver is older than CUDA 12.8
   */
  public final CudaNode<CudaConditional> addSwitch(
      CudaCondition condition, int cases, CudaNode<?>... after) {
    if (cases < 1 || cases > MOST_CASES) {
      throw new IllegalArgumentException(
          "A switch node has 1 to " + MOST_CASES + " cases, not " + cases);
    }
    return addConditional(Form.SWITCH, condition, cases, after);
  }

  private CudaNode<CudaConditional> addConditional(
      Form form, CudaCondition condition, int bodies, CudaNode<?>[] after) {
    CudaOperation.required(Kind.CONDITIONAL, "condition", condition);
    Native.systemRequire(form.since, "add this " + form.noun() + " node");
    synchronized (tree.lock()) {
      requireOpen();
      if (!condition.body.equals(this)) {
        throw new IllegalArgumentException("The condition was created by another graph or body");
      } else if (condition.node != null) {
        throw new IllegalArgumentException(
            "The condition already controls "
                + condition.node
                + ". Create one for each conditional node");
      }
      Encoding encoding =
          Encoding.plain(
              Kind.CONDITIONAL,
              new NodeParameters.Conditional(condition.object.bits(), form.code, bodies));
      CudaNode<CudaConditional> node =
          insert(
              this::addHere,
              encoding,
              List.of(after),
              added -> new CudaConditional(form, condition, bodiesFrom(added.firstBody(), bodies)));
      node.bodies().forEach(body -> body.parent = node);
      condition.node = node;
      return node;
    }
  }

  private List<CudaGraphBody> bodiesFrom(int first, int count) {
    return IntStream.range(first, first + count)
        .mapToObj(it -> new CudaGraphBody(tree, it))
        .toList();
  }

  private AddedNode addHere(int[] after, NodeParameters parameters) {
    long graph = tree.handle.id();
    return parameters instanceof NodeParameters.Launch launch && after.length == 1
        ? new AddedNode(
            Native.graphAddLaunch(
                graph, number, after[0], launch.frame(), launch.frame().length, launch.priority()),
            0,
            0)
        : Native.graphAdd(graph, number, after, parameters);
  }

  private <T extends CudaOperation> CudaNode<T> insert(
      Place place, Encoding encoding, List<CudaNode<?>> given, Function<AddedNode, T> operation) {
    Native.requireSpareStack();
    synchronized (tree.lock()) {
      requireOpen();
      List<CudaNode<?>> after = tree.withFills(given);
      for (CudaNode<?> dependency : after) {
        requireOwn(dependency);
      }
      if (parent != null) {
        Rules.requireAllowedInBody(encoding.footprint());
      }
      Rules.requireWithinLimits(encoding.footprint(), levelsAround());
      int[] numbers =
          after.size() == 1
              ? new int[] {after.get(0).number}
              : after.stream().distinct().mapToInt(node -> node.number).toArray();
      try {
        AddedNode added = place.add(numbers, encoding.parameters());
        CudaNode<T> node = adopt(added.number(), operation.apply(added), encoding.footprint());
        for (CudaNode<?> dependency : after) {
          node.follow(dependency);
        }
        return node;
      } catch (OutOfMemoryError | StackOverflowError e) {
        tree.isDamaged = true;
        throw e;
      }
    }
  }

  private int levelsAround() {
    return parent == null ? 0 : 1 + parent.body.levelsAround();
  }

  /** Enters a node that the Rust core has made. */
  final <T extends CudaOperation> CudaNode<T> adopt(int number, T operation, Footprint footprint) {
    CudaNode<T> node = new CudaNode<>(this, number, operation, footprint);
    nodes.add(node);
    tree.register(node);
    return node;
  }

  /**
   * Adds an edge, unless it exists: {@code to} will start only after {@code from} has ended.
   *
   * <p>CUDA function: {@code cuGraphAddDependencies}.
   *
   * @throws IllegalArgumentException if that would make a cycle, or a node is of another graph or
   *     body
   * @throws IllegalStateException if the graph is closed
   */
  public final void addDependency(CudaNode<?> from, CudaNode<?> to) {
    synchronized (tree.lock()) {
      requireOwn(from);
      requireOwn(to);
      if (!to.follows(from)) {
        Rules.requireNoCycle(from, to);
        Native.graphSetEdge(tree.handle.id(), from.number, to.number, true);
        to.follow(from);
      }
      GraphGuard guard = tree.guards.get(from);
      if (guard != null) {
        addDependency(guard.filled, to);
      }
    }
  }

  /**
   * Removes the edge by which {@code to} waits for {@code from}.
   *
   * <p>CUDA function: {@code cuGraphRemoveDependencies}.
   *
   * @throws IllegalArgumentException if there is none
   * @throws IllegalStateException if the graph is closed, or has allocation or free nodes
   */
  public final void removeDependency(CudaNode<?> from, CudaNode<?> to) {
    synchronized (tree.lock()) {
      requireOwn(from);
      requireOwn(to);
      Rules.requireNoMemoryNode(tree, "lose an edge");
      if (!to.follows(from)) {
        throw new IllegalArgumentException("There is no edge from " + from + " to " + to);
      }
      Native.graphSetEdge(tree.handle.id(), from.number, to.number, false);
      to.dependencies.remove(from);
      from.dependents.remove(to);
    }
  }

  /**
   * Removes a node with its edges and bodies. Existing executables keep theirs. A conditional's
   * condition stays, and needs another node.
   *
   * <p>CUDA function: {@code cuGraphDestroyNode}.
   *
   * @throws IllegalArgumentException if a node is of another graph or body
   * @throws IllegalStateException if the graph is closed or has allocation or free nodes, or a body
   *     of the node has made a condition
   */
  public final void remove(CudaNode<?> node) {
    synchronized (tree.lock()) {
      requireOwn(node);
      Rules.requireNoCapture(tree);
      Rules.requireNoMemoryNode(tree, "lose a node");
      Rules.requireNoInnerCondition(tree, node);
      Native.graphRemove(tree.handle.id(), node.number);
      node.dependencies.forEach(dependency -> dependency.dependents.remove(node));
      node.dependents.forEach(dependent -> dependent.dependencies.remove(node));
      nodes.remove(node);
      forget(node);
    }
  }

  private void forget(CudaNode<?> node) {
    tree.nodes.remove(node);
    if (node.getOperation() instanceof CudaConditional conditional) {
      conditional.getCondition().node = null;

      conditional.getBodies().forEach(body -> body.nodes.forEach(this::forget));
    }
  }

  /**
   * A list of this body's nodes, in the order of their adding, without those inside conditionals
   * and children.
   *
   * @throws IllegalStateException if the graph is closed
   */
  public final List<CudaNode<?>> getNodes() {
    synchronized (tree.lock()) {
      requireOpen();
      return List.copyOf(nodes);
    }
  }

  /**
   * A list of this body's nodes that depend on no other.
   *
   * @throws IllegalStateException if the graph is closed
   */
  public final List<CudaNode<?>> getRoots() {
    synchronized (tree.lock()) {
      return getNodes().stream().filter(node -> node.dependencies.isEmpty()).toList();
    }
  }

  /**
   * A list of all dependencies between this body's nodes.
   *
   * @throws IllegalStateException if the graph is closed
   */
  public final List<Edge> getEdges() {
    synchronized (tree.lock()) {
      return getNodes().stream()
          .flatMap(to -> to.dependencies.stream().map(from -> new Edge(from, to)))
          .toList();
    }
  }

  final void requireOpen() {
    tree.handle.requireOpen();
    if (tree.isDamaged) {
      throw new IllegalStateException(
          "A capture into the graph failed, or the JVM ran out of heap or stack while a node was"
              + " being added. Close the graph, and build it again");
    } else if (parent != null && tree.nodes.get(parent.number) == null) {
      throw new IllegalStateException("The body was removed with " + parent);
    }
  }

  final void requireOwn(CudaNode<?> node) {
    requireOpen();
    if (!node.body.equals(this)) {
      String whose = node.body.tree.equals(tree) ? "body of this graph" : "graph";
      throw new IllegalArgumentException("This " + node + " belongs to another " + whose);
    } else if (!node.equals(tree.nodes.get(node.number))) {
      throw new IllegalStateException("This " + node + " was removed");
    }
  }
}
