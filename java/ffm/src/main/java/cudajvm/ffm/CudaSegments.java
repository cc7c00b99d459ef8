package cudajvm.ffm;

import cudajvm.CudaHostBuffer;
import cudajvm.CudaMemory;
import cudajvm.CudaRange;
import cudajvm.CudaTypedBuffer;
import cudajvm.internal.memory.Direction;
import cudajvm.internal.memory.Region;
import cudajvm.internal.queue.HostCopyWork;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;

/**
 * Copies between a device and any memory segment: native, mapped or on the heap, of any size. The
 * bytes go unchanged, so numbers are little-endian.
 *
 * @since 0.2.0
 */
public final class CudaSegments {
  private CudaSegments() {}

  /**
   * All of a pinned or managed buffer as a segment that any thread may use. It does not wait for
   * queued work, so synchronize first. Closing the buffer closes the segment, whose accesses then
   * throw IllegalStateException. If a foreign call or a channel has the segment then, it is closed,
   * and the memory freed, once that has ended.
   *
   * @throws IllegalStateException if the buffer is closed
   */
  public static MemorySegment view(CudaHostBuffer buffer) {
    return HostSegment.of(buffer);
  }

  /**
   * Copies all bytes of a segment to the start of some memory. It blocks until the data is taken,
   * after all earlier work on the memory on any stream.
   *
   * <p>CUDA function: {@code cuMemcpyHtoDAsync}.
   *
   * @throws IndexOutOfBoundsException if the segment is larger than the memory
   * @throws IllegalStateException if the memory, its stream or the segment's arena is closed, even
   *     during the copy; or if this thread is capturing a graph
   * @throws IllegalArgumentException if the segment holds no whole number of a typed buffer's
   *     elements
   * @throws WrongThreadException if that arena is confined to another thread
   */
  public static void copy(MemorySegment source, CudaRange target) {
    copy(target, Direction.TO_DEVICE, source);
  }

  /**
   * Fills all of a segment from the start of some memory. It blocks until the data has arrived,
   * after all earlier work on the memory on any stream.
   *
   * <p>CUDA function: {@code cuMemcpyDtoHAsync}.
   *
   * @throws IndexOutOfBoundsException if the segment is larger than the memory
   * @throws IllegalArgumentException if the segment is read-only, or holds no whole number of a
   *     typed buffer's elements
   * @throws IllegalStateException if the memory, its stream or the segment's arena is closed, even
   *     during the copy; or if this thread is capturing a graph
   * @throws WrongThreadException if that arena is confined to another thread
   */
  public static void copy(CudaRange source, MemorySegment target) {
    copy(source, Direction.TO_HOST, target);
  }

  private static void copy(CudaRange range, Direction direction, MemorySegment segment) {
    long width =
        range instanceof CudaTypedBuffer<?, ?> typed ? typed.getElementType().getSize() : 1;
    if (segment.byteSize() % width != 0) {
      throw new IllegalArgumentException(
          "The segment has %s bytes, which is no multiple of an element's %s"
              .formatted(segment.byteSize(), width));
    }
    CudaMemory memory = range.asBytes();
    if (direction == Direction.TO_HOST && segment.isReadOnly()) {
      throw new IllegalArgumentException("The segment is read-only");
    } else if (!segment.isAccessibleBy(Thread.currentThread())) {
      throw new WrongThreadException("The segment's arena is confined to another thread");
    } else if (!segment.scope().isAlive()) {
      throw new IllegalStateException("The segment's arena is closed");
    }
    CudaMemory pinned = HostSegment.memoryOf(segment);
    if (pinned == null) {
      try {
        HostCopyWork.submit(Region.of(memory), direction, SegmentData.of(segment));
      } finally {
        Reference.reachabilityFence(segment);
      }
    } else if (direction == Direction.TO_DEVICE) {
      memory.copyFrom(pinned);
    } else {
      memory.copyTo(pinned);
    }
  }
}
