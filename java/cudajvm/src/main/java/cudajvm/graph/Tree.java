package cudajvm.graph;

import cudajvm.graph.CudaOperation.Allocation;
import cudajvm.internal.jni.Handle;
import cudajvm.internal.memory.Region;
import java.util.BitSet;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** What all bodies of one graph share. It is also their lock, which guards every field. */
final class Tree {
  final Handle handle;

  /** By number, in the order of their adding. */
  final Map<Integer, CudaNode<?>> nodes = new LinkedHashMap<>();

  // These three are keyed by the owner that stands for the allocation or condition.
  final Map<Handle, CudaNode<Allocation>> allocations = new LinkedHashMap<>();
  final Map<Handle, CudaNode<?>> frees = new HashMap<>();
  final Map<Handle, CudaCondition> conditions = new LinkedHashMap<>();

  /** A node that keeps the graph from being copied or losing nodes and edges, if it has one. */
  @Nullable CudaNode<?> memoryNode;

  /** The executable that was made last. */
  @Nullable Handle executable;

  /** An Error came between a change to the Rust core's graph and the same change here. */
  boolean isDamaged;

  Tree(Handle handle) {
    this.handle = handle;
  }

  /** The other devices whose memory its kernels use. */
  Set<Integer> peers() {
    return nodes.values().stream()
        .flatMap(node -> node.footprint.peers().stream())
        .collect(Collectors.toSet());
  }

  void register(CudaNode<?> node) {
    nodes.put(node.number, node);

    CudaOperation.Kind kind = node.footprint.kind();
    if (kind == CudaOperation.Kind.ALLOCATION || kind == CudaOperation.Kind.FREE) {
      memoryNode = node;
    }
  }

  /** The numbers of the nodes that it has now. */
  BitSet numbers() {
    BitSet numbers = new BitSet();
    nodes.keySet().forEach(numbers::set);
    return numbers;
  }

  /** The address of each allocation that no node frees. */
  long[] unfreedAddresses() {
    Set<Handle> unfreed = unfreed();
    return allocations.values().stream()
        .map(node -> Region.of(node.getOperation().getMemory()))
        .filter(memory -> unfreed.contains(memory.owner()))
        .mapToLong(Region::address)
        .toArray();
  }

  /** The owners of the allocations that no node frees. */
  Set<Handle> unfreed() {
    return allocations.keySet().stream()
        .filter(it -> !frees.containsKey(it))
        .collect(Collectors.toSet());
  }

  boolean hasOpenExecutable() {
    return executable != null && !executable.isClosed();
  }

  /** Lets go of the operations, and so of the Java objects that they name. */
  void clear() {
    nodes.clear();
    allocations.clear();
    frees.clear();
    conditions.clear();
    memoryNode = null;
  }
}
