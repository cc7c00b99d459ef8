package cudajvm.compute.internal.ptx;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** The body of a kernel or of a PTX function, while it is being written. */
public final class Routine {
  private final int[] registers = new int[Kind.values().length];
  private final Section start = new Section();
  private final List<Section> sections = new ArrayList<>(List.of(start, new Section()));
  private final List<Section> coldSections = new ArrayList<>();
  private Section current = sections.get(1);
  private int labels;

  /** Lines that can still be added to once later ones are written. */
  public static final class Section {
    private final List<String> lines = new ArrayList<>();

    private Section() {}
  }

  public String newRegister(Kind kind) {
    return kind.prefix + registers[kind.ordinal()]++;
  }

  public String newLabel() {
    return "L" + labels++;
  }

  /** The section that comes before all others, so its registers hold everywhere. */
  public Section start() {
    return start;
  }

  /** Leaves room here for lines that are not known yet. */
  public Section gap() {
    Section gap = new Section();
    current = new Section();
    Collections.addAll(sections, gap, current);
    return gap;
  }

  /** A new section behind all others, for code that hardly ever runs. It must end with a jump. */
  public Section cold() {
    coldSections.add(new Section());
    return coldSections.get(coldSections.size() - 1);
  }

  /** Sends the next lines to a section, and returns the one to go back to. */
  public Section moveTo(Section section) {
    Section previous = current;
    current = section;
    return previous;
  }

  public void line(String text) {
    current.lines.add(text);
  }

  public void emit(String opcode, Object... operands) {
    StringBuilder text = new StringBuilder("  ").append(opcode);
    for (int i = 0; i < operands.length; i++) {
      text.append(i == 0 ? " " : ", ").append(operands[i]);
    }
    line(text.append(';').toString());
  }

  public void label(String label) {
    line(label + ":");
  }

  public void jump(String label) {
    emit("bra", label);
  }

  /** Writes the body with its braces, and leaves out each jump to the very next line. */
  public void appendTo(StringBuilder text) {
    text.append("{\n");
    for (Kind kind : Kind.values()) {
      int count = Math.max(1, registers[kind.ordinal()]);
      text.append("  .reg .").append(kind.register).append(' ').append(kind.prefix);
      text.append('<').append(count).append(">;\n");
    }
    List<String> lines = new ArrayList<>();
    for (List<Section> part : List.of(sections, coldSections)) {
      for (Section section : part) {
        lines.addAll(section.lines);
      }
    }
    for (int i = 0; i < lines.size(); i++) {
      String line = lines.get(i);
      String next = i + 1 < lines.size() ? lines.get(i + 1) : "";
      if (!next.endsWith(":") || !line.equals("  bra " + next.replace(':', ';'))) {
        text.append(line).append('\n');
      }
    }
    text.append("}\n");
  }
}
