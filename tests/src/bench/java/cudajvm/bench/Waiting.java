package cudajvm.bench;

import cudajvm.CudaBuffer;
import cudajvm.CudaDevice;
import cudajvm.CudaEvent;
import cudajvm.CudaFunction;
import cudajvm.CudaGrid;
import cudajvm.CudaLaunch;
import cudajvm.CudaModule;
import cudajvm.CudaStream;
import cudajvm.testing.Foreign;
import cudajvm.testing.Kernels;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Function;
import java.util.function.IntConsumer;
import java.util.stream.Stream;

/** What a wait adds to a kernel's time, and how much of a core it takes. */
final class Waiting {
  private static final long SECOND = 1_000_000_000;

  private Waiting() {}

  static void run(CudaDevice gpu) throws Exception {
    try (CudaModule module = CudaModule.load(gpu, Kernels.image("busy.ptx"));
        CudaStream stream = CudaStream.createNonBlocking(gpu)) {
      CudaFunction spin = module.getFunction("spin");
      compareWithFloor(gpu, spin, stream);
      measureCpu(gpu, spin.prepare(CudaGrid.of(1, 1).on(stream), SECOND), stream);
    }
  }

  private static void compareWithFloor(CudaDevice gpu, CudaFunction spin, CudaStream stream) {
    long module =
        Foreign.get("cuModuleLoadData", Foreign.OUT, Foreign.text(Kernels.text("busy.ptx")));
    long function = Foreign.get("cuModuleGetFunction", Foreign.OUT, module, Foreign.text("spin"));
    // The table of pointers, and behind it the one argument.
    ByteBuffer table = Foreign.memory(16);
    table.putLong(0, Foreign.address(table) + 8);
    long raw = stream.getRawHandle();
    Foreign.Call floor =
        Foreign.bind(
                "cuLaunchKernel", function, 1, 1, 1, 1, 1, 1, 0, raw, Foreign.address(table), 0)
            .then(Foreign.bind("cuStreamSynchronize", raw));
    Table.header(
        "a launch and its wait, of floor",
        "floor, us",
        "stream",
        "blocking stream",
        "default stream",
        "device");
    try (CudaStream blocking = CudaStream.create(gpu)) {
      for (long micros : new long[] {0, 100, 2000, 20_000}) {
        table.putLong(8, 1000 * micros);
        Function<CudaStream, CudaLaunch> on =
            it -> spin.prepare(CudaGrid.of(1, 1).on(it), 1000 * micros);
        CudaStream standard = gpu.getDefaultStream();
        double[] nanos =
            Race.run(
                micros == 0 ? 101 : 11,
                (int) Math.max(1, 1000 / (10 + micros)),
                floor::run,
                inTurn(on.apply(stream), stream::synchronize),
                inTurn(on.apply(blocking), blocking::synchronize),
                inTurn(on.apply(standard), standard::synchronize),
                inTurn(on.apply(stream), gpu::synchronize));
        Stream<String> ratios =
            Arrays.stream(nanos).skip(1).mapToObj(it -> Table.precise(it / nanos[0]));
        Table.row(
            Stream.concat(Stream.of("kernel of " + micros + " us", nanos[0] / 1000), ratios)
                .toArray());
      }
    }
    Reference.reachabilityFence(table);
    Foreign.call("cuModuleUnload", module);
  }

  private static IntConsumer inTurn(CudaLaunch launch, Runnable wait) {
    return Race.repeating(
        () -> {
          launch.launch();
          wait.run();
        });
  }

  private static void measureCpu(CudaDevice gpu, CudaLaunch oneSecond, CudaStream stream) {
    try (CudaBuffer buffer = CudaBuffer.allocate(gpu, 1 << 20);
        CudaEvent event = CudaEvent.create(gpu)) {
      int[] values = new int[1 << 16];
      Map<String, Runnable> waits = new LinkedHashMap<>();
      waits.put("stream", stream::synchronize);
      waits.put(
          "event",
          () -> {
            event.record(stream);
            event.synchronize();
          });
      waits.put("device", gpu::synchronize);
      waits.put("future", () -> stream.whenDone().join());
      waits.put("copy", () -> buffer.on(stream).copyTo(values));
      waits.put("floor", () -> Foreign.call("cuStreamSynchronize", stream.getRawHandle()));
      waits.values().forEach(Runnable::run);
      Table.header(
          Stream.concat(Stream.of("a wait of 1 s"), waits.keySet().stream())
              .toArray(String[]::new));
      Stream<Double> shares =
          waits.values().stream()
              .map(
                  wait -> {
                    long before = Foreign.processCpuNanos();
                    oneSecond.launch();
                    wait.run();
                    return 100.0 * (Foreign.processCpuNanos() - before) / SECOND;
                  });
      Table.row(Stream.concat(Stream.of("% of a core"), shares).toArray());
    }
  }
}
