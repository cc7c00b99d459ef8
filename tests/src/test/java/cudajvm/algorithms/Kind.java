package cudajvm.algorithms;

import cudajvm.CudaBfloat16;
import cudajvm.CudaBfloat16s;
import cudajvm.CudaDevice;
import cudajvm.CudaDoubles;
import cudajvm.CudaFloats;
import cudajvm.CudaHalf;
import cudajvm.CudaHalves;
import cudajvm.CudaInts;
import cudajvm.CudaLongs;
import cudajvm.CudaNumbers;
import cudajvm.CudaShorts;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** One element type, with its values held as bits, so that one reference serves all. */
enum Kind {
  INT,
  LONG,
  FLOAT,
  DOUBLE,
  HALF,
  BFLOAT16;

  private static final double[] SPECIAL = {
    0.0, -0.0, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY, Double.NaN
  };

  boolean isWide() {
    return this == LONG || this == DOUBLE;
  }

  boolean isFloating() {
    return this != INT && this != LONG;
  }

  private boolean isNarrow() {
    return this == HALF || this == BFLOAT16;
  }

  /** The raw type lets a test call the generic methods with any kind. */
  @SuppressWarnings("rawtypes")
  CudaNumbers allocate(CudaDevice gpu, long length) {
    return switch (this) {
      case INT -> CudaInts.allocate(gpu, length);
      case LONG -> CudaLongs.allocate(gpu, length);
      case FLOAT -> CudaFloats.allocate(gpu, length);
      case DOUBLE -> CudaDoubles.allocate(gpu, length);
      case HALF -> CudaHalves.allocate(gpu, length);
      case BFLOAT16 -> CudaBfloat16s.allocate(gpu, length);
    };
  }

  long bitsOf(double value) {
    return switch (this) {
      case INT, LONG -> (long) value;
      case FLOAT -> Float.floatToRawIntBits((float) value);
      case DOUBLE -> Double.doubleToRawLongBits(value);
      case HALF -> CudaHalf.of((float) value).bits();
      case BFLOAT16 -> CudaBfloat16.of((float) value).bits();
    };
  }

  double valueOf(long bits) {
    return switch (this) {
      case INT, LONG -> bits;
      case FLOAT -> Float.intBitsToFloat((int) bits);
      case DOUBLE -> Double.longBitsToDouble(bits);
      case HALF -> new CudaHalf((short) bits).toFloat();
      case BFLOAT16 -> new CudaBfloat16((short) bits).toFloat();
    };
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
    int sign = isWide() ? 63 : isNarrow() ? 15 : 31;
    for (int i = 0; i < length; i++) {
      long bits =
          switch (random.nextInt(8)) {
            case 0 -> isFloating() ? bitsOf(SPECIAL[random.nextInt(SPECIAL.length)]) : 0;
            case 1 -> (1L << sign) - random.nextInt(2);
            case 2 -> -1L - random.nextInt(3);
            case 3 -> bitsOf(random.nextInt(9) - 4);
            default -> random.nextLong();
          };
      values[i] = bits << (63 - sign) >> (63 - sign);
    }
    return values;
  }

  void write(CudaNumbers<?, ?, ?> buffer, long[] bits) {

    if (isWide()) {
      buffer.asBytes().copyFrom(bits);
    } else if (isNarrow()) {
      short[] shorts = new short[bits.length];
      IntStream.range(0, bits.length).forEach(i -> shorts[i] = (short) bits[i]);
      buffer.asBytes().copyFrom(shorts);
    } else {
      buffer.asBytes().copyFrom(LongStream.of(bits).mapToInt(it -> (int) it).toArray());
    }
  }

  long[] read(CudaNumbers<?, ?, ?> buffer) {
    if (isNarrow()) {
      short[] shorts = CudaShorts.view(buffer.asBytes()).toArray();
      return IntStream.range(0, shorts.length).mapToLong(i -> shorts[i]).toArray();
    }
    return isWide()
        ? CudaLongs.view(buffer.asBytes()).toArray()
        : IntStream.of(CudaInts.view(buffer.asBytes()).toArray()).asLongStream().toArray();
  }
}
