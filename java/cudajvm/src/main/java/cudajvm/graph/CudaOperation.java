package cudajvm.graph;

import cudajvm.CudaBytes;
import cudajvm.CudaDoubles;
import cudajvm.CudaEvent;
import cudajvm.CudaFloats;
import cudajvm.CudaFunction;
import cudajvm.CudaGrid;
import cudajvm.CudaInts;
import cudajvm.CudaLongs;
import cudajvm.CudaMemory;
import cudajvm.CudaParameter;
import cudajvm.CudaRange;
import cudajvm.CudaShorts;
import cudajvm.CudaTypedBuffer;
import cudajvm.internal.Internals;
import cudajvm.internal.launch.LaunchFrame;
import cudajvm.internal.memory.Box;
import cudajvm.internal.memory.Region;
import cudajvm.internal.queue.BoxCopyWork;
import cudajvm.internal.queue.CallbackWork;
import cudajvm.internal.queue.CopyWork;
import cudajvm.internal.queue.FillWork;
import cudajvm.internal.queue.LaunchWork;
import cudajvm.internal.queue.NodeWork;
import cudajvm.texture.CudaCopy;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What a node does: its parameters, which the subclasses give back. Immutable; it owns nothing, and
 * may be added to any number of graphs.
 *
 * <p>The factories check their values as the direct calls do. A missing one throws a {@link
 * NullPointerException} that names it. Streams play no part: that of a grid or a view is ignored.
 * Allocations, frees and conditionals are made by {@link CudaGraphBody}.
 *
 * <pre>{@code
 * var filled = graph.add(CudaOperation.fillFloat(x, 1));
 * graph.add(CudaOperation.copy(x, y), filled);
 * }</pre>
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

  /** What a stream would do in its place, for the kinds that a stream has too. */
  final @Nullable NodeWork work;

  CudaOperation(Kind kind) {
    this(kind, null);
  }

  private CudaOperation(Kind kind, @Nullable NodeWork work) {
    this.kind = kind;
    this.work = work;
  }

  /** How captured work shows in its graph. */
  static CudaOperation describing(NodeWork work) {
    if (work instanceof LaunchWork launch) {
      return new Launch(launch);
    } else if (work instanceof CopyWork copy) {
      return new Copy(view(copy.source()), view(copy.target()));
    } else if (work instanceof BoxCopyWork copy) {
      return new BoxCopy(copy);
    } else if (work instanceof FillWork fill) {
      Region target = fill.target().withoutStream();
      return new Fill(
          view(target), new FillWork(target, fill.value(), fill.width(), fill.stride()));
    } else if (work instanceof CallbackWork callback) {
      return new Host(callback.action());
    }
    return new Plain(work);
  }

  /** A view that stays usable after the capture's streams have closed. */
  private static CudaMemory view(Region region) {
    return Internals.api().newView(region.withoutStream());
  }

  /**
   * Describes a kernel launch, for a node. The grid's stream is ignored. A dependent launch may
   * begin early if the node is added behind just one other, which is a launch.
   *
   * @param arguments one for each parameter, of the same size: boxed primitives, buffers and the
   *     like, or null for a null pointer
   * @throws IllegalArgumentException if the arguments do not match the kernel, or are on another
   *     device
   * @throws IllegalStateException if the module or an argument is closed
   */
  public static Launch launch(
      CudaFunction function, CudaGrid grid, @Nullable Object @Nullable ... arguments) {
    required(Kind.LAUNCH, "function", function);
    required(Kind.LAUNCH, "grid", grid);
    LaunchWork work =
        (LaunchWork)
            Internals.backingOf(function.prepare(Internals.api().withoutStream(grid), arguments));
    return new Launch(work);
  }

  /**
   * Describes a node that sets a condition to the first element of a buffer. So a Java function, or
   * any kernel that writes an int, can steer a conditional. The first call on a device loads code,
   * which waits for the device.
   *
   * @throws IndexOutOfBoundsException if the buffer is empty
   * @throws IllegalStateException if it is closed
   * @since 0.3.0
   */
  public static Launch setCondition(CudaCondition condition, CudaInts value) {
    CudaFunction kernel = ConditionKernel.find(required(Kind.LAUNCH, "condition", condition));
    return launch(
        kernel, CudaGrid.of(1, 1), condition, required(Kind.LAUNCH, "value", value).slice(0, 1));
  }

  /**
   * Describes a copy of all of {@code source} to the start of {@code target}, for a node. Either
   * may be a pinned buffer.
   *
   * @throws IndexOutOfBoundsException if the source is larger than the target
   * @throws IllegalArgumentException if the two overlap, or are typed buffers of different elements
   * @throws IllegalStateException if either is closed
   */
  public static Copy copy(CudaRange source, CudaRange target) {
    if (source instanceof CudaTypedBuffer<?, ?> from
        && target instanceof CudaTypedBuffer<?, ?> to
        && !from.getElementType().equals(to.getElementType())) {
      throw new IllegalArgumentException(
          "Elements of %s cannot be copied to a buffer of %s"
              .formatted(from.getElementType(), to.getElementType()));
    }
    CudaMemory read = bytesOf(required(Kind.COPY, "source", source));
    CudaMemory written = bytesOf(required(Kind.COPY, "target", target));
    Region.of(written).checkCopyFrom(Region.of(read));
    return new Copy(read, written);
  }

  private static CudaMemory bytesOf(CudaRange range) {
    return range instanceof CudaMemory memory ? memory : range.asBytes();
  }

  /**
   * Describes setting every element of a typed buffer to a value, for a node.
   *
   * @since 0.2.0
   */
  public static Fill fill(CudaBytes target, byte value) {
    return fillByte(required(Kind.FILL, "target", target).asBytes(), value);
  }

  /**
   * Describes setting every element of a typed buffer to a value, for a node.
   *
   * @since 0.2.0
   */
  public static Fill fill(CudaShorts target, short value) {
    return fillShort(required(Kind.FILL, "target", target).asBytes(), value);
  }

  /**
   * Describes setting every element of a typed buffer to a value, for a node.
   *
   * @since 0.2.0
   */
  public static Fill fill(CudaInts target, int value) {
    return fillInt(required(Kind.FILL, "target", target).asBytes(), value);
  }

  /**
   * Describes setting every element of a typed buffer to a value, for a node.
   *
   * @since 0.2.0
   */
  public static Fill fill(CudaFloats target, float value) {
    return fillFloat(required(Kind.FILL, "target", target).asBytes(), value);
  }

  /**
   * Describes a strided copy in up to three dimensions, for a node.
   *
   * @throws IllegalArgumentException if an end is a Java array or NIO buffer, and not a pinned
   *     buffer
   */
  public static BoxCopy copy(CudaCopy copy) {
    Box box = (Box) Internals.backingOf(required(Kind.COPY, "copy", copy));
    if (box.from().owner() == null || box.to().owner() == null) {
      throw new IllegalArgumentException(
          "A copy node cannot use a Java array or NIO buffer. Use a CudaPinnedBuffer");
    }
    return new BoxCopy(new BoxCopyWork(box, copy, /* blocks= */ false));
  }

  /** Describes setting every byte of the memory to a value, for a node. */
  public static Fill fillByte(CudaMemory target, byte value) {
    return fill(target, value, Byte.BYTES);
  }

  /**
   * Describes setting every 2-byte element of the memory to a value, for a node.
   *
   * @throws IllegalArgumentException unless its size and address are multiples of 2
   */
  public static Fill fillShort(CudaMemory target, short value) {
    return fill(target, value, Short.BYTES);
  }

  /**
   * Describes setting every 4-byte element of the memory to a value, for a node.
   *
   * @throws IllegalArgumentException unless its size and address are multiples of 4
   */
  public static Fill fillInt(CudaMemory target, int value) {
    return fill(target, value, Integer.BYTES);
  }

  /**
   * Describes setting every 4-byte element of the memory to a value, for a node.
   *
   * @throws IllegalArgumentException unless its size and address are multiples of 4
   */
  public static Fill fillFloat(CudaMemory target, float value) {
    return fillInt(target, Float.floatToRawIntBits(value));
  }

  /**
   * Sets every 8-byte element to a value. CUDA has no such node, so to the driver it is a child
   * graph of two fills, which cannot be disabled.
   *
   * @throws IllegalArgumentException unless the size and the address are multiples of 8
   * @since 0.2.0
   */
  public static Fill fillLong(CudaMemory target, long value) {
    return new Fill(required(Kind.FILL, "target", target), value);
  }

  /**
   * Sets every 8-byte element to a value. CUDA has no such node, so to the driver it is a child
   * graph of two fills, which cannot be disabled.
   *
   * @throws IllegalArgumentException unless the size and the address are multiples of 8
   * @since 0.2.0
   */
  public static Fill fillDouble(CudaMemory target, double value) {
    return fillLong(target, Double.doubleToRawLongBits(value));
  }

  /**
   * Sets every element to a value. CUDA has no such node, so to the driver it is a child graph of
   * two fills, which cannot be disabled.
   *
   * @throws IllegalStateException if the buffer is closed
   * @since 0.2.0
   */
  public static Fill fill(CudaLongs target, long value) {
    return fillLong(required(Kind.FILL, "target", target).asBytes(), value);
  }

  /**
   * Sets every element to a value. CUDA has no such node, so to the driver it is a child graph of
   * two fills, which cannot be disabled.
   *
   * @throws IllegalStateException if the buffer is closed
   * @since 0.2.0
   */
  public static Fill fill(CudaDoubles target, double value) {
    return fillDouble(required(Kind.FILL, "target", target).asBytes(), value);
  }

  private static Fill fill(CudaMemory target, int bits, int width) {
    Region region = Region.of(required(Kind.FILL, "target", target));
    return new Fill(target, FillWork.dense(region, bits, width));
  }

  /**
   * Describes Java code that each launch runs on the driver's thread, for a node. The code must not
   * call CUDA or wait for GPU work, but may close objects. What it throws goes to the
   * uncaught-exception handler, and the graph goes on. After a device fault it does not run.
   */
  public static Host host(Runnable action) {
    return new Host(required(Kind.HOST, "action", action));
  }

  /**
   * Describes all the work of another graph, for a node. The node gets a copy of that graph as it
   * is when the node is added.
   */
  public static Child child(CudaGraph graph) {
    return new Child(required(Kind.CHILD, "graph", graph));
  }

  /**
   * Describes recording an event in each launch, once the node's dependencies have ended. Streams,
   * threads and other graphs can wait for that.
   */
  public static Event recordEvent(CudaEvent event) {
    return new Event(Kind.RECORD_EVENT, event);
  }

  /**
   * Describes a node that holds back its dependents until the GPU has reached an event's latest
   * record.
   */
  public static Event waitEvent(CudaEvent event) {
    return new Event(Kind.WAIT_EVENT, event);
  }

  /**
   * Describes a memory barrier, for a node: the writes of earlier nodes become visible within the
   * scope before later nodes run.
   */
  public static Barrier barrier(Barrier.Scope scope) {
    return new Barrier(required(Kind.BARRIER, "scope", scope));
  }

  /** Describes a node that does nothing. It joins many nodes to many others with few edges. */
  public static CudaOperation empty() {
    return new Plain(Kind.EMPTY);
  }

  static <T> T required(Kind kind, String what, @Nullable T value) {
    if (value == null) {
      throw new NullPointerException(
          "The " + kind.noun() + " node lacks its " + what + ", which is null");
    }
    return value;
  }

  /**
   * What kind of node this makes. Of a node that another library put into a capture, nothing more
   * can be read.
   */
  public final Kind getKind() {
    return kind;
  }

  @Override
  public String toString() {
    return kind.noun();
  }

  /** An empty node, another library's, or work that has no class of its own here. */
  static final class Plain extends CudaOperation {
    Plain(Kind kind) {
      super(kind);
    }

    Plain(NodeWork work) {
      super(Kind.OTHER, work);
    }
  }

  /** A kernel launch. */
  public static final class Launch extends CudaOperation {
    /** Never changed or handed out. */
    private final LaunchWork launch;

    private Launch(LaunchWork launch) {
      super(Kind.LAUNCH, launch);
      this.launch = launch;
    }

    /**
     * A copy of this launch with a priority, which counts under {@link
     * CudaGraphOptions#withNodePriorities}.
     *
     * @param priority lower numbers are more urgent, as for streams
     */
    public Launch withPriority(int priority) {
      return new Launch(new LaunchWork(launch.frame(), priority));
    }

    /**
     * A copy of this launch that takes a parameter in place of one argument. A generated class's
     * prepared launch does that by name, with its {@code bind} methods.
     *
     * @throws IndexOutOfBoundsException if the kernel has no such argument
     * @throws IllegalArgumentException if the parameter's value does not fit there
     * @throws IllegalStateException if an argument is closed
     * @since 0.2.0
     */
    public Launch withParameter(int index, CudaParameter<?> parameter) {
      @Nullable Object[] arguments = getArguments().toArray();
      arguments[Objects.checkIndex(index, arguments.length)] =
          required(Kind.LAUNCH, "parameter", parameter);
      return launch(getFunction(), getGrid(), arguments).withPriority(getPriority());
    }

    Launch withoutDependence() {
      if (!launch.frame().isDependent()) {
        return this;
      }
      LaunchFrame frame = launch.frame().copy();
      frame.clearDependent();
      return new Launch(new LaunchWork(frame, launch.priority()));
    }

    /** The kernel that is launched. */
    public CudaFunction getFunction() {
      return launch.frame().kernel().function();
    }

    /** The grid, which names no stream. */
    public CudaGrid getGrid() {
      return launch.frame().grid();
    }

    /** The kernel's arguments, with primitives boxed. */
    public List<@Nullable Object> getArguments() {
      return launch.frame().arguments();
    }

    /** The priority, which is 0 unless one was given. */
    public int getPriority() {
      return launch.priority();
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

    private Copy(CudaMemory source, CudaMemory target) {
      super(Kind.COPY, new CopyWork(Region.of(source), Region.of(target), /* blocks= */ false));
      this.source = source;
      this.target = target;
    }

    /** The memory that is read, whose size is the copy's. */
    public CudaMemory getSource() {
      return source;
    }

    /** The memory that is written. */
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

    private BoxCopy(BoxCopyWork work) {
      super(Kind.COPY, work);
      copy = (CudaCopy) work.copy();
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
    private final long bits;
    private final int width;
    private final int stride;

    private Fill(CudaMemory target, long bits) {
      super(Kind.FILL);
      Region.of(target).countOf(Long.BYTES);
      this.target = target;
      this.bits = bits;
      width = Long.BYTES;
      stride = Long.BYTES;
    }

    private Fill(CudaMemory target, FillWork fill) {
      super(Kind.FILL, fill);
      fill.target().countOf(fill.width());
      this.target = target;
      bits = Integer.toUnsignedLong(fill.value());
      width = fill.width();
      stride = fill.stride();
    }

    /** The memory that is written. */
    public CudaMemory getTarget() {
      return target;
    }

    /**
     * The bits of each element, in the low {@link #getWidth} bytes, which may be all eight.
     *
     * @since 0.2.0
     */
    public long getLongValue() {
      return bits;
    }

    /** An element's size: 1, 2, 4 or 8 bytes. */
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
      super(Kind.HOST, new CallbackWork(action));
      this.action = action;
    }

    /** The Java code that each launch runs. */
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

    /** The event that is recorded or waited for. */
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

    /** Who sees the writes of earlier nodes. */
    public Scope getScope() {
      return scope;
    }
  }

  /** An allocation that each launch makes anew, at the same address. */
  public static final class Allocation extends CudaOperation {
    private final CudaMemory memory;

    Allocation(Region region) {
      super(Kind.ALLOCATION);
      memory = Internals.api().newView(region);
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
