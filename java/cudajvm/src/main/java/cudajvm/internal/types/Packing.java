package cudajvm.internal.types;

import cudajvm.CudaObject;
import cudajvm.internal.memory.Region;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.lang.reflect.Array;
import java.nio.ByteOrder;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The bytes that records are packed into or unpacked from. {@link StructCodec} calls this by name.
 */
public final class Packing {
  private static final VarHandle SHORTS =
      MethodHandles.byteArrayViewVarHandle(short[].class, ByteOrder.LITTLE_ENDIAN);
  private static final VarHandle INTS =
      MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.LITTLE_ENDIAN);
  private static final VarHandle LONGS =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

  private final byte[] bytes;
  private final Pointers pointers;

  /** Learns of the memory that records point to, and finds it again. */
  public interface Pointers {
    void put(int at, CudaObject memory, Region region);

    /** {@code view} makes an object of the wanted class around a region. */
    Object get(int at, long address, Class<?> wanted, Function<Region, ?> view);
  }

  public Packing(byte[] bytes, Pointers pointers) {
    this.bytes = bytes;
    this.pointers = pointers;
  }

  void put(int at, boolean value) {
    bytes[at] = (byte) (value ? 1 : 0);
  }

  boolean getBoolean(int at) {
    return bytes[at] != 0;
  }

  void put(int at, byte value) {
    bytes[at] = value;
  }

  byte getByte(int at) {
    return bytes[at];
  }

  void put(int at, short value) {
    SHORTS.set(bytes, at, value);
  }

  short getShort(int at) {
    return (short) SHORTS.get(bytes, at);
  }

  void put(int at, char value) {
    put(at, (short) value);
  }

  char getChar(int at) {
    return (char) getShort(at);
  }

  void put(int at, int value) {
    INTS.set(bytes, at, value);
  }

  int getInt(int at) {
    return (int) INTS.get(bytes, at);
  }

  void put(int at, long value) {
    LONGS.set(bytes, at, value);
  }

  long getLong(int at) {
    return (long) LONGS.get(bytes, at);
  }

  void put(int at, float value) {
    put(at, Float.floatToRawIntBits(value));
  }

  float getFloat(int at) {
    return Float.intBitsToFloat(getInt(at));
  }

  void put(int at, double value) {
    put(at, Double.doubleToRawLongBits(value));
  }

  double getDouble(int at) {
    return Double.longBitsToDouble(getLong(at));
  }

  /** {@code values} are those of the constants, by ordinal. */
  void putEnum(int at, Enum<?> constant, long[] values, int size) {
    for (int i = 0; i < size; i++) {
      bytes[at + i] = (byte) (values[constant.ordinal()] >>> (Byte.SIZE * i));
    }
  }

  Object getEnum(int at, Object[] constants, long[] values, int size, String path) {
    long bits = 0;
    for (int i = 0; i < size; i++) {
      bits |= (bytes[at + i] & 0xFFL) << (Byte.SIZE * i);
    }
    long value = Enumerators.narrow(bits, size);
    for (int i = 0; i < values.length; i++) {
      if (values[i] == value) {
        return constants[i];
      }
    }
    throw new IllegalStateException(
        path + " is " + value + " on the device, and no constant of its enum has that value");
  }

  void putPointer(int at, @Nullable CudaObject memory) {
    long address = 0;
    if (memory != null) {
      Region region = Region.of(memory);
      pointers.put(at, memory, region);
      address = region.address();
    }
    put(at, address);
  }

  @Nullable Object getPointer(int at, Class<?> wanted, Function<Region, ?> view) {
    long address = getLong(at);
    return address == 0 ? null : pointers.get(at, address, wanted, view);
  }

  /** {@code writer} takes this, an offset, the array and an index. */
  void putArray(int at, Object array, MethodHandle writer, int stride, int length, String path)
      throws Throwable {
    if (Array.getLength(array) != length) {
      throw new IllegalArgumentException(
          path + " has " + Array.getLength(array) + " elements, but its @CudaLength is " + length);
    }
    for (int i = 0; i < length; i++) {
      writer.invokeExact(this, at + i * stride, array, i);
    }
  }

  /** {@code reader} takes the array, an index, this and an offset. */
  Object getArray(int at, Class<?> element, MethodHandle reader, int stride, int length)
      throws Throwable {
    Object array = Array.newInstance(element, length);
    for (int i = 0; i < length; i++) {
      reader.invokeExact(array, i, this, at + i * stride);
    }
    return array;
  }

  static Object required(@Nullable Object value, String path) {
    if (value == null) {
      throw new NullPointerException(path + " is null, which only a pointer may be");
    }
    return value;
  }

  static int plus(int at, int offset) {
    return at + offset;
  }
}
