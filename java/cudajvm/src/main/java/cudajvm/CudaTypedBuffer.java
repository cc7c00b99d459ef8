package cudajvm;

import cudajvm.internal.Internals;
import cudajvm.internal.elements.ElementCodec;
import cudajvm.internal.elements.FutureDownload;
import cudajvm.internal.memory.Direction;
import cudajvm.internal.memory.Region;
import cudajvm.internal.queue.Allocator;
import cudajvm.internal.queue.FillWork;
import cudajvm.internal.queue.HostCopyWork;
import cudajvm.internal.runtime.Handle;
import cudajvm.internal.types.TypeMatch;
import java.lang.reflect.Array;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * Elements of one type in memory that a device can reach. Lengths and ranges count elements, and a
 * launch checks the type against the kernel's.
 *
 * <p>A buffer from {@code of}, {@code zeros} or {@code allocate} comes from the device's pool, and
 * the caller closes it, which does not wait. One from {@code view}, {@link #slice} or {@link #on}
 * owns nothing, and needs no closing.
 *
 * <p>Every copy begins at element 0 of this buffer. {@link CudaRange} says what each comes after.
 *
 * <pre>{@code
 * try (CudaFloats buffer = CudaFloats.of(gpu, values)) {
 *   function.launch(grid, n, buffer);
 *   float[] firstTen = buffer.slice(0, 10).toArray();
 * }
 * }</pre>
 *
 * @param <A> the Java array that holds such elements
 * @param <B> the class of the buffer itself
 * @since 0.2.0
 */
public abstract sealed class CudaTypedBuffer<A, B extends CudaTypedBuffer<A, B>> extends CudaRange
    implements AutoCloseable permits CudaNumbers, CudaRecords {
  /** The longest array that every JVM can make. */
  private static final int LONGEST_ARRAY = Integer.MAX_VALUE - 8;

  final ElementCodec<A> codec;
  private final boolean isOwner;

  CudaTypedBuffer(Region region, ElementCodec<A> codec, boolean isOwner) {
    super(region);
    this.codec = codec;
    this.isOwner = isOwner;
  }

  /** A buffer of this class that owns nothing. */
  abstract B viewOf(Region region);

  static <B> B allocate(
      Allocator allocator, long length, ElementCodec<?> codec, Function<Region, B> owner) {
    if (length < 0 || length > Long.MAX_VALUE / codec.width()) {
      throw new IllegalArgumentException(
          "A buffer of " + codec.type + " cannot have " + length + " elements");
    }
    return allocator.allocate(length * codec.width(), owner);
  }

  /** Allocates a buffer and fills it on the stream, or leaves nothing behind. */
  static <A, B extends CudaTypedBuffer<A, B>> B holding(
      CudaStream stream, A values, Supplier<B> allocate) {
    // In a capture the allocation would become a node before the copy was refused.
    HostCopyWork.refuseInCapture();
    B buffer = allocate.get();
    return written(
        stream,
        buffer,
        all -> buffer.codec.copy(all, Direction.TO_DEVICE, values, 0, Array.getLength(values)));
  }

  /** Clears a buffer that was just allocated on the stream, or else closes it. */
  static <B extends CudaTypedBuffer<?, B>> B cleared(CudaStream stream, B buffer) {
    return written(stream, buffer, FillWork::clearNew);
  }

  private static <B extends CudaTypedBuffer<?, B>> B written(
      CudaStream stream, B buffer, Consumer<Region> write) {
    try {
      write.accept(buffer.region().on(Internals.handleOf(stream)));
      return buffer;
    } catch (RuntimeException | Error e) {
      try (buffer) {
        throw e;
      }
    }
  }

  /** The memory's region, if it can hold such elements. */
  static Region regionFor(CudaMemory memory, ElementCodec<?> codec) {
    Region region = memory.region();
    region.owner().requireOpen();
    if (memory instanceof CudaGlobal global && global.getType().isPresent()) {
      Optional<String> mismatch = TypeMatch.ofElements(codec.type, global.getType().get());
      if (mismatch.isPresent()) {
        throw new IllegalArgumentException(
            "The variable %s is of the type %s, and cannot be viewed as %s. %s"
                .formatted(global.getName(), global.getType().get(), codec.type, mismatch.get())
                .strip());
      }
    }
    if (region.size() % codec.width() != 0 || region.address() % codec.type.getAlignment() != 0) {
      throw new IllegalArgumentException(
          "Elements of %s need a multiple of %s bytes at a multiple of %s, but the memory has %s bytes at 0x%x"
              .formatted(
                  codec.type,
                  codec.width(),
                  codec.type.getAlignment(),
                  region.size(),
                  region.address()));
    }
    return region;
  }

  @Override
  final int elementSize() {
    return codec.width();
  }

  /** The number of elements. It can be read after closing too. */
  public final long getLength() {
    return region().size() / codec.width();
  }

  /** The type of the elements, as a kernel sees them. It can be read after closing too. */
  public final CudaType getElementType() {
    return codec.type;
  }

  /**
   * A view of some of the elements. It owns nothing, and keeps the stream given to {@link #on}.
   *
   * @param from the index of the first
   * @param to the index after the last
   * @throws IndexOutOfBoundsException if the range is not inside this buffer
   * @throws IllegalStateException if the buffer is closed
   */
  public final B slice(long from, long to) {
    region().owner().requireOpen();
    Objects.checkFromToIndex(from, to, getLength());
    return viewOf(region().slice(from * codec.width(), to * codec.width()));
  }

  /** A view of one element. */
  final B elementAt(long index) {
    return slice(Objects.checkIndex(index, getLength()), index + 1);
  }

  /**
   * A view of the elements from an index to the end. It owns nothing.
   *
   * @throws IndexOutOfBoundsException if the index is negative or past the end
   * @throws IllegalStateException if the buffer is closed
   */
  public final B slice(long from) {
    return slice(from, getLength());
  }

  /**
   * A view whose copies and fills go on a stream. It owns nothing.
   *
   * @throws IllegalArgumentException if the stream is on another device
   * @throws IllegalStateException if either is closed
   */
  public final B on(CudaStream stream) {
    return viewOf(asBytes().on(stream).region());
  }

  /**
   * Copies all elements to a new array. It blocks until the data has arrived, after all earlier
   * work on this buffer on any stream.
   *
   * <p>CUDA function: {@code cuMemcpyDtoHAsync}.
   *
   * @throws IllegalStateException if the buffer or its stream is closed, or this thread is
   *     capturing a graph; or if no array is that long
   */
  public final A toArray() {
    requireFitsArray();
    A values = codec.newArray.apply((int) getLength());
    copyTo(values);
    return values;
  }

  /**
   * Copies all elements to a new array without blocking. They are as all earlier work on this
   * buffer, on any stream, leaves them. The buffer may be written or closed straight away, since
   * the copy first takes a snapshot, of the same size, on the device.
   *
   * <p>All later work on this buffer, on any stream, comes after the snapshot, but for work that
   * got only its address. Once that address is given out, a driver before CUDA 12.5 makes the call
   * block.
   *
   * <p>CUDA functions: {@code cuMemcpyAsync}, {@code cuMemcpyDtoHAsync}.
   *
   * @return a future whose dependents may call CUDA. It fails if the device has faulted
   * @throws IllegalStateException if the buffer or its stream is closed, or this thread is
   *     capturing a graph; or if no array is that long
   * @throws CudaException if the device has no memory for the snapshot
   */
  public final CompletableFuture<A> toArrayAsync() {
    requireFitsArray();
    return FutureDownload.start(region(), codec);
  }

  private void requireFitsArray() {
    if (getLength() > LONGEST_ARRAY) {
      throw new IllegalStateException(
          "No array can hold " + getLength() + " elements. Copy one slice at a time");
    }
  }

  /**
   * Copies a whole array to the start of this buffer. It comes after all earlier work on this
   * buffer, and before all later work, on any stream. The array may be changed as soon as this
   * returns, which for a small one may be before the data has arrived.
   *
   * <p>CUDA function: {@code cuMemcpyHtoDAsync}.
   *
   * @throws IndexOutOfBoundsException if the array is longer than this buffer
   * @throws IllegalStateException if the buffer or its stream is closed, or this thread is
   *     capturing a graph
   */
  public final void copyFrom(A source) {
    copyFrom(source, 0, Array.getLength(source));
  }

  /**
   * Copies part of an array to the start of this buffer. It comes after all earlier work on this
   * buffer, and before all later work, on any stream. The array may be changed as soon as this
   * returns, which for a small one may be before the data has arrived.
   *
   * <p>CUDA function: {@code cuMemcpyHtoDAsync}.
   *
   * @param from the first index in the array
   * @param to the index after the last
   * @throws IndexOutOfBoundsException if the range is not inside the array, or is longer than this
   *     buffer
   * @throws IllegalStateException if the buffer or its stream is closed, or this thread is
   *     capturing a graph
   */
  public final void copyFrom(A source, int from, int to) {
    copy(Direction.TO_DEVICE, source, from, to);
  }

  /**
   * Fills a whole array from the start of this buffer. It blocks until the data has arrived, after
   * all earlier work on this buffer on any stream.
   *
   * <p>CUDA function: {@code cuMemcpyDtoHAsync}.
   *
   * @throws IndexOutOfBoundsException if the array is longer than this buffer
   * @throws IllegalStateException if the buffer or its stream is closed, or this thread is
   *     capturing a graph
   */
  public final void copyTo(A target) {
    copyTo(target, 0, Array.getLength(target));
  }

  /**
   * Fills part of an array from the start of this buffer. It blocks until the data has arrived,
   * after all earlier work on this buffer on any stream.
   *
   * <p>CUDA function: {@code cuMemcpyDtoHAsync}.
   *
   * @param from the first index in the array
   * @param to the index after the last
   * @throws IndexOutOfBoundsException if the range is not inside the array, or is longer than this
   *     buffer
   * @throws IllegalStateException if the buffer or its stream is closed, or this thread is
   *     capturing a graph
   */
  public final void copyTo(A target, int from, int to) {
    copy(Direction.TO_HOST, target, from, to);
  }

  private void copy(Direction direction, A array, int from, int to) {
    Objects.checkFromToIndex(from, to, Array.getLength(array));
    requireUsable(to - from);
    codec.copy(region(), direction, array, from, to);
  }

  /** The check before a copy of this many elements with Java at its other end. */
  final void requireUsable(long count) {
    requireRoom(count);
    region().requireUsable(0);
  }

  private void requireRoom(long count) {
    if (count > getLength()) {
      throw new IndexOutOfBoundsException(
          "The copy has "
              + count
              + " elements, but the "
              + typeName()
              + " has only "
              + getLength());
    }
  }

  /**
   * Copies all of another buffer to the start of this one, on this one's stream. It is only queued,
   * unless the two are on different devices or one views a host buffer. With a host buffer it comes
   * after all earlier work on both.
   *
   * <p>CUDA function: {@code cuMemcpyAsync}.
   *
   * @throws IndexOutOfBoundsException if the source is longer than the target
   * @throws IllegalArgumentException if the two overlap
   * @throws IllegalStateException if either is closed
   */
  public final void copyFrom(B source) {
    requireLike(source);
    asBytes().copyFrom(source.asBytes());
  }

  /**
   * Fills all of another buffer from the start of this one, on this one's stream. It is only
   * queued, unless the two are on different devices or one views a host buffer. With a host buffer
   * it comes after all earlier work on both.
   *
   * <p>CUDA function: {@code cuMemcpyAsync}.
   *
   * @throws IndexOutOfBoundsException if the target is longer than this buffer
   * @throws IllegalArgumentException if the two overlap
   * @throws IllegalStateException if either is closed
   */
  public final void copyTo(B target) {
    requireLike(target);
    asBytes().copyTo(target.asBytes());
  }

  /**
   * Queues a copy of all of another buffer to the start of this one, on this one's stream. It does
   * not wait for a host buffer at one end, and can be captured.
   *
   * <p>CUDA function: {@code cuMemcpyAsync}.
   *
   * @throws IndexOutOfBoundsException if the source is longer than the target
   * @throws IllegalArgumentException if the two overlap
   * @throws IllegalStateException if either is closed
   */
  public final void queueCopyFrom(B source) {
    requireLike(source);
    asBytes().queueCopyFrom(source.asBytes());
  }

  /**
   * Queues filling all of another buffer from the start of this one, on this one's stream. It does
   * not wait for a host buffer at one end, and can be captured.
   *
   * <p>CUDA function: {@code cuMemcpyAsync}.
   *
   * @throws IndexOutOfBoundsException if the target is longer than this buffer
   * @throws IllegalArgumentException if the two overlap
   * @throws IllegalStateException if either is closed
   */
  public final void queueCopyTo(B target) {
    requireLike(target);
    asBytes().queueCopyTo(target.asBytes());
  }

  @SuppressWarnings("ReferenceEquality") // Each element type exists once.
  private void requireLike(CudaTypedBuffer<?, ?> other) {
    if (other.codec.type != codec.type) {
      throw new IllegalArgumentException(
          "A " + typeName() + " cannot be copied to or from a " + other.typeName());
    }
    requireRoom(other.getLength());
  }

  /**
   * Frees the memory once the work that uses it is done, and does not wait for that. Closing a
   * view, or closing again, does nothing.
   *
   * <p>CUDA function: {@code cuMemFreeAsync}.
   */
  @Override
  public final void close() {
    if (isOwner) {
      region().owner().close();
    }
  }

  String typeName() {
    return getClass().getSimpleName();
  }

  /**
   * Such as {@code CudaFloats[1000 elements at 0x7f00 on device 0, a view]}. It never waits for the
   * GPU.
   */
  @Override
  public final String toString() {
    Handle owner = region().owner();
    return "%s[%s elements at 0x%x on device %s%s%s]"
        .formatted(
            typeName(),
            getLength(),
            region().address(),
            owner.device(),
            isOwner ? "" : ", a view",
            owner.isClosed() ? ", closed" : "");
  }
}
