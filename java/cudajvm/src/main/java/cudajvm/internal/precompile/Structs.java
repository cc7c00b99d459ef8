package cudajvm.internal.precompile;

import cudajvm.CudaType;
import cudajvm.CudaVectors;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The records and enums of all files of one build. Structs of the same name and layout are one
 * record, so that a buffer of them can go to the kernels of several files.
 */
final class Structs {
  private static final Pattern VECTOR =
      Pattern.compile(
          "u?(char|short|int|long|float|double)(?:long)?([2-4])(?:_16a)?|__(half)(2)|__nv_(bfloat16)(2)");

  private static final List<String> TENSOR_MAP = List.of("CUtensorMap", "CUtensorMap_st");

  /**
   * A struct for which a record is written, or an enum that gets one in Java.
   *
   * @param name as in C++, or for an unnamed struct its place
   * @param file the first that uses it
   */
  record Struct(String name, CudaType type, CompiledFile file) {}

  private final Map<String, Struct> byShape = new LinkedHashMap<>();
  private final Map<String, JavaType> records = new HashMap<>();

  /** The records are in this package, and take their names from this scope. */
  Structs(List<CompiledFile> files, String packageName, Names scope) {
    for (CompiledFile file : files) {
      file.kernels().stream()
          .flatMap(kernel -> kernel.signature().getParameters().stream())
          .filter(it -> !TENSOR_MAP.contains(nameOf(it.type())))
          .forEach(it -> collect(it.type(), it.name(), file));
      file.globals().forEach(it -> collect(it.type(), it.name(), file));
    }
    Map<String, List<Struct>> namesakes =
        byShape.values().stream().collect(Collectors.groupingBy(Struct::name));
    byShape.forEach(
        (shape, struct) -> {
          boolean otherFileDiffers =
              namesakes.getOrDefault(struct.name, List.of()).stream()
                  .anyMatch(it -> !it.file.path().equals(struct.file.path()));
          String prefix = otherFileDiffers ? Generator.stemOf(struct.file.path()) + " " : "";
          String noun = struct.type.getKind() == CudaType.Kind.ENUM ? "Enum" : "Struct";
          String name = Names.type(prefix + struct.name, noun);
          String claimed = scope.claim(scope.has(name) ? name + noun : name);
          records.put(shape, JavaType.of(packageName + "." + claimed));
        });
  }

  private void collect(CudaType type, String place, CompiledFile file) {
    type.getTarget().ifPresent(it -> collect(it, place, file));
    boolean isRecord =
        type.getKind() == CudaType.Kind.STRUCT
            && vector(type).isEmpty()
            && RecordPlan.of(type).isPresent();
    if (isRecord || EnumWriter.suits(type)) {
      String name = isUnnamed(type) ? place : nameOf(type);
      byShape.putIfAbsent(shape(type), new Struct(name, type, file));
      type.getFields().forEach(it -> collect(it.type(), name + "::" + it.name(), file));
    }
  }

  static String nameOf(CudaType type) {
    return type.toString().replaceFirst("^const ", "");
  }

  /** The compiler makes up a name for such a struct. */
  static boolean isUnnamed(CudaType type) {
    return nameOf(type).matches("_Z.*|__C\\d+|\\d+ bytes");
  }

  static boolean isBaseClass(CudaType.Field field) {
    return field.name().startsWith("__b_");
  }

  /**
   * An image tells less of a struct the more pointers lead to it, so a shape leaves out what a
   * pointer points to.
   */
  private static String shape(CudaType type) {
    return switch (type.getKind()) {
      case POINTER -> tag(type.getTarget().orElseThrow()) + "*";
      case ARRAY -> shape(type.getTarget().orElseThrow()) + "[" + type.getLength() + "]";
      case STRUCT ->
          type.getFields().stream()
              .map(it -> it.name() + "@" + it.offset() + ":" + shape(it.type()))
              .collect(Collectors.joining(",", tag(type) + "{", "}"));
      default ->
          EnumWriter.suits(type)
              ? tag(type) + type.getEnumerators()
              : JavaType.ofScalar(type).map(JavaType::name).orElse("bytes") + type.getSize();
    };
  }

  private static String tag(CudaType type) {
    return (isUnnamed(type) ? "" : nameOf(type)) + "#" + type.getSize();
  }

  private static Optional<JavaType> vector(CudaType type) {
    Matcher parts = VECTOR.matcher(nameOf(type));
    if (!parts.matches()) {
      return Optional.empty();
    }
    String plain = parts.replaceFirst("$1$2$3$4$5$6");
    boolean isNarrow =
        type.getFields().stream().allMatch(it -> it.type().getSize() == Integer.BYTES);
    // On Windows a long2 holds two ints.
    String name =
        Names.capitalized(
            isNarrow && !type.getFields().isEmpty() ? plain.replace("long", "int") : plain);
    // A user's struct may have such a name too.
    return Stream.of(CudaVectors.class.getClasses())
        .filter(it -> it.getSimpleName().equals(name))
        .filter(it -> CudaType.of(it.asSubclass(Record.class)).getSize() == type.getSize())
        .findAny()
        .map(unused -> JavaType.nested("cudajvm.CudaVectors", name));
  }

  Collection<Struct> all() {
    return byShape.values();
  }

  /** The record for a struct or a vector type, or the Java enum for an enum, if there is one. */
  Optional<JavaType> recordFor(CudaType type) {
    return vector(type).or(() -> Optional.ofNullable(records.get(shape(type))));
  }

  /** The typed buffer whose elements are of this type, or of those of this array. */
  Optional<JavaType> bufferOf(CudaType type) {
    CudaType element = innermost(type);
    return JavaType.bufferOfScalar(element).or(() -> elementRecord(element).map(JavaType::records));
  }

  static CudaType innermost(CudaType type) {
    return type.getKind() == CudaType.Kind.ARRAY ? innermost(type.getTarget().orElseThrow()) : type;
  }

  /** Behind a pointer a struct may be known by little more than its name. */
  private Optional<JavaType> elementRecord(CudaType type) {
    if (type.getKind() != CudaType.Kind.OPAQUE) {
      return recordFor(type);
    }
    List<Struct> matches =
        all().stream()
            .filter(it -> it.type.getKind() == CudaType.Kind.STRUCT)
            .filter(it -> nameOf(it.type).equals(nameOf(type)))
            .filter(it -> type.getSize() == 0 || type.getSize() == it.type.getSize())
            .toList();
    return matches.size() == 1 && !isUnnamed(type)
        ? recordFor(matches.get(0).type)
        : Optional.empty();
  }

  /** What stands for a value of this type, unless it has no match in Java. */
  Optional<JavaType> twinOf(CudaType type) {
    return type.getKind() == CudaType.Kind.POINTER
        ? bufferOf(type.getTarget().orElseThrow()).or(() -> Optional.of(JavaType.MEMORY))
        : EnumWriter.suits(type)
            ? recordFor(type)
            : JavaType.ofScalar(type).or(() -> recordFor(type));
  }

  /** What a method takes for a kernel's parameter. */
  JavaType parameterFor(CudaType type) {
    if (TENSOR_MAP.contains(nameOf(type))) {
      return JavaType.of("cudajvm.CudaTensorMap");
    }
    return switch (nameOf(type)) {
      case "cudaTextureObject_t", "CUtexObject" -> JavaType.of("cudajvm.texture.CudaTexture");
      case "cudaSurfaceObject_t", "CUsurfObject" -> JavaType.of("cudajvm.texture.CudaSurface");
      case "cudaGraphConditionalHandle" -> JavaType.of("cudajvm.graph.CudaCondition");
      default -> twinOf(type).orElse(JavaType.of("cudajvm.CudaStruct"));
    };
  }
}
