package cudajvm.graph;

import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;

/**
 * Keeps apart the nodes of one graph that use the same shared workspace. A capture's own nodes are
 * in order already. Those inside a child or a conditional come from other captures, and may need
 * edges.
 */
final class Workspaces {
  /** By address, an executable's nodes that may use the workspace. */
  private final Map<Long, Set<CudaNode<?>>> users = new HashMap<>();

  /** The caller holds the graph's lock. */
  Workspaces(Tree tree) {
    tree.nodes.stream().forEach(node -> enter(node, usedBy(node)));
  }

  private void enter(CudaNode<?> node, Set<Long> addresses) {
    addresses.forEach(it -> users.computeIfAbsent(it, key -> new HashSet<>()).add(node));
  }

  /** Comes before a node of the executable gets another operation. No edge can be added by then. */
  void admit(CudaNode<?> node, Footprint next) {
    Set<Long> addresses = usedBy(next.inside().nodes());
    if (!addresses.stream().allMatch(it -> users.getOrDefault(it, Set.of(node)).contains(node))) {
      throw new IllegalArgumentException(
          "The new child of "
              + node
              + " shares a workspace with other nodes, which might run at the same time."
              + " Capture it on a stream of its own, or instantiate a graph that has it");
    }
    enter(node, addresses);
  }

  private static Set<Long> usedBy(CudaNode<?> node) {
    Set<Long> inside = usedInside(node);
    if (inside.isEmpty()) {
      return node.workspaces;
    }
    Set<Long> all = new HashSet<>(inside);
    all.addAll(node.workspaces);
    return all;
  }

  private static Set<Long> usedBy(Collection<CudaNode<?>> nodes) {
    Set<Long> all = new HashSet<>();
    nodes.forEach(node -> all.addAll(usedBy(node)));
    return all;
  }

  private static Set<Long> usedInside(CudaNode<?> node) {
    return switch (node.footprint.kind()) {
      case CHILD -> usedBy(node.footprint.inside().nodes());
      case CONDITIONAL -> usedBy(node.bodies().stream().flatMap(it -> it.nodes.stream()).toList());
      default -> Set.of();
    };
  }

  /** Adds the edges that are missing, in the bodies of conditionals too. */
  static void separate(CudaGraphBody body) {
    synchronized (body.tree.lock()) {
      Map<CudaNode<?>, Set<Long>> all = new LinkedHashMap<>();
      for (CudaNode<?> node : body.nodes) {
        node.bodies().forEach(Workspaces::separate);
        Set<Long> used = usedBy(node);
        if (!used.isEmpty()) {
          all.put(node, used);
        }
      }
      for (CudaNode<?> outer : all.keySet()) {
        Set<Long> inside = usedInside(outer);
        if (!inside.isEmpty()) {
          order(
              outer,
              all.keySet().stream()
                  .filter(
                      it ->
                          !it.equals(outer)
                              && !Collections.disjoint(inside, Objects.requireNonNull(all.get(it))))
                  .toList());
        }
      }
    }
  }

  /**
   * The nodes of one call hand on results through the workspace. So the rivals that are not in
   * order with the outer node all go to one side of it.
   */
  private static void order(CudaNode<?> outer, List<CudaNode<?>> rivals) {
    Set<CudaNode<?>> before = new HashSet<>();
    Set<CudaNode<?>> after = new HashSet<>();
    reach(outer, node -> node.dependencies, before);
    reach(outer, node -> node.dependents, after);
    Predicate<CudaNode<?>> isDirect = it -> !it.workspaces.isEmpty();
    boolean goesFirst =
        rivals.stream().filter(isDirect).noneMatch(before::contains)
            && rivals.stream().filter(isDirect).anyMatch(after::contains);
    for (int i = 0; i < rivals.size(); i++) {
      // In this order, one edge serves a whole chain.
      CudaNode<?> rival = rivals.get(goesFirst ? i : rivals.size() - 1 - i);
      if (before.contains(rival) || after.contains(rival)) {
        continue;
      }
      if (goesFirst) {
        outer.body.addDependency(outer, rival);
        reach(rival, node -> node.dependents, after);
      } else {
        outer.body.addDependency(rival, outer);
        reach(rival, node -> node.dependencies, before);
      }
    }
  }

  /** Adds a node, and all that it leads to, to those that are reached. */
  private static void reach(
      CudaNode<?> start, Function<CudaNode<?>, List<CudaNode<?>>> next, Set<CudaNode<?>> reached) {
    Queue<CudaNode<?>> queue = new ArrayDeque<>(List.of(start));
    while (!queue.isEmpty()) {
      CudaNode<?> node = queue.remove();
      if (reached.add(node)) {
        queue.addAll(next.apply(node));
      }
    }
  }
}
