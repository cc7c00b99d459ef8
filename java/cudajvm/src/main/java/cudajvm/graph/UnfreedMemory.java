package cudajvm.graph;

import cudajvm.graph.CudaOperation.Allocation;
import cudajvm.internal.bridge.Native;
import cudajvm.internal.memory.Region;
import cudajvm.internal.runtime.Handle;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;

/** The allocations of an executable that no node frees, and which so outlast each launch. */
final class UnfreedMemory {
  private final Handle executable;

  /** By the owner of an allocation's memory, where the driver's allocation begins. */
  private final Map<Handle, Long> starts = new HashMap<>();

  /** By its node, the owner of the views that were given out. */
  private final Map<CudaNode<?>, Handle> views = new ConcurrentHashMap<>();

  /** The allocations that were freed since the last launch. */
  private final Set<CudaNode<?>> freed = ConcurrentHashMap.newKeySet();

  /** Guarded by the executable's turn. */
  private long launches;

  UnfreedMemory(Handle executable, Tree source) {
    this.executable = executable;
    for (Handle owner : source.unfreed()) {
      starts.put(owner, source.startOf(Objects.requireNonNull(source.allocations.get(owner))));
    }
  }

  boolean isEmpty() {
    return starts.isEmpty();
  }

  /** The caller holds the executable's turn. */
  void noteLaunch() {
    launches++;
    if (!freed.isEmpty()) {
      freed.clear();
    }
  }

  Region view(CudaNode<Allocation> allocation) {
    Region region = regionOf(allocation);
    if (!Native.executableWasLaunched(executable.id())) {
      throw new IllegalStateException(
          "The memory of " + allocation + " does not exist before the first launch");
    }
    Handle owner = views.computeIfAbsent(allocation, unused -> Handle.viewOf(executable));
    if (freed.contains(allocation)) {
      throw new IllegalStateException(
          "The memory of " + allocation + " was freed, and does not exist before the next launch");
    }
    return new Region(owner, region.address(), region.size());
  }

  private Region regionOf(CudaNode<Allocation> allocation) {
    executable.requireOpen();
    Region region = Region.of(allocation.getOperation().getMemory());
    if (!starts.containsKey(region.owner())) {
      throw new IllegalArgumentException(
          "The memory of "
              + allocation
              + " does not outlast a launch: a node frees it, or it belongs to another graph");
    }
    return region;
  }

  /** {@code turn} is the executable's, and is not held during {@code awaitDevice}. */
  void free(CudaNode<Allocation> allocation, Supplier<Object> turn, Runnable awaitDevice) {
    long start = Objects.requireNonNull(starts.get(regionOf(allocation).owner()));
    while (true) {
      long before;
      synchronized (turn.get()) {
        before = launches;
        freed.add(allocation);
      }
      Handle view = views.remove(allocation);
      if (view != null) {
        view.close();
      }
      awaitDevice.run();
      synchronized (turn.get()) {
        // Another thread's launch may be using it by now.
        if (launches == before) {
          Native.executableFree(executable.id(), start);
          return;
        }
      }
    }
  }

  void closeViews() {
    views.values().forEach(Handle::close);
  }
}
