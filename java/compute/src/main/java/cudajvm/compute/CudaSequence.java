package cudajvm.compute;

import cudajvm.CudaLongs;
import cudajvm.CudaTypedBuffer;
import cudajvm.compute.internal.pipeline.Chain;

/**
 * Elements that are yet to be computed, in order. Each method here computes them anew, in one fused
 * kernel that reads its input once. It is immutable, needs no closing, and any thread may use it.
 *
 * <p>If a function throws for some elements, the call throws what the first of them threw, with a
 * {@link CudaFailedIndex} that tells its index in the source. What has been written by then is
 * undefined.
 *
 * @param <A> the Java array that holds such elements
 * @param <B> the buffer that holds them
 * @since 0.3.0
 */
public sealed class CudaSequence<A, B extends CudaTypedBuffer<A, B>> permits CudaPipeline {
  final Chain chain;

  CudaSequence(Chain chain) {
    this.chain = chain;
  }

  /**
   * Blocks until it has all elements in a new array.
   *
   * @throws IllegalStateException if no array is that long, a buffer or the stream is closed, or
   *     this thread is capturing a graph
   * @throws CudaUnsupportedCodeException if the GPU cannot run a function; nothing has run then
   */
  @SuppressWarnings("unchecked") // The chain's elements are of this type.
  public final A toArray() {
    return (A) chain.runner().toArray();
  }

  /**
   * Blocks until it has all elements in a new buffer, which the caller closes.
   *
   * @throws IllegalStateException on the JVM, if a buffer or the stream is closed, or if this
   *     thread is capturing a graph
   * @throws CudaUnsupportedCodeException if the GPU cannot run a function; nothing has run then
   * @throws cudajvm.CudaException if the device is out of memory
   */
  @SuppressWarnings("unchecked") // The chain's elements are of this type.
  public final B toBuffer() {
    return (B) chain.runner().toBuffer();
  }

  /**
   * Writes all elements to a buffer. On a {@linkplain CudaCompute#on(cudajvm.CudaStream) stream} it
   * is only queued, unless it uses arrays.
   *
   * @param results is as long as the source, or is the source itself. Floats are rounded if it has
   *     16-bit ones
   * @throws IllegalArgumentException if it has another length, or overlaps a source in part
   * @throws IllegalStateException if there is a filter, which needs the form with a count; or if a
   *     buffer or the stream is closed, or it would block in a capture
   * @throws CudaUnsupportedCodeException if the GPU cannot run a function; nothing has run then
   */
  public final void into(CudaTypedBuffer<A, ?> results) {
    if (chain.isFiltered()) {
      throw new IllegalStateException(
          "After a filter the number of results is open. Use into(results, count), or toBuffer");
    }
    requireLength(results, "results", chain.length());
    chain.requireApartOrInPlace(results);
    chain.runner().into(results, null);
  }

  /**
   * Writes the elements to the start of a buffer, and counts them. On a {@linkplain
   * CudaCompute#on(cudajvm.CudaStream) stream} it is only queued, unless it uses arrays.
   *
   * @param results is of any length, and may be the source itself. Elements that it has no room for
   *     are only counted
   * @param count has one element
   * @throws IllegalArgumentException if the count has another length or overlaps another buffer, or
   *     the results overlap a source in part
   * @throws IllegalStateException if a buffer or the stream is closed, or it would block in a
   *     capture
   * @throws CudaUnsupportedCodeException if the GPU cannot run a function; nothing has run then
   */
  public final void into(CudaTypedBuffer<A, ?> results, CudaLongs count) {
    requireSingle(count, "count");
    chain.requireApartOrInPlace(results);
    if (count.asBytes().overlaps(results.asBytes())) {
      throw new IllegalArgumentException("The count must not overlap the results");
    }
    chain.runner().into(results, count);
  }

  private static void requireLength(CudaTypedBuffer<?, ?> buffer, String name, long length) {
    if (buffer.getLength() != length) {
      throw new IllegalArgumentException(
          "The length of the " + name + " must be " + length + ", but it is " + buffer.getLength());
    }
  }

  final void requireSingle(CudaTypedBuffer<?, ?> buffer, String name) {
    requireLength(buffer, name, 1);
    chain.requireApart(buffer, name);
  }
}
