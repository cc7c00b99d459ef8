package cudajvm.texture;

import cudajvm.CudaDim;
import cudajvm.CudaMemory;
import cudajvm.CudaObject;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.ShortBuffer;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The source or the target of a {@link CudaCopy}, and where the box lies in it. Immutable; it owns
 * nothing.
 *
 * <p>Linear memory is taken to be tightly packed, with the box at its start, unless a pitch is
 * given. Java's memory must be of the format's type (see {@link CudaFormat.Type}), or be the
 * little-endian bytes of it. A NIO buffer counts from its position when the end is made, and is
 * left as it is.
 */
public final class CudaCopyEnd {
  private static final CudaDim ORIGIN = CudaDim.of(0, 0, 0);

  /** A CudaArray, a CudaMemory or a Buffer. */
  final Object memory;

  final @Nullable CudaFormat format;

  /** The size of the whole, if the memory has a shape of its own. */
  final @Nullable CudaDim shape;

  final CudaDim corner;

  /** Elements from row to row, and rows from slice to slice; 0 where the box decides. */
  final long pitch;

  final int rows;

  private CudaCopyEnd(
      Object memory,
      @Nullable CudaFormat format,
      @Nullable CudaDim shape,
      CudaDim corner,
      long pitch,
      int rows) {
    this.memory = memory;
    this.format = format;
    this.shape = shape;
    this.corner = corner;
    this.pitch = pitch;
    this.rows = rows;
  }

  private static CudaCopyEnd linear(Object memory) {
    return new CudaCopyEnd(Objects.requireNonNull(memory), null, null, ORIGIN, 0, 0);
  }

  /** An array. */
  public static CudaCopyEnd of(CudaArray array) {
    return new CudaCopyEnd(
        array, array.getDescriptor().getFormat(), array.getExtent(), ORIGIN, 0, 0);
  }

  /** Pitched device memory. */
  public static CudaCopyEnd of(CudaPitchedBuffer buffer) {
    long pitch = buffer.getPitchBytes() / buffer.getFormat().elementSize();
    return new CudaCopyEnd(
        buffer.getMemory(),
        buffer.getFormat(),
        buffer.getExtent(),
        ORIGIN,
        pitch,
        buffer.getExtent().y());
  }

  /** Linear device memory. */
  public static CudaCopyEnd of(CudaMemory memory) {
    return linear(memory);
  }

  /** A NIO buffer, which may be pinned. */
  public static CudaCopyEnd of(Buffer buffer) {
    return linear(buffer.duplicate());
  }

  /** A Java array, with one value for each channel. */
  public static CudaCopyEnd of(byte[] values) {
    return linear(ByteBuffer.wrap(values));
  }

  /** A Java array, with one value for each channel. */
  public static CudaCopyEnd of(char[] values) {
    return linear(CharBuffer.wrap(values));
  }

  /** A Java array, with one value for each channel. */
  public static CudaCopyEnd of(short[] values) {
    return linear(ShortBuffer.wrap(values));
  }

  /** A Java array, with one value for each channel. */
  public static CudaCopyEnd of(int[] values) {
    return linear(IntBuffer.wrap(values));
  }

  /** A Java array, with one value for each channel. */
  public static CudaCopyEnd of(float[] values) {
    return linear(FloatBuffer.wrap(values));
  }

  /** The array or the linear memory, unless this end is Java's memory. */
  public Optional<CudaObject> getMemory() {
    return memory instanceof CudaObject object ? Optional.of(object) : Optional.empty();
  }

  /** Where the box begins. */
  public CudaDim getCorner() {
    return corner;
  }

  /** Puts the box's corner here. In linear memory that needs a pitch. */
  public CudaCopyEnd at(int x, int y, int z) {
    return new CudaCopyEnd(memory, format, shape, CudaDim.of(x, y, z), pitch, rows);
  }

  /** Says that linear memory has this many elements from one row to the next. */
  public CudaCopyEnd withPitch(int elements) {
    return strided(elements, 0);
  }

  /** Also says how many rows it has from one slice to the next. */
  public CudaCopyEnd withPitch(int elements, int rowsPerSlice) {
    return strided(elements, CudaArrayDescriptor.positive(rowsPerSlice));
  }

  private CudaCopyEnd strided(int elements, int rowsPerSlice) {
    if (shape != null) {
      throw new IllegalArgumentException("An array or a pitched buffer has its own pitch");
    }
    return new CudaCopyEnd(
        memory, format, null, corner, CudaArrayDescriptor.positive(elements), rowsPerSlice);
  }

  /** Says what linear memory holds, for a copy whose other end does not. */
  public CudaCopyEnd withFormat(CudaFormat format) {
    if (shape != null) {
      throw new IllegalArgumentException("An array or a pitched buffer has its own format");
    }
    return new CudaCopyEnd(
        memory, Objects.requireNonNull(format, "format"), null, corner, pitch, rows);
  }
}
