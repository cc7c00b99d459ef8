package cudajvm.compute;

import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;

import cudajvm.testing.OnGpu;
import cudajvm.testing.Slow;
import java.io.ByteArrayInputStream;
import java.io.InputStream;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;

/**
 * Every static method of Math and of the boxes that takes and gives only primitives, in the JDK
 * that runs this.
 */
@Slow
class JdkMethodsTest {
  /** A class that is unloaded closes its module, which would confuse the tests that count those. */
  private static final List<Class<?>> CALLERS = new CopyOnWriteArrayList<>();

  /** The elementary functions are not exact, and have {@link MathTest}. */
  static Stream<Method> methods() {
    Set<String> others =
        Stream.concat(MathTest.names(), Stream.of("random")).collect(Collectors.toSet());
    return Stream.of(
            Math.class,
            Integer.class,
            Long.class,
            Float.class,
            Double.class,
            Short.class,
            Byte.class,
            Boolean.class)
        .flatMap(type -> Stream.of(type.getDeclaredMethods()))
        .filter(it -> Modifier.isPublic(it.getModifiers()) && Modifier.isStatic(it.getModifiers()))
        .filter(
            it ->
                it.getReturnType().isPrimitive()
                    && Stream.of(it.getParameterTypes()).allMatch(Class::isPrimitive))
        .filter(it -> !others.contains(it.getName()))
        .sorted(Comparator.comparing(Method::toString));
  }

  /**
   * The class of a body that calls the method. Each argument comes from another place in the data.
   */
  private static byte[] callerOf(Method method) {
    ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
    writer.visit(
        Opcodes.V17, Opcodes.ACC_PUBLIC, "Caller", null, Type.getInternalName(Base.class), null);
    MethodVisitor code = writer.visitMethod(Opcodes.ACC_PUBLIC, "<init>", "()V", null, null);
    code.visitVarInsn(Opcodes.ALOAD, 0);
    code.visitMethodInsn(
        Opcodes.INVOKESPECIAL, Type.getInternalName(Base.class), "<init>", "()V", false);
    code.visitInsn(Opcodes.RETURN);
    code.visitMaxs(0, 0);
    code = writer.visitMethod(Opcodes.ACC_PUBLIC, "run", "(I)V", null, null);
    code.visitVarInsn(Opcodes.ALOAD, 0);
    code.visitVarInsn(Opcodes.ILOAD, 1);
    int place = 0;
    for (Class<?> type : method.getParameterTypes()) {
      code.visitVarInsn(Opcodes.ALOAD, 0);
      code.visitVarInsn(Opcodes.ILOAD, 1);
      code.visitLdcInsn(1 + 6 * place++);
      code.visitInsn(Opcodes.IMUL);
      code.visitMethodInsn(
          Opcodes.INVOKEVIRTUAL, "Caller", type + "At", "(I)" + type.descriptorString(), false);
    }
    String owner = Type.getInternalName(method.getDeclaringClass());
    code.visitMethodInsn(
        Opcodes.INVOKESTATIC, owner, method.getName(), Type.getMethodDescriptor(method), false);
    String result = method.getReturnType().descriptorString().replaceAll("[ZBSC]", "I");
    code.visitMethodInsn(Opcodes.INVOKEVIRTUAL, "Caller", "keep", "(I" + result + ")V", false);
    code.visitInsn(Opcodes.RETURN);
    code.visitMaxs(0, 0);
    return writer.toByteArray();
  }

  /** What each caller inherits. */
  public abstract static class Base implements CudaCompute.Body {
    private static final long serialVersionUID = 1;

    transient Data data;

    public boolean booleanAt(int at) {
      return data.ints[at % Data.SIZE] > 0;
    }

    public byte byteAt(int at) {
      return (byte) data.ints[at % Data.SIZE];
    }

    public short shortAt(int at) {
      return (short) data.ints[at % Data.SIZE];
    }

    public int intAt(int at) {
      return data.ints[at % Data.SIZE];
    }

    public long longAt(int at) {
      return data.longs[at % Data.SIZE];
    }

    public float floatAt(int at) {
      return data.floats[at % Data.SIZE];
    }

    public double doubleAt(int at) {
      return data.doubles[at % Data.SIZE];
    }

    public void keep(int index, int result) {
      data.results[index] = result;
    }

    public void keep(int index, long result) {
      data.results[index] = result;
    }

    public void keep(int index, float result) {
      data.results[index] = Data.mix(result);
    }

    public void keep(int index, double result) {
      data.results[index] = Data.mix(result);
    }
  }

  private static Function<Data, CudaCompute.Body> bodyFor(Method method) {
    byte[] file = callerOf(method);
    Class<?> caller =
        new ClassLoader(Base.class.getClassLoader()) {
          final Class<?> defined = defineClass("Caller", file, 0, file.length);

          @Override
          public InputStream getResourceAsStream(String name) {
            return new ByteArrayInputStream(file);
          }
        }.defined;
    CALLERS.add(caller);
    return data -> {
      Base body = (Base) assertDoesNotThrow(() -> caller.getConstructor().newInstance());
      body.data = data;
      return body;
    };
  }

  @ParameterizedTest
  @OnGpu
  @MethodSource("methods")
  void itMeansWhatItMeansOnTheJvm(Method method) {
    Oracles.assertAsOnJvm(bodyFor(method));
  }

  @ParameterizedTest
  @EnabledOnOs(value = OS.LINUX, architectures = "amd64")
  @MethodSource("methods")
  void itAssembles(Method method, @TempDir Path folder) throws Exception {
    Oracles.assertAssembles(CudaCompute.toPtx(bodyFor(method).apply(new Data())), folder);
  }
}
