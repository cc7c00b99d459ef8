package cudajvm.algorithms;

import cudajvm.CudaNumbers;
import cudajvm.internal.types.ElementType;
import java.util.List;

/** The checks of the buffers that a call is given. They come before anything is queued. */
final class Operands {
  /** In the order of {@code Type} in numbers.cuh. */
  private static final List<ElementType> CODES =
      List.of(
          ElementType.BYTE,
          ElementType.SHORT,
          ElementType.INT,
          ElementType.LONG,
          ElementType.HALF,
          ElementType.BFLOAT16,
          ElementType.FLOAT,
          ElementType.DOUBLE);

  private Operands() {}

  /** Throws unless the buffer is open, and the kernels compute with its type. */
  static ElementType typeOf(CudaNumbers<?, ?, ?> buffer) {
    buffer.asBytes();
    ElementType type = ElementType.of(buffer);
    if (type.isInteger() && type.width < Integer.BYTES) {
      throw new IllegalArgumentException(
          "The algorithms take ints, longs and floating numbers, and not a "
              + buffer.getClass().getSimpleName());
    }
    return type;
  }

  /** The type, for a kernel that takes any. */
  static int codeOf(CudaNumbers<?, ?, ?> buffer) {
    return CODES.indexOf(ElementType.of(buffer));
  }

  static void requireIntegers(CudaNumbers<?, ?, ?> buffer, String name) {
    if (!ElementType.of(buffer).isInteger()) {
      throw new IllegalArgumentException(
          "The " + name + " must be integers, but are a " + buffer.getClass().getSimpleName());
    }
  }

  static void requireFloating(CudaNumbers<?, ?, ?> results) {
    if (ElementType.of(results).isInteger()) {
      throw new IllegalArgumentException(
          "The results have fractions, so they do not fit a " + results.getClass().getSimpleName());
    }
  }

  static void requireLength(CudaNumbers<?, ?, ?> buffer, String name, long length) {
    if (buffer.getLength() != length) {
      throw new IllegalArgumentException(
          "The length of the %s must be %s, but it is %s"
              .formatted(name, length, buffer.getLength()));
    }
  }

  static void requireApart(
      CudaNumbers<?, ?, ?> first,
      String firstName,
      CudaNumbers<?, ?, ?> second,
      String secondName) {
    if (first.asBytes().overlaps(second.asBytes())) {
      throw new IllegalArgumentException(
          "The " + firstName + " must not overlap the " + secondName);
    }
  }

  /** For a buffer that a call writes, and one that it reads. */
  static void requireOutput(
      CudaNumbers<?, ?, ?> output,
      String name,
      long length,
      CudaNumbers<?, ?, ?> input,
      String inputName) {
    requireLength(output, name, length);
    requireApart(output, name, input, inputName);
  }
}
