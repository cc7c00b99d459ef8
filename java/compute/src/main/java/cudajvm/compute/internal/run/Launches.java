package cudajvm.compute.internal.run;

import cudajvm.CudaCall;
import cudajvm.CudaObject;
import cudajvm.compute.internal.translate.Kernel;
import cudajvm.compute.internal.translate.Range;
import cudajvm.internal.Internals;
import cudajvm.internal.queue.BlockingCall;
import cudajvm.internal.queue.WorkQueue;
import cudajvm.internal.runtime.FailureScope;
import cudajvm.internal.runtime.FailureSource;
import cudajvm.internal.runtime.Handle;
import cudajvm.internal.runtime.KernelFailures;
import cudajvm.internal.runtime.TimedNative;
import java.lang.ref.Reference;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The launches of one call. They share its captured arrays, and fail as one. */
public final class Launches {
  private static final KernelFailures.Place IN_GRAPH =
      new KernelFailures.Place(KernelFailures.IN_GRAPH, 0, 0);

  private final Program.Loaded loaded;
  private final Target target;
  private final FailureSource source;
  private final KernelFailures.Place place;

  /** Null if they are only queued. */
  private final @Nullable DeviceArrays arrays;

  /** It is 0 if they have no failure to report. */
  private long key;

  private Launches(
      Call call, Target target, KernelFailures.Place place, @Nullable DeviceArrays arrays) {
    Program program = call.program();
    this.target = target;
    this.place = place;
    this.arrays = arrays;
    loaded = program.on(target.device());
    boolean canFail = !program.kernel.failures().isEmpty();
    if (program.kernel.failuresNeedInputs()) {
      source = program.newSource(target.device(), call.values());
    } else {
      source =
          canFail && place.timeline() == KernelFailures.IN_GRAPH
              ? program.newSource(target.device(), new Object[0])
              : loaded.source();
    }
    key = canFail ? KernelFailures.newKey() : 0;
  }

  /** Refuses a call that would block while this thread captures a graph. */
  public static void requireQueuedInCapture(Target target, boolean mayQueue) {
    if (!(mayQueue && target.queues()) && WorkQueue.current().isCapture()) {
      throw new IllegalStateException(
          "A call that blocks cannot be captured. Use CudaCompute.on(capture.getStream()), with"
              + " typed buffers in place of arrays and for all results");
    }
  }

  /**
   * Has the work make its launches. Unless they may be queued and need no arrays, it waits for
   * them, and throws their failure.
   */
  public static void run(Call call, Target target, boolean mayQueue, Consumer<Launches> work) {
    boolean queues = mayQueue && target.queues() && !call.program().hasArrays;
    requireQueuedInCapture(target, queues);
    try {
      // Loading waits for the device, so it comes before a place is taken.
      call.program().on(target.device());
      if (queues) {
        queue(call, target, work);
      } else {
        runAndWait(call, target, work);
      }
    } finally {
      Reference.reachabilityFence(call);
    }
  }

  private static void queue(Call call, Target target, Consumer<Launches> work) {
    Kernel kernel = call.program().kernel;
    boolean hasPlace = !kernel.failures().isEmpty() && !WorkQueue.current().isCapture();
    KernelFailures.Place place =
        hasPlace ? KernelFailures.takePlace(target.handle(), target.timeline()) : IN_GRAPH;
    Launches launches = new Launches(call, target, place, null);
    work.accept(launches);
    if (hasPlace && kernel.failuresNeedInputs()) {
      launches.source.keepFor(target.handle());
    }
  }

  private static void runAndWait(Call call, Target target, Consumer<Launches> work) {
    try (DeviceArrays arrays = new DeviceArrays(target.stream())) {
      call.addArraysTo(arrays);
      List<CudaObject> buffers = call.buffers();
      BlockingCall.begin(target.stream(), buffers.toArray(new CudaObject[0]));
      List<Handle> owners = new ArrayList<>();
      for (CudaObject buffer : buffers) {
        owners.add(Internals.handleOf(buffer));
      }
      FailureScope scope = FailureScope.ofBlockingLaunch(target.handle(), owners);
      Launches launches = new Launches(call, target, KernelFailures.blockingPlace(), arrays);
      arrays.upload();
      try {
        work.accept(launches);
        arrays.download();
        TimedNative.streamSynchronizeUnchecked(target.handle());
      } finally {
        scope.checkWith(launches.key);
        Reference.reachabilityFence(launches);
      }
    }
  }

  /** Whether {@link #run} waits for them. */
  public boolean blocks() {
    return arrays != null;
  }

  /** Lets launches that have ended count as having had no failure. */
  public void discardFailure() {
    KernelFailures.discard(key);
    key = 0;
  }

  /** Runs a call of the same program over a range that is not empty. */
  public void launch(Call call, long[] sizes) {
    Tiles tiles = new Tiles(sizes, call.program().kernel.range() == Range.LONGS);
    do {
      CudaCall begun = loaded.function().call(tiles.grid().on(target.stream()));
      CudaCall all = tiles.addRange(call.addArguments(begun, arrays));
      (key == 0 ? all : addReport(all)).launch();
    } while (tiles.advance());
  }

  /** In the order in which the kernel's report takes them. A node keeps the source itself. */
  private CudaCall addReport(CudaCall call) {
    CudaCall begun = call.with(loaded.table().entries).with(loaded.table().records).with(key);
    return (place.timeline() == KernelFailures.IN_GRAPH
            ? begun.with(source)
            : begun.with(source.id))
        .with(place.timeline())
        .with(place.epoch())
        .with(place.thread());
  }
}
