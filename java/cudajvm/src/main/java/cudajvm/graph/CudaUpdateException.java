package cudajvm.graph;

import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** An executable cannot take its parameters from the graph given. Instantiate that instead. */
public final class CudaUpdateException extends IllegalArgumentException {
  private static final long serialVersionUID = 1L;

  /** Why not. Later versions may add more. */
  public enum Reason {
    /** The number of nodes, or their edges, differ. */
    TOPOLOGY_CHANGED("the nodes or edges differ"),
    /** A node is of another kind. */
    KIND_CHANGED("a node is of another kind"),
    /** A kernel cannot stand in for the one before. */
    FUNCTION_CHANGED("a kernel cannot replace the one before"),
    /**
     * Parameters changed in a way that the driver cannot apply, such as a copy's kind of memory.
     */
    PARAMETERS_CHANGED("a node's parameters changed in a way that the driver cannot apply"),
    /** A launch's priority, cluster or cooperation changed. */
    ATTRIBUTES_CHANGED("a launch's attributes changed"),
    /** The driver cannot update such a node or graph. */
    NOT_SUPPORTED("CUDA cannot update such a graph");

    private final String words;

    Reason(String words) {
      this.words = words;
    }

    /** Takes a CUgraphExecUpdateResult. */
    static Reason of(int code) {
      return switch (code) {
        case 2 -> TOPOLOGY_CHANGED;
        case 3 -> KIND_CHANGED;
        case 4, 7 -> FUNCTION_CHANGED;
        case 5 -> PARAMETERS_CHANGED;
        case 8 -> ATTRIBUTES_CHANGED;
        default -> NOT_SUPPORTED;
      };
    }
  }

  /** Why the update was refused. */
  private final Reason reason;

  private final transient @Nullable CudaNode<?> node;

  CudaUpdateException(Reason reason, @Nullable CudaNode<?> node) {
    this(reason, reason.words, node);
  }

  CudaUpdateException(Reason reason, String words, @Nullable CudaNode<?> node) {
    super("Could not update the executable graph: " + words + (node == null ? "" : ", at " + node));
    this.reason = reason;
    this.node = node;
  }

  /** Why the update was refused. */
  public Reason getReason() {
    return reason;
  }

  /** The node of the new graph that is at fault, if the driver names one outside a child. */
  public Optional<CudaNode<?>> getNode() {
    return Optional.ofNullable(node);
  }
}
