package cudajvm;

import cudajvm.internal.elements.RecordElements;
import cudajvm.internal.memory.Region;
import cudajvm.internal.queue.Allocator;

/**
 * A buffer of structs, which Java sees as records. {@link CudaTypedBuffer} has what all typed
 * buffers share. A record is laid out as CUDA C++ lays out a struct with the same fields in the
 * same order. It can be passed to a kernel by value too.
 *
 * <table>
 *   <caption>Components</caption>
 *   <tr><th>Java<th>CUDA C++
 *   <tr><td>A primitive, {@link CudaHalf} or {@link CudaBfloat16}<td>As for a kernel's argument
 *   <tr><td>A record, such as one of {@link CudaVectors}<td>A struct or a vector type
 *   <tr><td>An array with a {@link CudaLength}<td>An array
 *   <tr><td>An enum<td>An enum with the same constants; see {@link CudaEnumValue} and {@link CudaEnumSize}
 *   <tr><td>A typed buffer or {@link CudaMemory}, or null<td>A pointer
 * </table>
 *
 * <p>{@link CudaAlign} is {@code alignas}. A record may have 120 components and 64 KiB, and nest 16
 * deep. A named module must open the record's package to {@code cudajvm}, unless it exports it and
 * the record is public. The factories throw {@link IllegalArgumentException} for any other record.
 *
 * <p>A pointer that Java stores keeps its memory alive until it is overwritten, and work on the
 * records counts as work on that memory. It is read back as the object that was written. An address
 * that only a kernel has stored is read as a view of no elements.
 *
 * <pre>{@code
 * record Body(CudaVectors.Float4 position, float mass) {}
 * try (CudaRecords<Body> bodies = CudaRecords.allocate(gpu, Body.class, n)) {
 *   function.launch(grid, n, bodies);
 *   Body first = bodies.get(0);
 * }
 * }</pre>
 *
 * @param <R> the record
 * @since 0.2.0
 */
public final class CudaRecords<R extends Record> extends CudaTypedBuffer<R[], CudaRecords<R>> {
  private CudaRecords(Region region, RecordElements<R> codec, boolean isOwner) {
    super(region, codec, isOwner);
    codec.prepare(region);
  }

  /**
   * A new buffer with a copy of the values. The array may be changed once this returns. For a large
   * array, this blocks until the values have arrived. The caller closes it.
   *
   * <p>CUDA function: {@code cuMemAllocFromPoolAsync}.
   *
   * @throws CudaException if the device is out of memory
   */
  public static <R extends Record> CudaRecords<R> of(CudaDevice device, R[] values) {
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
  public static <R extends Record> CudaRecords<R> of(CudaStream stream, R[] values) {
    return holding(stream, values, () -> allocate(stream, elementClass(values), values.length));
  }

  /**
   * A new buffer whose numbers are all zero, and whose pointers are null. All later work on it, on
   * any stream, comes after the clearing. It waits for the stream only in debug mode. The caller
   * closes it.
   *
   * <p>CUDA functions: {@code cuMemAllocFromPoolAsync}, {@code cuMemsetD8Async}.
   *
   * @param length in elements
   * @throws IllegalArgumentException if the length is negative
   * @throws CudaException if the device is out of memory
   * @since 0.3.0
   */
  public static <R extends Record> CudaRecords<R> zeros(
      CudaDevice device, Class<R> type, long length) {
    return zeros(device.getDefaultStream(), type, length);
  }

  /**
   * A new buffer whose numbers are all zero, and whose pointers are null, allocated and cleared in
   * a stream's order. So it need not wait for the default stream, and can be captured. All later
   * work on it, on any stream, comes after the clearing. It waits for the stream only in debug
   * mode. The caller closes it.
   *
   * <p>CUDA functions: {@code cuMemAllocFromPoolAsync}, {@code cuMemsetD8Async}.
   *
   * @param length in elements
   * @throws IllegalArgumentException if the length is negative
   * @throws IllegalStateException if the stream is closed
   * @throws CudaException if the device is out of memory
   * @since 0.3.0
   */
  public static <R extends Record> CudaRecords<R> zeros(
      CudaStream stream, Class<R> type, long length) {
    return cleared(stream, allocate(stream, type, length));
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
  public static <R extends Record> CudaRecords<R> allocate(
      CudaDevice device, Class<R> type, long length) {
    return allocate(device.getDefaultStream(), type, length);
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
  public static <R extends Record> CudaRecords<R> allocate(
      CudaStream stream, Class<R> type, long length) {
    return allocate(Allocator.on(stream), type, length);
  }

  static <R extends Record> CudaRecords<R> allocate(
      Allocator allocator, Class<R> type, long length) {
    RecordElements<R> codec = new RecordElements<>(type);
    return allocate(allocator, length, codec, region -> new CudaRecords<>(region, codec, true));
  }

  /**
   * A view of other memory as such elements: of a buffer, a host buffer or a variable. It owns
   * nothing.
   *
   * @throws IllegalArgumentException if the memory is misaligned, holds no whole number of them, or
   *     is a variable of another type
   * @throws IllegalStateException if it is closed
   */
  public static <R extends Record> CudaRecords<R> view(CudaMemory memory, Class<R> type) {
    CudaRecords<R> view = viewOf(memory.region(), type);
    regionFor(memory, view.codec);
    return view;
  }

  static <R extends Record> CudaRecords<R> viewOf(Region region, Class<R> type) {
    return new CudaRecords<>(region, new RecordElements<>(type), false);
  }

  @SuppressWarnings("unchecked") // An array knows the class of its elements.
  static <R> Class<R> elementClass(R[] values) {
    return (Class<R>) values.getClass().getComponentType();
  }

  /**
   * Sets every element. It blocks as a copy from Java does, and then queues copies on this buffer's
   * stream.
   *
   * <p>CUDA function: {@code cuMemcpyAsync}.
   *
   * @throws IllegalStateException if the buffer or its stream is closed, or this thread is
   *     capturing a graph
   */
  public void fill(R value) {
    copyFrom(arrayOf(value), 0, (int) Math.min(1, getLength()));
    // Each copy doubles what is filled.
    for (long filled = 1; filled < getLength(); filled *= 2) {
      slice(filled).asBytes().copyFrom(slice(0, Math.min(filled, getLength() - filled)).asBytes());
    }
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
  public R get(long index) {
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
  public void set(long index, R value) {
    elementAt(index).copyFrom(arrayOf(value));
  }

  private R[] arrayOf(R value) {
    R[] one = codec.newArray.apply(1);
    one[0] = value;
    return one;
  }

  @Override
  CudaRecords<R> viewOf(Region region) {
    return new CudaRecords<>(region, (RecordElements<R>) codec, false);
  }

  @Override
  String typeName() {
    return "CudaRecords<" + getElementType() + ">";
  }
}
