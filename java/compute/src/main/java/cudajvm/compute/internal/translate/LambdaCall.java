package cudajvm.compute.internal.translate;

import static org.objectweb.asm.Opcodes.H_INVOKESPECIAL;
import static org.objectweb.asm.Opcodes.H_INVOKESTATIC;
import static org.objectweb.asm.Opcodes.H_NEWINVOKESPECIAL;
import static org.objectweb.asm.Opcodes.INVOKESPECIAL;
import static org.objectweb.asm.Opcodes.INVOKESTATIC;
import static org.objectweb.asm.Opcodes.INVOKEVIRTUAL;

import cudajvm.compute.internal.bytecode.ClassFiles;
import cudajvm.compute.internal.bytecode.Lambda;
import cudajvm.compute.internal.ptx.Kind;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.objectweb.asm.Handle;
import org.objectweb.asm.Type;

/**
 * A call of a lambda. It casts, boxes, unboxes and widens as the class would that the JVM makes for
 * it.
 */
record LambdaCall(Translation translation, Struct receiver) {
  /** The descriptor is that of the interface's method, and the arguments begin with the lambda. */
  Value run(String descriptor, List<Value> arguments) {
    Lambda lambda = Objects.requireNonNull(receiver.lambda);
    Handle target = lambda.target();
    Class<?> owner = ClassFiles.load(target.getOwner(), lambda.host());
    List<Type> wanted = new ArrayList<>(Arrays.asList(Type.getArgumentTypes(target.getDesc())));
    if (target.getTag() != H_INVOKESTATIC && target.getTag() != H_NEWINVOKESPECIAL) {
      wanted.add(0, Type.getType(owner));
    }
    List<Value> all = new ArrayList<>(receiver.fields());
    Type[] given = Type.getArgumentTypes(descriptor);
    for (int i = 0; i < given.length; i++) {
      Type to = wanted.get(all.size());
      Value argument = adapt(arguments.get(1 + i), given[i], to);
      boolean wasErased = to.getSort() >= Type.ARRAY && !to.equals(given[i]);
      all.add(
          wasErased
              ? new References(translation)
                  .cast(argument, ClassFiles.load(to.getInternalName(), lambda.host()))
              : argument);
    }
    int opcode =
        switch (target.getTag()) {
          case H_INVOKESTATIC -> INVOKESTATIC;
          case H_INVOKESPECIAL -> INVOKESPECIAL;
          default -> INVOKEVIRTUAL;
        };
    if (target.getTag() == H_NEWINVOKESPECIAL) {
      return translation.calls.construct(owner, target.getDesc(), all);
    }
    Value result = translation.calls.invoke(opcode, owner, target.getName(), target.getDesc(), all);
    return descriptor.endsWith("V") || target.getDesc().endsWith("V")
        ? Value.Null.NULL
        : adapt(result, Type.getReturnType(target.getDesc()), Type.getReturnType(descriptor));
  }

  private Value adapt(Value value, Type from, Type to) {
    if (to.getSort() >= Type.ARRAY) {
      return Struct.boxIfPrimitive(value, from);
    }
    Value number = value;
    if (value instanceof Unknown) {
      return translation.newScalar(Kind.of(to.getDescriptor().charAt(0)));
    } else if (!(value instanceof Scalar)) {
      translation.failures.requireNonNull(value);
      number = ((Struct) value).fields().get(0);
    }
    return translation.arithmetic.convert((Scalar) number, Kind.of(to.getDescriptor().charAt(0)));
  }
}
