package cudajvm.compute;

import cudajvm.CudaLongs;
import cudajvm.compute.internal.pipeline.Chain;
import cudajvm.compute.internal.pipeline.Fold;
import cudajvm.compute.internal.pipeline.Stage;
import java.io.Serializable;
import java.util.OptionalLong;

/**
 * A pipeline of {@code long}. {@link CudaPipeline} tells how it runs.
 *
 * @since 0.3.0
 */
public final class CudaLongPipeline extends CudaNumberPipeline<Long, long[], CudaLongs> {
  /** Makes an int of an element. */
  @FunctionalInterface
  public interface ToInt extends Serializable {
    /** Gives the result for this element. */
    int apply(long element);
  }

  /** Makes a long of an element. */
  @FunctionalInterface
  public interface ToLong extends Serializable {
    /** Gives the result for this element. */
    long apply(long element);
  }

  /** Makes a float of an element. */
  @FunctionalInterface
  public interface ToFloat extends Serializable {
    /** Gives the result for this element. */
    float apply(long element);
  }

  /** Makes a double of an element. */
  @FunctionalInterface
  public interface ToDouble extends Serializable {
    /** Gives the result for this element. */
    double apply(long element);
  }

  /**
   * Makes a record of an element.
   *
   * @param <U> the result
   */
  @FunctionalInterface
  public interface ToRecord<U extends Record> extends Serializable {
    /** Gives the result for this element, which is not null. */
    U apply(long element);
  }

  /** Tests an element. */
  @FunctionalInterface
  public interface Predicate extends Serializable {
    /** Whether this element passes. */
    boolean test(long element);
  }

  /** Makes one element of two. */
  @FunctionalInterface
  public interface Operator extends Serializable {
    /** Gives the result for these two. */
    long apply(long left, long right);
  }

  CudaLongPipeline(Chain chain) {
    super(chain);
  }

  /** The ints that a function makes of the elements. Nothing runs yet. */
  public CudaIntPipeline mapToInt(ToInt mapper) {
    return new CudaIntPipeline(chain.map(Integer.class, mapper, it -> mapper.apply((Long) it)));
  }

  /** The longs that a function makes of the elements. Nothing runs yet. */
  public CudaLongPipeline map(ToLong mapper) {
    return new CudaLongPipeline(chain.map(Long.class, mapper, it -> mapper.apply((Long) it)));
  }

  /** The floats that a function makes of the elements. Nothing runs yet. */
  public CudaFloatPipeline mapToFloat(ToFloat mapper) {
    return new CudaFloatPipeline(chain.map(Float.class, mapper, it -> mapper.apply((Long) it)));
  }

  /** The doubles that a function makes of the elements. Nothing runs yet. */
  public CudaDoublePipeline mapToDouble(ToDouble mapper) {
    return new CudaDoublePipeline(chain.map(Double.class, mapper, it -> mapper.apply((Long) it)));
  }

  /** The records that a function makes of the elements. Nothing runs yet. */
  public <U extends Record> CudaRecordPipeline<U> mapToObj(ToRecord<U> mapper) {
    return new CudaRecordPipeline<>(chain.map(null, mapper, it -> mapper.apply((Long) it)));
  }

  /** The elements as doubles. Nothing runs yet. */
  public CudaDoublePipeline asDoublePipeline() {
    return new CudaDoublePipeline(chain.convert(Double.class, it -> ((Long) it).doubleValue()));
  }

  /** The elements that pass a test. Nothing runs yet. */
  public CudaLongPipeline filter(Predicate predicate) {
    return new CudaLongPipeline(chain.filter(predicate, it -> predicate.test((Long) it)));
  }

  /**
   * What a function makes of this and another pipeline's elements, pair by pair. Nothing runs yet.
   *
   * @throws IllegalArgumentException if the two differ in length, either has a filter, or they run
   *     in different places
   */
  public CudaLongPipeline zip(CudaLongPipeline other, Operator zipper) {
    return new CudaLongPipeline(chain.zip(other.chain, Long.class, zipper, boxed(zipper)));
  }

  private static Stage.Operator boxed(Operator operator) {
    return (left, right) -> operator.apply((Long) left, (Long) right);
  }

  /**
   * For each element, what an associative operator makes of all up to and including it. Nothing
   * runs yet.
   */
  public CudaSequence<long[], CudaLongs> scan(Operator operator) {
    return new CudaSequence<>(chain.scan(operator, boxed(operator)));
  }

  /**
   * Blocks until an associative operator has made one value of the identity and all elements.
   *
   * @throws IllegalStateException if a buffer or the stream is closed, or this thread is capturing
   *     a graph
   * @throws CudaUnsupportedCodeException if the GPU cannot run a function; nothing has run then
   */
  public long reduce(long identity, Operator operator) {
    return (Long) totalOf(chain.endingIn(operator), new Fold.InOrder(boxed(operator), identity));
  }

  /**
   * Blocks until an associative operator has made one value of all elements. It is empty if there
   * are none.
   *
   * @throws IllegalStateException if a buffer or the stream is closed, or this thread is capturing
   *     a graph
   * @throws CudaUnsupportedCodeException if the GPU cannot run a function; nothing has run then
   */
  public OptionalLong reduce(Operator operator) {
    return optionalOf(chain.endingIn(operator), new Fold.InOrder(boxed(operator), null));
  }

  /**
   * Writes to a buffer what an associative operator makes of the identity and all elements. On a
   * {@linkplain CudaCompute#on(cudajvm.CudaStream) stream} it is only queued, unless it uses
   * arrays.
   *
   * @throws IllegalArgumentException unless the result has one element, and lies apart from the
   *     sources
   * @throws IllegalStateException if a buffer or the stream is closed, or it would block in a
   *     capture
   * @throws CudaUnsupportedCodeException if the GPU cannot run a function; nothing has run then
   */
  public void reduceInto(CudaLongs result, long identity, Operator operator) {
    writeTotal(chain.endingIn(operator), new Fold.InOrder(boxed(operator), identity), result);
  }

  private static OptionalLong optionalOf(Chain elements, Fold fold) {
    Object total = elements.runner().reduce(fold);
    return total == null ? OptionalLong.empty() : OptionalLong.of((Long) total);
  }

  /**
   * Blocks until it has the sum, which is 0 for no elements. It wraps around on overflow.
   *
   * @throws IllegalStateException if a buffer or the stream is closed, or this thread is capturing
   *     a graph
   * @throws CudaUnsupportedCodeException if the GPU cannot run a function; nothing has run then
   */
  public long sum() {
    return (Long) totalOf(chain, SUM_OF_LONGS);
  }

  /**
   * Writes the sum to a buffer. It wraps around on overflow. On a {@linkplain
   * CudaCompute#on(cudajvm.CudaStream) stream} it is only queued, unless it uses arrays.
   *
   * @throws IllegalArgumentException unless the result has one element, and lies apart from the
   *     sources
   * @throws IllegalStateException if a buffer or the stream is closed, or it would block in a
   *     capture
   * @throws CudaUnsupportedCodeException if the GPU cannot run a function; nothing has run then
   */
  public void sumInto(CudaLongs result) {
    writeTotal(chain, SUM_OF_LONGS, result);
  }

  /**
   * Blocks until it has the smallest element, as {@code Math.min} finds it. It is empty if there
   * are none.
   *
   * @throws IllegalStateException if a buffer or the stream is closed, or this thread is capturing
   *     a graph
   * @throws CudaUnsupportedCodeException if the GPU cannot run a function; nothing has run then
   */
  public OptionalLong min() {
    return optionalOf(chain, new Fold.InAnyOrder(boxed(Math::min), null));
  }

  /**
   * Blocks until it has the largest element, as {@code Math.max} finds it. It is empty if there are
   * none.
   *
   * @throws IllegalStateException if a buffer or the stream is closed, or this thread is capturing
   *     a graph
   * @throws CudaUnsupportedCodeException if the GPU cannot run a function; nothing has run then
   */
  public OptionalLong max() {
    return optionalOf(chain, new Fold.InAnyOrder(boxed(Math::max), null));
  }

  /**
   * Blocks until it knows whether some element passes a test. What elements behind the first such
   * one throw is ignored.
   *
   * @throws IllegalStateException if a buffer or the stream is closed, or this thread is capturing
   *     a graph
   * @throws CudaUnsupportedCodeException if the GPU cannot run a function; nothing has run then
   */
  public boolean anyMatch(Predicate predicate) {
    return filter(predicate).chain.runner().hasAny();
  }

  /**
   * Blocks until it knows whether every element passes a test, as is true of none. What elements
   * behind the first that fails it throw is ignored.
   *
   * @throws IllegalStateException if a buffer or the stream is closed, or this thread is capturing
   *     a graph
   * @throws CudaUnsupportedCodeException if the GPU cannot run a function; nothing has run then
   */
  public boolean allMatch(Predicate predicate) {
    return !chain.filter(predicate, it -> !predicate.test((Long) it)).runner().hasAny();
  }

  /**
   * Blocks until it knows whether no element passes a test. What elements behind the first that
   * does throw is ignored.
   *
   * @throws IllegalStateException if a buffer or the stream is closed, or this thread is capturing
   *     a graph
   * @throws CudaUnsupportedCodeException if the GPU cannot run a function; nothing has run then
   */
  public boolean noneMatch(Predicate predicate) {
    return !anyMatch(predicate);
  }
}
