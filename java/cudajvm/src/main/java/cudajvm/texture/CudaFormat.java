package cudajvm.texture;

import cudajvm.internal.types.ElementType;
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
    UINT8(ElementType.UNSIGNED_BYTE),
    /** Carried as {@code short} or {@code char}. */
    UINT16(ElementType.UNSIGNED_SHORT),
    /** Carried as {@code int}. */
    UINT32(ElementType.UNSIGNED_INT),
    /** Carried as {@code byte}. */
    INT8(ElementType.BYTE),
    /** Carried as {@code short} or {@code char}. */
    INT16(ElementType.SHORT),
    /** Carried as {@code int}. */
    INT32(ElementType.INT),
    /** A 16-bit float, whose bits are carried as {@code short} or {@code char}. */
    HALF(ElementType.HALF),
    /** Carried as {@code float}. */
    FLOAT(ElementType.FLOAT);

    final ElementType element;

    Type(ElementType element) {
      this.element = element;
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
    return type.element.width * channels;
  }

  @Override
  public String toString() {
    return type + " x " + channels;
  }
}
