package cudajvm.bench;

import cudajvm.CudaBuffer;
import cudajvm.CudaDevice;
import cudajvm.CudaFloats;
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
  private final CudaFloats typed;
  private final com.ibm.cuda.CudaBuffer dropIn;
  private final CudaPinnedBuffer pinned;

  /** As {@link #pinned}, but its address is never given out. */
  private final CudaPinnedBuffer unexposed;

  private final ByteBuffer pageable = Foreign.memory(LARGEST);

  private Copies(CudaDevice gpu, List<Rival> rivals) throws com.ibm.cuda.CudaException {
    this.rivals = rivals;
    buffer = CudaBuffer.allocate(gpu, LARGEST);
    typed = CudaFloats.allocate(gpu, LARGEST / Float.BYTES);
    dropIn = new com.ibm.cuda.CudaBuffer(new com.ibm.cuda.CudaDevice(0), LARGEST);
    pinned = CudaPinnedBuffer.allocate(gpu, LARGEST);
    unexposed = CudaPinnedBuffer.allocate(gpu, 256 << 20);
  }

  static void run(CudaDevice gpu, List<Rival> rivals) throws com.ibm.cuda.CudaException {
    try (Copies copies = new Copies(gpu, rivals)) {
      Stream<String> ours =
          Stream.of(
              "float[], staged",
              "GB/s",
              "of pinned",
              "of pageable",
              "CPU ms a GiB",
              "com.ibm.cuda, of pageable");
      Table.header(Stream.concat(ours, rivals.stream().map(Rival::name)).toArray(String[]::new));
      IntStream.of(KIBIBYTES).forEach(size -> copies.arrays(size << 10));
      Table.header("pinned buffer", "GB/s", "of floor", "com.ibm.cuda, of floor");
      for (int size : new int[] {64 << 10, 1 << 20, 16 << 20, 256 << 20}) {
        copies.pinned(size);
      }
    }
  }

  static Foreign.Call floor(CudaMemory buffer, boolean up, long host, int bytes) {
    return up
        ? Foreign.bind("cuMemcpyHtoD_v2", buffer.getAddress(), host, bytes)
        : Foreign.bind("cuMemcpyDtoH_v2", host, buffer.getAddress(), bytes);
  }

  static double[] race(int bytes, List<IntConsumer> contenders) {
    int batches = bytes > 256 << 20 ? 3 : bytes > 16 << 20 ? 7 : 41;
    return Race.run(
        batches,
        Math.max(1, Math.min(128, (8 << 20) / bytes)),
        contenders.toArray(IntConsumer[]::new));
  }

  /** The milliseconds that all the process's threads use while it copies a GiB in such pieces. */
  static double cpuForGibibyte(int bytes, Race.Call copy) {
    int calls = Math.max(1, Math.min(4000, LARGEST / bytes));
    long least = Long.MAX_VALUE;
    // The least of three leaves out the JIT compiler's threads.
    for (int i = 0; i < 3; i++) {
      long before = Foreign.processCpuNanos();
      Race.repeating(copy).accept(calls);
      least = Math.min(least, Foreign.processCpuNanos() - before);
    }
    return least / 1e6 * LARGEST / bytes / calls;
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
        () -> typed.copyFrom(sent),
        () -> dropIn.copyFrom(sent),
        rival -> rival.upload(sent));
    arrays(
        bytes,
        false,
        () -> typed.copyTo(received),
        () -> dropIn.copyTo(received),
        rival -> rival.download(received));
    typed.fill(-1);
    Arrays.fill(received, -1);
    typed.copyFrom(sent);
    typed.copyTo(received);
    if (!Arrays.equals(sent, received)) {
      throw new AssertionError(bytes + " bytes did not come back intact");
    }
  }

  private void arrays(
      int bytes, boolean up, Race.Call ours, Race.Call ibm, Function<Rival, Race.Call> theirs) {
    Foreign.Call plain = floor(buffer, up, Foreign.address(pageable), bytes);
    List<IntConsumer> all = new ArrayList<>();
    all.addAll(
        List.of(
            Race.repeating(ours), floor(buffer, up, pinned.getAddress(), bytes)::run, plain::run));
    all.add(Race.repeating(ibm));
    rivals.forEach(rival -> all.add(Race.repeating(theirs.apply(rival))));
    double[] nanos = race(bytes, all);
    List<Object> cells = new ArrayList<>(List.of(name(bytes, up), bytes / nanos[0]));
    cells.addAll(List.of(nanos[1] / nanos[0], nanos[2] / nanos[0], cpuForGibibyte(bytes, ours)));
    cells.add(nanos[2] / nanos[3]);
    IntStream.range(4, nanos.length).forEach(i -> cells.add(bytes / nanos[i]));
    Table.row(cells.toArray());
  }

  private void pinned(int bytes) throws com.ibm.cuda.CudaException {
    CudaMemory host = unexposed.slice(0, bytes);
    ByteBuffer theirs = com.ibm.cuda.Cuda.allocatePinnedHostBuffer(bytes);
    for (boolean up : List.of(true, false)) {
      Race.Call ours =
          up ? () -> typed.asBytes().copyFrom(host) : () -> typed.asBytes().copyTo(host);
      Race.Call ibm =
          up ? () -> dropIn.copyFrom(theirs.clear()) : () -> dropIn.copyTo(theirs.clear());
      double[] nanos =
          race(
              bytes,
              List.of(
                  Race.repeating(ours),
                  floor(buffer, up, pinned.getAddress(), bytes)::run,
                  Race.repeating(ibm)));
      Table.row(
          name(bytes, up),
          bytes / nanos[0],
          Table.precise(nanos[1] / nanos[0]),
          Table.precise(nanos[1] / nanos[2]));
    }
  }

  static String name(int bytes, boolean up) {
    return Table.size(bytes) + (up ? " up" : " down");
  }

  @Override
  public void close() throws com.ibm.cuda.CudaException {
    buffer.close();
    typed.close();
    dropIn.close();
    pinned.close();
    unexposed.close();
  }
}
