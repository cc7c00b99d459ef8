package cudajvm;

import cudajvm.internal.elements.ElementCodec;
import cudajvm.internal.memory.Direction;
import cudajvm.internal.memory.Region;
import cudajvm.internal.queue.FillWork;
import java.nio.Buffer;

/**
 * A typed buffer of numbers, which NIO buffers can hold too.
 *
 * @param <A> the Java array that holds such numbers
 * @param <N> the NIO buffer that does
 * @param <B> the class of the buffer itself
 * @since 0.2.0
 */
public abstract sealed class CudaNumbers<A, N extends Buffer, B extends CudaNumbers<A, N, B>>
    extends CudaTypedBuffer<A, B>
    permits CudaBytes,
        CudaShorts,
        CudaInts,
        CudaLongs,
        CudaFloats,
        CudaDoubles,
        CudaHalves,
        CudaBfloat16s {
  CudaNumbers(Region region, ElementCodec<A> codec, boolean isOwner) {
    super(region, codec, isOwner);
  }

  /**
   * Copies a NIO buffer's remaining values, whatever its byte order, to the start of this buffer,
   * and moves its position to its limit. It blocks until the data has arrived, after all earlier
   * work on this buffer on any stream.
   *
   * <p>CUDA function: {@code cuMemcpyHtoDAsync}.
   *
   * @throws IndexOutOfBoundsException if more remain than this buffer has
   * @throws IllegalStateException if the buffer or its stream is closed, or this thread is
   *     capturing a graph
   */
  public final void copyFrom(N source) {
    requireUsable(source.remaining());
    codec.copy(region(), Direction.TO_DEVICE, source);
  }

  /**
   * Fills the rest of a NIO buffer, whatever its byte order, from the start of this buffer, and
   * moves its position to its limit. It blocks until the data has arrived, after all earlier work
   * on this buffer on any stream.
   *
   * <p>CUDA function: {@code cuMemcpyDtoHAsync}.
   *
   * @throws IndexOutOfBoundsException if it has room for more than this buffer has
   * @throws java.nio.ReadOnlyBufferException if it is read-only
   * @throws IllegalStateException if the buffer or its stream is closed, or this thread is
   *     capturing a graph
   */
  public final void copyTo(N target) {
    requireUsable(target.remaining());
    codec.copy(region(), Direction.TO_HOST, target);
  }

  final void fillBits(long bits) {
    FillWork.submit(region(), bits, codec.width(), getLength());
  }
}
