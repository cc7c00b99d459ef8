package cudajvm.compute.internal.translate;

import cudajvm.compute.CudaCompute;
import cudajvm.compute.CudaUnsupportedCodeException;
import cudajvm.compute.internal.bytecode.ClassFiles;
import cudajvm.compute.internal.bytecode.Lambda;
import java.lang.invoke.MethodType;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.InvokeDynamicInsnNode;

/**
 * Checks the bodies and the functions of pipelines in a class, with no instance of them. See {@link
 * Unknown}.
 */
public final class Bodies {
  private Bodies() {}

  /** Each is a message as a compiler gives it, which begins with the file and the line. */
  public static List<String> refusalsIn(Class<?> type) {
    List<String> refusals = new ArrayList<>();
    Method inherited = methodOf(type);
    if (inherited != null && !Modifier.isAbstract(type.getModifiers())) {
      check(
          type,
          translation -> new Unknown(type),
          inherited,
          inherited.getParameterTypes(),
          refusals);
    }
    for (InvokeDynamicInsnNode call : Lambda.sitesIn(type, new ClassFiles())) {
      Lambda lambda = Lambda.madeBy(call, type);
      Method method = methodOf(lambda.type());
      if (method != null) {
        Class<?>[] captured = parametersOf(call.desc, type);
        check(
            lambda.type(),
            translation ->
                Struct.of(
                    lambda.type(),
                    lambda,
                    Stream.of(captured).map(it -> Unknown.of(it, translation)).toList()),
            method,
            parametersOf(((Type) call.bsmArgs[2]).getDescriptor(), type),
            refusals);
      }
    }
    return refusals;
  }

  private static Class<?>[] parametersOf(String descriptor, Class<?> host) {
    return MethodType.fromMethodDescriptorString(descriptor, host.getClassLoader())
        .parameterArray();
  }

  /**
   * The method that the GPU would call, or null unless the type is a body or a pipeline's function.
   */
  private static @Nullable Method methodOf(Class<?> type) {
    if (type.isInterface() && type.getPackageName().equals(CudaCompute.class.getPackageName())) {
      return Stream.of(type.getDeclaredMethods())
          .filter(it -> Modifier.isAbstract(it.getModifiers()))
          .findAny()
          .orElse(null);
    }
    return Stream.concat(Stream.of(type.getInterfaces()), Stream.ofNullable(type.getSuperclass()))
        .map(Bodies::methodOf)
        .filter(Objects::nonNull)
        .findFirst()
        .orElse(null);
  }

  private static void check(
      Class<?> type,
      Function<Translation, Value> function,
      Method method,
      Class<?>[] arguments,
      List<String> refusals) {
    try {
      Translation.check(function, method, arguments);
    } catch (CudaUnsupportedCodeException e) {
      Optional<StackTraceElement> own =
          e.getCalls().stream().filter(it -> !it.getClassName().startsWith("java.")).findFirst();
      refusals.add(
          own.map(it -> it.getFileName() + ":" + it.getLineNumber()).orElse(type.getName())
              + ": error: "
              + e.getMessage());
    }
  }
}
