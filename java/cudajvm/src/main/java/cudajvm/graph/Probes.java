package cudajvm.graph;

import cudajvm.CudaLaunch;
import cudajvm.internal.Internals;
import cudajvm.internal.bridge.Native;
import cudajvm.internal.bridge.NodeParameters;
import cudajvm.internal.debug.ProbeTable;
import cudajvm.internal.queue.LaunchWork;
import cudajvm.internal.support.Debug;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Debug mode's kernels before and behind each launch of a graph. They are in the driver's graph
 * only while that is instantiated or updates an executable, and users never see them.
 */
final class Probes implements AutoCloseable {
  private final Tree tree;

  /** The numbers of their nodes. */
  private final List<Integer> added = new ArrayList<>();

  private Probes(Tree tree) {
    this.tree = tree;
  }

  /** Null unless debug mode is on. It may load code, so the caller holds no lock. */
  static @Nullable ProbeTable tableFor(Tree tree) {
    return Debug.isOn() ? ProbeTable.of(tree.handle.device()) : null;
  }

  /** With no table it adds none. */
  static Probes addTo(Tree tree, @Nullable ProbeTable table) {
    Probes probes = new Probes(tree);
    if (table != null) {
      try {
        probes.add(table);
      } catch (RuntimeException | Error e) {
        try (probes) {
          throw e;
        }
      }
    }
    return probes;
  }

  private void add(ProbeTable table) {
    long graph = tree.handle.id();
    List<CudaNode<?>> launches =
        tree.nodes.stream().filter(it -> isLaunch(it) && !tree.probes.containsKey(it)).toList();
    for (CudaNode<?> node : launches) {
      node.probe = node.probe != 0 ? node.probe : table.newSerial();
      int behind = addProbe(node, table.probe(node.probe, /* isBehind= */ true), node.number);
      tree.probes.put(node, behind);
      node.dependents.stream()
          .filter(it -> !isLaunch(it))
          .forEach(it -> Native.graphSetEdge(graph, behind, it.number, true));
    }
    for (CudaNode<?> node : launches) {
      int[] after =
          node.dependencies.stream()
              .mapToInt(it -> tree.probes.getOrDefault(it, it.number))
              .toArray();
      Native.graphSetEdge(
          graph,
          addProbe(node, table.probe(node.probe, /* isBehind= */ false), after),
          node.number,
          true);
    }
  }

  private static boolean isLaunch(CudaNode<?> node) {
    return node.footprint.kind() == CudaOperation.Kind.LAUNCH;
  }

  private int addProbe(CudaNode<?> beside, CudaLaunch probe, int... after) {
    long[] frame = ((LaunchWork) Internals.backingOf(probe)).frame().array();
    int number =
        Native.graphAdd(
                tree.handle.id(), beside.body.number, after, new NodeParameters.Launch(frame, 0))
            .number();
    added.add(number);
    return number;
  }

  /** Removes them, unless the graph has memory nodes and so can lose no node. */
  @Override
  public void close() {
    if (tree.memoryNode == null) {
      added.forEach(it -> Native.graphRemove(tree.handle.id(), it));
      tree.probes.clear();
    }
  }
}
