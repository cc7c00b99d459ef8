package cudajvm.bench;

import cudajvm.CudaBuffer;
import cudajvm.CudaDevice;
import cudajvm.CudaMemory;
import cudajvm.CudaPinnedBuffer;
import cudajvm.testing.Foreign;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Copies to and from the device, beside the driver's copies of pageable and pinned memory. */
final class Copies implements AutoCloseable {
  static final int LARGEST = 1 << 30;

  private static final int[] KIBIBYTES = {
    4, 16, 64, 256, 1 << 10, 4 << 10, 16 << 10, 64 << 10, 256 << 10, 1 << 20
  };

  private final List<Rival> rivals;
  private final CudaBuffer buffer;
  private final com.ibm.cuda.CudaBuffer facade;
  private final CudaPinnedBuffer pinned;
  private final ByteBuffer pageable = Foreign.memory(LARGEST);

  private Copies(CudaDevice gpu, List<Rival> rivals) throws com.ibm.cuda.CudaException {
    this.rivals = rivals;
    buffer = CudaBuffer.allocate(gpu, LARGEST);
    facade = new com.ibm.cuda.CudaBuffer(new com.ibm.cuda.CudaDevice(0), LARGEST);
    pinned = CudaPinnedBuffer.allocate(gpu, LARGEST);
  }

  static void run(CudaDevice gpu, List<Rival> rivals) throws com.ibm.cuda.CudaException {
    try (Copies copies = new Copies(gpu, rivals)) {
      Stream<String> ours =
          Stream.of(
              "float[]", "GB/s", "of pinned", "of pageable", "of it, waited for", "com.ibm.cuda");
      Table.header(Stream.concat(ours, rivals.stream().map(Rival::name)).toArray(String[]::new));
      IntStream.of(KIBIBYTES).forEach(size -> copies.arrays(size << 10));
      Table.header("pinned buffer", "GB/s", "of floor", "com.ibm.cuda, of floor");
      for (int size : new int[] {64 << 10, 1 << 20, 16 << 20, 256 << 20}) {
        copies.pinned(size);
      }
    }
  }

  private Foreign.Call floor(boolean up, long host, int bytes) {
    return up
        ? Foreign.bind("cuMemcpyHtoD_v2", buffer.getAddress(), host, bytes)
        : Foreign.bind("cuMemcpyDtoH_v2", host, buffer.getAddress(), bytes);
  }

  private static double[] race(int bytes, List<IntConsumer> contenders) {
    int batches = bytes > 256 << 20 ? 3 : bytes > 16 << 20 ? 7 : 41;
    return Race.run(
        batches,
        Math.max(1, Math.min(128, (8 << 20) / bytes)),
        contenders.toArray(IntConsumer[]::new));
  }

  private void arrays(int bytes) {
    float[] sent = new float[bytes / Float.BYTES];
    for (int i = 0; i < sent.length; i++) {
      sent[i] = Float.intBitsToFloat((i * 0x9E37_79B1 + bytes) >>> 2);
    }
    float[] received = new float[sent.length];
    pageable.asFloatBuffer().put(sent);
    pinned.copyFrom(sent);
    arrays(
        bytes,
        true,
        () -> buffer.copyFrom(sent),
        () -> facade.copyFrom(sent),
        rival -> rival.upload(sent));
    arrays(
        bytes,
        false,
        () -> buffer.copyTo(received),
        () -> facade.copyTo(received),
        rival -> rival.download(received));
    buffer.fillInt(-1);
    Arrays.fill(received, -1);
    buffer.copyFrom(sent);
    buffer.copyTo(received);
    if (!Arrays.equals(sent, received)) {
      throw new AssertionError(bytes + " bytes did not come back intact");
    }
  }

  private void arrays(
      int bytes, boolean up, Race.Call ours, Race.Call ibm, Function<Rival, Race.Call> theirs) {
    Foreign.Call plain = floor(up, Foreign.address(pageable), bytes);
    // The driver returns from a pageable upload before the data has arrived.
    Foreign.Call waited = plain.then(Foreign.bind("cuStreamSynchronize", 0));
    List<IntConsumer> all = new ArrayList<>();
    all.addAll(
        List.of(
            Race.repeating(ours),
            floor(up, pinned.getAddress(), bytes)::run,
            plain::run,
            waited::run));
    all.add(Race.repeating(ibm));
    rivals.forEach(rival -> all.add(Race.repeating(theirs.apply(rival))));
    double[] nanos = race(bytes, all);
    List<Object> cells = new ArrayList<>(List.of(name(bytes, up), bytes / nanos[0]));
    IntStream.range(1, nanos.length)
        .forEach(i -> cells.add(i <= 3 ? nanos[i] / nanos[0] : bytes / nanos[i]));
    Table.row(cells.toArray());
  }

  private void pinned(int bytes) throws com.ibm.cuda.CudaException {
    CudaMemory host = pinned.slice(0, bytes);
    ByteBuffer theirs = com.ibm.cuda.Cuda.allocatePinnedHostBuffer(bytes);
    for (boolean up : List.of(true, false)) {
      Race.Call ours = up ? () -> buffer.copyFrom(host) : () -> buffer.copyTo(host);
      Race.Call ibm =
          up ? () -> facade.copyFrom(theirs.clear()) : () -> facade.copyTo(theirs.clear());
      double[] nanos =
          race(
              bytes,
              List.of(
                  Race.repeating(ours),
                  floor(up, host.getAddress(), bytes)::run,
                  Race.repeating(ibm)));
      Table.row(
          name(bytes, up),
          bytes / nanos[0],
          Table.precise(nanos[1] / nanos[0]),
          Table.precise(nanos[1] / nanos[2]));
    }
  }

  private static String name(int bytes, boolean up) {
    return Table.size(bytes) + (up ? " up" : " down");
  }

  @Override
  public void close() throws com.ibm.cuda.CudaException {
    buffer.close();
    facade.close();
    pinned.close();
  }
}
