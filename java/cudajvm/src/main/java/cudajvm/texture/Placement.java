package cudajvm.texture;

import cudajvm.CudaDim;
import cudajvm.CudaMemory;
import cudajvm.CudaObject;
import cudajvm.internal.Internals;
import cudajvm.internal.bridge.BoxEnd;
import cudajvm.internal.memory.Box;
import cudajvm.internal.memory.NioKind;
import cudajvm.internal.memory.Region;
import cudajvm.internal.runtime.Handle;
import java.nio.Buffer;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * Where a box lies in one end of a copy, checked.
 *
 * @param offset of the box's first element in linear memory, in bytes
 * @param pitch in bytes
 */
record Placement(CudaCopyEnd end, int elementSize, long offset, long pitch, long rows) {
  /** {@code exact} demands that tightly packed Java memory has just the box's length. */
  static Placement of(String side, CudaCopyEnd end, CudaFormat format, CudaDim box, boolean exact) {
    CudaDim corner = end.corner;
    long right = (long) corner.x() + box.x();
    long bottom = (long) corner.y() + box.y();
    long back = (long) corner.z() + box.z();
    String place =
        "A box of " + box + " at (" + corner.x() + ", " + corner.y() + ", " + corner.z() + ")";
    CudaDim shape = end.shape;
    if (shape != null && (right > shape.x() || bottom > shape.y() || back > shape.z())) {
      throw new IndexOutOfBoundsException(place + " lies outside the " + side + " of " + shape);
    }
    int size = format.elementSize();
    if (end.memory instanceof CudaArray) {
      return new Placement(end, size, 0, 0, 0);
    }
    long pitch = end.pitch > 0 ? end.pitch : box.x();
    // One slice needs no distance to the next.
    long rows = end.rows > 0 ? end.rows : back <= 1 && end.pitch > 0 ? bottom : box.y();
    if (right > pitch || bottom > rows) {
      throw new IndexOutOfBoundsException(
          place
              + " lies outside the "
              + side
              + "'s "
              + rows
              + " rows with a pitch of "
              + pitch
              + "; see withPitch");
    }
    long available =
        end.memory instanceof Buffer buffer
            ? bytesIn(buffer, format)
            : ((CudaMemory) end.memory).getSize();
    double roughly = (((back - 1.0) * rows + bottom - 1) * pitch + right) * size;
    long needed =
        roughly > 0x1p62
            ? Long.MAX_VALUE
            : (((back - 1) * rows + bottom - 1) * pitch + right) * size;
    boolean whole = exact && end.memory instanceof Buffer && end.pitch == 0 && corner.z() == 0;
    if (needed > available || (whole && needed != available)) {
      throw new IndexOutOfBoundsException(
          "%s of %s takes %s values, but the %s has %s"
              .formatted(
                  place,
                  format,
                  needed / format.type().element.width,
                  side,
                  available / format.type().element.width));
    }
    long offset = ((corner.z() * rows + corner.y()) * pitch + corner.x()) * size;
    return new Placement(end, size, offset, pitch * size, rows);
  }

  private static long bytesIn(Buffer buffer, CudaFormat format) {
    NioKind element = NioKind.of(buffer);
    boolean suits =
        element.width() == format.type().element.width
            && (element == NioKind.FLOAT) == (format.type() == CudaFormat.Type.FLOAT);
    if (!suits && element != NioKind.BYTE) {
      throw new IllegalArgumentException(
          "Java values of type "
              + element.name().toLowerCase(Locale.ROOT)
              + " cannot carry "
              + format.type());
    }
    return (long) buffer.remaining() * element.width();
  }

  @Nullable Handle owner() {
    return end.memory instanceof CudaObject object ? Internals.handleOf(object) : null;
  }

  /** The stream that the memory was given with {@code on}. */
  @Nullable Handle namedStream() {
    return end.memory instanceof CudaMemory memory ? Region.of(memory).namedStream() : null;
  }

  /** The box of this size between two ends, for the device of {@code owner} to copy. */
  Box boxOf(Handle owner, Box.End from, Box.End to, CudaDim size) {
    return new Box(owner, from, to, (long) size.x() * elementSize, size.y(), size.z());
  }

  /** The byte in linear memory of the element this far into the box. */
  long offsetOf(int x, int y, int z) {
    return offset + (z * rows + y) * pitch + (long) x * elementSize;
  }

  /** Whether a box of this size has a byte in common at both ends. */
  boolean overlaps(Placement other, CudaDim box) {
    if (end.memory instanceof CudaArray ours && other.end.memory instanceof CudaArray theirs) {
      CudaDim from = end.corner;
      CudaDim to = other.end.corner;
      return ours.raw() == theirs.raw()
          && Math.abs(from.x() - to.x()) < box.x()
          && Math.abs(from.y() - to.y()) < box.y()
          && Math.abs(from.z() - to.z()) < box.z();
    } else if (!(end.memory instanceof CudaMemory && other.end.memory instanceof CudaMemory)) {
      return false;
    }
    // The rows of each end rise, so the two lists are walked side by side.
    long count = (long) box.y() * box.z();
    long width = (long) box.x() * elementSize;
    if (addressOfRow(count - 1, box) + width <= other.addressOfRow(0, box)
        || other.addressOfRow(count - 1, box) + width <= addressOfRow(0, box)) {
      return false;
    }
    for (long ours = 0, theirs = 0; ours < count && theirs < count; ) {
      long distance = other.addressOfRow(theirs, box) - addressOfRow(ours, box);
      if (Math.abs(distance) < width) {
        return true;
      } else if (distance > 0) {
        ours++;
      } else {
        theirs++;
      }
    }
    return false;
  }

  /** For linear memory. The rows of the box are counted through all its slices. */
  private long addressOfRow(long row, CudaDim box) {
    return Region.of((CudaMemory) end.memory).address()
        + offsetOf(0, (int) (row % box.y()), (int) (row / box.y()));
  }

  /** The end as the entry takes it, for the part of the box that begins this far into it. */
  Box.End toNative(int x, int y, int z) {
    if (end.memory instanceof CudaArray array) {
      long left = ((long) end.corner.x() + x) * elementSize;
      return new Box.End(
          owner(),
          new BoxEnd.Array(
              array.raw(), left, (long) end.corner.y() + y, (long) end.corner.z() + z));
    } else if (end.memory instanceof CudaMemory memory) {
      return new Box.End(
          owner(), new BoxEnd.Linear(Region.of(memory).address() + offsetOf(x, y, z), pitch, rows));
    }
    return new Box.End(null, new BoxEnd.Host(offsetOf(x, y, z), pitch, rows));
  }
}
