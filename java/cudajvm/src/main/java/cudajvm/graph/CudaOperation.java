package cudajvm.graph;

import cudajvm.CudaEvent;
import cudajvm.CudaFunction;
import cudajvm.CudaGrid;
import cudajvm.CudaLaunch;
import cudajvm.CudaMemory;
import cudajvm.internal.Box;
import cudajvm.internal.Region;
import cudajvm.internal.Seam;
import cudajvm.texture.CudaCopy;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * What a node does: its parameters, which the subclasses give back. Immutable; it owns nothing, and
 * may be added to any number of graphs.
 *
 * <p>The factories check their values as the direct calls do. A missing one throws a {@link
 * NullPointerException} that names it. Streams play no part: that of a grid or a view is ignored.
 * Allocations, frees and conditionals are made by {@link CudaGraphBody}.
 */
public abstract class CudaOperation {
  /** The kinds of node. Later versions may add more. */
  public enum Kind {
    /** See {@link Launch}. */
    LAUNCH(0),
    /** See {@link Copy} and {@link BoxCopy}. */
    COPY(1),
    /** See {@link Fill}. */
    FILL(2),
    /** See {@link Host}. */
    HOST(3),
    /** See {@link Child}. */
    CHILD(4),
    /** See {@link CudaOperation#empty}. */
    EMPTY(5),
    /** See {@link Event}. */
    WAIT_EVENT(6),
    /** See {@link Event}. */
    RECORD_EVENT(7),
    /** See {@link Allocation}. */
    ALLOCATION(10),
    /** See {@link Free}. */
    FREE(11),
    /** See {@link Barrier}. */
    BARRIER(12),
    /** See {@link CudaConditional}. */
    CONDITIONAL(13),
    /** A kind that only other libraries make. */
    OTHER(-1);

    /** The CUgraphNodeType. */
    final int code;

    Kind(int code) {
      this.code = code;
    }

    String noun() {
      return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }
  }

  private final Kind kind;

  CudaOperation(Kind kind) {
    this.kind = kind;
  }

  /** A kernel launch, with arguments as {@link CudaFunction#launch} takes them. */
  public static Launch launch(
      CudaFunction function, CudaGrid grid, @Nullable Object @Nullable ... arguments) {
    required(Kind.LAUNCH, "function", function);
    required(Kind.LAUNCH, "grid", grid);
    CudaGrid plain =
        CudaGrid.of(grid.getBlocks(), grid.getThreads())
            .withSharedMemory(grid.getSharedMemory())
            .withCooperative(grid.isCooperative());
    return new Launch(
        function.prepare(grid.getCluster().map(plain::withCluster).orElse(plain), arguments), 0);
  }

  /** A copy of all of {@code source} to the start of {@code target}. Either may be pinned. */
  public static Copy copy(CudaMemory source, CudaMemory target) {
    Region from = Encoding.regionOf(required(Kind.COPY, "source", source));
    Encoding.regionOf(required(Kind.COPY, "target", target)).checkCopyFrom(from);
    return new Copy(source, target);
  }

  /**
   * A strided copy, in up to three dimensions.
   *
   * @throws IllegalArgumentException if an end is a Java array or NIO buffer, not a pinned buffer
   */
  public static BoxCopy copy(CudaCopy copy) {
    Box box = (Box) Seam.coreOf(required(Kind.COPY, "copy", copy));
    if (box.from().owner() == null || box.to().owner() == null) {
      throw new IllegalArgumentException(
          "A copy node cannot use a Java array or NIO buffer. Use a CudaPinnedBuffer");
    }
    return new BoxCopy(copy);
  }

  /** A fill of the whole memory. */
  public static Fill fillByte(CudaMemory target, byte value) {
    return new Fill(target, Byte.toUnsignedInt(value), 1, 1);
  }

  /** A fill of the whole memory, whose size and address must be multiples of 2. */
  public static Fill fillShort(CudaMemory target, short value) {
    return new Fill(target, Short.toUnsignedInt(value), 2, 2);
  }

  /** A fill of the whole memory, whose size and address must be multiples of 4. */
  public static Fill fillInt(CudaMemory target, int value) {
    return new Fill(target, value, 4, 4);
  }

  /** A fill of the whole memory, whose size and address must be multiples of 4. */
  public static Fill fillFloat(CudaMemory target, float value) {
    return fillInt(target, Float.floatToRawIntBits(value));
  }

  /**
   * Java code that each launch runs on the driver's thread, with the limits of {@link
   * cudajvm.CudaStream#addCallback}. What it throws goes to the uncaught-exception handler, and the
   * graph goes on. After a device fault it does not run.
   */
  public static Host host(Runnable action) {
    return new Host(required(Kind.HOST, "action", action));
  }

  /** All of another graph, as it is when the node is added. */
  public static Child child(CudaGraph graph) {
    return new Child(required(Kind.CHILD, "graph", graph));
  }

  /** Does what {@link CudaEvent#record} does, in each launch. */
  public static Event recordEvent(CudaEvent event) {
    return new Event(Kind.RECORD_EVENT, event);
  }

  /** Holds back the node's dependents until the event's latest record is reached. */
  public static Event waitEvent(CudaEvent event) {
    return new Event(Kind.WAIT_EVENT, event);
  }

  /** Makes the writes of earlier nodes visible within a scope before later nodes run. */
  public static Barrier barrier(Barrier.Scope scope) {
    return new Barrier(required(Kind.BARRIER, "scope", scope));
  }

  /** Does nothing. It joins many nodes to many others with few edges. */
  public static CudaOperation empty() {
    return new Plain(Kind.EMPTY);
  }

  static <T> T required(Kind kind, String what, @Nullable T value) {
    if (value == null) {
      throw new NullPointerException("The " + kind.noun() + " node lacks its " + what);
    }
    return value;
  }

  /** The kind. Of a node that another library put into a capture, nothing more can be read. */
  public final Kind getKind() {
    return kind;
  }

  @Override
  public String toString() {
    return kind.noun();
  }

  /** An empty node, or another library's. */
  static final class Plain extends CudaOperation {
    Plain(Kind kind) {
      super(kind);
    }
  }

  /** A kernel launch. */
  public static final class Launch extends CudaOperation {
    /** Never changed or handed out. */
    final CudaLaunch prepared;

    private final int priority;

    private Launch(CudaLaunch prepared, int priority) {
      super(Kind.LAUNCH);
      this.prepared = prepared;
      this.priority = priority;
    }

    /** With a priority like a stream's, for {@link CudaGraphOptions#withNodePriorities}. */
    public Launch withPriority(int priority) {
      return new Launch(prepared, priority);
    }

    /** The kernel. */
    public CudaFunction getFunction() {
      return prepared.getFunction();
    }

    /** The grid, which names no stream. */
    public CudaGrid getGrid() {
      return prepared.getGrid();
    }

    /** The arguments. */
    public List<@Nullable Object> getArguments() {
      return prepared.getArguments();
    }

    /** The priority, which is 0 unless one was given. */
    public int getPriority() {
      return priority;
    }

    @Override
    public String toString() {
      return "launch of " + getFunction().getName();
    }
  }

  /** A linear copy. */
  public static final class Copy extends CudaOperation {
    private final CudaMemory source;
    private final CudaMemory target;

    Copy(CudaMemory source, CudaMemory target) {
      super(Kind.COPY);
      this.source = source;
      this.target = target;
    }

    /** What is read, whose size is the copy's. */
    public CudaMemory getSource() {
      return source;
    }

    /** What is written. */
    public CudaMemory getTarget() {
      return target;
    }

    @Override
    public String toString() {
      return "copy of " + source.getSize() + " bytes";
    }
  }

  /** A strided copy. */
  public static final class BoxCopy extends CudaOperation {
    private final CudaCopy copy;

    private BoxCopy(CudaCopy copy) {
      super(Kind.COPY);
      this.copy = copy;
    }

    /** The ends and the extent. */
    public CudaCopy getCopy() {
      return copy;
    }

    @Override
    public String toString() {
      return "copy of " + copy.getExtent() + " elements";
    }
  }

  /** A fill. */
  public static final class Fill extends CudaOperation {
    private final CudaMemory target;
    private final int value;
    private final int width;
    private final int stride;

    Fill(CudaMemory target, int value, int width, int stride) {
      super(Kind.FILL);
      Encoding.regionOf(required(Kind.FILL, "target", target)).countOf(width);
      this.target = target;
      this.value = value;
      this.width = width;
      this.stride = stride;
    }

    /** What is written. */
    public CudaMemory getTarget() {
      return target;
    }

    /** An element's bits. */
    public int getValue() {
      return value;
    }

    /** An element's size: 1, 2 or 4 bytes. */
    public int getWidth() {
      return width;
    }

    /**
     * The bytes from element to element. A captured 8-byte fill is two nodes with a stride of 8.
     */
    public int getStride() {
      return stride;
    }

    @Override
    public String toString() {
      return "fill of " + target.getSize() + " bytes";
    }
  }

  /** Java code. */
  public static final class Host extends CudaOperation {
    private final Runnable action;

    private Host(Runnable action) {
      super(Kind.HOST);
      this.action = action;
    }

    /** The code. */
    public Runnable getAction() {
      return action;
    }
  }

  /** A graph inside a graph. */
  public static final class Child extends CudaOperation {
    private final CudaGraph graph;

    private Child(CudaGraph graph) {
      super(Kind.CHILD);
      this.graph = graph;
    }

    /** The graph that was given. A node has a copy, which later changes to this do not reach. */
    public CudaGraph getGraph() {
      return graph;
    }
  }

  /** The record of an event, or a wait for one. */
  public static final class Event extends CudaOperation {
    private final CudaEvent event;

    private Event(Kind kind, CudaEvent event) {
      super(kind);
      this.event = required(kind, "event", event);
    }

    /** The event. */
    public CudaEvent getEvent() {
      return event;
    }
  }

  /** A memory barrier. */
  public static final class Barrier extends CudaOperation {
    /** Who is to see the writes. */
    public enum Scope {
      /** The host and all devices. */
      SYSTEM,
      /** This device. */
      DEVICE
    }

    private final Scope scope;

    private Barrier(Scope scope) {
      super(Kind.BARRIER);
      this.scope = scope;
    }

    /** The scope. */
    public Scope getScope() {
      return scope;
    }
  }

  /** An allocation that each launch makes anew, at the same address. */
  public static final class Allocation extends CudaOperation {
    private final CudaMemory memory;

    Allocation(Region region) {
      super(Kind.ALLOCATION);
      memory = Seam.wrap(CudaMemory.class, region);
    }

    /**
     * The memory, for nodes that come after this one and before its free. Any other use is refused;
     * see {@link CudaExecutableGraph#getMemory}.
     */
    public CudaMemory getMemory() {
      return memory;
    }

    @Override
    public String toString() {
      return "allocation of " + memory.getSize() + " bytes";
    }
  }

  /** The end of an allocation. */
  public static final class Free extends CudaOperation {
    private final CudaNode<Allocation> allocation;

    Free(CudaNode<Allocation> allocation) {
      super(Kind.FREE);
      this.allocation = required(Kind.FREE, "allocation", allocation);
    }

    /** The node whose memory is freed. */
    public CudaNode<Allocation> getAllocation() {
      return allocation;
    }
  }
}
