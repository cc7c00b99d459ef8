package cudajvm;

import cudajvm.internal.Internals;
import cudajvm.internal.support.Closing;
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

  /** The newest comes first. Whoever takes an object out closes it. */
  private final Deque<AutoCloseable> kept = new ConcurrentLinkedDeque<>();

  private volatile boolean isClosed;

  private CudaArena(CudaStream stream) {
    this.stream = stream;
  }

  /** An empty arena whose buffers are made on the default stream. The caller closes it. */
  public static CudaArena create(CudaDevice device) {
    return new CudaArena(device.getDefaultStream());
  }

  /**
   * An empty arena whose buffers are allocated and filled in a stream's order. The caller closes
   * it, and the stream too.
   *
   * @throws IllegalStateException if the stream is closed
   */
  public static CudaArena create(CudaStream stream) {
    Internals.handleOf(stream).requireOpen();
    return new CudaArena(stream);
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
   * A new buffer of zeros, which the arena closes. It waits for the stream only in debug mode, or
   * where the device has no pool.
   *
   * @param length in elements
   * @throws IllegalArgumentException if the length is negative
   * @throws IllegalStateException if the arena or its stream is closed
   * @throws CudaException if the device is out of memory
   */
  public CudaBytes bytes(long length) {
    return make(() -> CudaBytes.zeros(stream, length));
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
    return make(() -> CudaBytes.of(stream, values));
  }

  /**
   * A new buffer of zeros, which the arena closes. It waits for the stream only in debug mode, or
   * where the device has no pool.
   *
   * @param length in elements
   * @throws IllegalArgumentException if the length is negative
   * @throws IllegalStateException if the arena or its stream is closed
   * @throws CudaException if the device is out of memory
   */
  public CudaShorts shorts(long length) {
    return make(() -> CudaShorts.zeros(stream, length));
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
    return make(() -> CudaShorts.of(stream, values));
  }

  /**
   * A new buffer of zeros, which the arena closes. It waits for the stream only in debug mode, or
   * where the device has no pool.
   *
   * @param length in elements
   * @throws IllegalArgumentException if the length is negative
   * @throws IllegalStateException if the arena or its stream is closed
   * @throws CudaException if the device is out of memory
   */
  public CudaInts ints(long length) {
    return make(() -> CudaInts.zeros(stream, length));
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
    return make(() -> CudaInts.of(stream, values));
  }

  /**
   * A new buffer of zeros, which the arena closes. It waits for the stream only in debug mode, or
   * where the device has no pool.
   *
   * @param length in elements
   * @throws IllegalArgumentException if the length is negative
   * @throws IllegalStateException if the arena or its stream is closed
   * @throws CudaException if the device is out of memory
   */
  public CudaLongs longs(long length) {
    return make(() -> CudaLongs.zeros(stream, length));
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
    return make(() -> CudaLongs.of(stream, values));
  }

  /**
   * A new buffer of zeros, which the arena closes. It waits for the stream only in debug mode, or
   * where the device has no pool.
   *
   * @param length in elements
   * @throws IllegalArgumentException if the length is negative
   * @throws IllegalStateException if the arena or its stream is closed
   * @throws CudaException if the device is out of memory
   */
  public CudaFloats floats(long length) {
    return make(() -> CudaFloats.zeros(stream, length));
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
    return make(() -> CudaFloats.of(stream, values));
  }

  /**
   * A new buffer of zeros, which the arena closes. It waits for the stream only in debug mode, or
   * where the device has no pool.
   *
   * @param length in elements
   * @throws IllegalArgumentException if the length is negative
   * @throws IllegalStateException if the arena or its stream is closed
   * @throws CudaException if the device is out of memory
   */
  public CudaDoubles doubles(long length) {
    return make(() -> CudaDoubles.zeros(stream, length));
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
    return make(() -> CudaDoubles.of(stream, values));
  }

  /**
   * A new buffer of zeros, which the arena closes. It waits for the stream only in debug mode, or
   * where the device has no pool.
   *
   * @param length in elements
   * @throws IllegalArgumentException if the length is negative
   * @throws IllegalStateException if the arena or its stream is closed
   * @throws CudaException if the device is out of memory
   */
  public CudaHalves halves(long length) {
    return make(() -> CudaHalves.zeros(stream, length));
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
    return make(() -> CudaHalves.of(stream, values));
  }

  /**
   * A new buffer of zeros, which the arena closes. It waits for the stream only in debug mode, or
   * where the device has no pool.
   *
   * @param length in elements
   * @throws IllegalArgumentException if the length is negative
   * @throws IllegalStateException if the arena or its stream is closed
   * @throws CudaException if the device is out of memory
   */
  public CudaBfloat16s bfloat16s(long length) {
    return make(() -> CudaBfloat16s.zeros(stream, length));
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
    return make(() -> CudaBfloat16s.of(stream, values));
  }

  /**
   * A new buffer of zeros, which the arena closes. It waits for the stream only in debug mode, or
   * where the device has no pool.
   *
   * @param length in elements
   * @throws IllegalArgumentException if the length is negative
   * @throws IllegalStateException if the arena or its stream is closed
   * @throws CudaException if the device is out of memory
   */
  public <R extends Record> CudaRecords<R> records(Class<R> type, long length) {
    return make(() -> CudaRecords.zeros(stream, type, length));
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
    return make(() -> CudaRecords.of(stream, values));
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
