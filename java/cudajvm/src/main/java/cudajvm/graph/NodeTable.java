package cudajvm.graph;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A graph's nodes by their numbers, which the Rust core counts up from 0. */
final class NodeTable {
  /** It has null for a node that was removed, and for debug mode's probes. */
  private final List<@Nullable CudaNode<?>> places = new ArrayList<>();

  @Nullable CudaNode<?> get(int number) {
    return number >= 0 && number < places.size() ? places.get(number) : null;
  }

  void add(CudaNode<?> node) {
    while (places.size() <= node.number) {
      places.add(null);
    }
    places.set(node.number, node);
  }

  void remove(CudaNode<?> node) {
    places.set(node.number, null);
  }

  /** In the order of their adding. */
  Stream<CudaNode<?>> stream() {
    return places.stream().filter(Objects::nonNull);
  }

  void clear() {
    places.clear();
  }
}
