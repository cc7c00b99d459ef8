package cudajvm;

import cudajvm.internal.Internals;
import cudajvm.internal.queue.Allocator;
import cudajvm.internal.support.Closing;
import java.time.Duration;
import java.util.Deque;
import java.util.Objects;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.function.Supplier;

/**
 * Makes typed buffers, and closes them together, along with anything else that it is given. Any
 * thread may use it.
 *
 * <pre>{@code
 * try (CudaArena arena = CudaArena.create(gpu)) {
 *   CudaFloats input = arena.floats(values);
 *   CudaFloats output = arena.floats(n);
 *   CudaStream side = arena.keep(CudaStream.create(gpu));
 *   function.launch(grid.on(side), n, input, output);
 *   float first = output.get(0);
 * }
 * }</pre>
 *
 * @since 0.3.0
 */
public final class CudaArena implements AutoCloseable {
  private final CudaStream stream;
  private final Allocator allocator;

  /** The newest comes first. Whoever takes an object out closes it. */
  private final Deque<AutoCloseable> kept = new ConcurrentLinkedDeque<>();

  private volatile boolean isClosed;

  private CudaArena(CudaStream stream, Allocator allocator) {
    Internals.handleOf(stream).requireOpen();
    this.stream = stream;
    this.allocator = allocator;
  }

  /** An empty arena whose buffers are made on the default stream. The caller closes it. */
  public static CudaArena create(CudaDevice device) {
    return create(device.getDefaultStream());
  }

  /**
   * An empty arena whose buffers are allocated and filled in a stream's order. The caller closes
   * it, and the stream too.
   *
   * @throws IllegalStateException if the stream is closed
   */
  public static CudaArena create(CudaStream stream) {
    return new CudaArena(stream, Allocator.on(stream));
  }

  /**
   * An empty arena whose buffers come from a pool, and are allocated and filled in a stream's
   * order. The caller closes it, and the pool and the stream too.
   *
   * @param timeout how long each allocation waits for room in the pool's budget or on the device.
   *     It then throws {@link CudaException}, as it does if the thread is interrupted
   * @throws IllegalArgumentException if the stream is on another device than the pool
   * @throws IllegalStateException if either is closed
   */
  public static CudaArena create(CudaMemoryPool pool, CudaStream stream, Duration timeout) {
    return new CudaArena(
        stream, pool.allocatorOn(stream, Objects.requireNonNull(timeout, "timeout")));
  }

  /**
   * Has the arena close an object, which may also be closed earlier if it allows a second close.
   *
   * @return that object
   * @throws IllegalStateException if the arena is closed; the object is then closed at once
   */
  public <T extends AutoCloseable> T keep(T object) {
    kept.push(Objects.requireNonNull(object, "object"));
    if (isClosed) {
      // The closing thread may have missed it.
      close();
      throw closed();
    }
    return object;
  }

  private <B extends CudaTypedBuffer<?, B>> B zeros(Supplier<B> allocate) {
    return make(() -> CudaTypedBuffer.cleared(stream, allocate.get()));
  }

  private <A, B extends CudaTypedBuffer<A, B>> B holding(A values, Supplier<B> allocate) {
    return make(() -> CudaTypedBuffer.holding(stream, values, allocate));
  }

  private <T extends AutoCloseable> T make(Supplier<T> buffer) {
    if (isClosed) {
      throw closed();
    }
    return keep(buffer.get());
  }

  private static IllegalStateException closed() {
    return new IllegalStateException("The arena is closed");
  }

  /**
   * A new buffer of zeros, which the arena closes. It waits for the stream only in debug mode.
   *
   * @param length in elements
   * @throws IllegalArgumentException if the length is negative
   * @throws IllegalStateException if the arena or its stream is closed
   * @throws CudaException if the device is out of memory
   */
  public CudaBytes bytes(long length) {
    return zeros(() -> CudaBytes.allocate(allocator, length));
  }

  /**
   * A new buffer with a copy of the values, which the arena closes. For a large array, this blocks
   * until the values have arrived.
   *
   * @throws IllegalStateException if the arena or its stream is closed, or this thread is capturing
   *     a graph
   * @throws CudaException if the device is out of memory
   */
  public CudaBytes bytes(byte[] values) {
    return holding(values, () -> CudaBytes.allocate(allocator, values.length));
  }

  /**
   * A new buffer of zeros, which the arena closes. It waits for the stream only in debug mode.
   *
   * @param length in elements
   * @throws IllegalArgumentException if the length is negative
   * @throws IllegalStateException if the arena or its stream is closed
   * @throws CudaException if the device is out of memory
   */
  public CudaShorts shorts(long length) {
    return zeros(() -> CudaShorts.allocate(allocator, length));
  }

  /**
   * A new buffer with a copy of the values, which the arena closes. For a large array, this blocks
   * until the values have arrived.
   *
   * @throws IllegalStateException if the arena or its stream is closed, or this thread is capturing
   *     a graph
   * @throws CudaException if the device is out of memory
   */
  public CudaShorts shorts(short[] values) {
    return holding(values, () -> CudaShorts.allocate(allocator, values.length));
  }

  /**
   * A new buffer of zeros, which the arena closes. It waits for the stream only in debug mode.
   *
   * @param length in elements
   * @throws IllegalArgumentException if the length is negative
   * @throws IllegalStateException if the arena or its stream is closed
   * @throws CudaException if the device is out of memory
   */
  public CudaInts ints(long length) {
    return zeros(() -> CudaInts.allocate(allocator, length));
  }

  /**
   * A new buffer with a copy of the values, which the arena closes. For a large array, this blocks
   * until the values have arrived.
   *
   * @throws IllegalStateException if the arena or its stream is closed, or this thread is capturing
   *     a graph
   * @throws CudaException if the device is out of memory
   */
  public CudaInts ints(int[] values) {
    return holding(values, () -> CudaInts.allocate(allocator, values.length));
  }

  /**
   * A new buffer of zeros, which the arena closes. It waits for the stream only in debug mode.
   *
   * @param length in elements
   * @throws IllegalArgumentException if the length is negative
   * @throws IllegalStateException if the arena or its stream is closed
   * @throws CudaException if the device is out of memory
   */
  public CudaLongs longs(long length) {
    return zeros(() -> CudaLongs.allocate(allocator, length));
  }

  /**
   * A new buffer with a copy of the values, which the arena closes. For a large array, this blocks
   * until the values have arrived.
   *
   * @throws IllegalStateException if the arena or its stream is closed, or this thread is capturing
   *     a graph
   * @throws CudaException if the device is out of memory
   */
  public CudaLongs longs(long[] values) {
    return holding(values, () -> CudaLongs.allocate(allocator, values.length));
  }

  /**
   * A new buffer of zeros, which the arena closes. It waits for the stream only in debug mode.
   *
   * @param length in elements
   * @throws IllegalArgumentException if the length is negative
   * @throws IllegalStateException if the arena or its stream is closed
   * @throws CudaException if the device is out of memory
   */
  public CudaFloats floats(long length) {
    return zeros(() -> CudaFloats.allocate(allocator, length));
  }

  /**
   * A new buffer with a copy of the values, which the arena closes. For a large array, this blocks
   * until the values have arrived.
   *
   * @throws IllegalStateException if the arena or its stream is closed, or this thread is capturing
   *     a graph
   * @throws CudaException if the device is out of memory
   */
  public CudaFloats floats(float[] values) {
    return holding(values, () -> CudaFloats.allocate(allocator, values.length));
  }

  /**
   * A new buffer of zeros, which the arena closes. It waits for the stream only in debug mode.
   *
   * @param length in elements
   * @throws IllegalArgumentException if the length is negative
   * @throws IllegalStateException if the arena or its stream is closed
   * @throws CudaException if the device is out of memory
   */
  public CudaDoubles doubles(long length) {
    return zeros(() -> CudaDoubles.allocate(allocator, length));
  }

  /**
   * A new buffer with a copy of the values, which the arena closes. For a large array, this blocks
   * until the values have arrived.
   *
   * @throws IllegalStateException if the arena or its stream is closed, or this thread is capturing
   *     a graph
   * @throws CudaException if the device is out of memory
   */
  public CudaDoubles doubles(double[] values) {
    return holding(values, () -> CudaDoubles.allocate(allocator, values.length));
  }

  /**
   * A new buffer of zeros, which the arena closes. It waits for the stream only in debug mode.
   *
   * @param length in elements
   * @throws IllegalArgumentException if the length is negative
   * @throws IllegalStateException if the arena or its stream is closed
   * @throws CudaException if the device is out of memory
   */
  public CudaHalves halves(long length) {
    return zeros(() -> CudaHalves.allocate(allocator, length));
  }

  /**
   * A new buffer with a copy of the values, which the arena closes. For a large array, this blocks
   * until the values have arrived.
   *
   * @throws IllegalStateException if the arena or its stream is closed, or this thread is capturing
   *     a graph
   * @throws CudaException if the device is out of memory
   */
  public CudaHalves halves(float[] values) {
    return holding(values, () -> CudaHalves.allocate(allocator, values.length));
  }

  /**
   * A new buffer of zeros, which the arena closes. It waits for the stream only in debug mode.
   *
   * @param length in elements
   * @throws IllegalArgumentException if the length is negative
   * @throws IllegalStateException if the arena or its stream is closed
   * @throws CudaException if the device is out of memory
   */
  public CudaBfloat16s bfloat16s(long length) {
    return zeros(() -> CudaBfloat16s.allocate(allocator, length));
  }

  /**
   * A new buffer with a copy of the values, which the arena closes. For a large array, this blocks
   * until the values have arrived.
   *
   * @throws IllegalStateException if the arena or its stream is closed, or this thread is capturing
   *     a graph
   * @throws CudaException if the device is out of memory
   */
  public CudaBfloat16s bfloat16s(float[] values) {
    return holding(values, () -> CudaBfloat16s.allocate(allocator, values.length));
  }

  /**
   * A new buffer of zeros, which the arena closes. It waits for the stream only in debug mode.
   *
   * @param length in elements
   * @throws IllegalArgumentException if the length is negative
   * @throws IllegalStateException if the arena or its stream is closed
   * @throws CudaException if the device is out of memory
   */
  public <R extends Record> CudaRecords<R> records(Class<R> type, long length) {
    return zeros(() -> CudaRecords.allocate(allocator, type, length));
  }

  /**
   * A new buffer with a copy of the values, which the arena closes. For a large array, this blocks
   * until the values have arrived.
   *
   * @throws IllegalStateException if the arena or its stream is closed, or this thread is capturing
   *     a graph
   * @throws CudaException if the device is out of memory
   */
  public <R extends Record> CudaRecords<R> records(R[] values) {
    return holding(
        values,
        () -> CudaRecords.allocate(allocator, CudaRecords.elementClass(values), values.length));
  }

  /**
   * Closes all that the arena has, the newest first. It blocks only where closing a kept object
   * does. Closing again does nothing.
   *
   * @throws RuntimeException the first failure, once all are closed, with the later ones
   *     suppressed. A checked exception becomes the cause of an IllegalStateException
   */
  @Override
  public void close() {
    isClosed = true;
    Closing.untilNull(kept::poll, CudaArena::closeKept);
  }

  private static void closeKept(AutoCloseable object) {
    try {
      object.close();
    } catch (RuntimeException e) {
      throw e;
    } catch (Exception e) {
      throw new IllegalStateException("Could not close a " + object.getClass().getName(), e);
    }
  }
}
