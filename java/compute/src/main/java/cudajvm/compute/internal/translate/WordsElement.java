package cudajvm.compute.internal.translate;

import static cudajvm.compute.internal.ptx.Kind.DOUBLE;
import static cudajvm.compute.internal.ptx.Kind.FLOAT;
import static cudajvm.compute.internal.ptx.Kind.INT;
import static cudajvm.compute.internal.ptx.Kind.LONG;
import static org.objectweb.asm.Opcodes.IAND;
import static org.objectweb.asm.Opcodes.IOR;

import cudajvm.compute.internal.ptx.Kind;
import java.util.ArrayList;
import java.util.List;

/**
 * One element of a captured array of records or enums, or a value that a pipeline keeps. See {@link
 * Words}.
 */
record WordsElement(Translation translation, Scalar address) {
  Value load(Words words, long index) {
    if (words.type.isPrimitive()) {
      return read(Kind.of(words.type), index);
    }
    Scalar isNull = translation.arithmetic.apply(IAND, read(INT, index), Scalar.of(Words.IS_NULL));
    if (words.type.isEnum()) {
      return new EnumValue(words.type, isNull, ordinalOrNull(isNull, read(INT, index + 1)));
    }
    List<Value> parts = new ArrayList<>(List.of(isNull));
    long next = index + 1;
    for (Words part : words.parts) {
      parts.add(load(part, next));
      next += part.count;
    }
    return new Struct(words.type, null, parts.toArray(new Value[0]));
  }

  private Scalar ordinalOrNull(Scalar isNull, Scalar ordinal) {
    return translation.arithmetic.select(
        translation.arithmetic.isSet(isNull), Scalar.of(-1), ordinal);
  }

  void store(Words words, long index, Value value) {
    if (value instanceof Scalar number) {
      write(index, number);
      return;
    }
    References references = new References(translation);
    Value object = translation.inputs.expand(references.cast(value, words.type));
    Scalar state = references.isNull(object);
    write(index, translation.arithmetic.apply(IOR, state, Scalar.of(Words.IS_WRITTEN)));
    if (object instanceof EnumValue constant) {
      write(index + 1, constant.ordinal());
    } else if (object instanceof Struct record) {
      long next = index + 1;
      for (int i = 0; i < words.parts.size(); next += words.parts.get(i++).count) {
        store(words.parts.get(i), next, record.fields().get(i));
      }
    }
  }

  static Class<?> primitiveOf(Kind kind) {
    return switch (kind) {
      case LONG -> long.class;
      case FLOAT -> float.class;
      case DOUBLE -> double.class;
      default -> int.class;
    };
  }

  private Scalar read(Kind kind, long index) {
    return translation.memory.read(
        Elements.Space.GLOBAL, primitiveOf(kind), address, Long.BYTES * index);
  }

  private void write(long index, Scalar value) {
    translation.memory.write(
        Elements.Space.GLOBAL, primitiveOf(value.kind), address, Long.BYTES * index, value);
  }
}
