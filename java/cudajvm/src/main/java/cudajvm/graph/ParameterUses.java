package cudajvm.graph;

import cudajvm.CudaParameter;
import cudajvm.internal.bridge.Native;
import cudajvm.internal.launch.KernelParameter;
import cudajvm.internal.queue.LaunchWork;
import cudajvm.internal.runtime.Handle;
import cudajvm.internal.types.Scalars;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Where an executable's nodes take each {@link CudaParameter}. The executable's lock guards this.
 */
final class ParameterUses {
  /** One argument of a launch node that has {@code count}. */
  private record Place(CudaNode<?> node, KernelParameter parameter, int count) {}

  private final Map<CudaParameter<?>, List<Place>> places = new HashMap<>();

  /** The parameters that a child graph takes. The driver cannot change its nodes one by one. */
  private final Set<CudaParameter<?>> insideChildren = new HashSet<>();

  /** The caller holds the graph's lock. */
  ParameterUses(Collection<CudaNode<?>> nodes) {
    nodes.forEach(node -> collect(node, /* isInChild= */ false));
  }

  private void collect(CudaNode<?> node, boolean isInChild) {
    node.footprint.inside().nodes().forEach(inner -> collect(inner, /* isInChild= */ true));
    if (!(node.getOperation().work instanceof LaunchWork launch) || !launch.frame().hasBlocks()) {
      return;
    }
    List<@Nullable Object> arguments = launch.frame().arguments();
    for (int i = 0; i < arguments.size(); i++) {
      if (arguments.get(i) instanceof CudaParameter<?> parameter) {
        places
            .computeIfAbsent(parameter, unused -> new ArrayList<>())
            .add(new Place(node, launch.frame().kernel().parameters()[i], arguments.size()));
        if (isInChild) {
          insideChildren.add(parameter);
        }
      }
    }
  }

  boolean isEmpty() {
    return places.isEmpty();
  }

  /** The node has been given a whole operation of its own. */
  void forget(CudaNode<?> node) {
    places.values().forEach(it -> it.removeIf(place -> place.node.equals(node)));
  }

  /** {@code value} is null for a primitive, whose type its parameter has. It allocates nothing. */
  @SuppressWarnings("ForEachIterable")
  void set(
      Handle executable,
      long graph,
      CudaParameter<?> parameter,
      long bits,
      @Nullable Object value) {
    List<Place> all = places.get(parameter);
    if (all == null || all.isEmpty()) {
      throw new IllegalArgumentException(
          "No node of this executable takes the parameter " + parameter.getName());
    } else if (insideChildren.contains(parameter)) {
      throw new IllegalArgumentException(
          "A child graph takes the parameter "
              + parameter.getName()
              + ", and can be changed only as a whole");
    }
    Handle owner = Scalars.owner(value);
    for (int i = 0; value != null && i < all.size(); i++) {
      all.get(i).parameter.check(value);
    }
    for (int i = 0; i < all.size(); i++) {
      Place place = all.get(i);
      Native.executableSetArgument(
          executable.id(),
          graph,
          place.node.number,
          place.parameter.index,
          place.count,
          bits,
          owner == null ? 0 : owner.id());
    }
  }
}
