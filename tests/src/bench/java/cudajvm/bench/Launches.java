package cudajvm.bench;

import cudajvm.CudaBuffer;
import cudajvm.CudaDevice;
import cudajvm.CudaFloats;
import cudajvm.CudaFunction;
import cudajvm.CudaGrid;
import cudajvm.CudaLaunch;
import cudajvm.CudaModule;
import cudajvm.CudaStream;
import cudajvm.generated.Axpy;
import cudajvm.ibm.Cuda4j;
import cudajvm.testing.Foreign;
import cudajvm.testing.Kernels;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.IntConsumer;
import java.util.stream.Stream;

/** An empty kernel of four arguments, beside cuLaunchKernel called from native code. */
final class Launches {
  private static final int THREADS = 8;

  private Launches() {}

  static void run(CudaDevice gpu, List<Rival> rivals) throws Exception {
    try (CudaModule module = CudaModule.load(gpu, Kernels.image("kernels.ptx"));
        CudaStream stream = CudaStream.create(gpu);
        CudaBuffer a = CudaBuffer.allocate(gpu, 4);
        CudaBuffer b = CudaBuffer.allocate(gpu, 4);
        CudaBuffer c = CudaBuffer.allocate(gpu, 4);
        Axpy generated = Axpy.load(gpu);
        CudaFloats x = CudaFloats.allocate(gpu, 1);
        CudaFloats y = CudaFloats.allocate(gpu, 1);
        CudaFloats z = CudaFloats.allocate(gpu, 1);
        RawLaunch raw = new RawLaunch(a, b, c)) {
      CudaFunction idle = module.getFunction("idle");
      CudaGrid grid = CudaGrid.of(1, 32).on(stream);
      CudaLaunch prepared = idle.prepare(grid, a, b, c, 1);

      Foreign.Call floor = raw.on(stream.getRawHandle());

      Map<String, Race.Call> calls = new LinkedHashMap<>();
      calls.put("prepared", prepared::launch);
      calls.put("prepared, two changed", () -> prepared.set(0, c).set(3, 7).launch());
      calls.put("varargs", () -> idle.launch(grid, a, b, c, 1));
      calls.put("varargs, typed buffers", () -> idle.launch(grid, x, y, z, 1));
      calls.put("generated method", () -> generated.idle(grid, x, y, z, 1));
      CudaFloats[] turns = {x, y, z};
      int[] turn = {0};
      calls.put(
          "generated method, all changed",
          () -> {
            int i = turn[0] = (turn[0] + 1) % 3;
            generated.idle(grid, turns[i], turns[(i + 1) % 3], turns[(i + 2) % 3], i);
          });
      calls.put("one bare JNI call each", () -> floor.run(1));
      rivals.forEach(rival -> calls.put(rival.name() + ", unchecked", rival.launch()));
      Race.compare("launch", floor, calls);
      double[] nanos = Race.run(300, 250, raw.extendedOn(stream.getRawHandle())::run, floor::run);
      Table.row(
          "cuLaunchKernelEx in a native loop",
          nanos[0],
          nanos[1],
          Table.precise(nanos[0] / nanos[1]));
      measureDropIn(raw);
      measureThreads(gpu, prepared, raw);
    }
  }

  /**
   * The floor uses the drop-in's stream, since launches on two streams differ by a percent or two.
   */
  private static void measureDropIn(RawLaunch raw) throws com.ibm.cuda.CudaException {
    var device = new com.ibm.cuda.CudaDevice(0);
    var module = new com.ibm.cuda.CudaModule(device, Kernels.bytes("kernels.ptx"));
    try (var stream = new com.ibm.cuda.CudaStream(device);
        var a = new com.ibm.cuda.CudaBuffer(device, 4);
        var b = new com.ibm.cuda.CudaBuffer(device, 4);
        var c = new com.ibm.cuda.CudaBuffer(device, 4)) {
      var idle = new com.ibm.cuda.CudaKernel(module, "idle");
      var grid = new com.ibm.cuda.CudaGrid(1, 32, stream);
      var parameters = new com.ibm.cuda.CudaKernel.Parameters(a, b, c, 1);
      Map<String, Race.Call> calls = new LinkedHashMap<>();
      calls.put("com.ibm.cuda, Parameters", () -> idle.launch(grid, parameters));
      calls.put("com.ibm.cuda, varargs", () -> idle.launch(grid, a, b, c, 1));
      Race.compare("launch", raw.on(Cuda4j.unwrap(stream).getRawHandle()), calls);
    } finally {
      module.unload();
    }
  }

  /** All threads share the module and the buffers. */
  private static void measureThreads(CudaDevice gpu, CudaLaunch model, RawLaunch raw) {
    List<CudaStream> streams =
        Stream.generate(() -> CudaStream.create(gpu)).limit(THREADS).toList();
    ExecutorService threads = Executors.newFixedThreadPool(THREADS);
    List<IntConsumer> ours = new ArrayList<>();
    List<IntConsumer> floors = new ArrayList<>();
    for (CudaStream stream : streams) {
      CudaLaunch launch =
          model.getFunction().prepare(model.getGrid().on(stream), model.getArguments().toArray());
      ours.add(Race.repeating(launch::launch));
      // Our batches come first, and leave the context current on each thread.
      floors.add(raw.on(stream.getRawHandle())::run);
    }
    double[] nanos = Race.run(60, 250, together(threads, ours), together(threads, floors));
    threads.shutdown();
    streams.forEach(CudaStream::close);
    Table.header("8 threads on 8 streams", "launches a ms", "floor", "of floor");
    Table.row(
        "prepared",
        THREADS * 1e6 / nanos[0],
        THREADS * 1e6 / nanos[1],
        Table.precise(nanos[1] / nanos[0]));
  }

  private static IntConsumer together(ExecutorService threads, List<IntConsumer> jobs) {
    return calls ->
        CompletableFuture.allOf(
                jobs.stream()
                    .map(job -> CompletableFuture.runAsync(() -> job.accept(calls), threads))
                    .toArray(CompletableFuture<?>[]::new))
            .join();
  }
}
