package cudajvm.algorithms;

import cudajvm.CudaBytes;
import cudajvm.CudaDevice;
import cudajvm.CudaDoubles;
import cudajvm.CudaException;
import cudajvm.CudaFloats;
import cudajvm.CudaInts;
import cudajvm.CudaLongs;
import cudajvm.CudaNumbers;
import cudajvm.CudaStream;
import cudajvm.internal.memory.Peers;
import cudajvm.internal.queue.BlockingCall;
import java.util.NoSuchElementException;
import java.util.function.BiFunction;
import java.util.function.Consumer;

/**
 * Reductions, scans, sorting and selection for buffers of int, long, float and double, of any
 * length. Any thread may use it. It needs only the driver.
 *
 * <p>The calls go on the default stream, or on the one given to {@link #on}. Those that return
 * nothing are ordered like kernels, and can be captured. Those that return a number come after all
 * earlier work on their buffers, on any stream. Their temporary memory comes from the device's
 * pool, or in a capture from allocation nodes.
 *
 * <pre>{@code
 * try (CudaAlgorithms algorithms = CudaAlgorithms.load(gpu);
 *     CudaFloats keys = CudaFloats.of(gpu, values)) {
 *   algorithms.sort(keys);
 *   float sumOfSmallest = algorithms.sum(keys.slice(0, 10));
 * }
 * }</pre>
 *
 * @since 0.2.0
 */
public final class CudaAlgorithms implements AutoCloseable {
  private final Kernels kernels;
  private final CudaStream stream;
  private final boolean isOwner;

  private CudaAlgorithms(Kernels kernels, CudaStream stream, boolean isOwner) {
    this.kernels = kernels;
    this.stream = stream;
    this.isOwner = isOwner;
  }

  /**
   * Loads the code onto a device. That waits for the device's queued work, so do it once, before
   * serving. The caller closes the result.
   *
   * @throws CudaException if there is no code for the GPU
   * @throws IllegalStateException if this thread is capturing a graph
   */
  public static CudaAlgorithms load(CudaDevice device) {
    return new CudaAlgorithms(new Kernels(device), device.getDefaultStream(), true);
  }

  /**
   * A view whose calls go on a stream. It owns nothing, and needs no closing.
   *
   * @throws IllegalArgumentException if the stream is on another device
   */
  public CudaAlgorithms on(CudaStream other) {
    int device = stream.getDevice().getOrdinal();
    if (other.getDevice().getOrdinal() != device) {
      throw new IllegalArgumentException(
          "The stream is on device %s, but the algorithms are on device %s"
              .formatted(other.getDevice().getOrdinal(), device));
    }
    return new CudaAlgorithms(kernels, other, false);
  }

  /** Refuses what a later launch would, before a call has allocated or queued anything. */
  private Kernels admit(CudaNumbers<?, ?, ?>... operands) {
    kernels.requireOpen();
    Peers.requireReachable(stream, operands);
    return kernels;
  }

  private Reducer reducer(CudaNumbers<?, ?, ?>... operands) {
    return new Reducer(admit(operands), stream);
  }

  /** Has a call write one number, and returns that in an array. */
  private <A, B extends CudaNumbers<A, ?, B>> A fetch(
      BiFunction<CudaStream, Long, B> allocate,
      Consumer<B> call,
      CudaNumbers<?, ?, ?>... operands) {
    admit(operands);
    BlockingCall.begin(stream, operands);
    try (B result = allocate.apply(stream, 1L)) {
      call.accept(result);
      return result.on(stream).toArray();
    }
  }

  /**
   * Blocks until it has the sum, which is 0 for no values. It is computed in long.
   *
   * @throws IllegalArgumentException if a buffer is out of reach of this device
   * @throws IllegalStateException if a buffer, the stream or the code is closed, or this thread is
   *     capturing a graph
   */
  public long sum(CudaInts values) {
    return fetch(CudaLongs::allocate, result -> sum(values, result), values)[0];
  }

  /**
   * Blocks until it has the sum, which is 0 for no values. It wraps around on overflow, as in Java.
   *
   * @throws IllegalArgumentException if a buffer is out of reach of this device
   * @throws IllegalStateException if a buffer, the stream or the code is closed, or this thread is
   *     capturing a graph
   */
  public long sum(CudaLongs values) {
    return fetch(CudaLongs::allocate, result -> sum(values, result), values)[0];
  }

  /**
   * Blocks until it has the sum, which is 0 for no values. It is the same on every run.
   *
   * @throws IllegalArgumentException if a buffer is out of reach of this device
   * @throws IllegalStateException if a buffer, the stream or the code is closed, or this thread is
   *     capturing a graph
   */
  public float sum(CudaFloats values) {
    return fetch(CudaFloats::allocate, result -> sum(values, result), values)[0];
  }

  /**
   * Blocks until it has the sum, which is 0 for no values. It is the same on every run.
   *
   * @throws IllegalArgumentException if a buffer is out of reach of this device
   * @throws IllegalStateException if a buffer, the stream or the code is closed, or this thread is
   *     capturing a graph
   */
  public double sum(CudaDoubles values) {
    return fetch(CudaDoubles::allocate, result -> sum(values, result), values)[0];
  }

  /**
   * Queues the sum of ints, computed in long, into device memory, and does not wait for it. It is 0
   * for no values.
   *
   * @param result a buffer of one element
   * @throws IllegalArgumentException if the result has another length or overlaps the values, or a
   *     buffer is out of reach of this device
   * @throws IllegalStateException if a buffer, the stream or the code is closed
   * @since 0.3.0
   */
  public void sum(CudaInts values, CudaLongs result) {
    reducer(values, result).sum(values, result);
  }

  /**
   * Queues the sum into device memory, and does not wait for it. It is the same on every run, and 0
   * for no values. Integers wrap around on overflow.
   *
   * @param result a buffer of one element
   * @throws IllegalArgumentException if the type is not int, long, float or double, the result has
   *     another length or overlaps the values, or a buffer is out of reach of this device
   * @throws IllegalStateException if a buffer, the stream or the code is closed
   */
  public <B extends CudaNumbers<?, ?, B>> void sum(B values, B result) {
    reducer(values, result).sum(values, result);
  }

  /**
   * Blocks until it has the smallest value.
   *
   * @throws NoSuchElementException if there are no values
   * @throws IllegalArgumentException if a buffer is out of reach of this device
   * @throws IllegalStateException if a buffer, the stream or the code is closed, or this thread is
   *     capturing a graph
   */
  public int min(CudaInts values) {
    return fetch(CudaInts::allocate, result -> min(values, result), values)[0];
  }

  /**
   * Blocks until it has the smallest value.
   *
   * @throws NoSuchElementException if there are no values
   * @throws IllegalArgumentException if a buffer is out of reach of this device
   * @throws IllegalStateException if a buffer, the stream or the code is closed, or this thread is
   *     capturing a graph
   */
  public long min(CudaLongs values) {
    return fetch(CudaLongs::allocate, result -> min(values, result), values)[0];
  }

  /**
   * Blocks until it has the smallest value. As with {@code Math.min}, any NaN wins, and -0.0 is
   * less than 0.0.
   *
   * @throws NoSuchElementException if there are no values
   * @throws IllegalArgumentException if a buffer is out of reach of this device
   * @throws IllegalStateException if a buffer, the stream or the code is closed, or this thread is
   *     capturing a graph
   */
  public float min(CudaFloats values) {
    return fetch(CudaFloats::allocate, result -> min(values, result), values)[0];
  }

  /**
   * Blocks until it has the smallest value. As with {@code Math.min}, any NaN wins, and -0.0 is
   * less than 0.0.
   *
   * @throws NoSuchElementException if there are no values
   * @throws IllegalArgumentException if a buffer is out of reach of this device
   * @throws IllegalStateException if a buffer, the stream or the code is closed, or this thread is
   *     capturing a graph
   */
  public double min(CudaDoubles values) {
    return fetch(CudaDoubles::allocate, result -> min(values, result), values)[0];
  }

  /**
   * Queues the smallest value into device memory, and does not wait for it. As with {@code
   * Math.min}, any NaN wins, and -0.0 is less than 0.0.
   *
   * @param result a buffer of one element
   * @throws NoSuchElementException if there are no values
   * @throws IllegalArgumentException if the type is not int, long, float or double, the result has
   *     another length or overlaps the values, or a buffer is out of reach of this device
   * @throws IllegalStateException if a buffer, the stream or the code is closed
   */
  public <B extends CudaNumbers<?, ?, B>> void min(B values, B result) {
    reducer(values, result).find(values, /* wantsMin= */ true, result, null);
  }

  /**
   * Blocks until it has the first index of the smallest value. As with {@code Math.min}, any NaN
   * wins, and -0.0 is less than 0.0.
   *
   * @throws NoSuchElementException if there are no values
   * @throws IllegalArgumentException if the type is not int, long, float or double, or a buffer is
   *     out of reach of this device
   * @throws IllegalStateException if a buffer, the stream or the code is closed, or this thread is
   *     capturing a graph
   */
  public long argmin(CudaNumbers<?, ?, ?> values) {
    return fetch(CudaLongs::allocate, result -> argmin(values, result), values)[0];
  }

  /**
   * Queues the first index of the smallest value into device memory, and does not wait for it. As
   * with {@code Math.min}, any NaN wins, and -0.0 is less than 0.0.
   *
   * @param result a buffer of one element
   * @throws NoSuchElementException if there are no values
   * @throws IllegalArgumentException if the type is not int, long, float or double, the result has
   *     another length or overlaps the values, or a buffer is out of reach of this device
   * @throws IllegalStateException if a buffer, the stream or the code is closed
   */
  public void argmin(CudaNumbers<?, ?, ?> values, CudaLongs result) {
    reducer(values, result).find(values, /* wantsMin= */ true, null, result);
  }

  /**
   * Blocks until it has the largest value.
   *
   * @throws NoSuchElementException if there are no values
   * @throws IllegalArgumentException if a buffer is out of reach of this device
   * @throws IllegalStateException if a buffer, the stream or the code is closed, or this thread is
   *     capturing a graph
   */
  public int max(CudaInts values) {
    return fetch(CudaInts::allocate, result -> max(values, result), values)[0];
  }

  /**
   * Blocks until it has the largest value.
   *
   * @throws NoSuchElementException if there are no values
   * @throws IllegalArgumentException if a buffer is out of reach of this device
   * @throws IllegalStateException if a buffer, the stream or the code is closed, or this thread is
   *     capturing a graph
   */
  public long max(CudaLongs values) {
    return fetch(CudaLongs::allocate, result -> max(values, result), values)[0];
  }

  /**
   * Blocks until it has the largest value. As with {@code Math.max}, any NaN wins, and -0.0 is less
   * than 0.0.
   *
   * @throws NoSuchElementException if there are no values
   * @throws IllegalArgumentException if a buffer is out of reach of this device
   * @throws IllegalStateException if a buffer, the stream or the code is closed, or this thread is
   *     capturing a graph
   */
  public float max(CudaFloats values) {
    return fetch(CudaFloats::allocate, result -> max(values, result), values)[0];
  }

  /**
   * Blocks until it has the largest value. As with {@code Math.max}, any NaN wins, and -0.0 is less
   * than 0.0.
   *
   * @throws NoSuchElementException if there are no values
   * @throws IllegalArgumentException if a buffer is out of reach of this device
   * @throws IllegalStateException if a buffer, the stream or the code is closed, or this thread is
   *     capturing a graph
   */
  public double max(CudaDoubles values) {
    return fetch(CudaDoubles::allocate, result -> max(values, result), values)[0];
  }

  /**
   * Queues the largest value into device memory, and does not wait for it. As with {@code
   * Math.max}, any NaN wins, and -0.0 is less than 0.0.
   *
   * @param result a buffer of one element
   * @throws NoSuchElementException if there are no values
   * @throws IllegalArgumentException if the type is not int, long, float or double, the result has
   *     another length or overlaps the values, or a buffer is out of reach of this device
   * @throws IllegalStateException if a buffer, the stream or the code is closed
   */
  public <B extends CudaNumbers<?, ?, B>> void max(B values, B result) {
    reducer(values, result).find(values, /* wantsMin= */ false, result, null);
  }

  /**
   * Blocks until it has the first index of the largest value. As with {@code Math.max}, any NaN
   * wins, and -0.0 is less than 0.0.
   *
   * @throws NoSuchElementException if there are no values
   * @throws IllegalArgumentException if the type is not int, long, float or double, or a buffer is
   *     out of reach of this device
   * @throws IllegalStateException if a buffer, the stream or the code is closed, or this thread is
   *     capturing a graph
   */
  public long argmax(CudaNumbers<?, ?, ?> values) {
    return fetch(CudaLongs::allocate, result -> argmax(values, result), values)[0];
  }

  /**
   * Queues the first index of the largest value into device memory, and does not wait for it. As
   * with {@code Math.max}, any NaN wins, and -0.0 is less than 0.0.
   *
   * @param result a buffer of one element
   * @throws NoSuchElementException if there are no values
   * @throws IllegalArgumentException if the type is not int, long, float or double, the result has
   *     another length or overlaps the values, or a buffer is out of reach of this device
   * @throws IllegalStateException if a buffer, the stream or the code is closed
   */
  public void argmax(CudaNumbers<?, ?, ?> values, CudaLongs result) {
    reducer(values, result).find(values, /* wantsMin= */ false, null, result);
  }

  /**
   * Queues the running sums, and does not wait for them. Each result is the sum of the values up to
   * and including its own. They are the same on every run, and integers wrap around on overflow.
   *
   * @param results as long as the values, or the values themselves
   * @throws IllegalArgumentException if the type is not int, long, float or double, the lengths
   *     differ, the two overlap in part, or a buffer is out of reach of this device
   * @throws IllegalStateException if a buffer, the stream or the code is closed
   */
  public <B extends CudaNumbers<?, ?, B>> void inclusiveScan(B values, B results) {
    reducer(values, results).scan(values, results, /* isInclusive= */ true);
  }

  /**
   * Queues the running sums, and does not wait for them. Each result is the sum of the values
   * before its own, so the first is 0. They are the same on every run, and integers wrap around on
   * overflow.
   *
   * @param results as long as the values, or the values themselves
   * @throws IllegalArgumentException if the type is not int, long, float or double, the lengths
   *     differ, the two overlap in part, or a buffer is out of reach of this device
   * @throws IllegalStateException if a buffer, the stream or the code is closed
   */
  public <B extends CudaNumbers<?, ?, B>> void exclusiveScan(B values, B results) {
    reducer(values, results).scan(values, results, /* isInclusive= */ false);
  }

  /**
   * Queues sorting in place, and does not wait for it. The order is that of {@code Arrays.sort}:
   * -0.0 comes before 0.0, and NaN last.
   *
   * @throws IllegalArgumentException if the type is not int, long, float or double, or a buffer is
   *     out of reach of this device
   * @throws IllegalStateException if a buffer, the stream or the code is closed
   * @throws CudaException if the device has no memory for a second copy of the keys
   */
  public void sort(CudaNumbers<?, ?, ?> keys) {
    new Sorter(admit(keys), stream).sort(keys);
  }

  /**
   * Queues sorting keys in place, each with its value, and does not wait for it. Equal keys keep
   * their order. The order is that of {@code Arrays.sort}: -0.0 comes before 0.0, and NaN last.
   *
   * @throws IllegalArgumentException if a type is not int, long, float or double, the lengths
   *     differ, the two overlap, or a buffer is out of reach of this device
   * @throws IllegalStateException if a buffer, the stream or the code is closed
   * @throws CudaException if the device has no memory for a second copy of both
   */
  public void sortPairs(CudaNumbers<?, ?, ?> keys, CudaNumbers<?, ?, ?> values) {
    new Sorter(admit(keys, values), stream).sortPairs(keys, values);
  }

  /**
   * Queues writing the indices of the keys in their sorted order, and does not wait for it. The
   * keys stay as they are, and equal ones keep their order. The order is that of {@code
   * Arrays.sort}: -0.0 comes before 0.0, and NaN last.
   *
   * @throws IllegalArgumentException if the type is not int, long, float or double, the lengths
   *     differ or are over 2^31, the two overlap, or a buffer is out of reach of this device
   * @throws IllegalStateException if a buffer, the stream or the code is closed
   * @throws CudaException if the device has no memory for two more copies of the keys, and one of
   *     the indices
   */
  public void argsort(CudaNumbers<?, ?, ?> keys, CudaInts indices) {
    new Sorter(admit(keys, indices), stream).argsort(keys, indices);
  }

  /**
   * Queues writing the indices of the keys in their sorted order, and does not wait for it. The
   * keys stay as they are, and equal ones keep their order. The order is that of {@code
   * Arrays.sort}: -0.0 comes before 0.0, and NaN last.
   *
   * @throws IllegalArgumentException if the type is not int, long, float or double, the lengths
   *     differ, the two overlap, or a buffer is out of reach of this device
   * @throws IllegalStateException if a buffer, the stream or the code is closed
   * @throws CudaException if the device has no memory for two more copies of the keys, and one of
   *     the indices
   */
  public void argsort(CudaNumbers<?, ?, ?> keys, CudaLongs indices) {
    new Sorter(admit(keys, indices), stream).argsort(keys, indices);
  }

  /**
   * Queues finding the k largest values of each row, and does not wait for it. Each row's come with
   * the largest first, and equal ones by their column. NaN is larger than any number, and 0.0 than
   * -0.0.
   *
   * @param values whole rows, one after another; at most 2^31 - 1 of them
   * @param columns the length of a row
   * @param k at most the columns, and at most 1024
   * @param results gets k values for each row
   * @param indices gets the column of each of those
   * @throws IllegalArgumentException if the type is not int, long, float or double, a length or k
   *     does not fit, two buffers overlap, or a buffer is out of reach of this device
   * @throws IllegalStateException if a buffer, the stream or the code is closed
   */
  public <B extends CudaNumbers<?, ?, B>> void topK(
      B values, int columns, int k, B results, CudaInts indices) {
    new Selector(admit(values, results, indices), stream)
        .topK(values, columns, k, /* wantsMin= */ false, results, indices);
  }

  /**
   * Queues finding the k smallest values of each row, and does not wait for it. Each row's come
   * with the smallest first, and equal ones by their column. NaN is larger than any number, and 0.0
   * than -0.0.
   *
   * @param values whole rows, one after another; at most 2^31 - 1 of them
   * @param columns the length of a row
   * @param k at most the columns, and at most 1024
   * @param results gets k values for each row
   * @param indices gets the column of each of those
   * @throws IllegalArgumentException if the type is not int, long, float or double, a length or k
   *     does not fit, two buffers overlap, or a buffer is out of reach of this device
   * @throws IllegalStateException if a buffer, the stream or the code is closed
   */
  public <B extends CudaNumbers<?, ?, B>> void bottomK(
      B values, int columns, int k, B results, CudaInts indices) {
    new Selector(admit(values, results, indices), stream)
        .topK(values, columns, k, /* wantsMin= */ true, results, indices);
  }

  /**
   * Copies the values whose flag is not 0 to the start of the results, in their order. It blocks
   * until it knows how many there are.
   *
   * @param flags one for each value
   * @param results of any length. Values for which it has no room are counted, but not written
   * @return the number of flags that are not 0
   * @throws IllegalArgumentException if the type is not int, long, float or double, a length does
   *     not fit, an output overlaps another buffer, or a buffer is out of reach of this device
   * @throws IllegalStateException if a buffer, the stream or the code is closed, or this thread is
   *     capturing a graph
   */
  public <B extends CudaNumbers<?, ?, B>> long compact(B values, CudaBytes flags, B results) {
    return fetch(
        CudaLongs::allocate,
        count -> compact(values, flags, results, count),
        values,
        flags,
        results)[0];
  }

  /**
   * Queues copying the values whose flag is not 0 to the start of the results, in their order, and
   * does not wait for it.
   *
   * @param flags one for each value
   * @param results of any length. Values for which it has no room are counted, but not written
   * @param count one element, which gets the number of flags that are not 0
   * @throws IllegalArgumentException if the type is not int, long, float or double, a length does
   *     not fit, an output overlaps another buffer, or a buffer is out of reach of this device
   * @throws IllegalStateException if a buffer, the stream or the code is closed
   */
  public <B extends CudaNumbers<?, ?, B>> void compact(
      B values, CudaBytes flags, B results, CudaLongs count) {
    new Selector(admit(values, flags, results, count), stream)
        .compact(values, flags, results, count);
  }

  /**
   * Unloads the code without waiting. Queued work still runs. A graph keeps what it has captured.
   * Closing a view, or closing again, does nothing.
   */
  @Override
  public void close() {
    if (isOwner) {
      kernels.close();
    }
  }
}
