package cudajvm.arrow;

import cudajvm.CudaBytes;
import cudajvm.CudaDoubles;
import cudajvm.CudaFloats;
import cudajvm.CudaHalves;
import cudajvm.CudaInts;
import cudajvm.CudaLongs;
import cudajvm.CudaNumbers;
import cudajvm.CudaShorts;
import cudajvm.CudaStream;
import org.apache.arrow.vector.types.DateUnit;
import org.apache.arrow.vector.types.IntervalUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;

/** How the values of one of Arrow's types lie in memory, and what they mean. */
record Layout(Meaning meaning, int bits) {
  enum Meaning {
    BOOLEAN,
    SIGNED,
    UNSIGNED,
    FLOATING,
    /** They travel, but are no numbers that Java has. */
    OPAQUE
  }

  /** Throws for a type that has no fixed width. */
  static Layout of(Field field) {
    ArrowType type = field.getType();
    if (type instanceof ArrowType.Bool) {
      return new Layout(Meaning.BOOLEAN, 1);
    } else if (type instanceof ArrowType.Int it) {
      return new Layout(it.getIsSigned() ? Meaning.SIGNED : Meaning.UNSIGNED, it.getBitWidth());
    } else if (type instanceof ArrowType.FloatingPoint it) {
      return new Layout(
          Meaning.FLOATING,
          switch (it.getPrecision()) {
            case HALF -> Short.SIZE;
            case SINGLE -> Float.SIZE;
            case DOUBLE -> Double.SIZE;
          });
    } else if (type instanceof ArrowType.Date it) {
      return new Layout(Meaning.SIGNED, it.getUnit() == DateUnit.DAY ? Integer.SIZE : Long.SIZE);
    } else if (type instanceof ArrowType.Time it) {
      return new Layout(Meaning.SIGNED, it.getBitWidth());
    } else if (type instanceof ArrowType.Timestamp || type instanceof ArrowType.Duration) {
      return new Layout(Meaning.SIGNED, Long.SIZE);
    } else if (type instanceof ArrowType.Interval it) {
      return it.getUnit() == IntervalUnit.YEAR_MONTH
          ? new Layout(Meaning.SIGNED, Integer.SIZE)
          : new Layout(Meaning.OPAQUE, it.getUnit() == IntervalUnit.DAY_TIME ? 64 : 128);
    } else if (type instanceof ArrowType.Decimal it) {
      return new Layout(Meaning.OPAQUE, it.getBitWidth());
    } else if (type instanceof ArrowType.FixedSizeBinary it) {
      return new Layout(Meaning.OPAQUE, Math.multiplyExact(Byte.SIZE, it.getByteWidth()));
    }
    throw new IllegalArgumentException(
        "The column \"%s\" is of the type %s, but the GPU takes only those of a fixed width. Leave it out, or encode it with a dictionary"
            .formatted(field.getName(), type));
  }

  static int wordsFor(int rows) {
    return (int) ((rows + (Integer.SIZE - 1L)) / Integer.SIZE);
  }

  long bytesFor(int rows) {
    return ((long) rows * bits + Byte.SIZE - 1) / Byte.SIZE;
  }

  /**
   * Its content is undefined. Bits lie in whole ints, so that threads can change them atomically.
   */
  CudaNumbers<?, ?, ?> allocate(CudaStream stream, int rows) {
    return switch (meaning) {
      case BOOLEAN -> CudaInts.allocate(stream, wordsFor(rows));
      case OPAQUE -> CudaBytes.allocate(stream, bytesFor(rows));
      case FLOATING ->
          switch (bits) {
            case Short.SIZE -> CudaHalves.allocate(stream, rows);
            case Float.SIZE -> CudaFloats.allocate(stream, rows);
            default -> CudaDoubles.allocate(stream, rows);
          };
      case SIGNED, UNSIGNED ->
          switch (bits) {
            case Byte.SIZE -> CudaBytes.allocate(stream, rows);
            case Short.SIZE -> CudaShorts.allocate(stream, rows);
            case Integer.SIZE -> CudaInts.allocate(stream, rows);
            default -> CudaLongs.allocate(stream, rows);
          };
    };
  }
}
