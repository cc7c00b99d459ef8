package cudajvm.bench;

import cudajvm.CudaArena;
import cudajvm.CudaDevice;
import cudajvm.CudaFloats;
import cudajvm.CudaGrid;
import cudajvm.CudaStream;
import cudajvm.compute.CudaCompute;
import cudajvm.generated.Axpy;
import java.util.Map;

/** What a call of a small body costs: the first in a JVM, and later ones. */
final class BodyCalls {
  private static final int LENGTH = 256;

  private BodyCalls() {}

  static void run(CudaDevice gpu) throws Exception {
    Table.header("a call of axpy", "ours", "generated method", "times that");
    try (CudaArena arena = CudaArena.create(gpu)) {
      CudaStream stream = arena.keep(CudaStream.create(gpu));
      CudaFloats x = arena.floats(LENGTH);
      CudaFloats y = arena.floats(LENGTH);
      Axpy generated = arena.keep(Axpy.load(gpu));
      CudaCompute compute = CudaCompute.on(stream);
      CudaGrid grid = CudaGrid.covering(LENGTH, 256).on(stream);
      double[] nanos =
          Race.run(
              600,
              250,
              calls -> {
                for (int call = 0; call < calls; call++) {
                  float a = call;
                  compute.forEach(LENGTH, i -> y.set(i, y.get(i) + a * x.get(i)));
                }
              },
              calls -> {
                for (int call = 0; call < calls; call++) {
                  generated.axpy(grid, LENGTH, call, x, y);
                }
              });
      Table.row("queued, ns", nanos[0], nanos[1], nanos[0] / nanos[1]);
      CudaCompute blocking = CudaCompute.on(gpu);
      CudaGrid onDefault = CudaGrid.covering(LENGTH, 256);
      Race.Call launchAndWait =
          () -> {
            generated.axpy(onDefault, LENGTH, 2, x, y);
            gpu.getDefaultStream().synchronize();
          };
      Race.Call ours = () -> blocking.forEach(LENGTH, i -> y.set(i, y.get(i) + 2 * x.get(i)));
      nanos = Race.run(200, 100, Race.repeating(ours), Race.repeating(launchAndWait));
      Table.row("waited for, ns", nanos[0], nanos[1], nanos[0] / nanos[1]);
    }
    double[] millis = new double[5];
    for (int i = 0; i < millis.length; i++) {
      millis[i] = Child.numbersOf(BodyCalls.class, Map.of("CUDA_CACHE_DISABLE", "1")).get(0);
    }
    Table.row("the first in a JVM, with arrays, ms", Race.median(millis), "", "");
  }

  /** Prints the milliseconds of a first call, once the device has done some other work. */
  public static void main(String[] args) {
    CudaDevice gpu = CudaDevice.get(0);
    float[] x = new float[LENGTH];
    float[] y = new float[LENGTH];
    try (CudaFloats opener = CudaFloats.of(gpu, x)) {
      opener.copyTo(y);
    }
    long began = System.nanoTime();
    CudaCompute.on(gpu).forEach(LENGTH, i -> y[i] += 2 * x[i]);
    System.out.println((System.nanoTime() - began) / 1e6);
  }
}
