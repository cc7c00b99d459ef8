package cudajvm.internal.types;

import cudajvm.CudaType;
import cudajvm.internal.runtime.Handle;
import java.util.Arrays;
import java.util.Set;

/**
 * What a byte of an argument or a parameter is part of. A kernel would misread a byte that it takes
 * for something else, so an argument that has no type to compare is checked by this.
 */
public enum Meaning {
  /** Padding, a zero, a raw byte, or a type that is not known. */
  ANY("any value"),
  /** The bits of a 16-bit float count as one too. */
  INTEGER("an integer"),
  FLOAT("a float"),
  DOUBLE("a double"),
  POINTER("a pointer"),
  INTEGER_OR_POINTER("an integer or a pointer"),
  /** A texture, a surface or a condition, which a kernel takes as an integer. */
  HANDLE("a texture, a surface or a condition");

  /**
   * The integer types that may hold an address. PTX calls a 64-bit integer and a pointer both
   * ".u64".
   */
  private static final Set<String> HOLD_ADDRESSES =
      Set.of("uintptr_t", "intptr_t", "CUdeviceptr", "CUdeviceptr_v2", ".u64");

  private final String phrase;

  Meaning(String phrase) {
    this.phrase = phrase;
  }

  /** For a boxed primitive, memory, or an object with a handle. */
  public static Meaning ofScalar(Object value) {
    Handle owner = Scalars.owner(value);
    if (owner == null) {
      return value instanceof Float ? FLOAT : value instanceof Double ? DOUBLE : INTEGER;
    }
    return switch (owner.kind()) {
      case TEXTURE, SURFACE, CONDITION -> HANDLE;
      default -> POINTER;
    };
  }

  /** One for each byte of a kernel's parameter, or of a record. */
  public static Meaning[] ofBytes(CudaType type) {
    Meaning[] bytes = new Meaning[(int) Math.min(type.getSize(), StructLayout.LARGEST_ARGUMENT)];
    Arrays.fill(bytes, ANY);
    mark(bytes, 0, type);
    return bytes;
  }

  private static void mark(Meaning[] bytes, long offset, CudaType type) {
    long end = Math.min(bytes.length, offset + type.getSize());
    if (offset < 0 || offset >= end) {
      return;
    } else if (type.getKind() == CudaType.Kind.STRUCT) {
      type.getFields().forEach(field -> mark(bytes, offset + field.offset(), field.type()));
    } else if (type.getKind() == CudaType.Kind.ARRAY) {
      CudaType element = Types.targetOf(type);
      for (long at = offset; at < end && element.getSize() > 0; at += element.getSize()) {
        mark(bytes, at, element);
      }
    } else {
      Arrays.fill(bytes, (int) offset, (int) end, ofScalarType(type));
    }
  }

  private static Meaning ofScalarType(CudaType type) {
    return HOLD_ADDRESSES.contains(Types.nameOf(type))
        ? INTEGER_OR_POINTER
        : switch (type.getKind()) {
          case FLOATING -> type.getSize() == Float.BYTES ? FLOAT : DOUBLE;
          case POINTER -> POINTER;
          case OPAQUE, VOID -> ANY;
          default -> INTEGER;
        };
  }

  /**
   * Whether an argument's byte with this meaning suits a parameter's. An integer may be an address.
   */
  public boolean suits(Meaning wanted) {
    return this == wanted
        || this == ANY
        || switch (wanted) {
          case ANY -> true;
          case INTEGER -> this == HANDLE;
          case POINTER -> this == INTEGER;
          case INTEGER_OR_POINTER -> this != FLOAT && this != DOUBLE;
          default -> false;
        };
  }

  @Override
  public String toString() {
    return phrase;
  }
}
