package cudajvm.compute.internal.translate;

import cudajvm.compute.CudaFailedIndex;
import cudajvm.compute.CudaUnsupportedCodeException;
import cudajvm.internal.runtime.FailureTable;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A translated body. It keeps none of the objects that the body had captured.
 *
 * <p>The kernel takes the parameters of its inputs, in their order. Then comes, for each dimension,
 * the launch's first index and the range's size. The last dimension lies along the grid's x. If it
 * can fail, the parameters of {@link Report} follow.
 *
 * @param gap is why the PTX is of no use, if some of the code is unknown
 * @param failuresNeedInputs whether some exception is made of a captured object
 * @param classes are all whose code or identity it depends on
 * @param told is the class that a pipeline's probe has found
 */
public record Kernel(
    String name,
    String ptx,
    @Nullable CudaUnsupportedCodeException gap,
    Range range,
    List<Input> inputs,
    List<Failure> failures,
    boolean failuresNeedInputs,
    Set<Class<?>> classes,
    @Nullable Class<?> told) {

  /**
   * The bytes of an array's element on the device. A row has its distance from the array, and its
   * length.
   */
  public static int strideOf(Class<?> element) {
    if (element.isPrimitive()) {
      return Memory.sizeOf(element);
    }
    return Long.BYTES * (element.isArray() ? 2 : Words.of(element).orElseThrow().count);
  }

  @Override
  public String ptx() {
    if (gap != null) {
      throw gap;
    }
    return ptx;
  }

  /** What a record of a {@link FailureTable} stands for. Its stack ends with this thread's. */
  public Throwable exceptionOf(long[] record, @Nullable Object[] values) {
    int own = FailureTable.DETAILS + range.dimensions;
    long[] numbers = Arrays.copyOfRange(record, own, record.length);
    Throwable exception = failures.get((int) numbers[0]).toException(numbers, values);
    exception.addSuppressed(
        new CudaFailedIndex(Arrays.copyOfRange(record, FailureTable.DETAILS, own)));
    return exception;
  }

  /** The value of each input for this body, or null if the body needs another translation. */
  public @Nullable Object @Nullable [] read(Object body) {
    if (body.getClass() != inputs.get(0).expectedClass) {
      return null;
    }
    @Nullable Object[] values = new Object[inputs.size()];
    values[0] = body;
    for (int i = 1; i < values.length; i++) {
      if (!inputs.get(i).readInto(values)) {
        return null;
      }
    }
    return values;
  }
}
