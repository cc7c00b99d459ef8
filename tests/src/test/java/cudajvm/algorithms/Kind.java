package cudajvm.algorithms;

import cudajvm.CudaDevice;
import cudajvm.CudaDoubles;
import cudajvm.CudaFloats;
import cudajvm.CudaInts;
import cudajvm.CudaLongs;
import cudajvm.CudaNumbers;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** One element type, with its values held as bits, so that one reference serves all four. */
enum Kind {
  INT,
  LONG,
  FLOAT,
  DOUBLE;

  private static final double[] SPECIAL = {
    0.0, -0.0, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY, Double.NaN
  };

  boolean isWide() {
    return this == LONG || this == DOUBLE;
  }

  boolean isFloating() {
    return this == FLOAT || this == DOUBLE;
  }

  /** The raw type lets a test call the generic methods with any kind. */
  @SuppressWarnings("rawtypes")
  CudaNumbers allocate(CudaDevice gpu, long length) {
    return switch (this) {
      case INT -> CudaInts.allocate(gpu, length);
      case LONG -> CudaLongs.allocate(gpu, length);
      case FLOAT -> CudaFloats.allocate(gpu, length);
      case DOUBLE -> CudaDoubles.allocate(gpu, length);
    };
  }

  long bitsOf(double value) {
    return switch (this) {
      case INT, LONG -> (long) value;
      case FLOAT -> Float.floatToRawIntBits((float) value);
      case DOUBLE -> Double.doubleToRawLongBits(value);
    };
  }

  double valueOf(long bits) {
    return this == FLOAT
        ? Float.intBitsToFloat((int) bits)
        : this == DOUBLE ? Double.longBitsToDouble(bits) : bits;
  }

  /** As Arrays.sort. */
  int compare(long first, long second) {
    return isFloating()
        ? Double.compare(valueOf(first), valueOf(second))
        : Long.compare(first, second);
  }

  /** Any bits, so NaNs of both signs too; with many repeats, and the ends of the range. */
  long[] random(Random random, int length) {
    long[] values = new long[length];
    int sign = isWide() ? 63 : 31;
    for (int i = 0; i < length; i++) {
      long bits =
          switch (random.nextInt(8)) {
            case 0 -> isFloating() ? bitsOf(SPECIAL[random.nextInt(SPECIAL.length)]) : 0;
            case 1 -> (1L << sign) - random.nextInt(2);
            case 2 -> -1L - random.nextInt(3);
            case 3 -> bitsOf(random.nextInt(9) - 4);
            default -> random.nextLong();
          };
      values[i] = isWide() ? bits : (int) bits;
    }
    return values;
  }

  void write(CudaNumbers<?, ?, ?> buffer, long[] bits) {
    // A copy of bytes does not wait for other streams.
    buffer.getDevice().synchronize();
    if (isWide()) {
      buffer.asBytes().copyFrom(bits);
    } else {
      buffer.asBytes().copyFrom(LongStream.of(bits).mapToInt(it -> (int) it).toArray());
    }
  }

  long[] read(CudaNumbers<?, ?, ?> buffer) {
    return isWide()
        ? CudaLongs.view(buffer.asBytes()).toArray()
        : IntStream.of(CudaInts.view(buffer.asBytes()).toArray()).asLongStream().toArray();
  }
}
