package cudajvm.algorithms;

import cudajvm.CudaNumbers;

/** The checks of the buffers that a call is given. They come before anything is queued. */
final class Operands {
  private Operands() {}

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
