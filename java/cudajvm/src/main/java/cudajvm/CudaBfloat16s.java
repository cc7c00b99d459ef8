package cudajvm;

import cudajvm.internal.elements.ElementCodec;
import cudajvm.internal.memory.Region;
import cudajvm.internal.queue.Allocator;
import cudajvm.internal.types.NarrowFloats;
import cudajvm.internal.types.Types;
import java.nio.FloatBuffer;

/**
 * A buffer of {@code __nv_bfloat16}. Java sees its numbers as floats, which are rounded to the
 * nearest, with ties to even, as CUDA rounds. {@link CudaTypedBuffer} has what all typed buffers
 * share.
 *
 * @since 0.2.0
 */
public final class CudaBfloat16s extends CudaNumbers<float[], FloatBuffer, CudaBfloat16s> {
  private static final ElementCodec<float[]> CODEC = new ElementCodec.Narrow(Types.BFLOAT16);

  CudaBfloat16s(Region region, boolean isOwner) {
    super(region, CODEC, isOwner);
  }

  /**
   * A new buffer with a copy of the values. The array may be changed once this returns. For a large
   * array, this blocks until the values have arrived. The caller closes it.
   *
   * <p>CUDA function: {@code cuMemAllocFromPoolAsync}.
   *
   * @throws CudaException if the device is out of memory
   */
  public static CudaBfloat16s of(CudaDevice device, float[] values) {
    return of(device.getDefaultStream(), values);
  }

  /**
   * A new buffer with a copy of the values, allocated and filled in a stream's order. So it need
   * not wait for the default stream. The array may be changed once this returns. For a large array,
   * this blocks until the values have arrived. The caller closes it.
   *
   * <p>CUDA function: {@code cuMemAllocFromPoolAsync}.
   *
   * @throws IllegalStateException if the stream is closed, or this thread is capturing a graph
   * @throws CudaException if the device is out of memory
   * @since 0.3.0
   */
  public static CudaBfloat16s of(CudaStream stream, float[] values) {
    return holding(stream, values, () -> allocate(stream, values.length));
  }

  /**
   * A new buffer of zeros. All later work on it, on any stream, comes after the clearing. It waits
   * for the stream only in debug mode. The caller closes it.
   *
   * <p>CUDA functions: {@code cuMemAllocFromPoolAsync}, {@code cuMemsetD8Async}.
   *
   * @param length in elements
   * @throws IllegalArgumentException if the length is negative
   * @throws CudaException if the device is out of memory
   * @since 0.3.0
   */
  public static CudaBfloat16s zeros(CudaDevice device, long length) {
    return zeros(device.getDefaultStream(), length);
  }

  /**
   * A new buffer of zeros, allocated and cleared in a stream's order. So it need not wait for the
   * default stream, and can be captured. All later work on it, on any stream, comes after the
   * clearing. It waits for the stream only in debug mode. The caller closes it.
   *
   * <p>CUDA functions: {@code cuMemAllocFromPoolAsync}, {@code cuMemsetD8Async}.
   *
   * @param length in elements
   * @throws IllegalArgumentException if the length is negative
   * @throws IllegalStateException if the stream is closed
   * @throws CudaException if the device is out of memory
   * @since 0.3.0
   */
  public static CudaBfloat16s zeros(CudaStream stream, long length) {
    return cleared(stream, allocate(stream, length));
  }

  /**
   * A new buffer whose content is undefined. The caller closes it.
   *
   * <p>CUDA function: {@code cuMemAllocFromPoolAsync}.
   *
   * @param length in elements
   * @throws IllegalArgumentException if the length is negative
   * @throws CudaException if the device is out of memory
   */
  public static CudaBfloat16s allocate(CudaDevice device, long length) {
    return allocate(device.getDefaultStream(), length);
  }

  /**
   * A new buffer whose content is undefined, allocated in a stream's order. So it need not wait for
   * the default stream, and can be captured. The caller closes it.
   *
   * <p>CUDA function: {@code cuMemAllocFromPoolAsync}.
   *
   * @param length in elements
   * @throws IllegalArgumentException if the length is negative
   * @throws IllegalStateException if the stream is closed
   * @throws CudaException if the device is out of memory
   */
  public static CudaBfloat16s allocate(CudaStream stream, long length) {
    return allocate(Allocator.on(stream), length);
  }

  static CudaBfloat16s allocate(Allocator allocator, long length) {
    return allocate(allocator, length, CODEC, region -> new CudaBfloat16s(region, true));
  }

  /**
   * A view of other memory as such elements: of a buffer, a host buffer or a variable. It owns
   * nothing.
   *
   * @throws IllegalArgumentException if the memory is misaligned, holds no whole number of them, or
   *     is a variable of another type
   * @throws IllegalStateException if it is closed
   */
  public static CudaBfloat16s view(CudaMemory memory) {
    return new CudaBfloat16s(regionFor(memory, CODEC), false);
  }

  /**
   * Sets every element, on this buffer's stream. It is only queued, unless this views a host
   * buffer.
   *
   * <p>CUDA function: {@code cuMemsetD16Async}.
   *
   * @throws IllegalStateException if the buffer or its stream is closed
   */
  public void fill(float value) {
    fillBits(NarrowFloats.toBfloat16(value));
  }

  /**
   * Reads one element. It blocks until that has arrived, after all earlier work on this buffer on
   * any stream. Each call is a copy of its own, so for many elements use {@link #toArray}.
   *
   * <p>CUDA function: {@code cuMemcpyDtoHAsync}.
   *
   * @throws IndexOutOfBoundsException if the index is negative, or not below the length
   * @throws IllegalStateException if the buffer or its stream is closed, or this thread is
   *     capturing a graph
   * @since 0.3.0
   */
  public float get(long index) {
    return elementAt(index).toArray()[0];
  }

  /**
   * Writes one element. It comes after all earlier work on this buffer, and before all later work,
   * on any stream, and may block for the earlier work.
   *
   * <p>CUDA function: {@code cuMemcpyHtoDAsync}.
   *
   * @throws IndexOutOfBoundsException if the index is negative, or not below the length
   * @throws IllegalStateException if the buffer or its stream is closed, or this thread is
   *     capturing a graph
   * @since 0.3.0
   */
  public void set(long index, float value) {
    elementAt(index).copyFrom(new float[] {value});
  }

  @Override
  CudaBfloat16s viewOf(Region region) {
    return new CudaBfloat16s(region, false);
  }
}
