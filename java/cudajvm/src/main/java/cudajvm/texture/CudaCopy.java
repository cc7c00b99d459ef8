package cudajvm.texture;

import cudajvm.CudaDevice;
import cudajvm.CudaDeviceAttribute;
import cudajvm.CudaDim;
import cudajvm.CudaObject;
import cudajvm.CudaStream;
import cudajvm.internal.Internals;
import cudajvm.internal.memory.Box;
import cudajvm.internal.queue.BoxCopyWork;
import cudajvm.internal.queue.WorkQueue;
import cudajvm.internal.runtime.Handle;
import cudajvm.internal.support.Flight;
import java.util.List;
import java.util.stream.Stream;

/**
 * A checked copy of a box between two ends, of which at most one is Java's memory. Immutable; it
 * owns nothing, and may run any number of times. The two boxes must not overlap, or the factory
 * throws {@link IllegalArgumentException}. If an end is memory that was given a stream with {@code
 * on}, the copy takes its place in that stream's order too.
 *
 * <pre>{@code
 * CudaCopy.of(CudaCopyEnd.of(pixels).withPitch(1920).at(100, 50, 0), CudaCopyEnd.of(tile),
 *     CudaDim.of(64, 64)).run();
 * }</pre>
 *
 * <p>The factories throw {@link IndexOutOfBoundsException} if the box does not fit an end, and
 * {@link IllegalArgumentException} if the ends' types or devices differ.
 */
public final class CudaCopy extends CudaObject {

  private final Placement from;
  private final Placement to;
  private final CudaDim extent;
  private final Box box;

  private CudaCopy(Placement from, Placement to, CudaDim extent, Box box) {
    super(box);
    this.from = from;
    this.to = to;
    this.extent = extent;
    this.box = box;
  }

  private static CudaCopy checked(
      CudaCopyEnd source, CudaCopyEnd target, CudaDim extent, boolean exact) {
    CudaFormat format = source.format != null ? source.format : target.format;
    if (format == null) {
      throw new IllegalArgumentException(
          "Neither end of the copy has an element format. Give one with CudaCopyEnd.withFormat");
    } else if (target.format != null && !target.format.equals(format)) {
      throw new IllegalArgumentException(
          "The source holds " + format + ", but the target " + target.format);
    }
    CudaArrayDescriptor.positive(Math.min(extent.x(), Math.min(extent.y(), extent.z())));
    Placement from = Placement.of("source", source, format, extent, exact);
    Placement to = Placement.of("target", target, format, extent, exact);
    Handle first = from.owner();
    Handle second = to.owner();
    if (first != null && second != null) {
      first.requireDeviceOf(second);
    }
    if (from.overlaps(to, extent)) {
      throw new IllegalArgumentException(
          "The source and the target of the copy overlap. Copy the box to other memory first");
    }
    Handle either = first != null && (second == null || !first.isPortable()) ? first : second;
    if (either == null) {
      throw new IllegalArgumentException(
          "Both ends of the copy are Java arrays or NIO buffers. One end must be on a device");
    }

    for (Placement end : List.of(from, to)) {
      Limits.atMost(
          CudaDevice.get(either.device()), "pitch", end.pitch(), CudaDeviceAttribute.MAX_PITCH);
    }
    Box box = from.boxOf(either, from.toNative(0, 0, 0), to.toNative(0, 0, 0), extent);
    return new CudaCopy(from, to, extent, box);
  }

  /**
   * Checks a copy of a box of elements, which begins at each end's corner. Nothing is copied yet.
   *
   * @param extent the box's size in elements
   * @throws IndexOutOfBoundsException if the box does not fit an end
   * @throws IllegalArgumentException if it is empty, if the ends' formats or devices differ, if
   *     neither has a format, or if both are Java's memory
   */
  public static CudaCopy of(CudaCopyEnd source, CudaCopyEnd target, CudaDim extent) {
    return checked(source, target, extent, false);
  }

  /**
   * Checks a copy of everything from the source's corner on. If the source is linear memory, it is
   * of all that fits from the target's corner on. Nothing is copied yet.
   *
   * @throws IndexOutOfBoundsException if that does not fit the other end, or tightly packed Java
   *     memory has another length
   * @throws IllegalArgumentException if neither end is an array or a pitched buffer, or their
   *     formats or devices differ
   */
  public static CudaCopy of(CudaCopyEnd source, CudaCopyEnd target) {
    CudaCopyEnd shaped = source.shape != null ? source : target;
    CudaDim shape = shaped.shape;
    if (shape == null) {
      throw new IllegalArgumentException(
          "Neither end is an array or a pitched buffer, so the copy needs an extent: use"
              + " CudaCopy.of(source, target, extent)");
    }
    // A corner outside leaves one element, which the check of the box then reports.
    CudaDim corner = shaped.corner;
    CudaDim rest =
        CudaDim.of(
            Math.max(1, shape.x() - corner.x()),
            Math.max(1, shape.y() - corner.y()),
            Math.max(1, shape.z() - corner.z()));
    return checked(source, target, rest, true);
  }

  /** Where the box comes from. */
  public CudaCopyEnd getSource() {
    return from.end();
  }

  /** Where the box goes. */
  public CudaCopyEnd getTarget() {
    return to.end();
  }

  /** The size of the box, in elements. */
  public CudaDim getExtent() {
    return extent;
  }

  /**
   * Copies the box. It blocks until the data has arrived, after all earlier work on both ends, on
   * any stream.
   *
   * <p>CUDA function: {@code cuMemcpy3DAsync}.
   *
   * @throws IllegalStateException if an end is closed, or this thread is capturing a graph
   */
  public void run() {
    int device = box.owner().device();
    Stream<Handle> named =
        Stream.concat(Stream.ofNullable(from.namedStream()), Stream.ofNullable(to.namedStream()));
    copy(
        named.filter(it -> it.device() == device).findFirst().orElse(Handle.defaultStream(device)),
        true);
  }

  /**
   * Copies the box after a stream's earlier work and all earlier work on both ends, and blocks
   * until the data has arrived.
   *
   * <p>CUDA function: {@code cuMemcpy3DAsync}.
   *
   * @throws IllegalArgumentException if the stream is on another device
   * @throws IllegalStateException if an end is closed, or this thread is capturing a graph
   */
  public void run(CudaStream stream) {
    copy(Internals.handleOf(stream), true);
  }

  /**
   * Starts an asynchronous copy of the box on a stream. It may be unfinished on return, so do not
   * touch a pinned buffer until the stream has got that far.
   *
   * <p>CUDA function: {@code cuMemcpy3DAsync}.
   *
   * @throws IllegalArgumentException if an end is Java's memory that is not pinned, or is an
   *     Arena's, or the stream is on another device
   * @throws IllegalStateException if an end or the stream is closed
   */
  public void queue(CudaStream stream) {
    copy(Internals.handleOf(stream), false);
  }

  private void copy(Handle stream, boolean blocks) {
    stream.requireDeviceOf(box.owner());
    WorkQueue queue = WorkQueue.current();
    boolean usesJavaMemory = from.owner() == null || to.owner() == null;
    try (Flight.Span span = Flight.copy(stream.device(), "box", box.size())) {
      queue.follow(stream, from.namedStream());
      queue.follow(stream, to.namedStream());
      queue.submit(
          stream,
          usesJavaMemory
              ? new HostBoxCopy(from, to, extent, box, blocks)
              : new BoxCopyWork(box, this, blocks));
      if (!blocks) {
        queue.follow(from.namedStream(), stream);
        queue.follow(to.namedStream(), stream);
      }
    }
  }
}
