package cudajvm;

import static cudajvm.testing.Checks.inParallel;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import cudajvm.graph.CudaNode;
import cudajvm.graph.CudaOperation;
import cudajvm.testing.Checks;
import cudajvm.testing.ChildJvm;
import cudajvm.testing.DeviceTest;
import cudajvm.testing.OnBoth;
import cudajvm.testing.OnStandIn;
import cudajvm.testing.StandIn;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** What holds for every public method of every closeable type in both jars, found by reflection. */
class CloseableContractTest extends DeviceTest {
  /** What an object knows without its native part, as its Javadoc says. */
  private static final Set<String> READABLE_WHEN_CLOSED =
      Set.of(
          "getDevice",
          "getSize",
          "getLength",
          "getDescriptor",
          "getExtent",
          "getElementCount",
          "getFormat",
          "getPitchBytes",
          "getLevelCount",
          "getJitReport",
          "getErrorLogBuffer",
          "getInfoLogBuffer",
          "getWallTime");

  /** What may join two devices. Pinned and managed buffers belong to all. */
  private static final Set<String> CROSSING = Set.of("copyFrom", "queueCopyFrom", "waitFor", "get");

  static Stream<Class<?>> types() throws Exception {
    List<Class<?>> types = new ArrayList<>();
    for (Class<?> anchor : List.of(Cuda.class, com.ibm.cuda.Cuda.class)) {
      try (var jar = new java.util.zip.ZipFile(ChildJvm.jarOf(anchor).toFile())) {
        for (var entry : Collections.list(jar.entries())) {
          if (entry.getName().matches("(?!.*internal).*/Cuda\\w+\\.class")) {
            types.add(Class.forName(entry.getName().replace(".class", "").replace('/', '.')));
          }
        }
      }
    }
    types.removeIf(it -> Samples.closerOf(it).isEmpty() || Modifier.isAbstract(it.getModifiers()));
    assertTrue(types.size() >= 21, types::toString);
    return types.stream();
  }

  private static List<Method> methodsOf(Class<?> type) {
    Method closer = Samples.closerOf(type).orElseThrow();
    return Stream.of(type.getMethods())
        .filter(
            it -> !Modifier.isStatic(it.getModifiers()) && it.getDeclaringClass() != Object.class)
        .filter(it -> !it.equals(closer) && !it.getName().equals("toString"))
        .sorted(Comparator.comparing(Method::toString))
        .toList();
  }

  private static boolean isFacade(Class<?> type) {
    return type.getPackageName().equals("com.ibm.cuda");
  }

  private record Call(Samples samples, Object subject, Method method, Object[] arguments) {
    static Call of(Samples samples, Class<?> type, Method method) {
      Object subject = samples.get(type);
      return new Call(
          samples,
          subject,
          method,
          Stream.of(method.getParameterTypes()).map(samples::get).toArray());
    }

    /** The class of what the call threw, or void. Nothing may ever throw an Error. */
    Class<?> outcome() throws IllegalAccessException {
      try {
        samples.own(method.invoke(subject, arguments));
        return void.class;
      } catch (InvocationTargetException e) {
        return assertInstanceOf(Exception.class, e.getCause(), method.toString()).getClass();
      }
    }
  }

  private interface Check {
    void run(Call call) throws Exception;
  }

  /** Gives each method fresh objects. Those that their samples do not suit are left out if told. */
  private void forEachCall(Class<?> type, boolean onlyWorking, Check check) throws Exception {
    for (Method method : methodsOf(type)) {
      try (Samples trial = new Samples(gpu);
          Samples samples = new Samples(gpu)) {
        if (!onlyWorking || Call.of(trial, type, method).outcome() == void.class) {
          check.run(Call.of(samples, type, method));
        }
      }
    }
  }

  @AfterEach
  void viewsAreCollected() throws InterruptedException {
    Checks.awaitViews();
  }

  @ParameterizedTest
  @OnBoth
  @MethodSource("types")
  void closingIsRepeatableAndUseAfterItThrows(Class<?> type) throws Exception {
    AtomicInteger checked = new AtomicInteger();
    forEachCall(
        type,
        true,
        call -> {
          Samples.close(call.subject());
          Samples.close(call.subject());
          assertNotNull(call.subject().toString());
          Class<?> outcome = call.outcome();
          // The old API makes slices of a closed buffer, and refuses only their use.
          boolean slices = call.method().getReturnType() == com.ibm.cuda.CudaBuffer.class;
          if (!slices && !READABLE_WHEN_CLOSED.contains(call.method().getName())) {
            assertEquals(IllegalStateException.class, outcome, call.method().toString());
            checked.incrementAndGet();
          }
        });
    assertTrue(checked.get() > 0);
  }

  @ParameterizedTest
  @OnBoth
  @MethodSource("types")
  void aClosedArgumentIsRefused(Class<?> type) throws Exception {
    forEachCall(
        type,
        true,
        call -> {
          for (Object argument : call.arguments()) {
            if (Samples.closerOf(argument.getClass()).isPresent()) {
              Samples.close(argument);
              assertEquals(IllegalStateException.class, call.outcome(), call.method().toString());
            }
          }
        });
  }

  @ParameterizedTest
  @OnBoth
  @MethodSource("types")
  void aNullArgumentIsRefusedUnlessItIsNullable(Class<?> type) throws Exception {
    forEachCall(
        type,
        false,
        call -> {
          var parameters = call.method().getAnnotatedParameterTypes();
          for (int i = 0; i < parameters.length; i++) {
            Object sample = call.arguments()[i];
            if (!call.method().getParameterTypes()[i].isPrimitive()
                && parameters[i].getAnnotations().length == 0) {
              call.arguments()[i] = null;
              assertEquals(NullPointerException.class, call.outcome(), call.method() + " at " + i);
              call.arguments()[i] = sample;
            }
          }
        });
  }

  @ParameterizedTest
  @OnBoth
  @MethodSource("types")
  void useThatRacesClosingFinishesOrThrows(Class<?> type) throws Exception {
    for (int round = 0; round < 6; round++) {
      try (Samples samples = new Samples(gpu)) {
        List<Call> calls = methodsOf(type).stream().map(it -> Call.of(samples, type, it)).toList();
        CountDownLatch used = new CountDownLatch(1 + round * calls.size() / 2);
        CountDownLatch closed = new CountDownLatch(2);
        inParallel(
            5,
            index -> {
              if (index < 2) {
                used.await();
                Samples.close(calls.get(0).subject());
                closed.countDown();
              }
              for (int i = index * calls.size() / 5; index >= 2 && closed.getCount() > 0; i++) {
                Call call = calls.get(i % calls.size());
                used.countDown();
                assertNotEquals(
                    NullPointerException.class, call.outcome(), call.method().toString());
              }
              return null;
            });
      }
    }
    gpu.synchronize();
  }

  @ParameterizedTest
  @OnStandIn
  @MethodSource("types")
  void anArgumentOfAnotherDeviceIsRefusedUnlessItMayCross(Class<?> type) throws Exception {
    forEachCall(
        type,
        true,
        call -> {
          Class<?>[] parameters = call.method().getParameterTypes();
          for (int i = 0; i < parameters.length; i++) {
            try (Samples others = new Samples(CudaDevice.get(1))) {
              Object sample = call.arguments()[i];
              if (!isOfADevice(sample)) {
                continue;
              }
              call.arguments()[i] = others.get(parameters[i]);
              Class<?> outcome = call.outcome();
              call.arguments()[i] = sample;
              boolean mayCross =
                  CROSSING.contains(call.method().getName())
                      || CudaHostBuffer.class.isAssignableFrom(type);
              Class<?> refusal =
                  isFacade(type)
                      ? com.ibm.cuda.CudaException.class
                      : IllegalArgumentException.class;
              assertTrue(
                  outcome == refusal || (mayCross && outcome == void.class),
                  call.method() + " gave " + outcome);
            }
          }
        });
    if (isFacade(type)) {
      // The old API leaves this check to the driver.
      assertEquals(
          "",
          StandIn.takeViolations()
              .replaceAll("cuEvent\\w+: the object is of another context(; )?", ""));
    }
  }

  private static boolean isOfADevice(Object sample) {
    return sample instanceof CudaObject
        || sample instanceof CudaOperation
        || sample instanceof CudaNode
        || sample.getClass().getSimpleName().equals("CudaDevice")
        || Samples.closerOf(sample.getClass()).isPresent();
  }
}
