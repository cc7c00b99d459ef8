package cudajvm.graph;

import cudajvm.internal.Handle;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * What the rules need to know of a node, and of all inside it if it is a child.
 *
 * @param kind in the driver, which knows work of no size only as an empty node
 * @param uses the owners that stand for allocations and conditions
 * @param child the nodes of a child graph, as they were
 */
record Footprint(CudaOperation.Kind kind, Set<Handle> uses, List<CudaNode<?>> child) {
  static Footprint of(CudaOperation.Kind kind) {
    return new Footprint(kind, Set.of(), List.of());
  }

  /** This kind, and those of the child's nodes at any depth. */
  Stream<CudaOperation.Kind> kinds() {
    return Stream.concat(Stream.of(kind), child.stream().flatMap(node -> node.footprint.kinds()));
  }
}
