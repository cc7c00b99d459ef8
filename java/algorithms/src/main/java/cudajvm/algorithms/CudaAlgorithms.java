package cudajvm.algorithms;

import cudajvm.CudaBfloat16s;
import cudajvm.CudaBytes;
import cudajvm.CudaDevice;
import cudajvm.CudaDoubles;
import cudajvm.CudaException;
import cudajvm.CudaFloats;
import cudajvm.CudaHalves;
import cudajvm.CudaInts;
import cudajvm.CudaLongs;
import cudajvm.CudaNumbers;
import cudajvm.CudaStream;
import cudajvm.blas.CudaMatrix;
import cudajvm.internal.runtime.FailureTable;
import cudajvm.internal.types.ElementType;
import java.util.NoSuchElementException;
import java.util.Objects;
import java.util.function.BiFunction;
import java.util.function.Consumer;

/**
 * Reductions, scans, sorting, selection and grouping for buffers of int, long, float, double, half
 * and bfloat16, of any length. Any thread may use it. It needs only the driver.
 *
 * <p>The calls go on the default stream, or on the one given to {@link #on}. Those that return
 * nothing are ordered like kernels, and can be captured. Those that return a number come after all
 * earlier work on their buffers, on any stream. Their temporary memory comes from the device's
 * pool, or in a capture from the workspaces that graphs share.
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
  private final Place place;
  private final boolean isOwner;

  private CudaAlgorithms(Place place, boolean isOwner) {
    this.place = place;
    this.isOwner = isOwner;
  }

  /**
   * The algorithms for a device. It does not block. Each loads its code when it is first used,
   * which waits for the device's queued work, and throws {@link CudaException} if there is none for
   * the GPU. The caller closes the result.
   */
  public static CudaAlgorithms load(CudaDevice device) {
    return new CudaAlgorithms(new Place(new Kernels(device), device.getDefaultStream()), true);
  }

  /**
   * A view whose calls go on a stream. It owns nothing, and needs no closing.
   *
   * @throws IllegalArgumentException if the stream is on another device
   */
  public CudaAlgorithms on(CudaStream other) {
    int device = place.stream().getDevice().getOrdinal();
    if (other.getDevice().getOrdinal() != device) {
      throw new IllegalArgumentException(
          "The stream is on device %s, but the algorithms are on device %s"
              .formatted(other.getDevice().getOrdinal(), device));
    }
    return new CudaAlgorithms(new Place(place.kernels(), other), false);
  }

  /**
   * Loads the code of all algorithms for all types now. Otherwise each is loaded at its first use,
   * which holds up all streams until the running kernels have ended. It blocks until the device's
   * queued work is done.
   *
   * @return this
   * @throws IllegalStateException if the algorithms are closed
   */
  public CudaAlgorithms warmUp() {
    place.admit().kernels().loadAll();
    FailureTable.of(place.stream().getDevice().getOrdinal());
    return this;
  }

  private Reducer reducer(CudaNumbers<?, ?, ?>... operands) {
    return new Reducer(place.admit(operands));
  }

  /** Has a call write one number, and returns that in an array. */
  private <A, B extends CudaNumbers<A, ?, B>> A fetch(
      BiFunction<CudaStream, Long, B> allocate,
      Consumer<B> call,
      CudaNumbers<?, ?, ?>... operands) {
    return place.fetch(stream -> allocate.apply(stream, 1L), call, operands);
  }

  @SuppressWarnings("unchecked") // The result is allocated with the values' type.
  private float fetchExtreme(CudaNumbers<float[], ?, ?> values, boolean wantsMin) {
    ElementType type = Operands.typeOf(values);
    return place
        .fetch(
            stream -> (CudaNumbers<float[], ?, ?>) place.allocate(type, 1),
            result -> reducer(values).find(values, wantsMin, result, null),
            values)[0];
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
  public float sum(CudaNumbers<float[], ?, ?> values) {
    return fetch(CudaFloats::allocate, result -> reducer(values).sum(values, result), values)[0];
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
   * Queues the sum of halves, computed in float, into device memory, and does not wait for it. It
   * is the same on every run, and 0 for no values.
   *
   * @param result a buffer of one element
   * @throws IllegalArgumentException if the result has another length or overlaps the values, or a
   *     buffer is out of reach of this device
   * @throws IllegalStateException if a buffer, the stream or the code is closed
   * @since 0.3.0
   */
  public void sum(CudaHalves values, CudaFloats result) {
    reducer(values, result).sum(values, result);
  }

  /**
   * Queues the sum of bfloat16s, computed in float, into device memory, and does not wait for it.
   * It is the same on every run, and 0 for no values.
   *
   * @param result a buffer of one element
   * @throws IllegalArgumentException if the result has another length or overlaps the values, or a
   *     buffer is out of reach of this device
   * @throws IllegalStateException if a buffer, the stream or the code is closed
   * @since 0.3.0
   */
  public void sum(CudaBfloat16s values, CudaFloats result) {
    reducer(values, result).sum(values, result);
  }

  /**
   * Queues the sum into device memory, and does not wait for it. It is the same on every run, and 0
   * for no values. Integers wrap around on overflow.
   *
   * @param result a buffer of one element
   * @throws IllegalArgumentException if the type is byte or short, the result has another length or
   *     overlaps the values, or a buffer is out of reach of this device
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
  public float min(CudaNumbers<float[], ?, ?> values) {
    return fetchExtreme(values, /* wantsMin= */ true);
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
   * @throws IllegalArgumentException if the type is byte or short, the result has another length or
   *     overlaps the values, or a buffer is out of reach of this device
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
   * @throws IllegalArgumentException if the type is byte or short, or a buffer is out of reach of
   *     this device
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
   * @throws IllegalArgumentException if the type is byte or short, the result has another length or
   *     overlaps the values, or a buffer is out of reach of this device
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
  public float max(CudaNumbers<float[], ?, ?> values) {
    return fetchExtreme(values, /* wantsMin= */ false);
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
   * @throws IllegalArgumentException if the type is byte or short, the result has another length or
   *     overlaps the values, or a buffer is out of reach of this device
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
   * @throws IllegalArgumentException if the type is byte or short, or a buffer is out of reach of
   *     this device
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
   * @throws IllegalArgumentException if the type is byte or short, the result has another length or
   *     overlaps the values, or a buffer is out of reach of this device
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
   * @throws IllegalArgumentException if the type is byte or short, the lengths differ, the two
   *     overlap in part, or a buffer is out of reach of this device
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
   * @throws IllegalArgumentException if the type is byte or short, the lengths differ, the two
   *     overlap in part, or a buffer is out of reach of this device
   * @throws IllegalStateException if a buffer, the stream or the code is closed
   */
  public <B extends CudaNumbers<?, ?, B>> void exclusiveScan(B values, B results) {
    reducer(values, results).scan(values, results, /* isInclusive= */ false);
  }

  /**
   * Queues sorting in place, and does not wait for it. The order is that of {@code Arrays.sort}:
   * -0.0 comes before 0.0, and NaN last.
   *
   * @throws IllegalArgumentException if the type is byte or short, or a buffer is out of reach of
   *     this device
   * @throws IllegalStateException if a buffer, the stream or the code is closed
   * @throws CudaException if the device has no memory for a second copy of the keys
   */
  public void sort(CudaNumbers<?, ?, ?> keys) {
    new Sorter(place.admit(keys)).sort(keys);
  }

  /**
   * Queues sorting keys in place, each with its value, and does not wait for it. Equal keys keep
   * their order. The order is that of {@code Arrays.sort}: -0.0 comes before 0.0, and NaN last.
   *
   * @throws IllegalArgumentException if a type is byte or short, the lengths differ, the two
   *     overlap, or a buffer is out of reach of this device
   * @throws IllegalStateException if a buffer, the stream or the code is closed
   * @throws CudaException if the device has no memory for a second copy of both
   */
  public void sortPairs(CudaNumbers<?, ?, ?> keys, CudaNumbers<?, ?, ?> values) {
    new Sorter(place.admit(keys, values)).sortPairs(keys, values);
  }

  /**
   * Queues writing the indices of the keys in their sorted order, and does not wait for it. The
   * keys stay as they are, and equal ones keep their order. The order is that of {@code
   * Arrays.sort}: -0.0 comes before 0.0, and NaN last.
   *
   * @throws IllegalArgumentException if the type is byte or short, the lengths differ or are over
   *     2^31, the two overlap, or a buffer is out of reach of this device
   * @throws IllegalStateException if a buffer, the stream or the code is closed
   * @throws CudaException if the device has no memory for two more copies of the keys, and one of
   *     the indices
   */
  public void argsort(CudaNumbers<?, ?, ?> keys, CudaInts indices) {
    new Sorter(place.admit(keys, indices)).argsort(keys, indices);
  }

  /**
   * Queues writing the indices of the keys in their sorted order, and does not wait for it. The
   * keys stay as they are, and equal ones keep their order. The order is that of {@code
   * Arrays.sort}: -0.0 comes before 0.0, and NaN last.
   *
   * @throws IllegalArgumentException if the type is byte or short, the lengths differ, the two
   *     overlap, or a buffer is out of reach of this device
   * @throws IllegalStateException if a buffer, the stream or the code is closed
   * @throws CudaException if the device has no memory for two more copies of the keys, and one of
   *     the indices
   */
  public void argsort(CudaNumbers<?, ?, ?> keys, CudaLongs indices) {
    new Sorter(place.admit(keys, indices)).argsort(keys, indices);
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
   * @throws IllegalArgumentException if the type is byte or short, a length or k does not fit, two
   *     buffers overlap, or a buffer is out of reach of this device
   * @throws IllegalStateException if a buffer, the stream or the code is closed
   */
  public <B extends CudaNumbers<?, ?, B>> void topK(
      B values, int columns, int k, B results, CudaInts indices) {
    new Selector(place.admit(values, results, indices))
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
   * @throws IllegalArgumentException if the type is byte or short, a length or k does not fit, two
   *     buffers overlap, or a buffer is out of reach of this device
   * @throws IllegalStateException if a buffer, the stream or the code is closed
   */
  public <B extends CudaNumbers<?, ?, B>> void bottomK(
      B values, int columns, int k, B results, CudaInts indices) {
    new Selector(place.admit(values, results, indices))
        .topK(values, columns, k, /* wantsMin= */ true, results, indices);
  }

  /**
   * Copies the values whose flag is not 0 to the start of the results, in their order. It blocks
   * until it knows how many there are.
   *
   * @param flags one for each value
   * @param results of any length. Values for which it has no room are counted, but not written
   * @return the number of flags that are not 0
   * @throws IllegalArgumentException if the type is byte or short, a length does not fit, an output
   *     overlaps another buffer, or a buffer is out of reach of this device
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
   * @throws IllegalArgumentException if the type is byte or short, a length does not fit, an output
   *     overlaps another buffer, or a buffer is out of reach of this device
   * @throws IllegalStateException if a buffer, the stream or the code is closed
   */
  public <B extends CudaNumbers<?, ?, B>> void compact(
      B values, CudaBytes flags, B results, CudaLongs count) {
    new Selector(place.admit(values, flags, results, count)).compact(values, flags, results, count);
  }

  /**
   * Queues {@code results[i] = values[indices[i]]} for each index, and does not wait for it. If an
   * index is out of bounds, the next wait or read throws {@link IndexOutOfBoundsException} for the
   * first such one. The others are gathered all the same.
   *
   * @param values may be bytes or shorts too
   * @param indices are integers of any width
   * @param results has one element for each index
   * @throws IllegalArgumentException if a length or type does not fit, the results overlap another
   *     buffer, or a buffer is out of reach of this device
   * @throws IllegalStateException if a buffer, the stream or the code is closed
   * @since 0.3.0
   */
  public <B extends CudaNumbers<?, ?, B>> void gather(
      B values, CudaNumbers<?, ?, ?> indices, B results) {
    new Indexer(place.admit(values, indices, results)).gather(values, indices, results);
  }

  /**
   * Queues {@code results[indices[i]] = values[i]} for each index, and does not wait for it. Where
   * an index repeats, the last value stays, as in a loop. If an index is out of bounds, the next
   * wait or read throws {@link IndexOutOfBoundsException} for the first such one. The others are
   * scattered all the same.
   *
   * @param values has one element for each index, and may be bytes or shorts too
   * @param indices are integers of any width
   * @throws IllegalArgumentException if a length or type does not fit, the results overlap another
   *     buffer, or a buffer is out of reach of this device
   * @throws CudaException if the device has no memory for up to 32 bytes for each index
   * @throws IllegalStateException if a buffer, the stream or the code is closed
   * @since 0.3.0
   */
  public <B extends CudaNumbers<?, ?, B>> void scatter(
      B values, CudaNumbers<?, ?, ?> indices, B results) {
    new Indexer(place.admit(values, indices, results)).scatter(values, indices, results);
  }

  /**
   * Writes the distinct values in the order of {@code Arrays.sort}, and how often each occurs. It
   * blocks until it knows how many there are. All NaNs count as one value, and -0.0 and 0.0 as two.
   *
   * @param results of any length. Values for which it has no room are only counted
   * @param counts as long as the results
   * @return the number of distinct values
   * @throws IllegalArgumentException if the type is byte or short, a length does not fit, an output
   *     overlaps another buffer, or a buffer is out of reach of this device
   * @throws CudaException if the device has no memory for two more copies of the values
   * @throws IllegalStateException if a buffer, the stream or the code is closed, or this thread is
   *     capturing a graph
   * @since 0.3.0
   */
  public <B extends CudaNumbers<?, ?, B>> long unique(B values, B results, CudaLongs counts) {
    return fetch(
        CudaLongs::allocate,
        total -> unique(values, results, counts, total),
        values,
        results,
        counts)[0];
  }

  /**
   * Queues writing the distinct values in the order of {@code Arrays.sort}, and how often each
   * occurs, and does not wait for it. All NaNs count as one value, and -0.0 and 0.0 as two.
   *
   * @param results of any length. Values for which it has no room are only counted
   * @param counts as long as the results
   * @param total one element, which gets the number of distinct values
   * @throws IllegalArgumentException if the type is byte or short, a length does not fit, an output
   *     overlaps another buffer, or a buffer is out of reach of this device
   * @throws CudaException if the device has no memory for two more copies of the values
   * @throws IllegalStateException if a buffer, the stream or the code is closed
   * @since 0.3.0
   */
  public <B extends CudaNumbers<?, ?, B>> void unique(
      B values, B results, CudaLongs counts, CudaLongs total) {
    new Ranker(place.admit(values, results, counts, total)).unique(values, results, counts, total);
  }

  /**
   * Blocks until it has grouped rows by their keys, which may be any numbers. All NaNs make one
   * group, and -0.0 and 0.0 two. The keys may then be changed or closed. The caller closes the
   * result, which has 4 bytes for each row.
   *
   * @throws IllegalArgumentException if the type is byte or short, there are 2^31 or more distinct
   *     keys, or the buffer is out of reach of this device
   * @throws CudaException if the device has no memory for three more copies of the keys
   * @throws IllegalStateException if a buffer, the stream or the code is closed, or this thread is
   *     capturing a graph
   * @since 0.3.0
   */
  public <K extends CudaNumbers<?, ?, K>> CudaGroups<K> groupBy(K keys) {
    return CudaGroups.found(place.admit(keys), keys);
  }

  /**
   * Groups rows whose keys are the numbers of their groups, from 0 to below the count. That needs
   * no sorting, so it does not block. The result owns nothing, and reads the keys at each call.
   *
   * @param keys are integers of any width
   * @throws IllegalArgumentException if the keys are no integers or out of reach of this device, or
   *     the count is negative
   * @throws IllegalStateException if a buffer, the stream or the code is closed
   * @since 0.3.0
   */
  public <K extends CudaNumbers<?, ?, K>> CudaGroups<K> groupBy(K keys, int count) {
    return CudaGroups.numbered(place.admit(keys), keys, count);
  }

  /**
   * Blocks until it has counted the values in bins of one width. Bin {@code i} begins at {@code low
   * + i * ((high - low) / bins)}, and the last one includes {@code high}. Values outside, and NaN,
   * are in none.
   *
   * @throws IllegalArgumentException if the type is byte or short, there are no bins, the range is
   *     empty or infinite, or the buffer is out of reach of this device
   * @throws IllegalStateException if a buffer, the stream or the code is closed, or this thread is
   *     capturing a graph
   * @since 0.3.0
   */
  public long[] histogram(CudaNumbers<?, ?, ?> values, double low, double high, int bins) {
    Grouper.requireBins(bins);
    return place.fetch(
        stream -> CudaLongs.allocate(stream, bins),
        counts -> histogram(values, low, high, counts),
        values);
  }

  /**
   * Queues counting the values in bins of one width, and does not wait for it. Bin {@code i} begins
   * at {@code low + i * ((high - low) / bins)}, and the last one includes {@code high}. Values
   * outside, and NaN, are in none.
   *
   * @param counts has one element for each bin
   * @throws IllegalArgumentException if the type is byte or short, there are no bins, the range is
   *     empty or infinite, the two overlap, or a buffer is out of reach of this device
   * @throws IllegalStateException if a buffer, the stream or the code is closed
   * @since 0.3.0
   */
  public void histogram(CudaNumbers<?, ?, ?> values, double low, double high, CudaLongs counts) {
    Grouper.ofBins(place.admit(values, counts), values, counts).countInEqualBins(low, high, counts);
  }

  /**
   * Queues counting the values between edges, and does not wait for it. A bin includes its lower
   * edge, and the last one its upper edge too. Values outside, and NaN, are in none. If the edges
   * fall or have a NaN, the next wait or read throws {@link IllegalArgumentException}.
   *
   * @param edges has one element more than the counts
   * @throws IllegalArgumentException if the type is byte or short, there are no bins, a length does
   *     not fit, the counts overlap another buffer, or a buffer is out of reach of this device
   * @throws IllegalStateException if a buffer, the stream or the code is closed
   * @since 0.3.0
   */
  public void histogram(CudaNumbers<?, ?, ?> values, CudaDoubles edges, CudaLongs counts) {
    Grouper.ofBins(place.admit(values, edges, counts), values, counts).countBetween(edges, counts);
  }

  /**
   * Blocks until it has a quantile for each probability. That is the sorted values' element at
   * {@code probability * (length - 1)}, interpolated linearly, as NumPy and R do by default. It is
   * NaN if any value is.
   *
   * @param probabilities each from 0 to 1
   * @throws NoSuchElementException if there are no values
   * @throws IllegalArgumentException if the type is byte or short, a probability is outside its
   *     range, or the buffer is out of reach of this device
   * @throws CudaException if the device has no memory for two more copies of the values
   * @throws IllegalStateException if a buffer, the stream or the code is closed, or this thread is
   *     capturing a graph
   * @since 0.3.0
   */
  public double[] quantiles(CudaNumbers<?, ?, ?> values, double... probabilities) {
    return place.fetch(
        stream -> CudaDoubles.allocate(stream, probabilities.length),
        results -> {
          try (CudaDoubles wanted = CudaDoubles.of(place.stream(), probabilities)) {
            quantiles(values, wanted, results);
          }
        },
        values);
  }

  /**
   * Queues a quantile for each probability into device memory, and does not wait for it. That is
   * the sorted values' element at {@code probability * (length - 1)}, interpolated linearly. It is
   * NaN if any value is. If a probability is not from 0 to 1, the next wait or read throws {@link
   * IllegalArgumentException}.
   *
   * @param results as long as the probabilities
   * @throws NoSuchElementException if there are no values
   * @throws IllegalArgumentException if the type is byte or short, a length does not fit, the
   *     results overlap another buffer, or a buffer is out of reach of this device
   * @throws CudaException if the device has no memory for two more copies of the values
   * @throws IllegalStateException if a buffer, the stream or the code is closed
   * @since 0.3.0
   */
  public void quantiles(
      CudaNumbers<?, ?, ?> values, CudaDoubles probabilities, CudaDoubles results) {
    new Ranker(place.admit(values, probabilities, results))
        .quantiles(values, probabilities, results);
  }

  /**
   * A view that reduces each row of a matrix to one number. It owns nothing, and queues nothing
   * yet.
   *
   * @since 0.3.0
   */
  public CudaLines rows(CudaMatrix<?> matrix) {
    return new CudaLines(place, Objects.requireNonNull(matrix, "matrix"));
  }

  /**
   * A view that reduces each column of a matrix to one number. It owns nothing, and queues nothing
   * yet.
   *
   * @since 0.3.0
   */
  public CudaLines columns(CudaMatrix<?> matrix) {
    return rows(matrix.transpose());
  }

  /**
   * Unloads the code without waiting. Queued work still runs. A graph keeps what it has captured.
   * Closing a view, or closing again, does nothing.
   */
  @Override
  public void close() {
    if (isOwner) {
      place.kernels().close();
    }
  }
}
