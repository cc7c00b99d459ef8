package cudajvm.compute.internal.ptx;

import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Turns each {@code atom} whose result nothing reads into a {@code red}, for which the memory sends
 * no answer. The driver does that only in a kernel with no fence, and a failure's report has some.
 */
final class Reductions {
  private Reductions() {}

  static void replaceAtomics(List<Instruction> lines) {
    for (int i = 0; i < lines.size(); i++) {
      Instruction line = lines.get(i);
      String opcode = line.opcode();
      if (opcode.startsWith("atom.")
          && !opcode.contains(".cas.")
          && !opcode.contains(".exch.")
          && !isRead(line.place(), lines, new HashSet<>())) {
        lines.set(
            i,
            new Instruction(
                line.guard(), "red" + opcode.substring("atom".length()), line.sources()));
      }
    }
  }

  /** A move to a register that nothing reads does not count. */
  private static boolean isRead(String register, List<Instruction> lines, Set<String> seen) {
    if (!seen.add(register)) {
      return false;
    }
    for (Instruction line : lines) {
      if (line.reads(register)) {
        boolean isMove = line.opcode().startsWith("mov.") && line.place().startsWith("%");
        if (!isMove || isRead(line.place(), lines, seen)) {
          return true;
        }
      }
    }
    return false;
  }
}
