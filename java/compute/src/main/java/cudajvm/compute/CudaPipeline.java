package cudajvm.compute;

import cudajvm.CudaLongs;
import cudajvm.CudaTypedBuffer;
import cudajvm.compute.internal.pipeline.Chain;
import cudajvm.compute.internal.pipeline.Fold;
import java.io.Serializable;
import java.util.Objects;

/**
 * A chain of functions over a range, an array or a buffer, with the names and the meaning that
 * {@code java.util.stream} gives them. {@link CudaCompute} makes one. Unlike a stream it can be
 * ended many times.
 *
 * <pre>{@code
 * double sum = CudaCompute.on(gpu).stream(values).map(x -> x * x).filter(x -> x < 1).sum();
 * }</pre>
 *
 * <p>The functions have the language of {@link CudaCompute#forEach(int, CudaCompute.Body) forEach},
 * and run at the same time, in any order. The elements keep their order, so an operator need only
 * be associative. A floating result has the same bits on every run. A source that is an array
 * travels in pieces, so it may be larger than the device's memory.
 *
 * @param <T> the record or the box that is an element
 * @param <A> the Java array that holds such elements
 * @param <B> the buffer that holds them
 * @since 0.3.0
 */
public abstract sealed class CudaPipeline<T, A, B extends CudaTypedBuffer<A, B>>
    extends CudaSequence<A, B> permits CudaNumberPipeline, CudaRecordPipeline {
  static final Fold SUM_OF_LONGS =
      new Fold.InAnyOrder((left, right) -> (Long) left + (Long) right, 0L);

  /**
   * Makes a record of the elements of two pipelines.
   *
   * @param <T> the element of the first
   * @param <U> that of the second
   * @param <R> the record
   */
  @FunctionalInterface
  public interface Zipper<T, U, R extends Record> extends Serializable {
    /** Gives a record that is not null. */
    R apply(T left, U right);
  }

  CudaPipeline(Chain chain) {
    super(chain);
  }

  /**
   * The records that a function makes of this and another pipeline's elements, pair by pair.
   * Nothing runs yet.
   *
   * @throws IllegalArgumentException if the two differ in length, either has a filter, or they run
   *     in different places
   */
  @SuppressWarnings("unchecked") // The chains' elements are of these types.
  public final <U, R extends Record> CudaRecordPipeline<R> zipToObj(
      CudaPipeline<U, ?, ?> other, Zipper<? super T, ? super U, R> zipper) {
    return new CudaRecordPipeline<>(
        chain.zip(other.chain, null, zipper, (left, right) -> zipper.apply((T) left, (U) right)));
  }

  private Chain ones() {
    return chain.convert(Long.class, element -> 1L);
  }

  /**
   * Blocks until it has the number of elements. All functions run.
   *
   * @throws IllegalStateException if a buffer or the stream is closed, or this thread is capturing
   *     a graph
   * @throws CudaUnsupportedCodeException if the GPU cannot run a function; nothing has run then
   */
  public final long count() {
    return (Long) totalOf(ones(), SUM_OF_LONGS);
  }

  /**
   * Writes the number of elements to a buffer. On a {@linkplain CudaCompute#on(cudajvm.CudaStream)
   * stream} it is only queued, unless it uses arrays.
   *
   * @throws IllegalArgumentException unless the result has one element, and lies apart from the
   *     sources
   * @throws IllegalStateException if a buffer or the stream is closed, or it would block in a
   *     capture
   * @throws CudaUnsupportedCodeException if the GPU cannot run a function; nothing has run then
   */
  public final void countInto(CudaLongs result) {
    writeTotal(ones(), SUM_OF_LONGS, result);
  }

  /** The fold has an identity. */
  static Object totalOf(Chain elements, Fold fold) {
    return Objects.requireNonNull(elements.runner().reduce(fold));
  }

  final void writeTotal(Chain elements, Fold fold, CudaTypedBuffer<?, ?> result) {
    requireSingle(result, "result");
    elements.runner().reduceInto(fold, result);
  }
}
