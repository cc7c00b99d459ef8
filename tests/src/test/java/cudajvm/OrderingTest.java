package cudajvm;

import static cudajvm.testing.Checks.assertFails;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;

import cudajvm.testing.Blocker;
import cudajvm.testing.Checks;
import cudajvm.testing.DeviceTest;
import cudajvm.testing.Foreign;
import cudajvm.testing.Kernels;
import cudajvm.testing.OnGpu;
import cudajvm.texture.CudaCopy;
import cudajvm.texture.CudaCopyEnd;
import cudajvm.texture.CudaFormat;
import java.nio.ByteBuffer;
import java.nio.IntBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Each copy and fill comes after the same work, whatever the memory, the route and the streams. */
@OnGpu
class OrderingTest extends DeviceTest {
  /** In ints: the ends of the scratch route, a staged copy, and one with helper threads. */
  private static final int[] LENGTHS = {1, 4096, 4097, 1 << 19};

  private static final int LONGEST = LENGTHS[LENGTHS.length - 1];
  private static final CudaFormat INTS = CudaFormat.of(CudaFormat.Type.INT32, 1);

  private final CudaFunction spin = load(Kernels.image("busy.ptx")).getFunction("spin");
  private final CudaEvent event = keep(CudaEvent.createWithoutTiming(gpu));
  private final Map<String, CudaStream> streams =
      Map.of(
          "default", gpu.getDefaultStream(),
          "blocking", keep(CudaStream.create(gpu)),
          "other blocking", keep(CudaStream.create(gpu)),
          "non-blocking", nonBlocking(),
          "other non-blocking", nonBlocking());

  /** What the slow work copies from, since a fill of host memory would wait. */
  private final CudaBuffer early = allocate(4L * LONGEST);

  /** A box is copied here, so that only its end's stream orders it. */
  private final CudaStream nowhere = nonBlocking();

  private int value;

  /** A way to move all of some memory from or to an array, which is complete on return. */
  private record Route(
      String name, BiConsumer<CudaMemory, int[]> write, BiConsumer<CudaMemory, int[]> read) {}

  private CudaMemory memory(String kind) {
    long size = 4L * LONGEST;
    return switch (kind) {
      case "device" -> allocate(size);
      case "pooled" -> keep(keep(CudaMemoryPool.create(gpu)).allocate(size));
      case "pinned" -> keep(CudaPinnedBuffer.allocate(gpu, size));
      case "registered" -> keep(CudaPinnedBuffer.register(gpu, Foreign.memory((int) size)));
      default -> keep(CudaManagedBuffer.allocate(gpu, size));
    };
  }

  private static Route through(String name, ByteBuffer bytes) {
    return new Route(
        name,
        (memory, values) -> memory.copyFrom(bytes.asIntBuffer().put(values).flip()),
        (memory, values) -> {
          memory.copyTo(bytes.asIntBuffer().limit(values.length));
          bytes.asIntBuffer().get(values);
        });
  }

  private static Route through(String name, CudaHostBuffer host) {
    IntBuffer view = host.asByteBuffer().asIntBuffer();
    return new Route(
        name,
        (memory, values) -> {
          view.put(0, values);
          memory.copyFrom(host.slice(0, memory.getSize()));
        },
        (memory, values) -> {
          memory.copyTo(host.slice(0, memory.getSize()));
          view.get(0, values);
        });
  }

  private List<Route> routes() {
    CudaHostBuffer pinned = (CudaHostBuffer) memory("pinned");
    Function<CudaMemory, CudaCopyEnd> end = memory -> CudaCopyEnd.of(memory).withFormat(INTS);
    return List.of(
        new Route("array", CudaMemory::copyFrom, CudaMemory::copyTo),
        through("direct NIO", Foreign.memory(4 * LONGEST)),
        through("big-endian NIO", ByteBuffer.allocateDirect(4 * LONGEST)),
        through("pinned NIO", pinned.asByteBuffer()),
        through("pinned buffer", pinned),
        through("managed buffer", (CudaHostBuffer) memory("managed")),
        new Route(
            "box",
            (memory, values) ->
                CudaCopy.of(CudaCopyEnd.of(values), end.apply(memory), CudaDim.of(values.length))
                    .run(nowhere),
            (memory, values) ->
                CudaCopy.of(end.apply(memory), CudaCopyEnd.of(values), CudaDim.of(values.length))
                    .run(nowhere)),
        new Route("fill", (memory, values) -> memory.fillInt(values[0]), CudaMemory::copyTo));
  }

  static Stream<Arguments> matrix() {
    return Stream.of("device", "pooled", "pinned", "registered", "managed")
        .flatMap(
            kind ->
                Stream.of("default", "blocking", "non-blocking")
                    .map(first -> Arguments.of(kind, first)));
  }

  @AfterEach
  void viewsAreCollected() throws Exception {
    closeKept();
    Checks.awaitViews();
  }

  /** Queues a slow write of a new value, which it returns. */
  private int writeLate(CudaMemory memory, String first, String second) {
    CudaStream stream = streams.get(first);
    early.on(stream).fillInt(++value);
    spin.launch(ONE.on(stream), 1_500_000L);
    memory.on(stream).queueCopyFrom(early.slice(0, memory.getSize()));
    boolean isOrdered =
        first.equals(second)
            || (!(first + second).contains("non-") && (first + second).contains("default"));
    if (!isOrdered) {
      event.record(stream);
      streams.get(second).waitFor(event);
    }
    return value;
  }

  private static int[] filled(int length, int value) {
    int[] values = new int[length];
    Arrays.fill(values, value);
    return values;
  }

  @ParameterizedTest
  @MethodSource("matrix")
  void everyRouteComesAfterASlowKernel(String kind, String first) {
    CudaMemory whole = memory(kind);
    for (Route route : routes()) {
      for (String second : streams.keySet()) {
        if (second.startsWith("other") && !second.equals("other " + first)) {
          continue;
        }
        for (int length : LENGTHS) {
          String where = route.name + " of " + length + " on " + second;
          CudaMemory memory = whole.slice(0, 4L * length);
          CudaMemory subject = memory.on(streams.get(second));
          int[] seen = new int[length];
          int[] written = filled(length, -value - 1);

          int late = writeLate(memory, first, second);
          route.read.accept(subject, seen);
          assertArrayEquals(filled(length, late), seen, "reading by " + where);

          writeLate(memory, first, second);
          route.write.accept(subject, written);
          gpu.synchronize();
          assertArrayEquals(written, ints(memory), "writing by " + where);
        }
      }
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"copyTo", "queueCopyTo", "copyFrom", "queueCopyFrom"})
  void aCopyTakesItsPlaceOnTheStreamsOfBothEnds(String method) {
    CudaBuffer x = keep(CudaBuffer.of(gpu, new int[] {1}));
    CudaBuffer y = allocate(4);
    CudaFunction later = kernel("putLater");
    CudaStream own = nonBlocking();
    CudaStream other = nonBlocking();
    BiConsumer<CudaMemory, CudaMemory> copy =
        Map.<String, BiConsumer<CudaMemory, CudaMemory>>of(
                "copyTo",
                CudaMemory::copyTo,
                "queueCopyTo",
                CudaMemory::queueCopyTo,
                "copyFrom",
                CudaMemory::copyFrom,
                "queueCopyFrom",
                CudaMemory::queueCopyFrom)
            .get(method);
    for (CudaStream slow : List.of(own, other)) {
      x.on(slow).fillInt(1);
      later.launch(ONE.on(slow), y, 2, 30);
      copy.accept(x.on(own), y.on(other));
      int expected = method.endsWith("To") ? 1 : 2;
      assertArrayEquals(new int[] {expected}, ints((method.endsWith("To") ? y : x).on(other)));
      gpu.synchronize();
      assertArrayEquals(new int[] {expected, expected}, new int[] {ints(x)[0], ints(y)[0]});
    }
    CudaMemory orphan = y.on(other);
    other.close();
    assertFails(IllegalStateException.class, () -> copy.accept(x, orphan), "stream is closed");
  }

  @Test
  void anEndThatNamesNoStreamDoesNotTieACopyToTheDefaultOne() {
    CudaMemory x = allocate(4).on(nonBlocking());
    CudaPinnedBuffer host = keep(CudaPinnedBuffer.allocate(gpu, 4));
    Blocker blocker = blockerFor(gpu.getDefaultStream()).start();
    x.copyFrom(host);
    x.copyTo(host);
    blocker.assertStillRunning();
  }
}
