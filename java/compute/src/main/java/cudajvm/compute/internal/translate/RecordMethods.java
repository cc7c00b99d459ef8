package cudajvm.compute.internal.translate;

import static org.objectweb.asm.Opcodes.IADD;
import static org.objectweb.asm.Opcodes.IAND;
import static org.objectweb.asm.Opcodes.IMUL;
import static org.objectweb.asm.Opcodes.INVOKESTATIC;

import java.lang.reflect.RecordComponent;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.objectweb.asm.Type;

/** The methods that a record has unless it declares them. They give what the JDK's give. */
record RecordMethods(Translation translation, Class<?> type) {
  private static final int HASH_FACTOR = 31;

  Value invoke(String name, List<Value> arguments) {
    if (name.equals("toString")) {
      return new Deferred(String.class, arguments, parts -> String.valueOf(parts.get(0)));
    }
    List<Value> fields = fieldsOf(arguments.get(0));
    if (name.equals("hashCode")) {
      return hashCodeOf(fields);
    }
    Scalar isAlike = new References(translation).isInstance(arguments.get(1), type);
    return translation.choose(
        translation.arithmetic.isSet(isAlike),
        () -> areEqual(fields, fieldsOf(arguments.get(1))),
        () -> Scalar.ZERO);
  }

  /** Primitives are boxed, since a box has the equality and the hash code that a record wants. */
  private List<Value> fieldsOf(Value record) {
    List<Value> fields = new ArrayList<>(((Struct) translation.inputs.expand(record)).fields());
    RecordComponent[] components = type.getRecordComponents();
    for (int i = 0; i < components.length; i++) {
      fields.set(i, Struct.boxIfPrimitive(fields.get(i), Type.getType(components[i].getType())));
    }
    return fields;
  }

  private Scalar hashCodeOf(List<Value> fields) {
    Scalar hash = Scalar.ZERO;
    for (Value field : fields) {
      Scalar own = callObjects("hashCode", "(Ljava/lang/Object;)I", List.of(field));
      hash =
          translation.arithmetic.apply(
              IADD, translation.arithmetic.apply(IMUL, hash, Scalar.of(HASH_FACTOR)), own);
    }
    return hash;
  }

  private Value areEqual(List<Value> left, List<Value> right) {
    Scalar all = Scalar.ONE;
    for (int i = 0; i < left.size(); i++) {
      Scalar own =
          callObjects(
              "equals",
              "(Ljava/lang/Object;Ljava/lang/Object;)Z",
              List.of(left.get(i), right.get(i)));
      all = translation.arithmetic.apply(IAND, all, own);
    }
    return all;
  }

  private Scalar callObjects(String name, String descriptor, List<Value> arguments) {
    return (Scalar)
        translation.calls.invoke(INVOKESTATIC, Objects.class, name, descriptor, arguments);
  }
}
