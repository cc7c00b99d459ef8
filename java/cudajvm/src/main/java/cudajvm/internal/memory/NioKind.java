package cudajvm.internal.memory;

import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.CharBuffer;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;

/** The seven classes of NIO buffer, and the operations that their superclass lacks. */
public enum NioKind {
  BYTE(1),
  CHAR(2),
  SHORT(2),
  INT(4),
  LONG(8),
  FLOAT(4),
  DOUBLE(8);

  private final int width;

  NioKind(int width) {
    this.width = width;
  }

  /** In bytes. */
  public int width() {
    return width;
  }

  public static NioKind of(Buffer buffer) {
    if (buffer instanceof ByteBuffer) {
      return BYTE;
    } else if (buffer instanceof CharBuffer) {
      return CHAR;
    } else if (buffer instanceof ShortBuffer) {
      return SHORT;
    } else if (buffer instanceof IntBuffer) {
      return INT;
    } else if (buffer instanceof LongBuffer) {
      return LONG;
    } else if (buffer instanceof FloatBuffer) {
      return FLOAT;
    }
    return DOUBLE;
  }

  /** Wraps a primitive array other than a boolean[]. */
  static Buffer wrap(Object array) {
    if (array instanceof byte[] values) {
      return ByteBuffer.wrap(values);
    } else if (array instanceof char[] values) {
      return CharBuffer.wrap(values);
    } else if (array instanceof short[] values) {
      return ShortBuffer.wrap(values);
    } else if (array instanceof int[] values) {
      return IntBuffer.wrap(values);
    } else if (array instanceof long[] values) {
      return LongBuffer.wrap(values);
    } else if (array instanceof float[] values) {
      return FloatBuffer.wrap(values);
    }
    return DoubleBuffer.wrap((double[]) array);
  }

  Buffer view(ByteBuffer bytes) {
    return switch (this) {
      case BYTE -> bytes;
      case CHAR -> bytes.asCharBuffer();
      case SHORT -> bytes.asShortBuffer();
      case INT -> bytes.asIntBuffer();
      case LONG -> bytes.asLongBuffer();
      case FLOAT -> bytes.asFloatBuffer();
      case DOUBLE -> bytes.asDoubleBuffer();
    };
  }

  ByteOrder order(Buffer buffer) {
    return switch (this) {
      case BYTE -> ((ByteBuffer) buffer).order();
      case CHAR -> ((CharBuffer) buffer).order();
      case SHORT -> ((ShortBuffer) buffer).order();
      case INT -> ((IntBuffer) buffer).order();
      case LONG -> ((LongBuffer) buffer).order();
      case FLOAT -> ((FloatBuffer) buffer).order();
      case DOUBLE -> ((DoubleBuffer) buffer).order();
    };
  }

  /** Whether the buffer's bytes are already what a kernel would read. */
  public boolean isInDeviceOrder(Buffer buffer) {
    return this == BYTE || order(buffer).equals(ByteOrder.LITTLE_ENDIAN);
  }

  /** Reads one element. */
  public void touch(Buffer buffer, int index) {
    switch (this) {
      case BYTE -> ((ByteBuffer) buffer).get(index);
      case CHAR -> ((CharBuffer) buffer).get(index);
      case SHORT -> ((ShortBuffer) buffer).get(index);
      case INT -> ((IntBuffer) buffer).get(index);
      case LONG -> ((LongBuffer) buffer).get(index);
      case FLOAT -> ((FloatBuffer) buffer).get(index);
      case DOUBLE -> ((DoubleBuffer) buffer).get(index);
    }
  }

  /** Copies by value, and leaves both positions alone. */
  void copy(Buffer from, int fromIndex, Buffer to, int toIndex, int count) {
    switch (this) {
      case BYTE -> ((ByteBuffer) to).put(toIndex, (ByteBuffer) from, fromIndex, count);
      case CHAR -> ((CharBuffer) to).put(toIndex, (CharBuffer) from, fromIndex, count);
      case SHORT -> ((ShortBuffer) to).put(toIndex, (ShortBuffer) from, fromIndex, count);
      case INT -> ((IntBuffer) to).put(toIndex, (IntBuffer) from, fromIndex, count);
      case LONG -> ((LongBuffer) to).put(toIndex, (LongBuffer) from, fromIndex, count);
      case FLOAT -> ((FloatBuffer) to).put(toIndex, (FloatBuffer) from, fromIndex, count);
      case DOUBLE -> ((DoubleBuffer) to).put(toIndex, (DoubleBuffer) from, fromIndex, count);
    }
  }
}
