package cudajvm.bench;

import cudajvm.CudaBuffer;
import cudajvm.CudaDevice;
import cudajvm.CudaFloats;
import cudajvm.testing.Foreign;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntConsumer;

/** Large staged copies, beside those of the C program that stages in the same way. */
final class Staged {
  private static final int BYTES = 256 << 20;

  private Staged() {}

  /** A function of tests/bundle/staged.c, which the bundle's script compiles. */
  static IntConsumer bind(String function, long... arguments) {
    return Foreign.bindIn(Path.of(System.getProperty("bench.staged")), function, arguments);
  }

  static void run(CudaDevice gpu) {
    int cores = Runtime.getRuntime().availableProcessors();
    float[] values = new float[BYTES / Float.BYTES];
    Arrays.fill(values, 1);
    ByteBuffer host = Foreign.memory(BYTES);
    Table.header("staged, on " + cores + " cores", "GB/s", "staged C", "of that");
    try (CudaFloats ours = CudaFloats.allocate(gpu, values.length);
        CudaBuffer theirs = CudaBuffer.allocate(gpu, BYTES)) {
      for (boolean up : List.of(true, false)) {
        double[] nanos =
            Race.run(
                31,
                1,
                Race.repeating(up ? () -> ours.copyFrom(values) : () -> ours.copyTo(values)),
                bind(
                    "stagedCopy",
                    theirs.getAddress(),
                    Foreign.address(host),
                    BYTES,
                    up ? 1 : 0,
                    cores));
        Table.row(Copies.name(BYTES, up), BYTES / nanos[0], BYTES / nanos[1], nanos[1] / nanos[0]);
      }
    } finally {
      Reference.reachabilityFence(host);
    }
  }
}
