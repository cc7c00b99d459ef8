package cudajvm.texture;

import cudajvm.CudaDevice;
import cudajvm.CudaDeviceAttribute;
import cudajvm.CudaDim;
import cudajvm.CudaObject;
import cudajvm.CudaStream;
import cudajvm.internal.Box;
import cudajvm.internal.Direction;
import cudajvm.internal.Flight;
import cudajvm.internal.Handle;
import cudajvm.internal.HostBuffers;
import cudajvm.internal.HostData;
import cudajvm.internal.Native;
import cudajvm.internal.Ordering;
import cudajvm.internal.Recorder;
import cudajvm.internal.Seam;
import cudajvm.internal.Waits;
import java.lang.ref.Reference;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;

/**
 * A checked copy of a box between two ends, of which at most one is Java's memory. Immutable; it
 * owns nothing, and may run any number of times. If the two ends overlap, the result is undefined.
 * If an end is memory that was given a stream with {@code on}, the copy takes its place in that
 * stream's order too.
 *
 * <pre>{@code
 * CudaCopy.of(CudaCopyEnd.of(pixels).withPitch(1920).at(100, 50, 0), CudaCopyEnd.of(array),
 *     CudaDim.of(64, 64)).run();
 * }</pre>
 *
 * <p>The factories throw {@link IndexOutOfBoundsException} if the box does not fit an end, and
 * {@link IllegalArgumentException} if the ends' types or devices differ.
 */
public final class CudaCopy extends CudaObject {
  /** For the entry, when neither end is on the host. */
  private static final ByteBuffer NO_HOST = ByteBuffer.allocateDirect(1);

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
      throw new IllegalArgumentException("Neither end says what it holds; see withFormat");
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
    Handle either = first != null && (second == null || !first.isPortable()) ? first : second;
    if (either == null) {
      throw new IllegalArgumentException("One end must be on a device");
    }

    for (Placement end : List.of(from, to)) {
      Limits.atMost(
          CudaDevice.get(either.device()), "pitch", end.pitch(), CudaDeviceAttribute.MAX_PITCH);
    }
    Box box = new Box(either, from.toNative(0, 0, 0), to.toNative(0, 0, 0), from.bytesOf(extent));
    return new CudaCopy(from, to, extent, box);
  }

  /** A copy of a box of this size. */
  public static CudaCopy of(CudaCopyEnd source, CudaCopyEnd target, CudaDim extent) {
    return checked(source, target, extent, false);
  }

  /**
   * A copy of everything from the source's corner on or, if the source has no shape of its own, of
   * all that fits from the target's. Tightly packed Java memory must have exactly that length.
   */
  public static CudaCopy of(CudaCopyEnd source, CudaCopyEnd target) {
    CudaCopyEnd shaped = source.shape != null ? source : target;
    CudaDim shape = shaped.shape;
    if (shape == null) {
      throw new IllegalArgumentException("Neither end has a shape, so the copy needs an extent");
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

  /** The size of the box. */
  public CudaDim getExtent() {
    return extent;
  }

  /** Copies after the default stream's earlier work, and blocks until the data has arrived. */
  public void run() {
    copy(Handle.defaultStream(box.owner().device()), true);
  }

  /** Copies after this stream's earlier work, and blocks until the data has arrived. */
  public void run(CudaStream stream) {
    copy(Seam.handleOf(stream), true);
  }

  /**
   * Queues the copy and returns. Leave a pinned buffer alone until the stream has got that far.
   *
   * @throws IllegalArgumentException if an end is Java's memory, and not a pinned buffer
   */
  public void queue(CudaStream stream) {
    copy(Seam.handleOf(stream), false);
  }

  private void copy(Handle stream, boolean wait) {
    stream.requireDeviceOf(box.owner());
    long bytes = box.extent()[0] * extent.y() * extent.z();
    try (Flight.Span span = Flight.copy(stream.device(), "box", bytes)) {
      Ordering.follow(stream, from.namedStream());
      Ordering.follow(stream, to.namedStream());
      route(stream, wait);
      if (!wait) {
        Ordering.follow(from.namedStream(), stream);
        Ordering.follow(to.namedStream(), stream);
      }
    }
  }

  private void route(Handle stream, boolean wait) {
    Direction direction = from.owner() == null ? Direction.TO_DEVICE : Direction.TO_HOST;
    if (!((direction == Direction.TO_DEVICE ? from : to).end().memory instanceof Buffer buffer)) {
      Recorder recorder = wait ? null : Recorder.of(stream);
      if (recorder == null) {
        Ordering.beforeCopy(stream, from.owner(), to.owner(), wait);
        call(stream, box.from(), box.to(), extent, NO_HOST, wait);
      } else {
        recorder.copyBox(stream, this);
      }
      return;
    } else if (Recorder.current() != null) {
      throw Recorder.refusalOfJavaMemory();
    }
    try {
      HostData data = HostBuffers.remainingOf(buffer, direction);
      ByteBuffer direct = HostBuffers.bytesOf(buffer);
      if (direct != null && HostBuffers.isPinned(stream.device(), direct)) {
        Ordering.beforeCopy(stream, from.owner(), to.owner(), wait);
        call(stream, box.from(), box.to(), extent, direct, wait);
      } else if (!wait) {
        throw new IllegalArgumentException(
            "Only pinned host memory can be queued; use run(stream)");
      } else {
        HostBuffers.withPinned(
            stream, box.owner(), pinned -> stage(stream, direction, data, pinned));
      }
    } finally {
      Reference.reachabilityFence(buffer);
    }
  }

  /** Cuts the box into parts that fit the pinned memory. */
  private void stage(Handle stream, Direction direction, HostData data, ByteBuffer pinned) {
    int room = HostBuffers.PINNED_SIZE / from.elementSize();
    int width = Math.min(extent.x(), room);
    int height = Math.min(extent.y(), room / width);
    int depth = Math.min(extent.z(), room / width / height);
    for (long z = 0; z < extent.z(); z += depth) {
      for (long y = 0; y < extent.y(); y += height) {
        for (long x = 0; x < extent.x(); x += width) {
          CudaDim at = CudaDim.of((int) x, (int) y, (int) z);
          CudaDim part =
              CudaDim.of(
                  Math.min(width, extent.x() - at.x()),
                  Math.min(height, extent.y() - at.y()),
                  Math.min(depth, extent.z() - at.z()));
          Box.End packed = Box.End.host(0, (long) part.x() * from.elementSize(), part.y());
          if (direction == Direction.TO_DEVICE) {
            moveRows(from, direction, data, at, part, pinned);
            call(stream, packed, to.toNative(at.x(), at.y(), at.z()), part, pinned, true);
          } else {
            call(stream, from.toNative(at.x(), at.y(), at.z()), packed, part, pinned, true);
            moveRows(to, direction, data, at, part, pinned);
          }
        }
      }
    }
  }

  private static void moveRows(
      Placement host,
      Direction direction,
      HostData data,
      CudaDim at,
      CudaDim part,
      ByteBuffer pinned) {
    int rowBytes = part.x() * host.elementSize();
    int rowsAtOnce = host.pitch() == rowBytes ? part.y() : 1;
    int bytes = rowBytes * rowsAtOnce;
    for (int z = 0; z < part.z(); z++) {
      for (int y = 0; y < part.y(); y += rowsAtOnce) {
        ByteBuffer chunk =
            pinned.slice((z * part.y() + y) * rowBytes, bytes).order(ByteOrder.LITTLE_ENDIAN);
        data.move(direction, host.offsetOf(at.x(), at.y() + y, at.z() + z), chunk, bytes);
      }
    }
  }

  private void call(
      Handle stream, Box.End source, Box.End target, CudaDim part, ByteBuffer host, boolean wait) {
    Waits.await(
        Native.boxCopy(
            stream.id(),
            source.ownerId(),
            source.numbers(),
            target.ownerId(),
            target.numbers(),
            from.bytesOf(part),
            host,
            wait));
  }
}
