package cudajvm.compute;

import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import cudajvm.CudaDevice;
import cudajvm.compute.internal.math.Elementary;
import cudajvm.compute.internal.math.Substitutes;
import cudajvm.testing.OnGpu;
import java.lang.reflect.Method;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.DoubleBinaryOperator;
import java.util.function.DoubleSupplier;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The GPU's elementary functions are plain Java, so their errors can be measured anywhere. */
class MathTest {
  private static final List<String> OF_TWO = List.of("pow", "hypot", "atan2");

  static Stream<String> names() {
    return Stream.of(
        "exp expm1 log log10 log1p pow cbrt hypot sin cos tan asin acos atan atan2 sinh cosh tanh"
            .split(" "));
  }

  /** All pairs of edge values, and then pairs of all sizes. */
  private static List<double[]> arguments() {
    List<double[]> all = new ArrayList<>();
    double[] edges =
        DoubleStream.concat(
                DoubleStream.of(Data.EDGE_REALS),
                DoubleStream.of(2, 3, 10, 1000, Math.PI, 709.7, 710.4, 745, 88.7, 103.9))
            .flatMap(it -> DoubleStream.of(it, -it))
            .toArray();
    DoubleStream.of(edges)
        .forEach(x -> DoubleStream.of(edges).forEach(y -> all.add(new double[] {x, y})));
    Random random = new Random(2);
    for (int reach : new int[] {1, 4, 10, 60, 1074}) {
      DoubleSupplier any =
          () -> Math.scalb(random.nextDouble(-1, 1), random.nextInt(-reach, reach + 1));
      IntStream.range(0, 10_000)
          .forEach(i -> all.add(new double[] {any.getAsDouble(), any.getAsDouble()}));
    }
    return all;
  }

  private static DoubleBinaryOperator function(Class<?> owner, String name, Class<?> type)
      throws NoSuchMethodException {
    int count = OF_TWO.contains(name) ? 2 : 1;
    Method method =
        owner.getMethod(name, Collections.nCopies(count, type).toArray(Class<?>[]::new));
    return (x, y) -> {
      Object[] both =
          type == float.class ? new Object[] {(float) x, (float) y} : new Object[] {x, y};
      return ((Number) assertDoesNotThrow(() -> method.invoke(null, Arrays.copyOf(both, count))))
          .doubleValue();
    };
  }

  private static void assertClose(
      double expected, double actual, double error, double[] arguments) {
    boolean isSpecial = !Double.isFinite(expected) || (expected == 0 && actual == 0);
    assertEquals(expected, actual, isSpecial ? 0 : error, () -> Arrays.toString(arguments));
    assertTrue(
        !isSpecial || Double.compare(expected, actual) == 0, () -> Arrays.toString(arguments));
  }

  /** The JDK's hyperbolic functions and its atan2 may themselves be two ulps off. */
  @ParameterizedTest
  @MethodSource("names")
  void thoseOfDoublesAgreeWithStrictMath(String name) throws Exception {
    DoubleBinaryOperator own = function(Elementary.class, name, double.class);
    DoubleBinaryOperator strict = function(StrictMath.class, name, double.class);
    int ulps = name.matches("sinh|cosh|tanh|atan2|log10") ? 2 : 1;
    for (double[] it : arguments()) {
      double expected = strict.applyAsDouble(it[0], it[1]);
      assertClose(expected, own.applyAsDouble(it[0], it[1]), ulps * Math.ulp(expected), it);
    }
  }

  @ParameterizedTest
  @MethodSource("names")
  void thoseOfFloatsKeepTheirStatedErrors(String name) throws Exception {
    DoubleBinaryOperator own = function(CudaMath.class, name, float.class);
    DoubleBinaryOperator strict = function(StrictMath.class, name, double.class);
    double ulps = name.matches("sin|cos") ? 1.5 : name.matches("exp|log") ? 1.1 : 1;
    for (double[] it : arguments()) {
      double exact = strict.applyAsDouble((float) it[0], (float) it[1]);
      double expected = Float.isInfinite((float) exact) ? (float) exact : exact;
      assertClose(expected, own.applyAsDouble(it[0], it[1]), ulps * Math.ulp((float) exact), it);
    }
  }

  @Test
  void whatIsExactOnTheJvmIsExact() {
    for (double[] it : arguments()) {
      int exponent = (int) (it[1] * 1000);
      assertEquals(it[0] % it[1], Elementary.remainder(it[0], it[1]), () -> Arrays.toString(it));
      assertEquals(
          Math.IEEEremainder(it[0], it[1]),
          Elementary.nearestRemainder(it[0], it[1]),
          () -> Arrays.toString(it));
      assertEquals(
          Math.scalb(it[0], exponent),
          Substitutes.scalb(it[0], exponent),
          () -> Arrays.toString(it));
      assertEquals(
          Math.scalb((float) it[0], exponent),
          Substitutes.scalb((float) it[0], exponent),
          () -> Arrays.toString(it));
    }
    for (int base = -40; base <= 40; base++) {
      double power = 1;
      for (int n = 0; n < 60 && Math.abs(power) < 0x1p53; n++, power *= base) {
        assertEquals(power, Elementary.pow(base, n));
      }
      assertEquals(base, Elementary.cbrt(base * base * base));
    }
    IntStream.rangeClosed(0, 22)
        .forEach(n -> assertEquals(n, Elementary.log10(Double.parseDouble("1e" + n))));
  }

  /** The results are in the order of {@link #names}. */
  private static CudaCompute.Body2 callingAll(double[] pairs, double[] results, int count) {
    return (pair, function) -> {
      double x = pairs[2 * pair];
      double y = pairs[2 * pair + 1];
      results[pair * count + function] =
          switch (function) {
            case 0 -> Math.exp(x);
            case 1 -> Math.expm1(x);
            case 2 -> Math.log(x);
            case 3 -> Math.log10(x);
            case 4 -> Math.log1p(x);
            case 5 -> Math.pow(x, y);
            case 6 -> Math.cbrt(x);
            case 7 -> Math.hypot(x, y);
            case 8 -> Math.sin(x);
            case 9 -> Math.cos(x);
            case 10 -> Math.tan(x);
            case 11 -> Math.asin(x);
            case 12 -> Math.acos(x);
            case 13 -> Math.atan(x);
            case 14 -> Math.atan2(x, y);
            case 15 -> Math.sinh(x);
            case 16 -> Math.cosh(x);
            default -> Math.tanh(x);
          };
    };
  }

  @Test
  @EnabledOnOs(value = OS.LINUX, architectures = "amd64")
  void allAssemble(@TempDir Path folder) throws Exception {
    Oracles.assertAssembles(CudaCompute.toPtx(callingAll(null, null, 0)), folder);
  }

  @Test
  @OnGpu
  void theGpuRunsTheseVeryFunctions() throws Exception {
    List<String> names = names().toList();
    double[] pairs = arguments().stream().flatMapToDouble(DoubleStream::of).toArray();
    double[] results = new double[pairs.length / 2 * names.size()];
    CudaCompute.on(CudaDevice.get(0))
        .forEach(pairs.length / 2, names.size(), callingAll(pairs, results, names.size()));
    for (String name : names) {
      DoubleBinaryOperator own = function(Elementary.class, name, double.class);
      for (int i = 0; i < pairs.length; i += 2) {
        assertEquals(
            own.applyAsDouble(pairs[i], pairs[i + 1]),
            results[i / 2 * names.size() + names.indexOf(name)],
            name);
      }
    }
  }
}
