package cudajvm.texture;

import cudajvm.CudaDim;
import cudajvm.CudaMemory;
import cudajvm.CudaObject;
import cudajvm.CudaRange;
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

  /** An end in an array, with that array's format and shape. The box begins at (0, 0, 0). */
  public static CudaCopyEnd of(CudaArray array) {
    return new CudaCopyEnd(
        array, array.getDescriptor().getFormat(), array.getExtent(), ORIGIN, 0, 0);
  }

  /**
   * An end in pitched device memory, with that buffer's format, shape and pitch. The box begins at
   * (0, 0, 0).
   *
   * @throws IllegalStateException if the buffer is closed
   */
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

  /**
   * An end in linear device or pinned memory. Its rows are tightly packed, unless {@link
   * #withPitch(int)} says otherwise.
   */
  public static CudaCopyEnd of(CudaRange memory) {
    return linear(memory instanceof CudaMemory ? memory : memory.asBytes());
  }

  /**
   * An end in a NIO buffer, from its present position on. The copy leaves the position alone. Its
   * rows are tightly packed, unless {@link #withPitch(int)} says otherwise.
   */
  public static CudaCopyEnd of(Buffer buffer) {
    return linear(buffer.duplicate());
  }

  /**
   * An end in a Java array, which has one value for each channel of each element. Its rows are
   * tightly packed, unless {@link #withPitch(int)} says otherwise.
   */
  public static CudaCopyEnd of(byte[] values) {
    return linear(ByteBuffer.wrap(values));
  }

  /**
   * An end in a Java array, which has one value for each channel of each element. Its rows are
   * tightly packed, unless {@link #withPitch(int)} says otherwise.
   */
  public static CudaCopyEnd of(char[] values) {
    return linear(CharBuffer.wrap(values));
  }

  /**
   * An end in a Java array, which has one value for each channel of each element. Its rows are
   * tightly packed, unless {@link #withPitch(int)} says otherwise.
   */
  public static CudaCopyEnd of(short[] values) {
    return linear(ShortBuffer.wrap(values));
  }

  /**
   * An end in a Java array, which has one value for each channel of each element. Its rows are
   * tightly packed, unless {@link #withPitch(int)} says otherwise.
   */
  public static CudaCopyEnd of(int[] values) {
    return linear(IntBuffer.wrap(values));
  }

  /**
   * An end in a Java array, which has one value for each channel of each element. Its rows are
   * tightly packed, unless {@link #withPitch(int)} says otherwise.
   */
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

  /**
   * A copy of this end whose box begins at another corner, counted in elements. Linear memory then
   * needs a pitch too.
   *
   * @throws IllegalArgumentException if a number is negative
   */
  public CudaCopyEnd at(int x, int y, int z) {
    return new CudaCopyEnd(memory, format, shape, CudaDim.of(x, y, z), pitch, rows);
  }

  /**
   * A copy of this end whose rows are not tightly packed.
   *
   * @param elements from the start of one row to the start of the next
   * @throws IllegalArgumentException if that is less than 1, or the end is an array or a pitched
   *     buffer
   */
  public CudaCopyEnd withPitch(int elements) {
    return strided(elements, 0);
  }

  /**
   * A copy of this end whose rows and slices are not tightly packed.
   *
   * @param elements from the start of one row to the start of the next
   * @param rowsPerSlice from the start of one slice to the start of the next
   * @throws IllegalArgumentException if either is less than 1, or the end is an array or a pitched
   *     buffer
   */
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

  /**
   * A copy of this end that says what each element holds. It is needed when neither end is an array
   * or a pitched buffer.
   *
   * @throws IllegalArgumentException if this end is one of those
   */
  public CudaCopyEnd withFormat(CudaFormat format) {
    if (shape != null) {
      throw new IllegalArgumentException("An array or a pitched buffer has its own format");
    }
    return new CudaCopyEnd(
        memory, Objects.requireNonNull(format, "format"), null, corner, pitch, rows);
  }
}
