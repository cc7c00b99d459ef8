package cudajvm.compute.internal.translate;

import cudajvm.compute.CudaUnsupportedCodeException;
import cudajvm.compute.internal.bytecode.ClassFiles;
import cudajvm.compute.internal.bytecode.Lambda;
import java.lang.invoke.MethodType;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.objectweb.asm.tree.InvokeDynamicInsnNode;

/** Checks the bodies in a class with no instance of them. See {@link Unknown}. */
public final class Bodies {
  private Bodies() {}

  /** Each is a message as a compiler gives it, which begins with the file and the line. */
  public static List<String> refusalsIn(Class<?> type) {
    List<String> refusals = new ArrayList<>();
    if (!Modifier.isAbstract(type.getModifiers())) {
      check(type, translation -> new Unknown(type), refusals);
    }
    for (InvokeDynamicInsnNode call : Lambda.sitesIn(type, new ClassFiles())) {
      Lambda lambda = Lambda.madeBy(call, type);
      Class<?>[] captured =
          MethodType.fromMethodDescriptorString(call.desc, type.getClassLoader()).parameterArray();
      check(
          lambda.type(),
          translation ->
              Struct.of(
                  lambda.type(),
                  lambda,
                  Stream.of(captured).map(it -> Unknown.of(it, translation)).toList()),
          refusals);
    }
    return refusals;
  }

  private static void check(
      Class<?> type, Function<Translation, Value> body, List<String> refusals) {
    try {
      Range.of(type).ifPresent(range -> Translation.check(body, range));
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
