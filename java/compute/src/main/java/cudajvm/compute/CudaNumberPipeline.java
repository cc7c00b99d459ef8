package cudajvm.compute;

import cudajvm.CudaTypedBuffer;
import cudajvm.compute.internal.pipeline.Chain;
import cudajvm.compute.internal.pipeline.Fold;
import cudajvm.compute.internal.pipeline.Moments;
import cudajvm.compute.internal.pipeline.Tally;
import java.util.OptionalDouble;

/**
 * What the pipelines of numbers share. {@link CudaPipeline} tells how they run.
 *
 * @param <T> the box of an element
 * @param <A> the Java array that holds such elements
 * @param <B> the buffer that holds them
 * @since 0.3.0
 */
public abstract sealed class CudaNumberPipeline<
        T extends Number, A, B extends CudaTypedBuffer<A, B>>
    extends CudaPipeline<T, A, B>
    permits CudaIntPipeline, CudaLongPipeline, CudaFloatPipeline, CudaDoublePipeline {
  static final Fold SUM_OF_DOUBLES =
      new Fold.InAnyOrder((left, right) -> (Double) left + (Double) right, 0.0);

  CudaNumberPipeline(Chain chain) {
    super(chain);
  }

  /**
   * Blocks until it has the mean, which is computed in double. It is empty if there are no
   * elements.
   *
   * @throws IllegalStateException if a buffer or the stream is closed, or this thread is capturing
   *     a graph
   * @throws CudaUnsupportedCodeException if the GPU cannot run a function; nothing has run then
   */
  public final OptionalDouble average() {
    Chain tallies = chain.convert(Tally.class, it -> new Tally(1, ((Number) it).doubleValue()));
    Fold sum =
        new Fold.InAnyOrder((left, right) -> ((Tally) left).and((Tally) right), new Tally(0, 0));
    Tally all = (Tally) totalOf(tallies, sum);
    return all.count() == 0
        ? OptionalDouble.empty()
        : OptionalDouble.of(all.sum() / (double) all.count());
  }

  /**
   * Blocks until it has the count, sum, extremes, mean and variance of the elements as doubles.
   *
   * @throws IllegalStateException if a buffer or the stream is closed, or this thread is capturing
   *     a graph
   * @throws CudaUnsupportedCodeException if the GPU cannot run a function; nothing has run then
   */
  public final CudaStatistics summaryStatistics() {
    Chain moments = chain.convert(Moments.class, it -> Moments.of(((Number) it).doubleValue()));
    Fold merge = new Fold.InAnyOrder((left, right) -> ((Moments) left).and((Moments) right), null);
    return new CudaStatistics((Moments) moments.runner().reduce(merge));
  }
}
