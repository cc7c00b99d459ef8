package cudajvm.compute.internal.translate;

import cudajvm.compute.CudaUnsupportedCodeException;
import cudajvm.compute.internal.bytecode.ClassFiles;
import java.lang.reflect.Field;
import java.lang.reflect.RecordComponent;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * How an element of a captured array of records or enums lies on the device: as longs. A primitive
 * takes one. An object takes one for its state, and then those of its ordinal or of its fields.
 */
public final class Words {
  // The states.
  static final int IS_NULL = 1;
  static final int IS_WRITTEN = 2;

  private static final int MOST = 256;

  private static final ClassValue<Optional<Words>> OF_CLASS =
      new ClassValue<>() {
        @Override
        protected Optional<Words> computeValue(Class<?> type) {
          return Optional.ofNullable(of(type, Set.of()));
        }
      };

  /** A JDK class must not keep an object of ours, so these are in no {@link ClassValue}. */
  private static final Map<Class<?>, Words> OF_BOX =
      Map.of(
          Integer.class, ofBox(Integer.class),
          Long.class, ofBox(Long.class),
          Float.class, ofBox(Float.class),
          Double.class, ofBox(Double.class));

  public final int count;
  final Class<?> type;

  /** Of a record's fields, or of a box's number. */
  final List<Words> parts;

  private final List<Field> fields = new ArrayList<>();

  private Words(Class<?> type, List<Words> parts) {
    this.type = type;
    this.parts = parts;
    count = (type.isEnum() ? 2 : 1) + parts.stream().mapToInt(it -> it.count).sum();
    for (int i = 0; type.isRecord() && i < parts.size(); i++) {
      fields.add(ClassFiles.open(ClassFiles.field(type, type.getRecordComponents()[i].getName())));
    }
  }

  /** Empty unless it is an enum, or a record of primitives, enums and such records. */
  public static Optional<Words> of(Class<?> type) {
    return type.isRecord() || type.isEnum() ? OF_CLASS.get(type) : Optional.empty();
  }

  private static Words ofBox(Class<?> box) {
    return new Words(box, List.of(new Words(Struct.unboxed(box), List.of())));
  }

  /** Of a pipeline's element, which is a record or the box of a number. */
  public static Words ofValue(Class<?> type) {
    Words words = type.isRecord() ? of(type).orElse(null) : OF_BOX.get(type);
    if (words == null) {
      throw new CudaUnsupportedCodeException(
          "The GPU cannot keep a "
              + type.getSimpleName()
              + " for an array, a reduce, a scan or the results of a filter. Use a record of up to "
              + (MOST - 1)
              + " primitives, enums and such records",
          List.of());
    }
    return words;
  }

  private static @Nullable Words of(Class<?> type, Set<Class<?>> outer) {
    if (!type.isRecord() || outer.contains(type)) {
      return type.isPrimitive() || type.isEnum() ? new Words(type, List.of()) : null;
    }
    Set<Class<?>> path = new HashSet<>(outer);
    path.add(type);
    List<Words> parts = new ArrayList<>();
    for (RecordComponent component : type.getRecordComponents()) {
      Words part = of(component.getType(), path);
      if (part == null) {
        return null;
      }
      parts.add(part);
    }
    Words words = new Words(type, parts);
    return words.count <= MOST ? words : null;
  }

  public long[] pack(@Nullable Object[] array) {
    long[] words = new long[Math.multiplyExact(array.length, count)];
    for (int i = 0; i < array.length; i++) {
      pack(array[i], words, i * count);
    }
    return words;
  }

  private void pack(@Nullable Object value, long[] words, int at) {
    if (value == null) {
      words[at] = IS_NULL;
    } else if (type.isPrimitive()) {
      words[at] = Scalar.ofBox(value).bits;
    } else if (value instanceof Enum<?> constant) {
      words[at + 1] = EnumValue.of(constant).ordinal().bits;
    }
    int next = at + 1;
    for (int i = 0; value != null && i < parts.size(); next += parts.get(i++).count) {
      parts.get(i).pack(fieldOf(value, i), words, next);
    }
  }

  private @Nullable Object fieldOf(Object record, int index) {
    try {
      return fields.get(index).get(record);
    } catch (IllegalAccessException e) {
      throw new LinkageError("It was made accessible", e);
    }
  }

  /** Replaces the elements that the kernel has written. */
  public void unpack(long[] words, @Nullable Object[] array) {
    for (int i = 0; i < array.length; i++) {
      if ((words[i * count] & IS_WRITTEN) != 0) {
        array[i] = unpack(words, i * count);
      }
    }
  }

  /** The value whose words begin at an index. */
  public @Nullable Object unpack(long[] words, int at) {
    if (type.isPrimitive()) {
      return Scalar.box(type, words[at]);
    } else if ((words[at] & IS_NULL) != 0) {
      return null;
    } else if (type.isEnum()) {
      return type.getEnumConstants()[(int) words[at + 1]];
    } else if (!type.isRecord()) {
      return parts.get(0).unpack(words, at + 1);
    }
    @Nullable Object[] values = new Object[parts.size()];
    for (int i = 0, next = at + 1; i < values.length; next += parts.get(i++).count) {
      values[i] = parts.get(i).unpack(words, next);
    }
    return construct(values);
  }

  /** Only its constructor can make a record, and that has run on the device already. */
  private Object construct(@Nullable Object[] values) {
    Class<?>[] types = parts.stream().map(it -> it.type).toArray(Class<?>[]::new);
    try {
      Object record = ClassFiles.open(type.getDeclaredConstructor(types)).newInstance(values);
      if (IntStream.range(0, values.length)
          .allMatch(i -> Objects.equals(values[i], fieldOf(record, i)))) {
        return record;
      }
      throw changedByConstructor(null);
    } catch (ReflectiveOperationException e) {
      throw changedByConstructor(e);
    }
  }

  private IllegalStateException changedByConstructor(@Nullable Throwable cause) {
    return new IllegalStateException(
        "A "
            + type.getSimpleName()
            + " cannot come back from the GPU, since its canonical constructor does not keep the"
            + " values that it has made itself. Change them in a static method instead",
        cause);
  }
}
