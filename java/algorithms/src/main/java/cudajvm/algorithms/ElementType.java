package cudajvm.algorithms;

import cudajvm.CudaDoubles;
import cudajvm.CudaFloats;
import cudajvm.CudaInts;
import cudajvm.CudaLongs;
import cudajvm.CudaNumbers;
import cudajvm.CudaStream;

/** The types for which the kernels are compiled. */
enum ElementType {
  INT("int", 4),
  LONG("long long", 8),
  FLOAT("float", 4),
  DOUBLE("double", 8);

  /** As in the names of the kernels. */
  final String cppName;

  /** In bytes. */
  final int width;

  ElementType(String cppName, int width) {
    this.cppName = cppName;
    this.width = width;
  }

  /** Throws unless the buffer is open, and of one of these types. */
  static ElementType of(CudaNumbers<?, ?, ?> buffer) {
    buffer.asBytes();
    if (buffer instanceof CudaInts) {
      return INT;
    } else if (buffer instanceof CudaLongs) {
      return LONG;
    } else if (buffer instanceof CudaFloats) {
      return FLOAT;
    } else if (buffer instanceof CudaDoubles) {
      return DOUBLE;
    }
    throw new IllegalArgumentException(
        "The algorithms take int, long, float or double, and not a "
            + buffer.getClass().getSimpleName());
  }

  /** The integer of this width, for kernels that only move elements. */
  ElementType asInteger() {
    return width == 4 ? INT : LONG;
  }

  CudaNumbers<?, ?, ?> allocate(CudaStream stream, long length) {
    return switch (this) {
      case INT -> CudaInts.allocate(stream, length);
      case LONG -> CudaLongs.allocate(stream, length);
      case FLOAT -> CudaFloats.allocate(stream, length);
      case DOUBLE -> CudaDoubles.allocate(stream, length);
    };
  }
}
