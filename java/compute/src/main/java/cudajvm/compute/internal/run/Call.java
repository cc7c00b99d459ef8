package cudajvm.compute.internal.run;

import cudajvm.CudaCall;
import cudajvm.CudaObject;
import cudajvm.CudaTypedBuffer;
import cudajvm.compute.internal.translate.Input;
import cudajvm.compute.internal.translate.Range;
import cudajvm.internal.Internals;
import cudajvm.internal.queue.BlockingCall;
import cudajvm.internal.queue.WorkQueue;
import cudajvm.internal.runtime.FailureScope;
import cudajvm.internal.runtime.FailureSource;
import cudajvm.internal.runtime.FailureTable;
import cudajvm.internal.runtime.Handle;
import cudajvm.internal.runtime.KernelFailures;
import cudajvm.internal.runtime.TimedNative;
import java.lang.ref.Reference;
import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A program, and what its inputs are for one body. */
public final class Call {
  private static final KernelFailures.Place IN_GRAPH =
      new KernelFailures.Place(KernelFailures.IN_GRAPH, 0, 0);

  private final Program program;
  private final @Nullable Object[] values;
  private final List<Input> inputs;

  /** How a launch's failure finds its way back. */
  private record Reporting(long key, FailureSource source, KernelFailures.Place place) {
    /** In the order in which the kernel's report takes them. A node keeps the source itself. */
    CudaCall addTo(CudaCall call, FailureTable table) {
      CudaCall begun = call.with(table.entries).with(table.records).with(key);
      return (place.timeline() == KernelFailures.IN_GRAPH
              ? begun.with(source)
              : begun.with(source.id))
          .with(place.timeline())
          .with(place.epoch())
          .with(place.thread());
    }
  }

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

  /** Runs the body over a range that is not empty. It is only queued if the target allows that. */
  public void run(Target target, long[] sizes) {
    boolean isCapture = WorkQueue.current().isCapture();
    try {
      if (target.queues() && !program.hasArrays) {
        queue(target, sizes, isCapture);
      } else if (isCapture) {
        throw new IllegalStateException(
            "A forEach that blocks cannot be captured. Use CudaCompute.on(capture.getStream()),"
                + " and typed buffers in place of arrays");
      } else {
        runAndWait(target, sizes);
      }
    } finally {
      Reference.reachabilityFence(program);
    }
  }

  private void queue(Target target, long[] sizes, boolean isCapture) {
    Program.Loaded loaded = program.on(target.device());
    if (program.kernel.failures().isEmpty()) {
      launch(loaded, target, sizes, null, null);
      return;
    }
    boolean needsInputs = program.kernel.failuresNeedInputs();
    FailureSource source =
        isCapture || needsInputs
            ? program.newSource(target.device(), keptValues())
            : loaded.source();
    KernelFailures.Place place =
        isCapture ? IN_GRAPH : KernelFailures.takePlace(target.handle(), target.timeline());
    launch(loaded, target, sizes, null, new Reporting(KernelFailures.newKey(), source, place));
    if (needsInputs && !isCapture) {
      source.keepFor(target.handle());
    }
  }

  private @Nullable Object[] keptValues() {
    return program.kernel.failuresNeedInputs() ? values : new Object[0];
  }

  private void runAndWait(Target target, long[] sizes) {
    Program.Loaded loaded = program.on(target.device());
    List<CudaObject> buffers = new ArrayList<>();
    List<Handle> owners = new ArrayList<>();
    try (DeviceArrays arrays = new DeviceArrays(target.stream())) {
      for (int i = 0; i < values.length; i++) {
        Input input = inputs.get(i);
        if (input.role() == Input.Role.ARRAY) {
          arrays.add(values[i], input.isWritten());
        } else if (input.role() == Input.Role.BUFFER && values[i] instanceof CudaObject buffer) {
          buffers.add(buffer);
          owners.add(Internals.handleOf(buffer));
        }
      }
      BlockingCall.begin(target.stream(), buffers.toArray(new CudaObject[0]));
      FailureScope scope = FailureScope.ofBlockingLaunch(target.handle(), owners);
      FailureSource source =
          program.kernel.failuresNeedInputs()
              ? program.newSource(target.device(), values)
              : loaded.source();
      Reporting reporting =
          new Reporting(KernelFailures.newKey(), source, KernelFailures.blockingPlace());
      arrays.upload();
      launch(loaded, target, sizes, arrays, program.kernel.failures().isEmpty() ? null : reporting);
      try {
        arrays.download();
        TimedNative.streamSynchronizeUnchecked(target.handle());
      } finally {
        scope.checkWith(reporting.key);
        Reference.reachabilityFence(source);
      }
    }
  }

  private void launch(
      Program.Loaded loaded,
      Target target,
      long[] sizes,
      @Nullable DeviceArrays arrays,
      @Nullable Reporting reporting) {
    Tiles tiles = new Tiles(sizes, program.kernel.range() == Range.LONGS);
    do {
      CudaCall call = loaded.function().call(tiles.grid().on(target.stream()));
      for (int i = 1; i < values.length; i++) {
        call = add(call, inputs.get(i), values[i], arrays);
      }
      call = tiles.addRange(call);
      (reporting == null ? call : reporting.addTo(call, loaded.table())).launch();
    } while (tiles.advance());
  }

  private static CudaCall add(
      CudaCall call, Input input, @Nullable Object value, @Nullable DeviceArrays arrays) {
    return switch (input.role()) {
      case NUMBER, ENUM -> add(call, input.parameterFor(value));
      case ARRAY ->
          value == null
              ? call.with(null).with(-1)
              : call.with(Objects.requireNonNull(arrays).memoryOf(value))
                  .with(Array.getLength(value));
      case BUFFER -> {
        long length = value == null ? -1 : ((CudaTypedBuffer<?, ?>) value).getLength();
        yield call.with(value).with(length).with((int) Math.min(Math.max(0, length), 1L << 31));
      }
      default -> call;
    };
  }

  /** A primitive takes a shorter way than a box. */
  private static CudaCall add(CudaCall call, Number number) {
    if (number instanceof Float real) {
      return call.with(real.floatValue());
    } else if (number instanceof Double real) {
      return call.with(real.doubleValue());
    }
    return number instanceof Long ? call.with(number.longValue()) : call.with(number.intValue());
  }
}
