package cudajvm.texture;

import java.util.Objects;

/**
 * What one element holds.
 *
 * @param type the type of each channel
 * @param channels 1, 2 or 4
 */
public record CudaFormat(Type type, int channels) {
  /** The type of a channel, with the Java arrays and NIO buffers that carry it. */
  public enum Type {
    /** Carried as {@code byte}. */
    UINT8(0x01, 1),
    /** Carried as {@code short} or {@code char}. */
    UINT16(0x02, 2),
    /** Carried as {@code int}. */
    UINT32(0x03, 4),
    /** Carried as {@code byte}. */
    INT8(0x08, 1),
    /** Carried as {@code short} or {@code char}. */
    INT16(0x09, 2),
    /** Carried as {@code int}. */
    INT32(0x0A, 4),
    /** A 16-bit float, whose bits are carried as {@code short} or {@code char}. */
    HALF(0x10, 2),
    /** Carried as {@code float}. */
    FLOAT(0x20, 4);

    /** The CUarray_format. */
    final int code;

    final int size;

    Type(int code, int size) {
      this.code = code;
      this.size = size;
    }

    boolean isInteger() {
      return this != HALF && this != FLOAT;
    }
  }

  /**
   * Checks the channels.
   *
   * @throws IllegalArgumentException unless there are 1, 2 or 4
   */
  public CudaFormat {
    Objects.requireNonNull(type, "type");
    if (channels != 1 && channels != 2 && channels != 4) {
      throw new IllegalArgumentException(
          "An element has 1, 2 or 4 channels, not "
              + channels
              + (channels == 3 ? ": pad RGB to RGBA" : ""));
    }
  }

  /**
   * The format of elements with so many channels of one type, such as 4 of {@code UINT8} for RGBA
   * pixels.
   *
   * @param channels 1, 2 or 4
   * @throws IllegalArgumentException for any other number
   */
  public static CudaFormat of(Type type, int channels) {
    return new CudaFormat(type, channels);
  }

  /** The size of one element in bytes. */
  public int elementSize() {
    return type.size * channels;
  }

  @Override
  public String toString() {
    return type + " x " + channels;
  }
}
