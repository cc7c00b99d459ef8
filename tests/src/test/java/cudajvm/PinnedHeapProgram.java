package cudajvm;

import cudajvm.graph.CudaGraph;
import cudajvm.internal.bridge.Native;
import cudajvm.testing.Blocker;
import cudajvm.testing.Checks;
import cudajvm.testing.ChildJvm;
import cudajvm.testing.FakeDriver;
import cudajvm.testing.Neighbour;
import cudajvm.texture.CudaArray;
import cudajvm.texture.CudaArrayDescriptor;
import cudajvm.texture.CudaFormat;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.lang.management.ManagementFactory;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.IntBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;

/** The scenes of {@link PinnedHeapTest}. Each ends by saying which route its copies took. */
public final class PinnedHeapProgram {
  private static final CudaDevice GPU = CudaDevice.get(0);

  /** Keeps some garbage alive for a while, so that the collector has objects to move. */
  private static final Object[] KEPT = new Object[64];

  private static final VarHandle INT = MethodHandles.arrayElementVarHandle(int[].class);

  /** An array is held for 256 MiB at a time. */
  private static final int END_OF_PART = (64 << 20) - 1;

  private PinnedHeapProgram() {}

  public static void main(String[] args) throws Exception {
    switch (args[0]) {
      case "everyKind" -> everyKind();
      case "textures" -> textures();
      case "behindAKernel" -> behindAKernel();
      case "onABusyDevice" -> onABusyDevice();
      case "parts" -> parts();
      case "churn" -> churn();
      case "twoLoaders" -> twoLoaders();
      case "refused" -> {
        FakeDriver.fail("cuMemHostRegister_v2", 0, 2);
        everyKind();
      }
      default -> throw new IllegalArgumentException(args[0]);
    }
    boolean hasStaged = List.of(Native.openKinds()).contains("staging slot");
    require(GPU.pinHeap() != hasStaged, "pinHeap tells the route");
    System.out.println("All was right, " + (hasStaged ? "staged" : "in place"));
  }

  private static void require(boolean holds, String what) {
    if (!holds) {
      throw new AssertionError(what);
    }
  }

  private static int[] numbers(int length, int seed) {
    int[] values = new int[length];
    Arrays.setAll(values, i -> i * 0x9E37_79B1 + seed);
    return values;
  }

  private static void everyKind() throws Exception {
    int[] sent = numbers(300_000, 1);
    try (CudaInts typed = CudaInts.of(GPU, sent);
        CudaBuffer plain = CudaBuffer.allocate(GPU, 4L * sent.length)) {
      require(Arrays.equals(sent, typed.toArray()), "a typed buffer");
      require(Arrays.equals(sent, typed.toArrayAsync().join()), "a future");

      plain.slice(4).copyFrom(sent, 3, 200_003);
      int[] received = new int[200_010];
      plain.slice(4).copyTo(received, 7, 200_007);
      require(Arrays.equals(sent, 3, 200_003, received, 7, 200_007), "a range");
      require(received[6] == 0 && received[200_007] == 0, "what lies beside a range");

      IntBuffer slice = IntBuffer.wrap(sent, 11, 100_000).slice().position(5);
      plain.copyFrom(slice);
      byte[] bytes = new byte[40_001];
      plain.copyTo(bytes, 1, bytes.length);
      require(
          bytes[1] == (byte) sent[16] && bytes[40_000] == (byte) (sent[10_015] >> 24),
          "a slice, as bytes");
    }
    try (var dropIn = new com.ibm.cuda.CudaBuffer(new com.ibm.cuda.CudaDevice(0), 800_000)) {
      double[] doubles = new Random(1).doubles(100_000).toArray();
      double[] received = new double[doubles.length];
      dropIn.copyFrom(doubles);
      dropIn.copyTo(received);
      require(Arrays.equals(doubles, received), "com.ibm.cuda");
    }
  }

  private static void textures() {
    int[] sent = numbers(300 * 200 + 9, 2);
    CudaFormat format = CudaFormat.of(CudaFormat.Type.INT32, 1);
    try (CudaArray array = CudaArray.allocate(GPU, CudaArrayDescriptor.of(format, 300, 200))) {
      array.copyFrom(IntBuffer.wrap(sent).position(9));
      int[] received = new int[300 * 200 + 1];
      array.copyTo(IntBuffer.wrap(received).position(1));
      require(Arrays.equals(sent, 9, sent.length, received, 1, received.length), "an array");
    }
  }

  /** While a copy waits for a kernel it holds no array, so a full collection can move that. */
  private static void behindAKernel() throws Exception {
    require(GPU.pinHeap(), "the heap is pinned");
    try (CudaStream stream = CudaStream.createNonBlocking(GPU);
        CudaInts buffer = CudaInts.allocate(stream, 100_000);
        Blocker blocker = new Blocker(stream)) {
      blocker.start();
      buffer.on(stream).fill(7);
      CompletableFuture<int[]> copy = CompletableFuture.supplyAsync(buffer::toArray);
      for (int i = 0; i < 20; i++) {
        System.gc();
      }
      require(!copy.isDone(), "the copy waits for the kernel");
      blocker.assertStillRunning();
      require(IntStream.of(copy.join()).allMatch(it -> it == 7), "the copy comes after the fill");
    }
  }

  /** Pinning waits for no kernel, and a capture refuses this route like any other. */
  private static void onABusyDevice() {
    int[] sent = numbers(100_000, 4);
    try (CudaStream slow = CudaStream.createNonBlocking(GPU);
        CudaInts buffer = CudaInts.allocate(GPU, sent.length);
        Blocker blocker = new Blocker(slow)) {
      blocker.start();
      require(GPU.pinHeap(), "the heap is pinned");
      buffer.copyFrom(sent);
      Checks.assertFails(
          IllegalStateException.class,
          () -> CudaGraph.capture(GPU, capture -> buffer.copyFrom(new int[sent.length])),
          "cannot be captured");
      require(Arrays.equals(sent, buffer.toArray()), "the refused copy has changed nothing");
      blocker.assertStillRunning();
    }
  }

  /** An array of two parts, with collections that begin and end while the GPU writes the first. */
  private static void parts() throws Exception {
    int[] values = numbers(75_000_000, 3);
    AtomicInteger round = new AtomicInteger();
    AtomicInteger within = new AtomicInteger();
    try (CudaInts buffer = CudaInts.of(GPU, values)) {
      CompletableFuture<Void> copies =
          CompletableFuture.runAsync(
              () -> {
                while (within.get() < 3 && round.incrementAndGet() < 3000) {
                  INT.setVolatile(values, 0, 0);
                  INT.setVolatile(values, END_OF_PART, 0);
                  buffer.copyTo(values);
                }
              });
      while (!copies.isDone()) {
        int before = round.get();
        boolean wasBeingWritten = isBeingWritten(values);
        long collections = collections();
        KEPT[0] = new byte[200_000];
        if (wasBeingWritten
            && collections() > collections
            && isBeingWritten(values)
            && round.get() == before) {
          within.incrementAndGet();
        }
      }
      copies.join();
      Arrays.fill(values, 0);
      buffer.copyTo(values);
    }
    require(
        IntStream.range(0, values.length).allMatch(i -> values[i] == i * 0x9E37_79B1 + 3),
        "every part");
    require(within.get() >= 3, "collections end during a transfer");
  }

  /** The first part's start has arrived, and its end has not. */
  private static boolean isBeingWritten(int[] values) {
    return (int) INT.getVolatile(values, 0) != 0 && (int) INT.getVolatile(values, END_OF_PART) == 0;
  }

  private static long collections() {
    return ManagementFactory.getGarbageCollectorMXBeans().stream()
        .mapToLong(it -> it.getCollectionCount())
        .sum();
  }

  /**
   * New arrays, from just past the scratch memory's size to humongous, all over a heap that is in
   * motion.
   */
  private static void churn() throws Exception {
    require(GPU.pinHeap(), "the heap is pinned");
    try (Neighbour neighbour = new Neighbour(GPU, 2)) {
      Checks.inParallel(
          4,
          index -> {
            Random random = new Random(index);
            try (CudaStream stream = CudaStream.createNonBlocking(GPU);
                CudaBuffer buffer = CudaBuffer.allocate(GPU, 32 << 20)) {
              for (int round = 0; round < 150; round++) {
                int length = 4097 + random.nextInt(1 << (1 + random.nextInt(22)));
                int[] sent = numbers(length, round);
                buffer.on(stream).copyFrom(sent);
                KEPT[random.nextInt(KEPT.length)] = new byte[random.nextInt(2 << 20)];
                if (round % 25 == index) {
                  System.gc();
                } else if (round % 50 == 10 + index) {
                  new ProcessBuilder("true").start().waitFor();
                }
                int[] received = new int[length];
                buffer.on(stream).copyTo(received);
                require(Arrays.equals(sent, received), length + " ints in round " + round);
              }
            }
            return null;
          });
    }
    require(collections() >= 20, "the collector has run");
  }

  private static void twoLoaders() throws Exception {
    URL[] jar = {ChildJvm.jarOf(Cuda.class).toUri().toURL()};
    Class<?> other =
        new URLClassLoader(jar, ClassLoader.getPlatformClassLoader())
            .loadClass("cudajvm.CudaDevice");
    Object device = other.getMethod("get", int.class).invoke(null, 0);
    require(
        (Boolean) other.getMethod("pinHeap").invoke(device), "the other copy has pinned the heap");
    everyKind();
  }
}
