package cudajvm.internal.launch;

import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** A kernel as the user wrote it, as far as that is known. It describes launches in debug mode. */
public record Declaration(String name, List<Parameter> parameters) {
  /** How a value is shown. */
  public enum Form {
    INTEGER,
    FLOATING,
    BITS
  }

  /** The name may be empty. The size is in bytes. */
  public record Parameter(String name, Form form, long size) {}

  /** Such as {@code axpy(n=5, a=2.0, x=0x7f00) on 2 blocks of 32 x 4 threads}. */
  String describe(LaunchFrame frame) {
    String arguments =
        IntStream.range(0, frame.count())
            .mapToObj(i -> describe(i, frame.word(frame.start(i))))
            .collect(Collectors.joining(", "));
    return "%s(%s) on %s blocks of %s threads"
        .formatted(name, arguments, sizeOf(frame.blocks()), sizeOf(frame.threads()));
  }

  private String describe(int index, long bits) {
    // Of a parameter that is not known, a small number is likelier to be a count than an address.
    Parameter parameter =
        index < parameters.size()
            ? parameters.get(index)
            : new Parameter("", bits == (int) bits ? Form.INTEGER : Form.BITS, Long.BYTES);
    int unused = (int) Math.max(0, Long.SIZE - Byte.SIZE * parameter.size);
    Object value =
        switch (parameter.form) {
          case INTEGER -> bits << unused >> unused;
          case FLOATING ->
              parameter.size == Float.BYTES
                  ? Float.toString(Float.intBitsToFloat((int) bits))
                  : Double.toString(Double.longBitsToDouble(bits));
          case BITS ->
              parameter.size > Long.BYTES
                  ? "{...}"
                  : "0x" + Long.toHexString(bits << unused >>> unused);
        };
    return (parameter.name.isEmpty() ? "" : parameter.name + "=") + value;
  }

  private static String sizeOf(int[] axes) {
    int used = axes[2] != 1 ? 3 : axes[1] != 1 ? 2 : 1;
    return IntStream.of(axes)
        .limit(used)
        .mapToObj(Integer::toString)
        .collect(Collectors.joining(" x "));
  }

  /** Such as {@code argument 3 (y)}. */
  String nameOf(int index) {
    boolean isNamed = index < parameters.size() && !parameters.get(index).name.isEmpty();
    return "argument " + index + (isNamed ? " (" + parameters.get(index).name + ")" : "");
  }
}
