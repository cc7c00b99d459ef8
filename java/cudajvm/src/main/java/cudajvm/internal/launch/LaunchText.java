package cudajvm.internal.launch;

import cudajvm.CudaSignature;
import cudajvm.CudaType;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Words a launch for debug mode's messages, with the names and types that are known. */
final class LaunchText {
  private LaunchText() {}

  /** Such as {@code axpy(n=5, a=2.0, x=0x7f00) on 2 blocks of 32 x 4 threads}. */
  static String describe(LaunchFrame frame) {
    Kernel kernel = frame.kernel();
    return "%s(%s) on %s blocks of %s threads"
        .formatted(
            kernel.signature().map(CudaSignature::getName).orElse(kernel.name()),
            Stream.of(kernel.parameters())
                .map(it -> describe(it.declared, frame.firstWordOf(it)))
                .collect(Collectors.joining(", ")),
            sizeOf(frame.blocks()),
            sizeOf(frame.threads()));
  }

  private static String describe(CudaSignature.Parameter parameter, long bits) {
    long size = parameter.type().getSize();
    int unused = (int) Math.max(0, Long.SIZE - Byte.SIZE * size);
    // Of a type that is not known, a small number is likelier to be a count than an address.
    boolean isCount =
        parameter.type().getKind() == CudaType.Kind.OPAQUE
            && size <= Long.BYTES
            && bits == (int) bits;
    Object value =
        switch (isCount ? CudaType.Kind.SIGNED : parameter.type().getKind()) {
          case BOOL, SIGNED, UNSIGNED -> bits << unused >> unused;
          case FLOATING ->
              size == Float.BYTES
                  ? Float.toString(Float.intBitsToFloat((int) bits))
                  : Double.toString(Double.longBitsToDouble(bits));
          default ->
              size > Long.BYTES ? "{...}" : "0x" + Long.toHexString(bits << unused >>> unused);
        };
    return (parameter.name().isEmpty() ? "" : parameter.name() + "=") + value;
  }

  private static String sizeOf(long[] axes) {
    int used = axes[2] != 1 ? 3 : axes[1] != 1 ? 2 : 1;
    return LongStream.of(axes)
        .limit(used)
        .mapToObj(Long::toString)
        .collect(Collectors.joining(" x "));
  }

  /** Such as {@code argument 3 (y)}. */
  static String nameOf(KernelParameter parameter) {
    String name = parameter.declared.name();
    return "argument " + parameter.index + (name.isEmpty() ? "" : " (" + name + ")");
  }
}
