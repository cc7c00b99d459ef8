package cudajvm.compute.internal.translate;

import static org.objectweb.asm.Opcodes.ISUB;

import cudajvm.compute.internal.bytecode.ClassFiles;
import cudajvm.compute.internal.bytecode.Code;
import cudajvm.compute.internal.bytecode.Unsupported;
import cudajvm.compute.internal.ptx.Kind;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * The fields and methods of an enum's constant that is not null, and may be known only to the GPU.
 */
record Enums(Translation translation, EnumValue value) {
  private Object[] constants() {
    return value.type.getEnumConstants();
  }

  private Scalar is(int ordinal) {
    return translation.arithmetic.compare(
        Arithmetic.Relation.EQ, value.ordinal(), Scalar.of(ordinal));
  }

  Value read(Field field) {
    if (field.getDeclaringClass() == Enum.class && field.getName().equals("ordinal")) {
      return value.ordinal();
    } else if (!field.getType().isPrimitive() || !Modifier.isFinal(field.getModifiers())) {
      return new Value.Opaque(
          "code that uses "
              + value.type.getSimpleName()
              + "."
              + field.getName()
              + ", since of an enum it has only the final fields of primitive types",
          "Read the field before the lambda, or use a switch or a method that the constants"
              + " override");
    }
    Input reader = new Input(0, null, ClassFiles.open(field));
    Object[] constants = constants();
    Scalar result = Scalar.ofBits(Kind.of(field.getType()), 0);
    for (int i = 0; i < constants.length; i++) {
      if (field.getDeclaringClass().isInstance(constants[i])) {
        Scalar own = Scalar.ofBox(Objects.requireNonNull(reader.readFrom(constants[i])));
        result = translation.arithmetic.select(is(i), own, result);
      }
    }
    return result;
  }

  /** Calls a method that the constants may override. The first argument is the constant. */
  Value invoke(String name, String descriptor, List<Value> arguments) {
    Object[] constants = constants();
    Map<Code, List<Integer>> ordinals = new LinkedHashMap<>();
    for (int i = 0; i < constants.length; i++) {
      Code code = translation.files.find(constants[i].getClass(), name, descriptor);
      ordinals.computeIfAbsent(code, key -> new ArrayList<>()).add(i);
    }
    return dispatch(List.copyOf(ordinals.entrySet()), arguments);
  }

  private Value dispatch(List<Map.Entry<Code, List<Integer>>> methods, List<Value> arguments) {
    Code first = methods.get(0).getKey();
    if (methods.size() == 1) {
      return inline(first, arguments);
    }
    Scalar matches = Scalar.ZERO;
    for (int ordinal : methods.get(0).getValue()) {
      matches = translation.arithmetic.select(is(ordinal), Scalar.ONE, matches);
    }
    return translation.choose(
        translation.arithmetic.isSet(matches),
        () -> inline(first, arguments),
        () -> dispatch(methods.subList(1, methods.size()), arguments));
  }

  private Value inline(Code code, List<Value> arguments) {
    if (code.owner != Enum.class) {
      return translation.calls.inline(code, arguments);
    }
    return switch (code.method.name) {
      case "ordinal" -> value.ordinal();
      case "equals" -> new References(translation).areSame(value, arguments.get(1));
      case "compareTo" -> {
        translation.failures.requireNonNull(arguments.get(1));
        yield translation.arithmetic.apply(
            ISUB, value.ordinal(), ((EnumValue) arguments.get(1)).ordinal());
      }
      default ->
          throw new Unsupported(
              "the method " + code.method.name + " of an enum",
              "Use the constant's ordinal, or a switch");
    };
  }
}
