package cudajvm.compute;

import cudajvm.CudaDevice;
import cudajvm.compute.internal.run.Call;
import cudajvm.compute.internal.run.Programs;
import cudajvm.compute.internal.translate.Range;
import java.io.Serializable;
import java.util.Arrays;
import java.util.Objects;
import java.util.Optional;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Runs plain Java on a GPU, once for each index of a range. It needs only NVIDIA's driver. It is
 * immutable, needs no closing, and any thread may use it.
 *
 * <pre>{@code
 * float[] x = {1, 2, 3};
 * float[] y = new float[3];
 * CudaCompute.on(gpu).forEach(3, i -> y[i] += 2 * x[i]);
 * }</pre>
 *
 * <p>A body means what it means on the JVM, but its indexes run at the same time, in any order. It
 * may use primitives, records, enums, arrays of primitives, typed buffers, lambdas, and the methods
 * of any class that keep to the same. Captured arrays are copied to the device, and those that the
 * code can write are copied back whole. Typed buffers stay on the device.
 *
 * <p>A body is translated on its first call, and compiled once for each device. If it throws for
 * some indexes, the call throws what the lowest of them threw, with a {@link CudaFailedIndex}. The
 * device stays usable, and what was written stays written.
 *
 * @since 0.3.0
 */
public final class CudaCompute {
  private static final CudaCompute ON_JVM = new CudaCompute(null);

  /** Null on the JVM. */
  private final @Nullable CudaDevice device;

  /** What is done for one index of a {@code long} range. */
  @FunctionalInterface
  public interface LongBody extends Serializable {
    /** Does the work of this index. */
    void run(long index);
  }

  /**
   * What is done for one index of an {@code int} range. It is a {@link LongBody} so that the type
   * of the range's size tells the compiler which of the two a lambda is.
   */
  @FunctionalInterface
  public interface Body extends LongBody {
    /** Does the work of this index. */
    void run(int index);

    /**
     * Does the work of this index.
     *
     * @throws ArithmeticException if it does not fit an int
     */
    @Override
    default void run(long index) {
      run(Math.toIntExact(index));
    }
  }

  /** What is done for one pair of indexes. */
  @FunctionalInterface
  public interface Body2 extends Serializable {
    /** Does the work of these indexes. */
    void run(int row, int column);
  }

  /** What is done for one triple of indexes. */
  @FunctionalInterface
  public interface Body3 extends Serializable {
    /** Does the work of these indexes. */
    void run(int slice, int row, int column);
  }

  private CudaCompute(@Nullable CudaDevice device) {
    this.device = device;
  }

  /** Runs bodies on this device, in the order of its default stream. */
  public static CudaCompute on(CudaDevice device) {
    return new CudaCompute(Objects.requireNonNull(device, "device"));
  }

  /**
   * Runs bodies on the calling thread, index after index, up to the first that throws. It refuses
   * the same code as a GPU, and needs neither a GPU nor the native library. Breakpoints work.
   */
  public static CudaCompute onJvm() {
    return ON_JVM;
  }

  /**
   * Runs the body for each index from 0 to below the size. It blocks until all are done, and throws
   * what the lowest index threw, if any did.
   *
   * @throws CudaUnsupportedCodeException if the GPU cannot run the body; nothing has run then
   * @throws IllegalArgumentException if the size is negative
   * @throws IllegalStateException if a buffer is closed, or this thread is capturing a graph
   * @throws cudajvm.CudaException if CUDA fails, as when the arrays do not fit the device
   */
  public void forEach(int size, Body body) {
    run(body, Range.INTS, position -> body.run((int) position), size);
  }

  /**
   * Runs the body for each {@code long} index from 0 to below the size, such as a buffer's length.
   * It blocks until all are done, and throws what the lowest index threw, if any did.
   *
   * @throws CudaUnsupportedCodeException if the GPU cannot run the body; nothing has run then
   * @throws IllegalArgumentException if the size is negative
   * @throws IllegalStateException if a buffer is closed, or this thread is capturing a graph
   * @throws cudajvm.CudaException if CUDA fails, as when the arrays do not fit the device
   */
  public void forEach(long size, LongBody body) {
    run(body, Range.LONGS, position -> body.run(position), size);
  }

  /**
   * Runs the body for each pair of indexes, as two nested loops would. It is fastest if
   * neighbouring columns use neighbouring elements. It blocks until all are done, and throws what
   * the first pair in those loops threw, if any did.
   *
   * @throws CudaUnsupportedCodeException if the GPU cannot run the body; nothing has run then
   * @throws IllegalArgumentException if a size is negative
   * @throws IllegalStateException if a buffer is closed, or this thread is capturing a graph
   * @throws cudajvm.CudaException if CUDA fails, as when the arrays do not fit the device
   */
  public void forEach(int rows, int columns, Body2 body) {
    run(
        body,
        Range.PAIRS,
        at -> body.run((int) (at / columns), (int) (at % columns)),
        rows,
        columns);
  }

  /**
   * Runs the body for each triple of indexes, as three nested loops would. It is fastest if
   * neighbouring columns use neighbouring elements. It blocks until all are done, and throws what
   * the first triple in those loops threw, if any did.
   *
   * @throws CudaUnsupportedCodeException if the GPU cannot run the body; nothing has run then
   * @throws IllegalArgumentException if a size is negative, or their product does not fit a long
   * @throws IllegalStateException if a buffer is closed, or this thread is capturing a graph
   * @throws cudajvm.CudaException if CUDA fails, as when the arrays do not fit the device
   */
  public void forEach(int slices, int rows, int columns, Body3 body) {
    LongConsumer step =
        at ->
            body.run(
                (int) (at / columns / rows), (int) (at / columns % rows), (int) (at % columns));
    run(body, Range.TRIPLES, step, slices, rows, columns);
  }

  /**
   * The PTX that a body is translated to. It needs no GPU, and runs nothing.
   *
   * @param body is a {@link Body}, a {@link LongBody}, a {@link Body2} or a {@link Body3}
   * @throws CudaUnsupportedCodeException if the GPU cannot run the body
   * @throws IllegalArgumentException if it is none of those
   */
  public static String toPtx(Serializable body) {
    Range range =
        Range.of(body.getClass())
            .orElseThrow(
                () ->
                    new IllegalArgumentException(
                        body.getClass().getName() + " is not a body of forEach"));
    return Programs.prepare(body, range).program().kernel.ptx();
  }

  /** {@code onJvm} runs the body for a position, which counts the rounds of the nested loops. */
  private void run(Object body, Range range, LongConsumer onJvm, long... sizes) {
    long count = countOf(sizes);
    Call call = Programs.prepare(Objects.requireNonNull(body, "body"), range);
    if (device != null) {
      Optional<Call.Thrown> thrown = count == 0 ? Optional.empty() : call.run(device, sizes);
      if (thrown.isPresent()) {
        throw at(thrown.get().position(), sizes, thrown.get().exception());
      }
      return;
    }
    for (long position = 0; position < count; position++) {
      try {
        onJvm.accept(position);
      } catch (Throwable e) {
        throw at(position, sizes, e);
      }
    }
  }

  private static long countOf(long[] sizes) {
    long count = 1;
    for (long size : sizes) {
      if (size < 0 || (size > 0 && count > Long.MAX_VALUE / size)) {
        String fault = size < 0 ? "must not be negative" : "must have a product that fits a long";
        throw new IllegalArgumentException(
            "The range's sizes " + fault + ", but are " + Arrays.toString(sizes));
      }
      count *= size;
    }
    return count;
  }

  /** Throws the exception as it is, since in Kotlin and Scala a body may throw a checked one. */
  @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"})
  private static <E extends Throwable> E at(long position, long[] sizes, Throwable exception)
      throws E {
    long[] indexes = new long[sizes.length];
    long rest = position;
    for (int i = sizes.length - 1; i >= 0; i--) {
      indexes[i] = rest % sizes[i];
      rest /= sizes[i];
    }
    exception.addSuppressed(new CudaFailedIndex(indexes));
    throw (E) exception;
  }

  @Override
  public String toString() {
    return "CudaCompute on " + (device == null ? "the JVM" : device);
  }
}
