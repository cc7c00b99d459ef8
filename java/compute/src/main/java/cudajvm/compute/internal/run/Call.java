package cudajvm.compute.internal.run;

import cudajvm.CudaDevice;
import cudajvm.CudaFunction;
import cudajvm.CudaLongs;
import cudajvm.CudaTypedBuffer;
import cudajvm.compute.internal.translate.Failure;
import cudajvm.compute.internal.translate.Input;
import cudajvm.compute.internal.translate.Range;
import java.lang.ref.Reference;
import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A program, and what its inputs are for one body. */
public final class Call {
  private final Program program;
  private final @Nullable Object[] values;
  private final List<Input> inputs;

  /** What the body threw, and at which position in the range. */
  public record Thrown(long position, Throwable exception) {}

  Call(Program program, @Nullable Object[] values) {
    this.program = program;
    this.values = values;
    inputs = program.kernel.inputs();
  }

  public Program program() {
    return program;
  }

  boolean isUpToDate() {
    return changingTables().isEmpty() && program.hasPresentCode();
  }

  /** The tables that are no constants: the JVM has changed them, or the kernel can. */
  List<Field> changingTables() {
    List<Field> changing = new ArrayList<>(0);
    for (int i = 0; i < values.length; i++) {
      Input input = inputs.get(i);
      if (input.role() == Input.Role.TABLE
          && (!input.isTableOf(values[i]) || isWritten(values[i]))) {
        changing.add(input.field());
      }
    }
    return changing;
  }

  private boolean isWritten(@Nullable Object array) {
    for (int i = 0; i < values.length; i++) {
      if (inputs.get(i).isWritten() && holds(values[i], array)) {
        return true;
      }
    }
    return false;
  }

  @SuppressWarnings("ReferenceEquality") // An array has no other equality.
  private static boolean holds(@Nullable Object outer, @Nullable Object array) {
    return outer == array
        || (outer instanceof Object[] rows && Stream.of(rows).anyMatch(row -> holds(row, array)));
  }

  /** Blocks until the kernel has run over a range that is not empty, and the arrays are back. */
  public Optional<Thrown> run(CudaDevice device, long[] sizes) {
    long[] record = new long[Failure.RECORD_LENGTH];
    try (CudaLongs failure = CudaLongs.of(device, record);
        DeviceArrays arrays = new DeviceArrays()) {
      CudaFunction function = program.functionOn(device);
      for (int i = 0; i < values.length; i++) {
        if (inputs.get(i).role() == Input.Role.ARRAY) {
          arrays.add(values[i], inputs.get(i).isWritten());
        }
      }
      arrays.upload(device);
      List<@Nullable Object> arguments = argumentsWith(arrays);
      arguments.add(failure);
      new Tiles(sizes, program.kernel.range() == Range.LONGS).launch(function, arguments);
      failure.copyTo(record);
      arrays.download();
    } finally {
      Reference.reachabilityFence(program);
    }
    return record[Failure.POSITION] == 0 ? Optional.empty() : Optional.of(thrownBy(record));
  }

  private List<@Nullable Object> argumentsWith(DeviceArrays arrays) {
    List<@Nullable Object> arguments = new ArrayList<>();
    for (int i = 0; i < values.length; i++) {
      Object value = values[i];
      switch (inputs.get(i).role()) {
        case NUMBER, ENUM -> arguments.add(inputs.get(i).parameterFor(value));
        case ARRAY -> {
          arguments.add(value == null ? null : arrays.memoryOf(value));
          arguments.add(value == null ? -1 : Array.getLength(value));
        }
        case BUFFER -> {
          arguments.add(value);
          arguments.add(value == null ? -1L : ((CudaTypedBuffer<?, ?>) value).getLength());
        }
        default -> {}
      }
    }
    return arguments;
  }

  private Thrown thrownBy(long[] record) {
    Failure failure = program.kernel.failures().get((int) record[Failure.NUMBER]);
    Throwable exception;
    try {
      exception = (Throwable) Objects.requireNonNull(failure.exception().make(record, values));
    } catch (InvocationTargetException e) {
      // The JVM too would have thrown this while it made the exception.
      exception = e.getTargetException();
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("The body's code calls this very method", e);
    }
    Stream<StackTraceElement> callers =
        Stream.of(new Throwable().getStackTrace())
            .dropWhile(it -> it.getClassName().equals(Call.class.getName()));
    exception.setStackTrace(
        Stream.concat(failure.stack().stream(), callers).toArray(StackTraceElement[]::new));
    return new Thrown(~record[Failure.POSITION], exception);
  }
}
