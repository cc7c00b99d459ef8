package cudajvm.compute.internal.translate;

import static org.objectweb.asm.Opcodes.INVOKESTATIC;

import cudajvm.compute.internal.bytecode.ClassFiles;
import cudajvm.compute.internal.bytecode.Unsupported;
import java.lang.invoke.MethodType;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.InvokeDynamicInsnNode;

/** Exceptions and the strings in them, whose making is {@linkplain Deferred left to the JVM}. */
final class Messages {
  private static final char ARGUMENT_TAG = '\1';
  private static final char CONSTANT_TAG = '\2';
  private static final int MOST_ARGUMENTS = 32;

  private Messages() {}

  static Unsupported textOutsideThrow() {
    return new Unsupported(
        "code that works with strings, other than to make the message of an exception",
        "Do that before the lambda, or keep the characters in a char[]");
  }

  private static List<Value> boxed(List<Value> values, Type[] types) {
    List<Value> boxes = new ArrayList<>(values);
    for (int i = 0, first = values.size() - types.length; i < types.length; i++) {
      boxes.set(first + i, Struct.boxIfPrimitive(values.get(first + i), types[i]));
    }
    return boxes;
  }

  /**
   * Gives the result of a call that makes an exception or a string, and null for any other call.
   */
  static @Nullable Value invoke(
      int opcode, Class<?> owner, String name, String descriptor, List<Value> arguments) {
    boolean isStatic = opcode == INVOKESTATIC;
    Class<?> receiver = isStatic ? owner : Translation.classOf(arguments.get(0));
    boolean isOfText = receiver == String.class || receiver == StringBuilder.class;
    boolean givesString = descriptor.endsWith(")Ljava/lang/String;");
    boolean describes =
        givesString
            && (isStatic
                ? Struct.unboxed(owner).isPrimitive()
                : name.equals("toString") || (receiver.isEnum() && name.equals("name")));
    if (!isOfText && !describes && (isStatic || !(arguments.get(0) instanceof Deferred))) {
      return null;
    }
    MethodType type = MethodType.fromMethodDescriptorString(descriptor, owner.getClassLoader());
    List<Value> parts = boxed(arguments, Type.getArgumentTypes(descriptor));
    if (name.equals("<init>") && arguments.get(0) instanceof Deferred made) {
      made.parts = parts.subList(1, parts.size());
      made.recipe =
          values ->
              ClassFiles.open(owner.getDeclaredConstructor(type.parameterArray()))
                  .newInstance(values.toArray());
      return Value.Null.NULL;
    } else if (!givesString && type.returnType() != StringBuilder.class) {
      throw textOutsideThrow();
    }
    return new Deferred(
        type.returnType(),
        parts,
        values ->
            ClassFiles.open(owner.getMethod(name, type.parameterArray()))
                .invoke(
                    isStatic ? null : values.get(0),
                    values.subList(isStatic ? 0 : 1, values.size()).toArray()));
  }

  static Deferred concatenation(InvokeDynamicInsnNode call, List<Value> arguments) {
    Object[] constants = call.bsmArgs;
    String recipe =
        constants.length > 0
            ? (String) constants[0]
            : String.valueOf(ARGUMENT_TAG).repeat(arguments.size());
    return new Deferred(
        String.class,
        boxed(arguments, Type.getArgumentTypes(call.desc)),
        values -> {
          StringBuilder text = new StringBuilder();
          for (int i = 0, argument = 0, constant = 1; i < recipe.length(); i++) {
            switch (recipe.charAt(i)) {
              case ARGUMENT_TAG -> text.append(values.get(argument++));
              case CONSTANT_TAG -> text.append(constants[constant++]);
              default -> text.append(recipe.charAt(i));
            }
          }
          return text.toString();
        });
  }

  /** The array in which {@code String.format} gets its arguments. */
  static Deferred newArguments(Class<?> element, Scalar length) {
    if (element != Object.class
        || !length.isConstant()
        || Long.compareUnsigned(length.bits, MOST_ARGUMENTS) > 0) {
      throw Memory.arrayOfReferences();
    }
    List<Value> parts = new ArrayList<>(Collections.nCopies((int) length.bits, Value.Null.NULL));
    return new Deferred(Object[].class, parts, List::toArray);
  }

  /** Returns false unless this is such an array, which the compiler fills right after making it. */
  static boolean storeArgument(Value array, Scalar index, Value value) {
    if (!(array instanceof Deferred arguments)) {
      return false;
    } else if (!index.isConstant()
        || index.bits != arguments.parts.indexOf(Value.Null.NULL)
        || arguments.recipe == null) {
      throw Memory.arrayOfReferences();
    }
    arguments.parts.set(
        (int) index.bits,
        value == Value.Null.NULL ? new Deferred(Object.class, List.of(), parts -> null) : value);
    return true;
  }
}
