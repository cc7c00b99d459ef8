package cudajvm.graph;

import org.jspecify.annotations.Nullable;

/** How a graph is instantiated. Immutable. */
public final class CudaGraphOptions {
  // The values of CUgraphInstantiate_flags.
  private static final int AUTO_FREE_ON_LAUNCH = 1;
  private static final int DEVICE_LAUNCH = 4;
  private static final int USE_NODE_PRIORITY = 8;

  private static final CudaGraphOptions DEFAULTS = new CudaGraphOptions(0);

  private final int flags;

  private CudaGraphOptions(int flags) {
    this.flags = flags;
  }

  /**
   * Options under which kernels have the priority of the launch's stream, and only the host
   * launches the graph.
   */
  public static CudaGraphOptions defaults() {
    return DEFAULTS;
  }

  /**
   * A copy under which each kernel does, or does not, have the priority of its own node; see {@link
   * CudaOperation.Launch#withPriority}.
   */
  public CudaGraphOptions withNodePriorities(boolean on) {
    return with(USE_NODE_PRIORITY, on);
  }

  /**
   * A copy under which kernels may, or may not, launch the executable by its raw handle, once it is
   * uploaded. They must be in graphs that have this option too. The graph may then hold only
   * launches, linear copies, fills and children of those.
   */
  public CudaGraphOptions withDeviceLaunch(boolean on) {
    return with(DEVICE_LAUNCH, on);
  }

  private CudaGraphOptions with(int flag, boolean on) {
    return new CudaGraphOptions(on ? flags | flag : flags & ~flag);
  }

  /**
   * Without the automatic free, the driver refuses to launch a graph that left memory allocated.
   */
  long toFlags(Tree tree) {
    if ((flags & DEVICE_LAUNCH) != 0) {
      Rules.requireNoMemoryNode(tree, "be launched from the device");
    }
    return tree.memoryNode == null ? flags : flags | AUTO_FREE_ON_LAUNCH;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof CudaGraphOptions options && flags == options.flags;
  }

  @Override
  public int hashCode() {
    return flags;
  }
}
