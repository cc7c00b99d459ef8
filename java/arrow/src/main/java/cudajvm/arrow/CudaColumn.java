package cudajvm.arrow;

import cudajvm.CudaBytes;
import cudajvm.CudaDevice;
import cudajvm.CudaDoubles;
import cudajvm.CudaFloats;
import cudajvm.CudaHalves;
import cudajvm.CudaInts;
import cudajvm.CudaLongs;
import cudajvm.CudaMemory;
import cudajvm.CudaNumbers;
import cudajvm.CudaShorts;
import cudajvm.CudaStream;
import cudajvm.compute.CudaAtomics;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.BaseFixedWidthVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.ValueVector;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;

/**
 * One of Arrow's fixed-width vectors on a device, with its nulls. The caller closes it. Any thread
 * may use it.
 *
 * <p>The methods that take a row are meant for {@linkplain cudajvm.compute.CudaCompute Java on the
 * GPU}. On the JVM each is a blocking copy of its own. They throw {@link IndexOutOfBoundsException}
 * for a row that is not there, and none gives a number for a null.
 *
 * @since 0.3.0
 */
public final class CudaColumn implements AutoCloseable {
  private static final Layout BITMAP = new Layout(Layout.Meaning.BOOLEAN, 1);

  private final Field field;
  private final CudaStream stream;
  private final int length;
  private final Layout layout;
  private final CudaNumbers<?, ?, ?> data;

  /** A bit for each row that has a value. Null if the column cannot have nulls. */
  private final @Nullable CudaInts validity;

  /** For messages, since the GPU cannot call the field's methods. */
  private final String title;

  private CudaColumn(CudaStream stream, Field field, int length, boolean hasValidity) {
    this.field = field;
    this.stream = stream;
    this.length = length;
    layout = Layout.of(field);
    title = "The column \"" + field.getName() + "\" of " + field.getType();
    data = layout.allocate(stream, length);
    try {
      validity = hasValidity ? CudaInts.allocate(stream, Layout.wordsFor(length)) : null;
    } catch (RuntimeException | Error e) {
      data.close();
      throw e;
    }
  }

  /** Gives a new column its content, or else closes it. */
  private CudaColumn filledBy(Consumer<CudaColumn> fill) {
    try {
      fill.accept(this);
      return this;
    } catch (RuntimeException | Error e) {
      close();
      throw e;
    }
  }

  /**
   * A copy of a vector. It blocks until the data is taken, so the vector may then be changed or
   * closed. The caller closes the result.
   *
   * @throws IllegalArgumentException if the vector's type has no fixed width
   * @throws cudajvm.CudaException if the device is out of memory
   */
  public static CudaColumn of(CudaDevice device, ValueVector vector) {
    return of(device.getDefaultStream(), vector);
  }

  /**
   * A copy of a vector, allocated and filled in a stream's order. It blocks until the data is
   * taken, so the vector may then be changed or closed. The caller closes the result.
   *
   * @throws IllegalArgumentException if the vector's type has no fixed width
   * @throws IllegalStateException if the stream is closed, or this thread is capturing a graph
   * @throws cudajvm.CudaException if the device is out of memory
   */
  public static CudaColumn of(CudaStream stream, ValueVector vector) {
    Field field = vector.getField();
    Layout.of(field);
    // Arrow lets a vector hold nulls even where its field forbids them.
    boolean hasValidity = field.isNullable() || vector.getNullCount() > 0;
    return new CudaColumn(stream, field, vector.getValueCount(), hasValidity)
        .filledBy(it -> it.upload(vector));
  }

  private void upload(ValueVector vector) {
    Buffers.upload(vector.getDataBuffer(), data.on(stream).asBytes(), layout.bytesFor(length));
    if (validity != null) {
      Buffers.upload(
          vector.getValidityBuffer(), validity.on(stream).asBytes(), BITMAP.bytesFor(length));
    }
  }

  /**
   * A new column for results. Its rows are null, or 0 if the field forbids that. It does not block.
   * The caller closes it.
   *
   * @throws IllegalArgumentException if the field's type has no fixed width, or the length is
   *     negative
   * @throws cudajvm.CudaException if the device is out of memory
   */
  public static CudaColumn allocate(CudaDevice device, Field field, int length) {
    return allocate(device.getDefaultStream(), field, length);
  }

  /**
   * A new column for results, allocated and cleared in a stream's order. Its rows are null, or 0 if
   * the field forbids that. It does not block. The caller closes it.
   *
   * @throws IllegalArgumentException if the field's type has no fixed width, or the length is
   *     negative
   * @throws IllegalStateException if the stream is closed
   * @throws cudajvm.CudaException if the device is out of memory
   */
  public static CudaColumn allocate(CudaStream stream, Field field, int length) {
    if (length < 0) {
      throw new IllegalArgumentException("A column cannot have " + length + " rows");
    }
    return new CudaColumn(stream, field, length, field.isNullable()).filledBy(CudaColumn::clear);
  }

  private void clear() {
    data.on(stream).asBytes().fillByte((byte) 0);
    if (validity != null) {
      validity.on(stream).fill(0);
    }
  }

  /** Its name and type, as Arrow has them. */
  public Field getField() {
    return field;
  }

  /** The number of rows. */
  public int getLength() {
    return length;
  }

  /**
   * Blocks until it has counted the nulls, after all earlier work on this column.
   *
   * @throws IllegalStateException if this is closed, or this thread is capturing a graph
   */
  public int getNullCount() {
    if (validity == null) {
      return 0;
    }
    int[] words = validity.toArray();
    int nulls = length;
    for (int i = 0; i < words.length; i++) {
      int rows = Math.min(Integer.SIZE, length - i * Integer.SIZE);
      nulls -= Integer.bitCount(words[i] << (Integer.SIZE - rows));
    }
    return nulls;
  }

  /**
   * The values as a typed buffer, for pipelines, algorithms and kernels. It is a view, which lasts
   * until this is closed. It blocks until it knows that there is no null.
   *
   * @param type is the buffer of the column's numbers, such as {@code CudaLongs.class} for
   *     timestamps
   * @throws IllegalArgumentException if that is not their buffer, or they are unsigned or no
   *     numbers
   * @throws IllegalStateException if there is a null, this is closed, or this thread is capturing a
   *     graph
   */
  public <B extends CudaNumbers<?, ?, B>> B getValues(Class<B> type) {
    boolean isPlain =
        layout.meaning() == Layout.Meaning.SIGNED || layout.meaning() == Layout.Meaning.FLOATING;
    if (!isPlain || !type.isInstance(data)) {
      throw new IllegalArgumentException(
          title
              + " is no "
              + type.getSimpleName()
              + (isPlain ? ", but a " + data.getClass().getSimpleName() : ""));
    }
    int nulls = getNullCount();
    if (nulls > 0) {
      throw new IllegalStateException(
          title
              + " has "
              + nulls
              + " nulls. Filter or replace them in a pipeline over its rows, with isNull");
    }
    return type.cast(data).slice(0);
  }

  /**
   * The bytes of the values, as Arrow lays them out, for a kernel that also reads the {@linkplain
   * #getValidityBuffer validity}. Those of a null are undefined. It is a view, which lasts until
   * this is closed.
   *
   * @throws IllegalStateException if this is closed
   */
  public CudaMemory getDataBuffer() {
    return data.asBytes();
  }

  /**
   * A bit for each row, from the lowest up, which is 0 for a null. It is empty if the column cannot
   * have nulls, and else a view, which lasts until this is closed.
   *
   * @throws IllegalStateException if this is closed
   */
  public Optional<CudaInts> getValidityBuffer() {
    return Optional.ofNullable(validity).map(it -> it.slice(0));
  }

  private static boolean bitOf(CudaInts words, int row) {
    return (words.get(row >> 5) >> row & 1) != 0;
  }

  private static void setBit(CudaInts words, int row, boolean isSet) {
    if (isSet) {
      CudaAtomics.or(words, row >> 5, 1 << row);
    } else {
      CudaAtomics.and(words, row >> 5, ~(1 << row));
    }
  }

  /** Whether a row has no value. */
  public boolean isNull(int row) {
    Objects.checkIndex(row, length);
    return validity != null && !bitOf(validity, row);
  }

  private void requireValue(int row) {
    if (isNull(row)) {
      throw new NullPointerException(title + " is null in row " + row);
    }
  }

  private IllegalStateException holdsNo(String what) {
    return new IllegalStateException(title + " holds no " + what);
  }

  private boolean isInteger() {
    return layout.meaning() == Layout.Meaning.SIGNED || layout.meaning() == Layout.Meaning.UNSIGNED;
  }

  /**
   * A row's value.
   *
   * @throws NullPointerException if it is null
   * @throws IllegalStateException if the column holds no booleans
   */
  public boolean getBoolean(int row) {
    requireValue(row);
    if (layout.meaning() == Layout.Meaning.BOOLEAN && data instanceof CudaInts words) {
      return bitOf(words, row);
    }
    throw holdsNo("booleans");
  }

  /**
   * A row's integer of any width. A date, time or duration is a count of its units.
   *
   * @throws NullPointerException if it is null
   * @throws ArithmeticException if it does not fit an int
   * @throws IllegalStateException if the column holds no integers
   */
  public int getInt(int row) {
    return Math.toIntExact(getLong(row));
  }

  /**
   * A row's integer of any width. A date, time or duration is a count of its units.
   *
   * @throws NullPointerException if it is null
   * @throws ArithmeticException if it is unsigned, and 2^63 or more
   * @throws IllegalStateException if the column holds no integers
   */
  public long getLong(int row) {
    requireValue(row);
    if (!isInteger()) {
      throw holdsNo("integers");
    }
    long signed = signedAt(row);
    long value =
        layout.meaning() == Layout.Meaning.SIGNED ? signed : signed & (-1L >>> -layout.bits());
    if (layout.meaning() == Layout.Meaning.UNSIGNED && value < 0) {
      throw new ArithmeticException(title + " does not fit a long in row " + row);
    }
    return value;
  }

  private long signedAt(int row) {
    if (data instanceof CudaBytes bytes) {
      return bytes.get(row);
    } else if (data instanceof CudaShorts shorts) {
      return shorts.get(row);
    }
    return data instanceof CudaInts ints ? ints.get(row) : ((CudaLongs) data).get(row);
  }

  /**
   * A row's float or half.
   *
   * @throws NullPointerException if it is null
   * @throws IllegalStateException if the column holds neither
   */
  public float getFloat(int row) {
    requireValue(row);
    if (data instanceof CudaFloats floats) {
      return floats.get(row);
    } else if (data instanceof CudaHalves halves) {
      return halves.get(row);
    }
    throw holdsNo("floats");
  }

  /**
   * A row's number of any type, as a double.
   *
   * @throws NullPointerException if it is null
   * @throws ArithmeticException if it is unsigned, and 2^63 or more
   * @throws IllegalStateException if the column holds neither integers nor floating numbers
   */
  public double getDouble(int row) {
    if (data instanceof CudaDoubles doubles) {
      requireValue(row);
      return doubles.get(row);
    }
    return data instanceof CudaFloats || data instanceof CudaHalves
        ? getFloat(row)
        : (double) getLong(row);
  }

  private void markValid(int row) {
    if (validity != null) {
      setBit(validity, row, true);
    }
  }

  /**
   * Makes a row null.
   *
   * @throws IllegalStateException if the field forbids nulls
   */
  public void setNull(int row) {
    Objects.checkIndex(row, length);
    if (validity == null) {
      throw holdsNo("nulls");
    }
    setBit(validity, row, false);
  }

  /**
   * Gives a row a value.
   *
   * @throws IllegalStateException if the column holds no booleans
   */
  public void set(int row, boolean value) {
    Objects.checkIndex(row, length);
    if (!(layout.meaning() == Layout.Meaning.BOOLEAN && data instanceof CudaInts words)) {
      throw holdsNo("booleans");
    }
    setBit(words, row, value);
    markValid(row);
  }

  /**
   * Gives a row a value, which is rounded if the column is a floating one.
   *
   * @throws ArithmeticException if it does not fit the column's integers
   * @throws IllegalStateException if the column holds neither integers nor floating numbers
   */
  public void set(int row, long value) {
    Objects.checkIndex(row, length);
    if (!isInteger()) {
      set(row, (double) value);
      return;
    }
    int spare = Long.SIZE - layout.bits();
    boolean fits =
        layout.meaning() == Layout.Meaning.SIGNED
            ? value << spare >> spare == value
            : value >= 0 && value << spare >>> spare == value;
    if (!fits) {
      throw new ArithmeticException(title + " cannot hold " + value);
    } else if (data instanceof CudaBytes bytes) {
      bytes.set(row, (byte) value);
    } else if (data instanceof CudaShorts shorts) {
      shorts.set(row, (short) value);
    } else if (data instanceof CudaInts ints) {
      ints.set(row, (int) value);
    } else {
      ((CudaLongs) data).set(row, value);
    }
    markValid(row);
  }

  /**
   * Gives a row a value, which is rounded to the column's type.
   *
   * @throws IllegalStateException if the column holds no floating numbers
   */
  public void set(int row, double value) {
    Objects.checkIndex(row, length);
    if (data instanceof CudaDoubles doubles) {
      doubles.set(row, value);
    } else if (data instanceof CudaFloats floats) {
      floats.set(row, (float) value);
    } else if (data instanceof CudaHalves halves) {
      halves.set(row, (float) value);
    } else {
      throw holdsNo("floating numbers");
    }
    markValid(row);
  }

  /**
   * Blocks until it has copied all rows to a new vector, after all earlier work on this column. The
   * caller closes the vector.
   *
   * @throws IllegalStateException if this is closed, or this thread is capturing a graph
   * @throws org.apache.arrow.memory.OutOfMemoryException if the allocator has no room
   */
  public FieldVector toVector(BufferAllocator allocator) {
    FieldVector vector = field.createVector(allocator);
    try {
      copyTo(vector);
      return vector;
    } catch (RuntimeException | Error e) {
      vector.close();
      throw e;
    }
  }

  /**
   * Blocks until it has replaced a vector's rows with all of this column's, after all earlier work
   * on this column. The vector grows if need be.
   *
   * @throws IllegalArgumentException if the vector is of another type
   * @throws IllegalStateException if this is closed, or this thread is capturing a graph
   * @throws org.apache.arrow.memory.OutOfMemoryException if its allocator has no room
   */
  public void copyTo(ValueVector vector) {
    if (!(vector instanceof BaseFixedWidthVector target)
        || !vector.getField().getType().equals(field.getType())) {
      throw new IllegalArgumentException(
          title + " cannot be copied to a vector of " + vector.getField().getType());
    }
    CudaMemory values = data.asBytes();
    if (target.getValueCapacity() < length) {
      target.allocateNew(length);
    }
    Buffers.download(values, target.getDataBuffer(), layout.bytesFor(length));
    if (validity != null) {
      Buffers.download(validity.asBytes(), target.getValidityBuffer(), BITMAP.bytesFor(length));
    } else if (length > 0) {
      target.getValidityBuffer().setOne(0, BITMAP.bytesFor(length));
    }
    Buffers.clearBitsBehind(target.getValidityBuffer(), length);
    target.setValueCount(length);
  }

  /**
   * Frees the memory once the work that uses it is done, and does not wait for that. Closing again
   * does nothing.
   */
  @Override
  public void close() {
    try (validity) {
      data.close();
    }
  }

  /** Such as {@code CudaColumn[price: FloatingPoint(DOUBLE), 1000 rows]}. */
  @Override
  public String toString() {
    return "CudaColumn[" + field + ", " + length + " rows]";
  }
}
