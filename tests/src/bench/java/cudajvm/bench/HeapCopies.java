package cudajvm.bench;

import cudajvm.CudaBuffer;
import cudajvm.CudaDevice;
import cudajvm.CudaPinnedBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Copies of a float[] with the heap pinned, on four cores. It changes the process for good, so it
 * comes last.
 */
final class HeapCopies {
  private static final int[] KIBIBYTES = {
    64, 256, 1 << 10, 4 << 10, 16 << 10, 64 << 10, 256 << 10, 1 << 20
  };

  private HeapCopies() {}

  static void run(CudaDevice gpu) throws Exception {
    long began = System.nanoTime();
    if (!gpu.pinHeap()) {
      return;
    }
    Table.header("pinning the heap", "ms a GiB");
    Table.row(
        "pinHeap", (System.nanoTime() - began) / 1e6 / (Runtime.getRuntime().maxMemory() / 0x1p30));
    Process taskset =
        new ProcessBuilder("taskset", "-a", "-c", "-p", "0-3", "" + ProcessHandle.current().pid())
            .start();
    String cores = taskset.waitFor() == 0 ? "4 cores" : "all cores";
    Table.header(
        "float[], heap pinned, " + cores, "GB/s", "of pinned", "just written", "CPU ms a GiB");
    try (CudaBuffer buffer = CudaBuffer.allocate(gpu, Copies.LARGEST);
        CudaBuffer floors = CudaBuffer.allocate(gpu, Copies.LARGEST);
        CudaPinnedBuffer pinned = CudaPinnedBuffer.allocate(gpu, Copies.LARGEST)) {
      IntStream.of(KIBIBYTES)
          .forEach(size -> measure(buffer, floors, pinned.getAddress(), size << 10));
    }
    Jobs.run(gpu, "heap pinned, " + cores, /* withCupy= */ false);
  }

  private static void measure(CudaBuffer buffer, CudaBuffer floors, long pinned, int bytes) {
    float[] values = new float[bytes / Float.BYTES];
    for (boolean up : new boolean[] {true, false}) {
      Race.Call ours = up ? () -> buffer.copyFrom(values) : () -> buffer.copyTo(values);
      double[] nanos =
          Copies.race(
              bytes, List.of(Race.repeating(ours), Copies.floor(floors, up, pinned, bytes)::run));
      double written = afterWriting(values, ours);
      Table.row(
          Copies.name(bytes, up),
          bytes / nanos[0],
          nanos[1] / nanos[0],
          nanos[1] / written,
          Copies.cpuForGibibyte(bytes, ours));
    }
    Arrays.fill(values, bytes);
    buffer.copyFrom(values);
    Arrays.fill(values, 0);
    buffer.copyTo(values);
    if (!IntStream.range(0, values.length).allMatch(i -> values[i] == bytes)) {
      throw new AssertionError(bytes + " bytes did not come back intact");
    }
  }

  /** The median nanoseconds of a copy whose array the same thread has just filled. */
  private static double afterWriting(float[] values, Race.Call copy) {
    double[] nanos = new double[values.length > 16 << 20 ? 3 : 21];
    for (int i = 0; i < nanos.length; i++) {
      Arrays.fill(values, i);
      long began = System.nanoTime();
      Race.repeating(copy).accept(1);
      nanos[i] = System.nanoTime() - began;
    }
    return Race.median(nanos);
  }
}
