package cudajvm.compute.internal.bytecode;

import cudajvm.internal.bridge.Native;
import cudajvm.internal.bridge.NativeLibrary;
import java.io.Serializable;
import java.lang.invoke.SerializedLambda;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.objectweb.asm.Handle;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.InvokeDynamicInsnNode;
import org.objectweb.asm.tree.MethodNode;

/**
 * What a lambda or a method reference calls. That method takes the captured values first, and then
 * the arguments.
 *
 * @param type is the functional interface, or the class that the JVM has made of it
 * @param host is the class in whose source the lambda stands
 */
public record Lambda(Class<?> type, Class<?> host, Handle target) {
  private static final String MARK = "$$Lambda";

  /** Whether the JVM has made this class for a lambda. It then has no class file. */
  public static boolean isClassOfOne(Class<?> type) {
    return type.isHidden() && type.getName().contains(MARK);
  }

  public static boolean isMadeBy(InvokeDynamicInsnNode call) {
    return call.bsm.getOwner().equals("java/lang/invoke/LambdaMetafactory");
  }

  public static Lambda madeBy(InvokeDynamicInsnNode call, Class<?> host) {
    Class<?> type = ClassFiles.load(Type.getReturnType(call.desc).getInternalName(), host);
    return new Lambda(type, host, (Handle) call.bsmArgs[1]);
  }

  /** The instructions that make the lambdas of a class's source. */
  public static List<InvokeDynamicInsnNode> sitesIn(Class<?> host, ClassFiles files) {
    List<InvokeDynamicInsnNode> sites = new ArrayList<>();
    for (MethodNode method : files.parse(host, null).methods) {
      for (AbstractInsnNode node : method.instructions) {
        if (node instanceof InvokeDynamicInsnNode call
            && isMadeBy(call)
            && !method.name.equals("$deserializeLambda$")) {
          sites.add(call);
        }
      }
    }
    return sites;
  }

  /** The fields in which a lambda's class keeps the captured values, in their order. */
  public static List<Field> capturedBy(Class<?> type) {
    List<Field> fields = new ArrayList<>();
    for (Field field : type.getDeclaredFields()) {
      if (!Modifier.isStatic(field.getModifiers())) {
        fields.add(ClassFiles.field(type, "arg$" + (fields.size() + 1)));
      }
    }
    return fields;
  }

  /** Null if the JVM does not tell which lambda it is. */
  public static @Nullable Lambda of(Object lambda, ClassFiles files) {
    Class<?> type = lambda.getClass();
    Class<?> host =
        ClassFiles.load(type.getName().substring(0, type.getName().indexOf(MARK)), type);
    Handle target = lambda instanceof Serializable ? askFor(lambda) : searchFor(type, host, files);
    return target == null ? null : new Lambda(type, host, target);
  }

  /** A serializable lambda tells its target. */
  private static Handle askFor(Object lambda) {
    try {
      Method describe = ClassFiles.open(lambda.getClass().getDeclaredMethod("writeReplace"));
      SerializedLambda it = (SerializedLambda) describe.invoke(lambda);
      return new Handle(
          it.getImplMethodKind(),
          it.getImplClass(),
          it.getImplMethodName(),
          it.getImplMethodSignature(),
          false);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("Every serializable lambda describes itself", e);
    }
  }

  /**
   * Any other lambda is known by its interface, the types that it captures, and what its class
   * calls.
   */
  private static @Nullable Handle searchFor(Class<?> type, Class<?> host, ClassFiles files) {
    List<Field> captured = capturedBy(type);
    Type[] types = new Type[captured.size()];
    for (int i = 0; i < types.length; i++) {
      types[i] = Type.getType(captured.get(i).getType());
    }
    Class<?> function = type.getInterfaces()[0];
    String descriptor = Type.getMethodDescriptor(Type.getType(function), types);
    Set<Handle> targets = new HashSet<>();
    for (InvokeDynamicInsnNode call : sitesIn(host, files)) {
      if (call.desc.equals(descriptor)) {
        targets.add((Handle) call.bsmArgs[1]);
      }
    }
    if (targets.size() > 1 && NativeLibrary.isLoaded()) {
      List<String> used = List.of(Native.classMembersUsed(type));
      targets.removeIf(it -> !used.contains(it.getOwner() + "." + it.getName() + it.getDesc()));
    }
    return targets.size() == 1 ? targets.iterator().next() : null;
  }

  public static Unsupported untold(Class<?> type) {
    String name = type.getInterfaces()[0].getSimpleName();
    return new Unsupported(
        "a captured " + name + ", since this JVM does not tell which lambda it is",
        "Make it serializable: write `("
            + name
            + " & Serializable)` before the lambda, or use an interface that extends Serializable");
  }
}
