package cudajvm.bench;

import cudajvm.CudaBuffer;
import cudajvm.CudaDevice;
import cudajvm.testing.Foreign;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Random;

/** A float[] to and from the device, beside the driver's copies of pageable and pinned memory. */
final class Copies {
  private static final int[] KIBIBYTES = {
    4, 64, 256, 1 << 10, 4 << 10, 16 << 10, 256 << 10, 1 << 20
  };
  private static final int LARGEST = 1 << 30;

  private Copies() {}

  static void run(CudaDevice gpu) {
    System.out.println("\n| float[] | GB/s | pageable | pinned | of pageable | of pinned |");
    System.out.println("|---|---|---|---|---|---|");
    try (CudaBuffer buffer = CudaBuffer.allocate(gpu, LARGEST)) {
      ByteBuffer pageable = Foreign.memory(LARGEST);
      long pinned = Foreign.get("cuMemHostAlloc", Foreign.OUT, LARGEST, 0);
      for (int kibibytes : KIBIBYTES) {
        measure(buffer, kibibytes << 10, pageable, pinned);
      }
      Foreign.call("cuMemFreeHost", pinned);
      Reference.reachabilityFence(pageable);
    }
  }

  private static void measure(CudaBuffer buffer, int bytes, ByteBuffer host, long pinned) {
    float[] sent = new float[bytes / Float.BYTES];
    Random random = new Random(bytes);
    for (int i = 0; i < sent.length; i++) {
      sent[i] = random.nextFloat();
    }
    host.asFloatBuffer().put(sent);
    Foreign.view(pinned, bytes).put(host.slice(0, bytes));
    float[] received = new float[sent.length];
    long device = buffer.getAddress();
    long pageable = Foreign.address(host);
    int calls = Math.max(1, (2 << 20) / bytes);
    int batches = bytes > 16 << 20 ? 9 : 61;
    print(
        bytes,
        "up",
        Race.run(
            batches,
            calls,
            Race.repeating(() -> buffer.copyFrom(sent)),
            Foreign.bind("cuMemcpyHtoD_v2", device, pageable, bytes)::run,
            Foreign.bind("cuMemcpyHtoD_v2", device, pinned, bytes)::run));
    buffer.fillInt(-1);
    buffer.copyFrom(sent);
    print(
        bytes,
        "down",
        Race.run(
            batches,
            calls,
            Race.repeating(() -> buffer.copyTo(received)),
            Foreign.bind("cuMemcpyDtoH_v2", pageable, device, bytes)::run,
            Foreign.bind("cuMemcpyDtoH_v2", pinned, device, bytes)::run));
    if (!Arrays.equals(sent, received)) {
      throw new AssertionError(bytes + " bytes did not come back intact");
    }
  }

  private static void print(int bytes, String direction, double[] nanos) {
    System.out.printf(
        "| %s %s | %.1f | %.1f | %.1f | %.2f | %.2f |%n",
        bytes < 1 << 20 ? (bytes >> 10) + " KiB" : (bytes >> 20) + " MiB",
        direction,
        bytes / nanos[0],
        bytes / nanos[1],
        bytes / nanos[2],
        nanos[1] / nanos[0],
        nanos[2] / nanos[0]);
  }
}
