package cudajvm.compute;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.regex.Pattern;

/**
 * Writes classes of seeded random methods. Each class gives a body that runs one of its methods.
 */
public final class MethodWriter {
  public static final int CLASSES = 200;
  public static final int METHODS = 10;

  private static final List<String> NUMBERS = List.of("int", "long", "float", "double");

  private static final String CLASS =
      """
      package cudajvm.compute.random;

      import cudajvm.compute.*;

      public final class Methods%d implements java.util.function.BiFunction<Data, Integer, CudaCompute.Body> {
        enum Mode { A, B, C { @Override int of(int x) { return -x; } }; int of(int x) { return x + ordinal(); } }

        record Pair(int first, double second) {
          Pair turn(float by) { return new Pair(first + 1, second * by); }
        }

        static final short[] TABLE = {3, -5, 8, 32767, 0, -32768, 21, 34};

        @Override
        public CudaCompute.Body apply(Data data, Integer method) {
          return i -> {
            int j = (i * 7 + method) %% Data.SIZE;
            int a = data.ints[i], b = data.ints[j];
            long c = data.longs[i], d = data.longs[j];
            float e = data.floats[i], f = data.floats[j];
            double g = data.doubles[i], h = data.doubles[j];
            data.results[i] = switch (method) {
      %s        default -> 0;
            };
          };
        }
      %s}
      """;

  private static final String METHOD =
      """

        static long method%d(int int0, int int1, long long0, long long1, float float0, float float1, double double0, double double1) {
          byte small = (byte) int0;
          char letter = (char) int1;
          int[] local = {int0, int1, 3, 4};
          Pair pair = new Pair(int1, double0), other = null;
          Mode mode = Mode.values()[(int0 & 0xFF) %% 3];
      %s    return %s;
        }
      """;

  private static final String RESULT =
      "Data.mix(int0, int1, float0, float1, double0, double1, small, letter, local[0], local[3],"
          + " pair.first(), pair.second()) + 31 * long0 + 961 * long1 + (other == null ? -1 :"
          + " other.first()) + mode.ordinal()";

  /** In each template, a type's name in braces stands for an expression of that type. */
  private static final Map<String, List<String>> EXPRESSIONS =
      Map.of(
          "int",
          List.of(
              "small",
              "letter",
              "(byte) {int}",
              "(short) {long}",
              "(char) {float}",
              "local[{int} & 3]",
              "local[int0 % 5]",
              "TABLE[{int} >>> 29]",
              "pair.first()",
              "mode.of({int})",
              "Math.round((float) {float})",
              "Long.compare({long}, {long})",
              "Float.compare({float}, {float})",
              "Double.compare({double}, {double})",
              "Long.bitCount({long})",
              "Integer.numberOfLeadingZeros({int})",
              "Long.numberOfTrailingZeros({long})",
              "Float.floatToIntBits({float})",
              "Math.getExponent((double) {double})",
              "pair.hashCode()",
              "switch (mode) { case A -> {int}; case B -> {int}; case C -> 5; }"),
          "long",
          List.of(
              "Math.multiplyHigh({long}, {long})",
              "Math.round((double) {double})",
              "Double.doubleToLongBits({double})",
              "Integer.toUnsignedLong({int})"),
          "float",
          List.of(
              "CudaMath.sqrt({float})",
              "CudaMath.exp({float})",
              "CudaMath.log({float})",
              "CudaMath.rint({float})"),
          "double",
          List.of(
              "Math.sqrt({double})",
              "Math.floor({double})",
              "Math.ceil({double})",
              "Math.rint({double})",
              "pair.second()",
              "Math.IEEEremainder({double}, {double})"),
          "boolean",
          List.of(
              "{T} < {T}",
              "{T} <= {T}",
              "{T} > {T}",
              "{T} >= {T}",
              "{T} == {T}",
              "{T} != {T}",
              "!({T} < {T})",
              "!({T} >= {T})",
              "{boolean} && {boolean}",
              "{boolean} || {boolean}",
              "{boolean} ^ {boolean}",
              "other == null",
              "mode == Mode.B",
              "pair.equals(other)"));

  private static final List<String> OF_ANY_NUMBER =
      List.of(
          "{T} + {T}",
          "{T} - {T}",
          "{T} * {T}",
          "{T} * {T} + {T}",
          "{T} / {T}",
          "{T} % {T}",
          "-{T}",
          "{boolean} ? {T} : {T}",
          "Math.min({T}, {T})",
          "Math.max({T}, {T})",
          "Math.abs({T})",
          "{int}",
          "{long}",
          "{float}",
          "{double}");

  private static final List<String> OF_INTEGERS =
      List.of(
          "{T} & {T}",
          "{T} | {T}",
          "{T} ^ {T}",
          "~{T}",
          "{T} << {int}",
          "{T} >> {long}",
          "{T} >>> {int}",
          "Math.floorMod({T}, {T} | 1)",
          "Math.floorDiv({T}, {T})",
          "Math.addExact({T}, {T})",
          "Math.multiplyExact({T}, 3)",
          "{Box}.rotateLeft({T}, {int})",
          "{Box}.reverse({T})",
          "{Box}.reverseBytes({T})",
          "{Box}.highestOneBit({T})",
          "{Box}.divideUnsigned({T}, {T} | 1)",
          "{Box}.remainderUnsigned({T}, {T})");

  private static final List<String> OF_REALS =
      List.of("Math.fma({T}, {T}, {T})", "Math.signum({T})", "Math.ulp({T})", "Math.nextUp({T})");

  private static final List<String> STATEMENTS =
      List.of(
          "{variable} = {T};",
          "{variable} = {T};",
          "{variable} += {double};",
          "{variable} *= {T};",
          "{variable}++;",
          "{variable} = {variable}-- + {variable};",
          "small >>>= {int};",
          "letter -= {float};",
          "local[{int} & 3] ^= {int};",
          "{ {Type} kept = {Type}0; {Type}0 = {Type}1; {Type}1 = kept; }",
          "pair = pair.turn({float});",
          "other = {boolean} ? pair : null;",
          "if (other != null) { Pair kept = pair; pair = other; other = kept; }",
          "if ({boolean} && {boolean}) int0 += other.first();",
          "mode = {boolean} ? Mode.C : Mode.A;",
          "if ({boolean} && {boolean}) return " + RESULT + ";",
          "if ({boolean} && {boolean} && {boolean}) throw new IllegalStateException(\"at \" + {T} +"
              + " ' ' + letter + pair + ({boolean} ? \"x\" : null));");

  private static final List<String> COMPOUND_STATEMENTS =
      List.of(
          "if ({boolean}) {\n{block}}",
          "if ({boolean}) {\n{block}} else {\n{block}}",
          "{label}: for (int {counter} = {int} & 3; {counter} > 0; {counter}--) {\n{body}}",
          "{label}: for (int {counter} = 0; {counter} < 3; {counter}++) {\n"
              + "local[{counter} + 1]++;\n"
              + "{body}}",
          "{label}: for (long {counter} = {long} % 3; {counter} <= 9; {counter} += 2) {\n"
              + "int0 += TABLE[(int) {counter} / 2];\n"
              + "{body}}",
          "int {counter} = 0;\n{label}: while ({counter}++ < 3 && {boolean}) {\n{body}}",
          "int {counter} = 0;\n{label}: do {\n{body}} while (++{counter} < 3 && {boolean});",
          "switch ({int} & 3) {\n"
              + "case 0:\n"
              + "{block}case 1:\n"
              + "{block}break;\n"
              + "case 2:\n"
              + "default:\n"
              + "{block}}",
          "switch ({int}) {\n"
              + "case -1 -> {\n"
              + "{block}}\n"
              + "case 0, 65535, Integer.MIN_VALUE -> {\n"
              + "{block}}\n"
              + "}");

  private static final Pattern HOLE = Pattern.compile("\\{(\\w+)}");

  private final Random random;
  private final List<String> loops = new ArrayList<>();
  private int names;

  private MethodWriter(long seed) {
    random = new Random(seed);
  }

  /** Takes the folder of the sources. */
  public static void main(String[] args) throws IOException {
    Path folder = Files.createDirectories(Path.of(args[0], "cudajvm/compute/random"));
    for (int number = 0; number < CLASSES; number++) {
      MethodWriter writer = new MethodWriter(number * 0x9E37_79B9L);
      StringBuilder cases = new StringBuilder();
      StringBuilder methods = new StringBuilder();
      for (int i = 0; i < METHODS; i++) {
        cases.append("        case %d -> method%d(a, b, c, d, e, f, g, h);\n".formatted(i, i));
        methods.append(METHOD.formatted(i, writer.block(2) + writer.block(2), RESULT));
      }
      Files.writeString(
          folder.resolve("Methods" + number + ".java"), CLASS.formatted(number, cases, methods));
    }
  }

  private <T> T pick(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }

  private String block(int depth) {
    StringBuilder text = new StringBuilder();
    for (int count = random.nextInt(1, 4); count > 0; count--) {
      String template =
          pick(depth > 0 && random.nextInt(3) == 0 ? COMPOUND_STATEMENTS : STATEMENTS);
      if (!loops.isEmpty() && random.nextInt(5) == 0) {
        template = "if ({boolean}) " + pick(List.of("break ", "continue ")) + pick(loops) + ";";
      }
      text.append(fill(template, pick(NUMBERS), depth, 2)).append('\n');
    }
    return text.toString();
  }

  private String fill(String template, String type, int blockDepth, int depth) {
    int name = names++;
    return HOLE.matcher(template)
        .replaceAll(
            hole ->
                switch (hole.group(1)) {
                  case "T" -> expression(type, depth);
                  case "Type" -> type;
                  case "Box" -> type.equals("int") ? "Integer" : "Long";
                  case "variable" -> type + random.nextInt(2);
                  case "counter" -> "count" + name;
                  case "label" -> "loop" + name;
                  case "block" -> block(blockDepth - 1);
                  case "body" -> bodyOf("loop" + name, blockDepth - 1);
                  default -> expression(hole.group(1), depth);
                });
  }

  private String bodyOf(String label, int depth) {
    loops.add(label);
    String body = block(depth);
    loops.remove(label);
    return body;
  }

  private String expression(String type, int depth) {
    if (type.equals("boolean")) {
      List<String> all = EXPRESSIONS.get(type);
      return "("
          + fill(pick(depth > 0 ? all : all.subList(0, 8)), pick(NUMBERS), 0, depth - 1)
          + ")";
    }
    boolean isInteger = type.equals("int") || type.equals("long");
    String text;
    if (depth <= 0 || random.nextInt(4) == 0) {
      text =
          random.nextInt(4) > 0
              ? type + random.nextInt(2)
              : isInteger ? Data.integer(random) + "L" : realConstant();
    } else {
      List<String> templates =
          pick(
              List.of(
                  OF_ANY_NUMBER,
                  OF_ANY_NUMBER,
                  isInteger ? OF_INTEGERS : OF_REALS,
                  EXPRESSIONS.get(type)));
      text = fill(pick(templates), type, 0, depth - 1);
    }
    return "((" + type + ") (" + text + "))";
  }

  private String realConstant() {
    double value = Data.real(random);
    return Double.isFinite(value)
        ? Double.toHexString(value)
        : Math.signum(value) == 1 ? "1 / 0.0" : value < 0 ? "-1 / 0.0" : "0 / 0.0";
  }
}
