package cudajvm.graph;

import cudajvm.graph.CudaOperation.Kind;
import cudajvm.internal.runtime.Handle;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.function.Function;
import java.util.function.IntPredicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * What the driver forbids with a bare "invalid argument", or lets fault or hang. The caller holds
 * the graph's lock.
 */
final class Rules {
  private static final Set<Kind> ALLOWED_IN_BODY =
      Set.of(Kind.LAUNCH, Kind.COPY, Kind.FILL, Kind.EMPTY, Kind.CHILD, Kind.CONDITIONAL);

  /** The driver recurses over children and bodies, at about 1.3 KiB of stack for a level. */
  private static final int MOST_LEVELS = 64;

  /** A child is a copy, so a few levels that each hold the last twice would fill any memory. */
  private static final int MOST_NODES_IN_CHILD = 1_000_000;

  private Rules() {}

  /** {@code levelsAround} counts the conditionals around the body that gets the node. */
  static void requireWithinLimits(Footprint footprint, int levelsAround) {
    int own = footprint.kind() == Kind.CONDITIONAL ? 1 : footprint.inside().depth();
    if (levelsAround + own > MOST_LEVELS) {
      throw new IllegalArgumentException(
          "Child graphs and conditionals would nest deeper than the limit of " + MOST_LEVELS);
    } else if (footprint.inside().nodeCount() > MOST_NODES_IN_CHILD) {
      throw new IllegalArgumentException(
          "The child has %s nodes with those of its own children, and the limit is %s"
              .formatted(footprint.inside().nodeCount(), MOST_NODES_IN_CHILD));
    }
  }

  static void requireAllowedInBody(Footprint footprint) {
    Optional<Kind> barred =
        Stream.concat(Stream.of(footprint.kind()), footprint.inside().kinds().stream())
            .filter(it -> !ALLOWED_IN_BODY.contains(it))
            .findAny();
    if (barred.isPresent()) {
      throw new IllegalArgumentException(
          "The body of a conditional node cannot hold "
              + barred.get().noun()
              + " nodes: only launches, copies, fills, conditionals, empty nodes and children of"
              + " those");
    }
  }

  /** {@code attempt} completes "cannot". */
  static void requireNoMemoryNode(Tree tree, String attempt) {
    if (tree.memoryNode != null) {
      throw new IllegalStateException(
          "A graph with allocation or free nodes cannot "
              + attempt
              + ", and this has "
              + tree.memoryNode);
    }
  }

  static void requireNoCapture(Tree tree) {
    if (tree.isCapturing) {
      throw new IllegalStateException("A capture into this graph is still running");
    }
  }

  static void requireCopyable(Tree tree, String attempt) {
    requireNoCapture(tree);
    requireNoMemoryNode(tree, attempt);
    if (!tree.conditions.isEmpty()) {
      throw new IllegalStateException(
          "A graph with conditional nodes or conditions cannot " + attempt);
    }
  }

  /** The driver would keep such a condition, and never again instantiate the graph. */
  static void requireNoInnerCondition(Tree tree, CudaNode<?> node) {
    if (tree.conditions.values().stream().anyMatch(it -> node.equals(it.body.parent))) {
      throw new IllegalStateException(
          "A body of " + node + " has a condition, so it cannot be removed");
    }
  }

  static void requireNoCycle(CudaNode<?> from, CudaNode<?> to) {
    boolean closesCycle =
        from.equals(to)
            || (!from.dependencies.isEmpty()
                && unreached(to, node -> node.dependents, Set.of(from)).isEmpty());
    if (closesCycle) {
      throw new IllegalArgumentException(
          "An edge from " + from + " to " + to + " would make a cycle");
    }
  }

  /** Checks what only the finished graph can tell. */
  static void requireRunnable(Tree tree) {
    requireNoCapture(tree);
    Map<Handle, Set<CudaNode<?>>> users = new LinkedHashMap<>();
    for (CudaNode<?> node : tree.nodes.stream().toList()) {
      for (Handle used : node.footprint.uses()) {
        users.computeIfAbsent(used, key -> new LinkedHashSet<>()).add(node);
      }
    }
    users.forEach((used, nodes) -> requireInReach(tree, used, nodes, number -> true));
    tree.conditions.forEach(
        (key, condition) -> requireUsed(condition, users.getOrDefault(key, Set.of())));
  }

  /**
   * Checks that an allocation or condition exists while its users run. {@code counts} takes a
   * node's number, and tells whether that node is to run.
   */
  static void requireInReach(Tree tree, Handle used, Set<CudaNode<?>> users, IntPredicate counts) {
    CudaCondition condition = tree.conditions.get(used);
    if (condition != null && (condition.node == null || !counts.test(condition.node.number))) {
      throw unusedCondition();
    } else if (condition != null) {
      return;
    }
    CudaNode<?> allocation = tree.allocations.get(used);
    if (allocation == null || !counts.test(allocation.number)) {
      throw foreignUse(users.iterator().next());
    }
    Set<CudaNode<?>> outermost = users.stream().map(Rules::outermost).collect(Collectors.toSet());
    Optional<CudaNode<?>> early = unreached(allocation, node -> node.dependents, outermost);
    if (early.isPresent()) {
      throw new IllegalStateException(
          "The memory of "
              + allocation
              + " is used by "
              + early.get()
              + ", which does not depend on it");
    }
    CudaNode<?> free = tree.frees.get(used);
    Optional<CudaNode<?>> late =
        free == null ? Optional.empty() : unreached(free, node -> node.dependencies, outermost);
    if (late.isPresent()) {
      throw new IllegalStateException(
          "The memory of %s is used by %s, on which %s does not depend"
              .formatted(allocation, late.get(), free));
    }
  }

  static IllegalStateException foreignUse(CudaNode<?> user) {
    return new IllegalStateException(
        "An allocation or condition of another graph is used by " + user);
  }

  private static IllegalStateException unusedCondition() {
    return new IllegalStateException(
        "The graph has a condition that no conditional node uses. Give it to addIf, addIfElse,"
            + " addWhile or addSwitch");
  }

  private static void requireUsed(CudaCondition condition, Set<CudaNode<?>> users) {
    CudaNode<CudaConditional> node = condition.node;
    if (node == null) {
      throw unusedCondition();
    }
    CudaConditional conditional = node.getOperation();
    if (conditional.getForm() == CudaConditional.Form.WHILE
        && users.stream().noneMatch(user -> isInside(user, conditional.getBody()))) {
      throw new IllegalStateException(
          "No kernel in the body of " + node + " takes its condition, so the loop would never end");
    }
  }

  private static boolean isInside(CudaNode<?> node, CudaGraphBody body) {
    CudaNode<?> parent = node.body.parent;
    return node.body.equals(body) || (parent != null && isInside(parent, body));
  }

  private static CudaNode<?> outermost(CudaNode<?> node) {
    CudaNode<?> parent = node.body.parent;
    return parent == null ? node : outermost(parent);
  }

  /** One of the goals to which no path leads. The search ends once it has met them all. */
  private static Optional<CudaNode<?>> unreached(
      CudaNode<?> start, Function<CudaNode<?>, List<CudaNode<?>>> next, Set<CudaNode<?>> goals) {
    Set<CudaNode<?>> left = new HashSet<>(goals);
    Set<CudaNode<?>> seen = new HashSet<>();
    Queue<CudaNode<?>> queue = new ArrayDeque<>(next.apply(start));
    while (!left.isEmpty() && !queue.isEmpty()) {
      CudaNode<?> node = queue.remove();
      if (seen.add(node)) {
        left.remove(node);
        queue.addAll(next.apply(node));
      }
    }
    return left.stream().min(Comparator.comparingInt(node -> node.number));
  }
}
