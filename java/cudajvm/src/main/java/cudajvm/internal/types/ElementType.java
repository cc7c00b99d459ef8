package cudajvm.internal.types;

import cudajvm.CudaNumbers;
import cudajvm.CudaType;
import java.util.List;
import java.util.Optional;

/**
 * The numbers that buffers, textures and matrices hold, and what each of NVIDIA's APIs calls them.
 */
public enum ElementType {
  // The type, its cudaDataType, its CUarray_format and its CUtensorMapDataType. A code of -1 means
  // that cudajvm gives no such elements to that API. Tensor maps lack signed bytes and shorts.
  BYTE(Types.BYTE, -1, 0x08, 0),
  UNSIGNED_BYTE(Types.UNSIGNED_BYTE, -1, 0x01, -1),
  SHORT(Types.SHORT, -1, 0x09, 1),
  UNSIGNED_SHORT(Types.CHAR, -1, 0x02, -1),
  INT(Types.INT, -1, 0x0A, 3),
  UNSIGNED_INT(Types.UNSIGNED_INT, -1, 0x03, -1),
  LONG(Types.LONG, -1, -1, 5),
  HALF(Types.HALF, 2, 0x10, 6),
  BFLOAT16(Types.BFLOAT16, 14, -1, 9),
  FLOAT(Types.FLOAT, 0, 0x20, 7),
  DOUBLE(Types.DOUBLE, 1, -1, 8);

  private static final List<ElementType> ALL = List.of(values());

  @SuppressWarnings("ImmutableEnumChecker") // A CudaType never changes.
  private final CudaType type;

  /** In bytes. */
  public final int width;

  public final int dataType;
  public final int arrayFormat;
  public final int tensorMapType;

  ElementType(CudaType type, int dataType, int arrayFormat, int tensorMapType) {
    this.type = type;
    width = (int) type.getSize();
    this.dataType = dataType;
    this.arrayFormat = arrayFormat;
    this.tensorMapType = tensorMapType;
  }

  public static ElementType of(CudaNumbers<?, ?, ?> buffer) {
    return of(buffer.getElementType()).orElseThrow();
  }

  /** Empty unless the type is a number. */
  public static Optional<ElementType> of(CudaType type) {
    for (ElementType it : ALL) {
      if (it.type.getKind() == type.getKind() && it.width == type.getSize()) {
        return Optional.of(it);
      }
    }
    return Optional.empty();
  }

  public String cppName() {
    return type.toString();
  }

  public boolean isInteger() {
    return type.getKind() == CudaType.Kind.SIGNED || type.getKind() == CudaType.Kind.UNSIGNED;
  }

  /** Whether the two are the same but for their sign. */
  public boolean hasBitsOf(ElementType other) {
    return this == other || (isInteger() && other.isInteger() && width == other.width);
  }
}
