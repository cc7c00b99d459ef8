package cudajvm.internal.types;

import cudajvm.CudaType;
import cudajvm.CudaType.Enumerator;
import cudajvm.CudaType.Field;
import cudajvm.CudaType.Kind;
import cudajvm.internal.Internals;
import java.util.List;
import java.util.function.Supplier;

/** Makes every {@link CudaType}. */
public final class Types {
  public static final CudaType VOID = scalar(Kind.VOID, "void", 0);
  public static final CudaType BOOL = scalar(Kind.BOOL, "bool", 1);
  public static final CudaType BYTE = scalar(Kind.SIGNED, "signed char", 1);
  static final CudaType UNSIGNED_BYTE = scalar(Kind.UNSIGNED, "unsigned char", 1);
  public static final CudaType SHORT = scalar(Kind.SIGNED, "short", 2);
  public static final CudaType CHAR = scalar(Kind.UNSIGNED, "unsigned short", 2);
  public static final CudaType INT = scalar(Kind.SIGNED, "int", 4);
  static final CudaType UNSIGNED_INT = scalar(Kind.UNSIGNED, "unsigned int", 4);
  public static final CudaType LONG = scalar(Kind.SIGNED, "long long", 8);
  public static final CudaType FLOAT = scalar(Kind.FLOATING, "float", 4);
  public static final CudaType DOUBLE = scalar(Kind.FLOATING, "double", 8);
  public static final CudaType HALF = scalar(Kind.HALF, "__half", 2);
  public static final CudaType BFLOAT16 = scalar(Kind.BFLOAT16, "__nv_bfloat16", 2);

  private Types() {}

  /** Any type with no parts. */
  public static CudaType scalar(Kind kind, String name, long size) {
    int alignment = kind == Kind.OPAQUE ? 1 : (int) Math.max(1, size);
    return Internals.api()
        .newType(kind, name, size, alignment, false, null, 0, List.of(), List.of());
  }

  static CudaType pointer(Supplier<CudaType> pointee) {
    return Internals.api()
        .newType(Kind.POINTER, "", Long.BYTES, Long.BYTES, false, pointee, 0, List.of(), List.of());
  }

  static CudaType array(CudaType element, long length) {
    long size = Math.multiplyExact(element.getSize(), length);
    return Internals.api()
        .newType(
            Kind.ARRAY,
            "",
            size,
            element.getAlignment(),
            false,
            () -> element,
            length,
            List.of(),
            List.of());
  }

  static CudaType struct(String name, long size, int alignment, List<Field> fields) {
    return Internals.api()
        .newType(
            Kind.STRUCT, name, size, alignment, false, null, 0, List.copyOf(fields), List.of());
  }

  static CudaType enumeration(String name, long size, List<Enumerator> constants) {
    List<Enumerator> narrowed =
        constants.stream()
            .map(it -> new Enumerator(it.name(), Enumerators.narrow(it.value(), size)))
            .toList();
    return Internals.api()
        .newType(
            Kind.ENUM, name, size, (int) Math.max(1, size), false, null, 0, List.of(), narrowed);
  }

  static CudaType asConst(CudaType type) {
    return copy(type, type.getSize(), true);
  }

  static CudaType withSize(CudaType type, long size) {
    return copy(type, size, type.isConst());
  }

  private static CudaType copy(CudaType type, long size, boolean isConst) {
    boolean hasTarget = type.getKind() == Kind.POINTER || type.getKind() == Kind.ARRAY;
    return Internals.api()
        .newType(
            type.getKind(),
            nameOf(type),
            size,
            type.getAlignment(),
            isConst,
            hasTarget ? () -> targetOf(type) : null,
            type.getLength(),
            type.getFields(),
            type.getEnumerators());
  }

  /** A type's name with no {@code const}. It is empty for a pointer or an array. */
  public static String nameOf(CudaType type) {
    return Internals.api().nameOf(type);
  }

  /** What a pointer points to, or an array's element. */
  public static CudaType targetOf(CudaType type) {
    return type.getTarget().orElseThrow();
  }
}
