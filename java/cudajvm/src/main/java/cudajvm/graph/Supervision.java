package cudajvm.graph;

import cudajvm.internal.debug.GraphWatch;
import cudajvm.internal.debug.Guard;
import cudajvm.internal.debug.ProbeTable;
import cudajvm.internal.launch.KernelParameter;
import cudajvm.internal.launch.LaunchFrame;
import cudajvm.internal.queue.LaunchWork;
import cudajvm.internal.runtime.Handle;
import cudajvm.internal.support.Debug;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What debug mode knows of the graph that an executable runs. The executable's lock guards this.
 */
final class Supervision {
  /**
   * A launch that has probes around it.
   *
   * @param place completes the node's name, as "of a graph" does
   * @param frame is as the executable has it now, and null for another library's kernel
   */
  private record Probed(CudaNode<?> node, String place, @Nullable LaunchFrame frame) {
    String describe() {
      return "node %s (%s) %s"
          .formatted(
              node.number, frame == null ? "another library's kernel" : frame.describe(), place);
    }
  }

  final String description;
  private final int device;
  private final @Nullable ProbeTable table;

  /** By the owner that stands for an allocation node's memory. */
  private final Map<Handle, Guard> guards = new LinkedHashMap<>();

  /** By node, its own launch or those inside it. */
  private final Map<CudaNode<?>, List<Probed>> probed = new LinkedHashMap<>();

  /** The caller holds the graph's lock. */
  Supervision(Tree tree, @Nullable ProbeTable table) {
    this.table = table;
    device = tree.handle.device();
    description = Debug.isOn() ? tree.describe() : "a graph";
    tree.allocations.forEach(
        (owner, node) ->
            Optional.ofNullable(tree.guards.get(node))
                .ifPresent(it -> guards.put(owner, it.guard)));
    tree.nodes.stream().forEach(node -> noteSet(node, node.getOperation(), node.footprint));
  }

  void noteSet(CudaNode<?> node, CudaOperation operation, Footprint footprint) {
    if (table != null) {
      probed.put(node, find(node, operation, footprint, "of a graph").toList());
    }
  }

  private static Stream<Probed> find(
      CudaNode<?> node, CudaOperation operation, Footprint footprint, String place) {
    if (node.probe != 0) {
      return Stream.of(
          new Probed(
              node,
              place,
              operation.work instanceof LaunchWork launch ? launch.frame().copy() : null));
    }
    String inside = "of the child at node " + node.number + " " + place;
    return footprint.inside().nodes().stream()
        .flatMap(it -> find(it, it.getOperation(), it.footprint, inside));
  }

  /** One argument of a launch node has become that of the frame. */
  void noteArgument(CudaNode<?> node, KernelParameter parameter, LaunchFrame source) {
    List<Probed> own = probed.get(node);
    if (own != null && !own.isEmpty()) {
      Objects.requireNonNull(own.get(0).frame).copyArgument(parameter, source);
    }
  }

  /** It needs no lock. */
  GraphWatch newWatch() {
    return new GraphWatch(device, description, List.copyOf(guards.values()));
  }

  /** Comes right before the launch that is watched. */
  void arm(GraphWatch watch) {
    if (table != null && watch.hasTurn()) {
      probed
          .values()
          .forEach(
              all ->
                  all.forEach(it -> watch.arm(table, it.node.probe, it.describe(), guardsOf(it))));
    }
  }

  /** The guards of a launch's arguments, with their names. */
  private Map<Guard, String> guardsOf(Probed launch) {
    Map<Guard, String> named = new LinkedHashMap<>();
    if (launch.frame != null) {
      launch
          .frame
          .namesOfOwners()
          .forEach(
              (owner, name) ->
                  Optional.ofNullable(guards.getOrDefault(owner, Guard.of(owner)))
                      .ifPresent(it -> named.put(it, name)));
    }
    return named;
  }
}
