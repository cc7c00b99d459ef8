package cudajvm.graph;

import cudajvm.internal.bridge.Native;
import cudajvm.internal.runtime.Shortage;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Queue;

/**
 * How much device memory the allocation nodes of a graph need at once. That depends on which of
 * them the driver lets share memory, so only its bounds are known.
 *
 * <p>A launch that finds too little memory keeps all that it did get, until the process ends (seen
 * with the driver for CUDA 13.0). So the first launch makes room beforehand, and one that cannot
 * fit never reaches the driver.
 */
record GraphMemory(long leastBytes, long mostBytes) {
  /** The caller holds the graph's lock. */
  static GraphMemory of(Tree tree) {
    Map<CudaNode<?>, Long> changes = new HashMap<>();
    long all = 0;
    for (var allocation : tree.allocations.entrySet()) {
      long size = allocation.getValue().getOperation().getMemory().getSize();
      changes.put(allocation.getValue(), size);
      CudaNode<?> free = tree.frees.get(allocation.getKey());
      if (free != null) {
        changes.put(free, -size);
      }
      all += size;
    }
    return new GraphMemory(all == 0 ? 0 : peak(tree.nodes.stream().toList(), changes), all);
  }

  /**
   * Two allocations share memory only if one's free comes before the other in every order that the
   * nodes can run in. So all that exist at once in any one order need memory of their own. This
   * takes the order that puts each free off for longest.
   */
  private static long peak(Collection<CudaNode<?>> nodes, Map<CudaNode<?>, Long> changes) {
    Queue<CudaNode<?>> ready =
        new PriorityQueue<>(Comparator.comparingLong(it -> -changes.getOrDefault(it, 0L)));
    Map<CudaNode<?>, Integer> met = new HashMap<>();
    nodes.stream().filter(it -> it.dependencies.isEmpty()).forEach(ready::add);
    long bytes = 0;
    long peak = 0;
    for (CudaNode<?> node = ready.poll(); node != null; node = ready.poll()) {
      bytes += changes.getOrDefault(node, 0L);
      peak = Math.max(peak, bytes);
      for (CudaNode<?> next : node.dependents) {
        if (met.merge(next, 1, Integer::sum) == next.dependencies.size()) {
          ready.add(next);
        }
      }
    }
    return peak;
  }

  /**
   * Blocks only if memory is short while closed objects still hold some. The caller holds no lock.
   */
  void makeRoom(int device) {
    if (!Shortage.relieveUntil(() -> Native.deviceFreeMemory(device) >= mostBytes)) {
      Native.graphRequireMemory(device, leastBytes);
    }
  }
}
