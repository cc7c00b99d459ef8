package cudajvm.graph;

import cudajvm.CudaSignature;
import cudajvm.graph.CudaOperation.Allocation;
import cudajvm.internal.memory.Region;
import cudajvm.internal.runtime.FailureSource;
import cudajvm.internal.runtime.Handle;
import cudajvm.internal.support.LockRank;
import java.util.BitSet;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What all bodies of one graph share. Its lock guards them, and every field here. */
final class Tree {
  final Handle handle;

  private final Object lock = new Object();

  final NodeTable nodes = new NodeTable();

  // These three are keyed by the owner that stands for the allocation or condition.
  final Map<Handle, CudaNode<Allocation>> allocations = new LinkedHashMap<>();
  final Map<Handle, CudaNode<?>> frees = new HashMap<>();
  final Map<Handle, CudaCondition> conditions = new LinkedHashMap<>();

  /** The guards of the allocation nodes that were added in debug mode. */
  final Map<CudaNode<?>, GraphGuard> guards = new LinkedHashMap<>();

  /** A node that keeps the graph from being copied or losing nodes and edges, if it has one. */
  @Nullable CudaNode<?> memoryNode;

  /** By launch node, the number of debug mode's probe behind it, while that is in the graph. */
  final Map<CudaNode<?>, Integer> probes = new HashMap<>();

  /** The executable that was made last. */
  @Nullable Handle executable;

  /**
   * An Error came between a change to the Rust core's graph and the same change here, or a capture
   * into it failed.
   */
  boolean isDamaged;

  /** A thread is capturing into one of its bodies. */
  boolean isCapturing;

  Tree(Handle handle) {
    this.handle = handle;
  }

  /** The monitor to take. */
  Object lock() {
    return LockRank.GRAPH.check(lock);
  }

  /** The other devices whose memory its kernels use. */
  Set<Integer> peers() {
    return nodes.stream()
        .flatMap(node -> node.footprint.peers().stream())
        .collect(Collectors.toSet());
  }

  Set<FailureSource> failureSources() {
    return nodes.stream()
        .flatMap(node -> node.footprint.failureSources().stream())
        .collect(Collectors.toSet());
  }

  void register(CudaNode<?> node) {
    nodes.add(node);

    CudaOperation.Kind kind = node.footprint.kind();
    if (kind == CudaOperation.Kind.ALLOCATION || kind == CudaOperation.Kind.FREE) {
      memoryNode = node;
    }
  }

  /** The numbers of the nodes that it has now. */
  BitSet numbers() {
    BitSet numbers = new BitSet();
    nodes.stream().forEach(node -> numbers.set(node.number));
    return numbers;
  }

  /** The address of each allocation that no node frees. */
  long[] unfreedAddresses() {
    Set<Handle> unfreed = unfreed();
    return allocations.entrySet().stream()
        .filter(it -> unfreed.contains(it.getKey()))
        .mapToLong(it -> startOf(it.getValue()))
        .toArray();
  }

  /** The address that the driver knows the memory by. */
  long startOf(CudaNode<Allocation> allocation) {
    GraphGuard guard = guards.get(allocation);
    return guard != null
        ? guard.start()
        : Region.of(allocation.getOperation().getMemory()).address();
  }

  /** Adds to a node's dependencies the nodes that fill the guards of the allocations among them. */
  List<CudaNode<?>> withFills(List<CudaNode<?>> after) {
    if (guards.isEmpty()) {
      return after;
    }
    Stream<CudaNode<?>> fills =
        after.stream().map(guards::get).filter(Objects::nonNull).map(it -> it.filled);
    return Stream.concat(after.stream(), fills).toList();
  }

  /** For debug mode's messages. */
  String describe() {
    String kernels =
        nodes.stream()
            .flatMap(
                it ->
                    it.getOperation() instanceof CudaOperation.Launch launch
                        ? Stream.of(launch.getFunction())
                        : Stream.empty())
            .map(it -> it.getSignature().map(CudaSignature::getName).orElse(it.getName()))
            .distinct()
            .limit(10)
            .collect(Collectors.joining(", "));
    return "a graph" + (kernels.isEmpty() ? "" : " with the kernels " + kernels);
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
    guards.clear();
    probes.clear();
    conditions.clear();
    memoryNode = null;
  }
}
