package cudajvm.compute.internal.ptx;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Finds the values of a loop that change by the same step in each round. The code that works out
 * their first value and their step is to come before the loop.
 */
final class Progressions {
  /**
   * Their results depend only on their operands, and none of them can fault. A move is left out,
   * since it may set a variable for the next round.
   */
  private static final Set<String> PURE =
      Set.of(
          "add", "sub", "mul", "mad", "div", "rem", "neg", "abs", "min", "max", "shl", "shr", "and",
          "or", "xor", "cvt", "setp", "selp");

  final List<Instruction> preheader = new ArrayList<>();

  /** The ints that never wrap around in the loop, and so are progressions as longs too. */
  final Set<String> unwrapped = new HashSet<>();

  private final Routine routine;
  private final Map<String, List<Instruction>> writers = new HashMap<>();
  private final Map<String, @Nullable Progression> known = new HashMap<>();

  /** In round {@code n} the value is {@code first + n * step}, wrapped around as Java would. */
  record Progression(String first, String step) {
    static Progression invariant(String value) {
      return new Progression(value, "0");
    }

    boolean isInvariant() {
      return step.equals("0");
    }
  }

  /**
   * @param body ends with the one jump back
   * @param entry has the moves before the one jump into the loop, and is empty if there are more
   */
  Progressions(Routine routine, List<Instruction> body, List<Instruction> entry) {
    this.routine = routine;
    for (Instruction line : body) {
      for (String result : line.results()) {
        writers.computeIfAbsent(result, key -> new ArrayList<>(1)).add(line);
      }
    }
    Map<String, Progression> variables = new HashMap<>();
    for (Instruction move : Loops.movesBefore(body, body.size() - 1)) {
      String variable = move.place();
      Instruction change = writerOf(move.sources().get(0));
      String step = change == null || writerOf(variable) == null ? null : stepOf(variable, change);
      if (step != null) {
        Optional<Instruction> start =
            entry.stream().filter(it -> it.place().equals(variable)).findAny();
        variables.put(
            variable, new Progression(start.map(it -> it.sources().get(0)).orElse(variable), step));
      }
    }
    known.clear();
    known.putAll(variables);
  }

  private @Nullable String stepOf(String variable, Instruction change) {
    boolean adds = change.opcode().startsWith("add.s");
    if (!(adds || change.opcode().startsWith("sub.s"))
        || !change.sources().get(0).equals(variable)) {
      return null;
    }
    Progression amount = of(change.sources().get(1));
    if (amount == null) {
      return null;
    }
    Kind kind = Kind.ofRegister(variable);
    return adds ? amount.first : compute(kind, "neg." + kind.number, amount.first);
  }

  /** Null unless a single instruction of the loop writes the register, whenever it is reached. */
  @Nullable Instruction writerOf(String register) {
    List<Instruction> all = writers.getOrDefault(register, List.of());
    return all.size() == 1 && all.get(0).guard().isEmpty() ? all.get(0) : null;
  }

  /** Null if the operand changes in any other way. */
  @Nullable Progression of(String operand) {
    if (!writers.containsKey(operand)) {
      return Progression.invariant(operand);
    } else if (!known.containsKey(operand)) {
      // A variable that depends on itself is none, unless the constructor has found it.
      known.put(operand, null);
      Instruction writer = writerOf(operand);
      known.put(operand, writer == null ? null : resultOf(writer));
    }
    return known.get(operand);
  }

  private @Nullable Progression resultOf(Instruction line) {
    if (!PURE.contains(line.opcode().split("\\.", 2)[0])) {
      return null;
    }
    List<Progression> sources = new ArrayList<>();
    for (String operand : line.sources()) {
      Progression source = of(operand);
      if (source == null) {
        return null;
      }
      sources.add(source);
    }
    Kind kind = Kind.ofRegister(line.place());
    String step =
        sources.stream().allMatch(Progression::isInvariant) ? "0" : stepOf(line, kind, sources);
    Object[] firsts = sources.stream().map(Progression::first).toArray();
    return step == null ? null : new Progression(compute(kind, line.opcode(), firsts), step);
  }

  private @Nullable String stepOf(Instruction line, Kind kind, List<Progression> sources) {
    Progression left = sources.get(0);
    Progression right = sources.get(Math.min(1, sources.size() - 1));
    String opcode = line.opcode();
    boolean isUnwrapped = unwrapped.contains(line.sources().get(0));
    return switch (opcode) {
      case "add.s32", "add.s64", "sub.s32", "sub.s64" ->
          right.isInvariant() ? left.step : compute(kind, opcode, left.step, right.step);
      case "mul.lo.s32", "mul.lo.s64", "shl.b32", "shl.b64" -> {
        if (right.isInvariant()) {
          yield compute(kind, opcode, left.step, right.first);
        }
        boolean commutes = left.isInvariant() && opcode.startsWith("mul");
        yield commutes ? compute(kind, opcode, right.step, left.first) : null;
      }
      case "mad.wide.s32", "mad.lo.s64" ->
          right.isInvariant() && (isUnwrapped || opcode.equals("mad.lo.s64"))
              ? compute(kind, opcode, left.step, right.first, sources.get(2).step)
              : null;
      case "cvt.s64.s32" -> isUnwrapped ? compute(kind, opcode, left.step) : null;
      case "cvt.s32.s64" -> compute(kind, opcode, left.step);
      default -> null;
    };
  }

  /** Adds an instruction to the preheader, and gives its result. */
  String compute(Kind kind, String opcode, Object... sources) {
    List<Object> operands = new ArrayList<>(List.of(sources));
    String result = routine.newRegister(kind);
    operands.add(0, result);
    preheader.add(Instruction.of(opcode, operands.toArray()));
    return result;
  }
}
