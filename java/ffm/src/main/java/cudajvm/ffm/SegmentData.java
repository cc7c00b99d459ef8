package cudajvm.ffm;

import cudajvm.internal.memory.Direction;
import cudajvm.internal.memory.HostData;
import java.lang.foreign.MemorySegment;
import java.lang.reflect.Array;
import java.nio.ByteBuffer;

/**
 * A segment that any thread may use. The JDK checks each move, and throws once its arena is closed.
 */
record SegmentData(MemorySegment segment) implements HostData {
  /** It is never started, and so owns no arena. */
  private static final Thread STRANGER = Thread.ofVirtual().unstarted(() -> {});

  /** The caller has access to the segment, and keeps it reachable while the result is used. */
  @SuppressWarnings("restricted")
  static HostData of(MemorySegment segment) {
    if (!segment.isAccessibleBy(STRANGER)) {
      // Only the caller could close a confined arena, so its helpers may use the bare memory.
      return new SegmentData(
          MemorySegment.ofAddress(segment.address()).reinterpret(segment.byteSize()));
    }
    return segment
        .heapBase()
        .map(array -> inArray(segment, array))
        .orElseGet(() -> new SegmentData(segment));
  }

  /** As whole elements of an array, it can go straight from a pinned heap. */
  private static HostData inArray(MemorySegment segment, Object array) {
    long width = HostData.of(array, 0, Math.min(1, Array.getLength(array))).size();
    long start = segment.address();
    long end = start + segment.byteSize();
    return width > 0 && start % width == 0 && end % width == 0
        ? HostData.of(array, (int) (start / width), (int) (end / width))
        : new SegmentData(segment);
  }

  @Override
  public long size() {
    return segment.byteSize();
  }

  @Override
  public void move(Direction direction, long offset, ByteBuffer chunk, int bytes) {
    MemorySegment staging = MemorySegment.ofBuffer(chunk);
    if (direction == Direction.TO_DEVICE) {
      MemorySegment.copy(segment, offset, staging, 0, bytes);
    } else {
      MemorySegment.copy(staging, 0, segment, offset, bytes);
    }
  }
}
