package cudajvm.compute.internal.ptx;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Takes the checks out of counted loops, and unrolls them. The driver starts no load early across a
 * check, and unrolls only what has no branch. Inner loops come first, so what moves to their
 * preheaders can move on outwards. See {@link CountedLoop}.
 */
final class Loops {
  /** In lines. A longer loop gains little, and its copy would slow the driver's compiler. */
  private static final int LONGEST = 2000;

  /** The lines of all the rounds that are written out. */
  private static final int LONGEST_UNROLLED = 1000;

  /** The same where a round has branches, which cost the driver's compiler far more. */
  private static final int LONGEST_UNROLLED_WITH_BRANCHES = 250;

  /** The same for a loop that rotates a pipeline's window. */
  private static final int LONGEST_WRITTEN_OUT_WITH_WINDOWS = 1000;

  private static final int MOST_ROUNDS_WRITTEN_OUT = 32;
  private static final int MOST_ROUNDS_AT_ONCE = 8;

  private final Routine routine;
  private final List<Instruction> hot;
  private final List<Instruction> cold;
  private final Set<String> coldLabels;
  private final List<CountedLoop> counted = new ArrayList<>();

  /** The loops as they were, by the labels that their preheaders go to. */
  private final Map<String, List<Instruction>> checkedCopies = new HashMap<>();

  /** Both lists are changed. The cold code is what a failed check jumps to. */
  Loops(Routine routine, List<Instruction> hot, List<Instruction> cold) {
    this.routine = routine;
    this.hot = hot;
    this.cold = cold;
    coldLabels = labelsOf(cold);
  }

  void optimize() {
    List<Instruction> original = List.copyOf(hot);
    Map<String, Integer> labels = new HashMap<>();
    for (int i = 0; i < original.size(); i++) {
      Instruction line = original.get(i);
      Integer start = line.isJump() ? labels.get(line.place()) : null;
      if (line.isLabel()) {
        labels.put(line.place(), i);
      } else if (start != null && i - start < LONGEST) {
        hoistChecks(original.subList(start, i + 1));
      }
    }
    for (CountedLoop loop : counted) {
      unroll(loop);
    }
    for (Instruction line : hot) {
      List<Instruction> copy = line.isBranch() ? checkedCopies.remove(line.place()) : null;
      if (copy != null) {
        cold.add(Instruction.label(line.place()));
        cold.addAll(copy);
      }
    }
  }

  /** The moves that come right before a line. */
  static List<Instruction> movesBefore(List<Instruction> lines, int end) {
    int first = end;
    while (first > 0 && lines.get(first - 1).opcode().startsWith("mov.")) {
      first--;
    }
    return lines.subList(first, end);
  }

  /** It changes nothing unless the loop has one way in and one jump back, and is counted. */
  private void hoistChecks(List<Instruction> original) {
    String header = original.get(0).place();
    int start = hot.indexOf(original.get(0));
    List<Integer> entries = new ArrayList<>();
    List<Integer> latches = new ArrayList<>();
    for (int i = 0; i < hot.size(); i++) {
      if (hot.get(i).isBranch() && hot.get(i).place().equals(header)) {
        (i < start ? entries : latches).add(i);
      }
    }
    if (latches.size() != 1 || isEnteredInside(start, latches.get(0))) {
      return;
    }
    List<Instruction> body = hot.subList(start + 1, latches.get(0) + 1);
    List<Instruction> entry = entries.size() == 1 ? movesBefore(hot, entries.get(0)) : List.of();
    String copy = routine.newLabel();
    CountedLoop loop = new CountedLoop(routine, new Progressions(routine, body, entry), copy);
    List<Instruction> faster = loop.withoutChecks(body, coldLabels);
    boolean mayUnroll = 2 * body.size() <= LONGEST_UNROLLED_WITH_BRANCHES || rotates(loop);
    if (faster != null && (loop.hasLostChecks || mayUnroll) && !splitsBarrier(faster, copy)) {
      body.clear();
      body.addAll(faster);
      counted.add(loop);
      coldLabels.add(copy);
      checkedCopies.put(copy, copyOf(original));
    }
  }

  /**
   * A barrier miscounts the lanes of a warp if some come to it in the loop, and others in its
   * checked copy.
   */
  private static boolean splitsBarrier(List<Instruction> faster, String copy) {
    return faster.stream().anyMatch(it -> it.opcode().startsWith("barrier"))
        && faster.stream().anyMatch(it -> it.isBranch() && it.place().equals(copy));
  }

  private boolean rotates(CountedLoop loop) {
    return routine.windowSize > 0 && loop.rounds.equals(Integer.toString(routine.windowSize));
  }

  /**
   * A pipeline inlines so many brief methods that most of its lines are labels and jumps to them.
   */
  private static int workOf(List<Instruction> lines) {
    return (int)
        IntStream.range(0, lines.size())
            .filter(i -> !lines.get(i).isLabel() && !Instruction.fallsThrough(lines, i))
            .count();
  }

  private boolean isEnteredInside(int start, int end) {
    Set<String> inside = labelsOf(hot.subList(start + 1, end));
    return Stream.concat(hot.subList(0, start).stream(), hot.subList(end, hot.size()).stream())
        .anyMatch(it -> it.isBranch() && inside.contains(it.place()));
  }

  /** Puts rounds with no test before the loop, which does whatever rounds are left. */
  private void unroll(CountedLoop loop) {
    int start = hot.indexOf(Instruction.label(loop.header));
    List<Instruction> whole = hot.subList(start, hot.indexOf(Instruction.of("bra", loop.header)));
    if (hasLoop(whole)) {
      return;
    }
    List<Instruction> round = new ArrayList<>(whole);
    int test = round.indexOf(loop.test);
    int next = round.indexOf(Instruction.label(round.get(test).place()));
    List<Instruction> wayOut = new ArrayList<>(round.subList(0, next));
    wayOut.remove(test);
    round.subList(test, next).clear();

    boolean branches =
        IntStream.range(0, round.size())
            .anyMatch(i -> round.get(i).isBranch() && !Instruction.fallsThrough(round, i));
    int size = routine.windowSize > 0 ? workOf(round) : round.size();
    int most = (branches ? LONGEST_UNROLLED_WITH_BRANCHES : LONGEST_UNROLLED) / size;
    long rounds = loop.rounds.startsWith("%") ? Long.MAX_VALUE : Long.parseLong(loop.rounds);
    int mostWrittenOut = rotates(loop) ? LONGEST_WRITTEN_OUT_WITH_WINDOWS / size : most;
    if (rounds <= Math.min(mostWrittenOut, MOST_ROUNDS_WRITTEN_OUT)) {
      hot.subList(start, start + whole.size() + 1).clear();
      hot.addAll(start, wayOut);
      hot.addAll(start, repeat(round, (int) rounds));
    } else if (most >= 2) {
      int atOnce = Integer.highestOneBit(Math.min(most, MOST_ROUNDS_AT_ONCE));
      String left = routine.newRegister(Kind.INT);
      String goesOn = routine.newRegister(Kind.PREDICATE);
      String again = routine.newLabel();
      Instruction compare = Instruction.of("setp.ge.s32", goesOn, left, atOnce);
      List<Instruction> lines = new ArrayList<>();
      Collections.addAll(
          lines,
          Instruction.of("mov.b32", left, loop.rounds),
          compare,
          Instruction.of("@!" + goesOn + " bra", loop.header),
          Instruction.label(again),
          Instruction.of(".pragma", "\"nounroll\""));
      lines.addAll(repeat(round, atOnce));
      Collections.addAll(
          lines,
          Instruction.of("sub.s32", left, left, atOnce),
          compare,
          Instruction.of("@" + goesOn + " bra", again));
      hot.addAll(start, lines);
    }
  }

  /** An inner loop's checked copy counts too, since it comes back to a label of these lines. */
  private boolean hasLoop(List<Instruction> lines) {
    Set<String> earlier = new HashSet<>(checkedCopies.keySet());
    for (Instruction line : lines) {
      if (line.isLabel()) {
        earlier.add(line.place());
      } else if (line.isBranch() && earlier.contains(line.place())) {
        return true;
      }
    }
    return false;
  }

  private List<Instruction> repeat(List<Instruction> lines, int times) {
    List<Instruction> all = new ArrayList<>();
    for (int i = 0; i < times; i++) {
      all.addAll(copyOf(lines));
    }
    return all;
  }

  private static Set<String> labelsOf(List<Instruction> lines) {
    Set<String> labels = new HashSet<>();
    for (Instruction line : lines) {
      if (line.isLabel()) {
        labels.add(line.place());
      }
    }
    return labels;
  }

  /** It has labels of its own, and shares the registers and the ways out. */
  private List<Instruction> copyOf(List<Instruction> lines) {
    Set<String> inside = labelsOf(lines);
    String prefix = routine.newLabel() + "_";
    List<Instruction> copy = new ArrayList<>();
    for (Instruction line : lines) {
      boolean isInside = (line.isLabel() || line.isBranch()) && inside.contains(line.place());
      copy.add(isInside ? line.at(prefix + line.place()) : line);
    }
    return copy;
  }
}
