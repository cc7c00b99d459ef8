package cudajvm.compute;

import cudajvm.CudaRecords;
import cudajvm.compute.internal.pipeline.Chain;
import cudajvm.compute.internal.pipeline.Fold;
import cudajvm.compute.internal.pipeline.Stage;
import java.io.Serializable;
import java.util.Objects;
import java.util.Optional;

/**
 * A pipeline of records. {@link CudaPipeline} tells how it runs. An element is never null: one that
 * is gives a {@link NullPointerException}.
 *
 * @param <R> the record
 * @since 0.3.0
 */
@SuppressWarnings("unchecked") // The chain's elements are of that record.
public final class CudaRecordPipeline<R extends Record>
    extends CudaPipeline<R, R[], CudaRecords<R>> {
  /**
   * Makes an int of an element.
   *
   * @param <R> the element
   */
  @FunctionalInterface
  public interface ToInt<R> extends Serializable {
    /** Gives the result for this element. */
    int apply(R element);
  }

  /**
   * Makes a long of an element.
   *
   * @param <R> the element
   */
  @FunctionalInterface
  public interface ToLong<R> extends Serializable {
    /** Gives the result for this element. */
    long apply(R element);
  }

  /**
   * Makes a float of an element.
   *
   * @param <R> the element
   */
  @FunctionalInterface
  public interface ToFloat<R> extends Serializable {
    /** Gives the result for this element. */
    float apply(R element);
  }

  /**
   * Makes a double of an element.
   *
   * @param <R> the element
   */
  @FunctionalInterface
  public interface ToDouble<R> extends Serializable {
    /** Gives the result for this element. */
    double apply(R element);
  }

  /**
   * Makes a record of an element.
   *
   * @param <R> the element
   * @param <U> the result
   */
  @FunctionalInterface
  public interface ToRecord<R, U extends Record> extends Serializable {
    /** Gives the result for this element, which is not null. */
    U apply(R element);
  }

  /**
   * Tests an element.
   *
   * @param <R> the element
   */
  @FunctionalInterface
  public interface Predicate<R> extends Serializable {
    /** Whether this element passes. */
    boolean test(R element);
  }

  /**
   * Makes one element of two.
   *
   * @param <R> the element
   */
  @FunctionalInterface
  public interface Operator<R> extends Serializable {
    /** Gives the result for these two. */
    R apply(R left, R right);
  }

  CudaRecordPipeline(Chain chain) {
    super(chain);
  }

  /** The ints that a function makes of the elements. Nothing runs yet. */
  public CudaIntPipeline mapToInt(ToInt<? super R> mapper) {
    return new CudaIntPipeline(chain.map(Integer.class, mapper, it -> mapper.apply((R) it)));
  }

  /** The longs that a function makes of the elements. Nothing runs yet. */
  public CudaLongPipeline mapToLong(ToLong<? super R> mapper) {
    return new CudaLongPipeline(chain.map(Long.class, mapper, it -> mapper.apply((R) it)));
  }

  /** The floats that a function makes of the elements. Nothing runs yet. */
  public CudaFloatPipeline mapToFloat(ToFloat<? super R> mapper) {
    return new CudaFloatPipeline(chain.map(Float.class, mapper, it -> mapper.apply((R) it)));
  }

  /** The doubles that a function makes of the elements. Nothing runs yet. */
  public CudaDoublePipeline mapToDouble(ToDouble<? super R> mapper) {
    return new CudaDoublePipeline(chain.map(Double.class, mapper, it -> mapper.apply((R) it)));
  }

  /** The records that a function makes of the elements. Nothing runs yet. */
  public <U extends Record> CudaRecordPipeline<U> map(ToRecord<? super R, U> mapper) {
    return new CudaRecordPipeline<>(chain.map(null, mapper, it -> mapper.apply((R) it)));
  }

  /** The elements that pass a test. Nothing runs yet. */
  public CudaRecordPipeline<R> filter(Predicate<? super R> predicate) {
    return new CudaRecordPipeline<>(chain.filter(predicate, it -> predicate.test((R) it)));
  }

  private static <R> Stage.Operator boxed(Operator<R> operator) {
    return (left, right) -> operator.apply((R) left, (R) right);
  }

  /**
   * For each element, what an associative operator makes of all up to and including it. Nothing
   * runs yet.
   */
  public CudaSequence<R[], CudaRecords<R>> scan(Operator<R> operator) {
    return new CudaSequence<>(chain.scan(operator, boxed(operator)));
  }

  /**
   * Blocks until an associative operator has made one value of the identity and all elements.
   *
   * @throws IllegalStateException if a buffer or the stream is closed, or this thread is capturing
   *     a graph
   * @throws CudaUnsupportedCodeException if the GPU cannot run a function; nothing has run then
   */
  public R reduce(R identity, Operator<R> operator) {
    return (R)
        totalOf(
            chain.endingIn(operator),
            new Fold.InOrder(boxed(operator), Objects.requireNonNull(identity, "identity")));
  }

  /**
   * Blocks until an associative operator has made one value of all elements. It is empty if there
   * are none.
   *
   * @throws IllegalStateException if a buffer or the stream is closed, or this thread is capturing
   *     a graph
   * @throws CudaUnsupportedCodeException if the GPU cannot run a function; nothing has run then
   */
  public Optional<R> reduce(Operator<R> operator) {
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
  public void reduceInto(CudaRecords<R> result, R identity, Operator<R> operator) {
    writeTotal(
        chain.endingIn(operator),
        new Fold.InOrder(boxed(operator), Objects.requireNonNull(identity, "identity")),
        result);
  }

  private Optional<R> optionalOf(Chain elements, Fold fold) {
    return Optional.ofNullable((R) elements.runner().reduce(fold));
  }

  /**
   * Blocks until it knows whether some element passes a test. What elements behind the first such
   * one throw is ignored.
   *
   * @throws IllegalStateException if a buffer or the stream is closed, or this thread is capturing
   *     a graph
   * @throws CudaUnsupportedCodeException if the GPU cannot run a function; nothing has run then
   */
  public boolean anyMatch(Predicate<? super R> predicate) {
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
  public boolean allMatch(Predicate<? super R> predicate) {
    return !chain.filter(predicate, it -> !predicate.test((R) it)).runner().hasAny();
  }

  /**
   * Blocks until it knows whether no element passes a test. What elements behind the first that
   * does throw is ignored.
   *
   * @throws IllegalStateException if a buffer or the stream is closed, or this thread is capturing
   *     a graph
   * @throws CudaUnsupportedCodeException if the GPU cannot run a function; nothing has run then
   */
  public boolean noneMatch(Predicate<? super R> predicate) {
    return !anyMatch(predicate);
  }
}
