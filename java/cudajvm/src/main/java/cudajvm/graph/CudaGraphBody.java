package cudajvm.graph;

import cudajvm.CudaObject;
import cudajvm.graph.CudaConditional.Form;
import cudajvm.graph.CudaOperation.Allocation;
import cudajvm.graph.CudaOperation.Free;
import cudajvm.graph.CudaOperation.Kind;
import cudajvm.internal.Handle;
import cudajvm.internal.HandleKind;
import cudajvm.internal.Native;
import cudajvm.internal.RawObject;
import cudajvm.internal.Region;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.LongFunction;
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
  private final int number;

  // Guarded by the tree.
  final Set<CudaNode<?>> nodes = new LinkedHashSet<>();
  @Nullable CudaNode<CudaConditional> parent;

  /**
   * Where the core puts a node: given its dependencies and operation, it gives what graphAdd does.
   */
  interface Place {
    long[] add(int[] after, long[] operation);
  }

  CudaGraphBody(Tree tree, int number) {
    super(tree.handle);
    this.tree = tree;
    this.number = number;
  }

  /**
   * Adds a node that runs after others.
   *
   * @throws IllegalStateException if something that it uses is closed, or if it is a child that has
   *     allocation, free or conditional nodes
   * @throws cudajvm.CudaException if a grid exceeds a limit
   */
  public final <T extends CudaOperation> CudaNode<T> add(T operation, CudaNode<?>... after) {
    return add(this::addHere, operation, List.of(after));
  }

  final <T extends CudaOperation> CudaNode<T> add(
      Place place, T operation, List<CudaNode<?>> after) {
    try (Encoding encoding = Encoding.of(operation, tree.handle)) {
      return insert(place, encoding, after, output -> operation);
    }
  }

  /**
   * Adds a node that allocates memory for later nodes, with undefined content. If no node frees it,
   * it lasts until the next launch, or until the executable closes.
   *
   * @throws IllegalArgumentException unless the size is positive
   */
  public final CudaNode<Allocation> addAllocation(long size, CudaNode<?>... after) {
    return addAllocation(this::addHere, size, null, List.of(after));
  }

  final CudaNode<Allocation> addAllocation(
      Place place, long size, @Nullable Consumer<Handle> onClose, List<CudaNode<?>> after) {
    if (size <= 0) {
      throw new IllegalArgumentException("An allocation node cannot have " + size + " bytes");
    }
    Handle owner = Handle.insideGraph(tree.handle.device(), HandleKind.GRAPH_BUFFER, onClose);
    synchronized (tree) {
      CudaNode<Allocation> node =
          insert(
              place,
              Encoding.plain(Kind.ALLOCATION, size),
              after,
              address -> new Allocation(new Region(owner, address, size)));
      tree.allocations.put(owner, node);
      return node;
    }
  }

  /**
   * Adds a node that frees an allocation. It depends on that by itself, and must come after all
   * nodes that use the memory.
   *
   * @throws IllegalStateException if another node frees it, or the graph has been instantiated
   */
  public final CudaNode<Free> addFree(CudaNode<Allocation> allocation, CudaNode<?>... after) {
    return addFree(this::addHere, allocation, List.of(after));
  }

  final CudaNode<Free> addFree(
      Place place, CudaNode<Allocation> allocation, List<CudaNode<?>> after) {
    Free free = new Free(allocation);
    Region memory = Encoding.regionOf(allocation.getOperation().getMemory());
    synchronized (tree) {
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
      CudaNode<Free> node =
          insert(place, Encoding.plain(Kind.FREE, memory.address()), all, output -> free);
      tree.frees.put(memory.owner(), node);
      return node;
    }
  }

  /**
   * Makes the value for one conditional node of this body. It is {@code initialValue} at the start
   * of each launch of the graph. Needs a driver for CUDA 12.4.
   */
  public final CudaCondition createCondition(int initialValue) {
    synchronized (tree) {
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

  /** Adds a node whose body runs if the condition is not 0. */
  public final CudaNode<CudaConditional> addIf(CudaCondition condition, CudaNode<?>... after) {
    return addConditional(Form.IF, condition, 1, after);
  }

  /** Adds a node with a second body, for a condition of 0. Needs a driver for CUDA 12.8. */
  public final CudaNode<CudaConditional> addIfElse(CudaCondition condition, CudaNode<?>... after) {
    return addConditional(Form.IF_ELSE, condition, 2, after);
  }

  /** Adds a node whose body runs while the condition is not 0. A kernel there must set it. */
  public final CudaNode<CudaConditional> addWhile(CudaCondition condition, CudaNode<?>... after) {
    return addConditional(Form.WHILE, condition, 1, after);
  }

  /**
   * Adds a node with 1 to 65,536 bodies, of which the condition picks one by its number, or none.
   * Needs a driver for CUDA 12.8.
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
    synchronized (tree) {
      requireOpen();
      if (!condition.body.equals(this)) {
        throw new IllegalArgumentException("The condition was created by another graph or body");
      } else if (condition.node != null) {
        throw new IllegalArgumentException("The condition steers " + condition.node + " already");
      }
      Encoding encoding =
          Encoding.plain(Kind.CONDITIONAL, condition.object.bits(), form.code, bodies);
      CudaNode<CudaConditional> node =
          insert(
              this::addHere,
              encoding,
              List.of(after),
              first -> new CudaConditional(form, condition, bodiesFrom((int) first, bodies)));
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

  private long[] addHere(int[] after, long[] operation) {
    return Native.graphAdd(tree.handle.id(), number, after, operation);
  }

  private <T extends CudaOperation> CudaNode<T> insert(
      Place place, Encoding encoding, List<CudaNode<?>> after, LongFunction<T> operation) {
    Native.requireSpareStack();
    synchronized (tree) {
      requireOpen();
      after.forEach(this::requireOwn);
      if (parent != null) {
        Rules.requireAllowedInBody(encoding.footprint());
      }
      Rules.requireWithinLimits(encoding.footprint(), levelsAround());
      int[] numbers = after.stream().distinct().mapToInt(node -> node.number).toArray();
      try {
        long[] added = place.add(numbers, encoding.toArray());
        CudaNode<T> node = adopt((int) added[0], operation.apply(added[1]), encoding.footprint());
        after.forEach(node::follow);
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

  /** Enters a node that the core has. */
  final <T extends CudaOperation> CudaNode<T> adopt(int number, T operation, Footprint footprint) {
    CudaNode<T> node = new CudaNode<>(this, number, operation, footprint);
    nodes.add(node);
    tree.register(node);
    return node;
  }

  /**
   * Makes {@code to} wait for {@code from}, unless it has that edge already.
   *
   * @throws IllegalArgumentException if that would make a cycle
   */
  public final void addDependency(CudaNode<?> from, CudaNode<?> to) {
    synchronized (tree) {
      requireOwn(from);
      requireOwn(to);
      if (!to.dependencies.contains(from)) {
        Rules.requireNoCycle(from, to);
        Native.graphSetEdge(tree.handle.id(), from.number, to.number, true);
        to.follow(from);
      }
    }
  }

  /**
   * Removes an edge.
   *
   * @throws IllegalArgumentException if there is none
   * @throws IllegalStateException if the graph has allocation or free nodes
   */
  public final void removeDependency(CudaNode<?> from, CudaNode<?> to) {
    synchronized (tree) {
      requireOwn(from);
      requireOwn(to);
      Rules.requireNoMemoryNode(tree, "lose an edge");
      if (!to.dependencies.contains(from)) {
        throw new IllegalArgumentException("There is no edge from " + from + " to " + to);
      }
      Native.graphSetEdge(tree.handle.id(), from.number, to.number, false);
      to.dependencies.remove(from);
      from.dependents.remove(to);
    }
  }

  /**
   * Removes a node with its edges and bodies. Executables keep theirs. A conditional's condition
   * stays, and needs another node.
   *
   * @throws IllegalStateException if the graph has allocation or free nodes, or a body of the node
   *     has made a condition
   */
  public final void remove(CudaNode<?> node) {
    synchronized (tree) {
      requireOwn(node);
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
    tree.nodes.remove(node.number);
    if (node.getOperation() instanceof CudaConditional conditional) {
      conditional.getCondition().node = null;

      conditional.getBodies().forEach(body -> body.nodes.forEach(this::forget));
    }
  }

  /** The nodes, in the order of their adding, without those in conditionals and children. */
  public final List<CudaNode<?>> getNodes() {
    synchronized (tree) {
      requireOpen();
      return List.copyOf(nodes);
    }
  }

  /** The nodes that depend on none. */
  public final List<CudaNode<?>> getRoots() {
    synchronized (tree) {
      return getNodes().stream().filter(node -> node.dependencies.isEmpty()).toList();
    }
  }

  /** All edges between those nodes. */
  public final List<Edge> getEdges() {
    synchronized (tree) {
      return getNodes().stream()
          .flatMap(to -> to.dependencies.stream().map(from -> new Edge(from, to)))
          .toList();
    }
  }

  final void requireOpen() {
    tree.handle.requireOpen();
    if (tree.isDamaged) {
      throw new IllegalStateException(
          "The JVM ran out of heap or stack while a node was being added. Close the graph, and"
              + " build it again");
    } else if (parent != null && !tree.nodes.containsKey(parent.number)) {
      throw new IllegalStateException("The body was removed with " + parent);
    }
  }

  final void requireOwn(CudaNode<?> node) {
    requireOpen();
    if (!node.body.equals(this)) {
      String whose = node.body.tree.equals(tree) ? "body of this graph" : "graph";
      throw new IllegalArgumentException("This " + node + " belongs to another " + whose);
    } else if (!nodes.contains(node)) {
      throw new IllegalStateException("This " + node + " was removed");
    }
  }
}
