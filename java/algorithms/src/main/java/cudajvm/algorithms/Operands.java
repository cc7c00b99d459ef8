package cudajvm.algorithms;

import cudajvm.CudaDoubles;
import cudajvm.CudaFloats;
import cudajvm.CudaInts;
import cudajvm.CudaLongs;
import cudajvm.CudaNumbers;
import cudajvm.CudaStream;
import cudajvm.internal.types.ElementType;

/** The checks of the buffers that a call is given. They come before anything is queued. */
final class Operands {
  private Operands() {}

  /** Throws unless the buffer is open, and the kernels are compiled for its type. */
  static ElementType typeOf(CudaNumbers<?, ?, ?> buffer) {
    buffer.asBytes();
    ElementType type = ElementType.of(buffer);
    if (type.width < Integer.BYTES) {
      throw new IllegalArgumentException(
          "The algorithms take int, long, float or double, and not a "
              + buffer.getClass().getSimpleName());
    }
    return type;
  }

  /** For a type that {@link #typeOf} has given. */
  static CudaNumbers<?, ?, ?> allocate(ElementType type, CudaStream stream, long length) {
    return switch (type) {
      case INT -> CudaInts.allocate(stream, length);
      case LONG -> CudaLongs.allocate(stream, length);
      case FLOAT -> CudaFloats.allocate(stream, length);
      default -> CudaDoubles.allocate(stream, length);
    };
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
