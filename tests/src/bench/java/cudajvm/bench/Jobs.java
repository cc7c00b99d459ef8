package cudajvm.bench;

import cudajvm.CudaBuffer;
import cudajvm.CudaDevice;
import cudajvm.CudaFloats;
import cudajvm.CudaGrid;
import cudajvm.CudaPinnedBuffer;
import cudajvm.generated.Axpy;
import cudajvm.testing.Foreign;
import java.io.IOException;
import java.io.InputStream;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;

/**
 * The README's job: upload two arrays, launch, download one, and free. C has its data in pinned
 * memory and its device memory ready, and waits once. Staged C begins and ends in ordinary memory,
 * as Java must.
 */
final class Jobs {
  private static final int[] POWERS = {10, 12, 14, 16, 18, 20, 22, 24};

  private Jobs() {}

  static void run(CudaDevice gpu, String route, boolean withCupy) throws Exception {
    List<Double> cupy =
        withCupy
            ? Cupy.run("job.py", IntStream.of(POWERS).mapToObj(it -> "" + (1 << it)).toList())
            : List.of();
    List<String> titles =
        new ArrayList<>(
            List.of(
                "job, " + route, "us", "with toArray", "C", "times C", "staged C", "times that"));
    if (!cupy.isEmpty()) {
      titles.addAll(List.of("CuPy", "times faster"));
    }
    Table.header(titles.toArray(String[]::new));
    long module = loadRaw();
    long function =
        Foreign.get("cuModuleGetFunction", Foreign.OUT, module, Foreign.text("_Z4axpyifPKfPf"));
    try (Axpy kernels = Axpy.load(gpu)) {
      for (int i = 0; i < POWERS.length; i++) {
        double[] nanos = race(gpu, kernels, function, 1 << POWERS[i]);
        List<Object> cells =
            new ArrayList<>(
                List.of(
                    "2^" + POWERS[i],
                    nanos[0] / 1e3,
                    nanos[1] / 1e3,
                    nanos[2] / 1e3,
                    nanos[0] / nanos[2],
                    nanos[3] / 1e3,
                    nanos[0] / nanos[3]));
        if (!cupy.isEmpty()) {
          cells.addAll(List.of(cupy.get(i), cupy.get(i) * 1e3 / nanos[0]));
        }
        Table.row(cells.toArray());
      }
    }
    Foreign.call("cuModuleUnload", module);
  }

  private static long loadRaw() throws IOException {
    try (InputStream stream = Axpy.class.getResourceAsStream("Axpy.fatbin")) {
      byte[] bytes = stream.readAllBytes();
      ByteBuffer image = Foreign.memory(bytes.length).put(bytes);
      long module = Foreign.get("cuModuleLoadData", Foreign.OUT, Foreign.address(image));
      Reference.reachabilityFence(image);
      return module;
    }
  }

  private static double[] race(CudaDevice gpu, Axpy kernels, long function, int n) {
    float[] xs = new float[n];
    Arrays.fill(xs, 1);
    float[] ys = xs.clone();
    float[] results = new float[n];
    float[][] made = new float[1][];
    Race.Call intoArray = () -> job(gpu, kernels, xs, ys, y -> y.copyTo(results));
    Race.Call toArray = () -> job(gpu, kernels, xs, ys, y -> made[0] = y.toArray());
    long bytes = 4L * n;
    try (CudaPinnedBuffer host = CudaPinnedBuffer.allocate(gpu, 3 * bytes);
        CudaBuffer device = CudaBuffer.allocate(gpu, 2 * bytes)) {
      long x = device.getAddress();
      long y = x + bytes;
      ByteBuffer table = Foreign.memory(64);
      IntStream.range(0, 4).forEach(i -> table.putLong(8 * i, Foreign.address(table) + 32 + 8 * i));
      table.putInt(32, n).putFloat(40, 2).putLong(48, x).putLong(56, y);
      Foreign.Call floor =
          Foreign.bind("cuMemcpyHtoDAsync_v2", x, host.getAddress(), bytes, 0)
              .then(Foreign.bind("cuMemcpyHtoDAsync_v2", y, host.getAddress() + bytes, bytes, 0))
              .then(
                  Foreign.bind(
                      "cuLaunchKernel",
                      function,
                      n / 256,
                      1,
                      1,
                      256,
                      1,
                      1,
                      0,
                      0,
                      Foreign.address(table),
                      0))
              .then(
                  Foreign.bind("cuMemcpyDtoHAsync_v2", host.getAddress() + 2 * bytes, y, bytes, 0))
              .then(Foreign.bind("cuStreamSynchronize", 0));
      ByteBuffer ordinary = Foreign.memory(3 * (int) bytes);
      ordinary.asFloatBuffer().put(xs).put(ys);
      long first = Foreign.address(ordinary);
      IntConsumer staged =
          Staged.bind(
              "stagedJob",
              function,
              n,
              first,
              first + bytes,
              first + 2 * bytes,
              host.getAddress(),
              x);
      int calls = Math.max(1, Math.min(100, (1 << 20) / n));
      double[] nanos =
          Race.run(
              n < 1 << 22 ? 41 : 15,
              calls,
              Race.repeating(intoArray),
              Race.repeating(toArray),
              floor::run,
              staged);
      Reference.reachabilityFence(table);
      if (!IntStream.range(0, n)
          .allMatch(
              i -> results[i] == 3 && made[0][i] == 3 && ordinary.getFloat(4 * (2 * n + i)) == 3)) {
        throw new AssertionError("The job of " + n + " floats gave a wrong result");
      }
      return nanos;
    }
  }

  private static void job(
      CudaDevice gpu, Axpy kernels, float[] xs, float[] ys, Consumer<CudaFloats> download) {
    try (CudaFloats x = CudaFloats.of(gpu, xs);
        CudaFloats y = CudaFloats.of(gpu, ys)) {
      kernels.axpy(CudaGrid.covering(xs.length, 256), xs.length, 2, x, y);
      download.accept(y);
    }
  }
}
