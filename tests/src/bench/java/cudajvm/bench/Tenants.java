package cudajvm.bench;

import cudajvm.CudaBuffer;
import cudajvm.CudaDevice;
import cudajvm.CudaFunction;
import cudajvm.CudaGrid;
import cudajvm.CudaImage;
import cudajvm.CudaInts;
import cudajvm.CudaLaunch;
import cudajvm.CudaManagedBuffer;
import cudajvm.CudaMemoryPool;
import cudajvm.CudaModule;
import cudajvm.CudaPinnedBuffer;
import cudajvm.CudaStream;
import cudajvm.graph.CudaExecutableGraph;
import cudajvm.graph.CudaGraph;
import cudajvm.testing.Kernels;
import cudajvm.testing.Neighbour;
import cudajvm.testing.Task;
import cudajvm.texture.CudaArray;
import cudajvm.texture.CudaArrayDescriptor;
import cudajvm.texture.CudaFormat;
import cudajvm.texture.CudaSampler;
import cudajvm.texture.CudaTexture;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;

/**
 * The worst latency of one tenant's small jobs, while a second keeps the device busy with long
 * kernels and a third repeats something that might stall the driver.
 */
final class Tenants {
  private static final int KERNEL_MILLIS = 700;
  private static final long NANOS_FOR_A_ROW = 3_000_000_000L;

  private Tenants() {}

  static void run(CudaDevice gpu) throws Exception {
    try (CudaModule module = CudaModule.load(gpu, Kernels.image("kernels.ptx"));
        CudaStream first = CudaStream.createNonBlocking(gpu);
        CudaStream third = CudaStream.createNonBlocking(gpu);
        CudaMemoryPool pool = CudaMemoryPool.create(gpu);
        CudaBuffer buffer = CudaBuffer.allocate(gpu, 256 << 10);
        CudaPinnedBuffer host = CudaPinnedBuffer.allocate(gpu, 1 << 30);
        CudaBuffer large = CudaBuffer.allocate(gpu, 1 << 30);
        CudaGraph graph = capture(module, first);
        CudaExecutableGraph replayed = graph.instantiate();
        CudaExecutableGraph updated = graph.instantiate()) {
      CudaLaunch launch = module.getFunction("bare").prepare(CudaGrid.of(1, 1).on(first));
      int[] values = new int[64 << 10];
      List<Runnable> jobs =
          List.of(
              () -> {
                launch.launch();
                first.synchronize();
              },
              () -> buffer.on(first).copyTo(values),
              () -> {
                replayed.launch(first);
                first.synchronize();
              },
              () -> {
                launch.launch();
                first.whenDone().join();
              });
      Map<String, Runnable> rows = allocations(gpu);
      rows.put(
          "pooled buffers",
          () -> {
            pool.allocate(1 << 20, third).close();
            third.synchronize();
          });
      byte[] array = new byte[256 << 20];
      rows.put("downloads 1 GiB to pinned memory", () -> large.on(third).copyTo(host));
      rows.put("downloads arrays of 256 MiB", () -> large.on(third).copyTo(array));
      CudaFunction put = module.getFunction("put");
      rows.put(
          "uses, reads and closes typed buffers",
          () -> {
            try (CudaInts ints = CudaInts.allocate(gpu, 4 << 20)) {
              put.launch(CudaGrid.of(1, 1).on(third), ints, 1);
              ints.get(0);
            }
          });
      rows.put(
          "replays a graph",
          () -> {
            updated.launch(third);
            third.synchronize();
          });
      rows.put(
          "captures and updates",
          () -> {
            try (CudaGraph next = capture(module, third)) {
              updated.update(next);
              updated.launch(third);
              third.synchronize();
            }
          });
      rows.put("instantiates graphs", () -> graph.instantiate().close());
      CudaImage image = Kernels.image("callee.ptx");
      rows.put("loads and closes modules", () -> CudaModule.load(gpu, image).close());
      jobs.forEach(Runnable::run);
      rows.values().forEach(Runnable::run);
      Table.header(
          "worst ms, while the third tenant",
          "launch",
          "copy",
          "graph launch",
          "future",
          "its rounds");
      for (Map.Entry<String, Runnable> row : rows.entrySet()) {
        measure(gpu, row.getKey(), row.getValue(), jobs);
      }
    }
  }

  private static Map<String, Runnable> allocations(CudaDevice gpu) {
    CudaArrayDescriptor shape =
        CudaArrayDescriptor.of(CudaFormat.of(CudaFormat.Type.FLOAT, 1), 512, 512);
    Map<String, Runnable> rows = new LinkedHashMap<>();
    rows.put("waits for the device", gpu::synchronize);
    rows.put("allocates and closes buffers", () -> CudaBuffer.allocate(gpu, 256 << 20).close());
    rows.put("pinned buffers", () -> CudaPinnedBuffer.allocate(gpu, 1 << 20).close());
    rows.put("managed buffers", () -> CudaManagedBuffer.allocate(gpu, 1 << 20).close());
    rows.put(
        "arrays and textures",
        () -> {
          try (CudaArray array = CudaArray.allocate(gpu, shape)) {
            CudaTexture.of(array, CudaSampler.defaults()).close();
          }
        });
    return rows;
  }

  private static CudaGraph capture(CudaModule module, CudaStream stream) {
    CudaLaunch launch = module.getFunction("bare").prepare(CudaGrid.of(1, 1).on(stream));
    return CudaGraph.capture(
        stream, capture -> IntStream.range(0, 4).forEach(i -> launch.launch()));
  }

  private static void measure(
      CudaDevice gpu, String name, Runnable disturbance, List<Runnable> jobs) throws Exception {
    long[] worst = new long[jobs.size()];
    AtomicInteger rounds = new AtomicInteger();
    // No collection is to count as a stall.
    System.gc();
    Task third;
    try (Neighbour second = new Neighbour(gpu, KERNEL_MILLIS)) {
      long end = System.nanoTime() + NANOS_FOR_A_ROW;
      third =
          Task.start(
              () -> {
                while (System.nanoTime() < end) {
                  disturbance.run();
                  rounds.incrementAndGet();
                }
              });
      while (System.nanoTime() < end) {
        for (int i = 0; i < worst.length; i++) {
          long start = System.nanoTime();
          jobs.get(i).run();
          worst[i] = Math.max(worst[i], System.nanoTime() - start);
        }
      }
    }
    third.join();
    gpu.synchronize();
    Table.row(name, worst[0] / 1e6, worst[1] / 1e6, worst[2] / 1e6, worst[3] / 1e6, rounds.get());
  }
}
