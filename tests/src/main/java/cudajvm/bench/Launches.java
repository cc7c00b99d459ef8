package cudajvm.bench;

import cudajvm.CudaBuffer;
import cudajvm.CudaDevice;
import cudajvm.CudaFunction;
import cudajvm.CudaGrid;
import cudajvm.CudaLaunch;
import cudajvm.CudaModule;
import cudajvm.CudaStream;
import cudajvm.testing.Foreign;
import cudajvm.testing.Kernels;
import java.lang.management.ManagementFactory;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.util.function.IntConsumer;

/** An empty kernel of four arguments, beside cuLaunchKernel called from native code. */
final class Launches {
  private static final int BATCHES = 400;
  private static final int CALLS = 250;

  private Launches() {}

  static void run(CudaDevice gpu) throws com.ibm.cuda.CudaException {
    try (CudaModule module = CudaModule.load(gpu, Kernels.image("kernels.ptx"));
        CudaStream stream = CudaStream.create(gpu);
        CudaBuffer a = CudaBuffer.allocate(gpu, 4);
        CudaBuffer b = CudaBuffer.allocate(gpu, 4);
        CudaBuffer c = CudaBuffer.allocate(gpu, 4)) {
      CudaFunction idle = module.getFunction("idle");
      CudaGrid grid = CudaGrid.of(1, 32).on(stream);
      CudaLaunch prepared = idle.prepare(grid, a, b, c, 1);

      byte[] ptx = Kernels.bytes("kernels.ptx");
      ByteBuffer image = Foreign.memory(ptx.length + 1).put(ptx);
      long rawModule = Foreign.get("cuModuleLoadData", Foreign.OUT, Foreign.address(image));
      long raw = Foreign.get("cuModuleGetFunction", Foreign.OUT, rawModule, Foreign.text("idle"));
      // Four pointers, and then the four values that they point to.
      ByteBuffer table = Foreign.memory(64);
      long[] values = {a.getAddress(), b.getAddress(), c.getAddress(), 1};
      for (int i = 0; i < 4; i++) {
        table.putLong(8 * i, Foreign.address(table) + 32 + 8 * i).putLong(32 + 8 * i, values[i]);
      }
      Foreign.Call floor =
          Foreign.bind(
              "cuLaunchKernel",
              raw,
              1,
              1,
              1,
              32,
              1,
              1,
              0,
              stream.getRawHandle(),
              Foreign.address(table),
              0);

      System.out.println("\n| launch | ns | floor | of floor | heap bytes |");
      System.out.println("|---|---|---|---|---|");
      measure("prepared", floor, Race.repeating(prepared::launch));
      measure(
          "prepared, two changed",
          floor,
          Race.repeating(() -> prepared.set(0, c).set(3, 7).launch()));
      measure("varargs", floor, Race.repeating(() -> idle.launch(grid, a, b, c, 1)));
      measureFacade(floor);

      Foreign.call("cuModuleUnload", rawModule);
      Reference.reachabilityFence(image);
      Reference.reachabilityFence(table);
    }
  }

  private static void measureFacade(Foreign.Call floor) throws com.ibm.cuda.CudaException {
    var device = new com.ibm.cuda.CudaDevice(0);
    var module = new com.ibm.cuda.CudaModule(device, Kernels.bytes("kernels.ptx"));
    try (var stream = new com.ibm.cuda.CudaStream(device);
        var a = new com.ibm.cuda.CudaBuffer(device, 4);
        var b = new com.ibm.cuda.CudaBuffer(device, 4);
        var c = new com.ibm.cuda.CudaBuffer(device, 4)) {
      var idle = new com.ibm.cuda.CudaKernel(module, "idle");
      var grid = new com.ibm.cuda.CudaGrid(1, 32, stream);
      var parameters = new com.ibm.cuda.CudaKernel.Parameters(a, b, c, 1);
      measure(
          "com.ibm.cuda, Parameters", floor, Race.repeating(() -> idle.launch(grid, parameters)));
      measure("com.ibm.cuda, varargs", floor, Race.repeating(() -> idle.launch(grid, a, b, c, 1)));
    } finally {
      module.unload();
    }
  }

  private static void measure(String name, Foreign.Call floor, IntConsumer ours) {
    double[] nanos = Race.run(BATCHES, CALLS, ours, floor::run);
    var threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
    long before = threads.getCurrentThreadAllocatedBytes();
    ours.accept(10_000);
    long allocated = (threads.getCurrentThreadAllocatedBytes() - before) / 10_000;
    System.out.printf(
        "| %s | %.0f | %.0f | %.3f | %d |%n",
        name, nanos[0], nanos[1], nanos[0] / nanos[1], allocated);
  }
}
