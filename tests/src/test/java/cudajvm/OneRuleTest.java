package cudajvm;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import cudajvm.graph.CudaExecutableGraph;
import cudajvm.graph.CudaGraph;
import cudajvm.internal.memory.Region;
import cudajvm.interop.CudaScope;
import cudajvm.testing.Blocker;
import cudajvm.testing.ChildJvm;
import cudajvm.testing.DeviceTest;
import cudajvm.testing.FakeDriver;
import cudajvm.testing.Foreign;
import cudajvm.testing.Kernels;
import cudajvm.testing.OnBoth;
import cudajvm.testing.OnGpu;
import cudajvm.testing.Task;
import cudajvm.texture.CudaArray;
import cudajvm.texture.CudaArrayDescriptor;
import cudajvm.texture.CudaCopy;
import cudajvm.texture.CudaCopyEnd;
import cudajvm.texture.CudaFormat;
import cudajvm.texture.CudaSampler;
import cudajvm.texture.CudaTexture;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Every kind of memory knows who has used it, and waits for nobody else. */
class OneRuleTest extends DeviceTest {
  /**
   * {@code through} follows so many pointers, and writes there. {@code sample} ignores its texture.
   */
  private static final String PTX =
      Kernels.HEADER
          + """
          .visible .entry through(.param .u64 start, .param .u32 hops, .param .u32 value)
          {
            .reg .u64 at;
            .reg .u32 left, word;
            .reg .pred isDone;
            ld.param.u64 at, [start];
            ld.param.u32 left, [hops];
            ld.param.u32 word, [value];
          next:
            setp.eq.u32 isDone, left, 0;
            @isDone bra write;
            ld.u64 at, [at];
            sub.u32 left, left, 1;
            bra next;
          write:
            st.u32 [at], word;
            ret;
          }
          .visible .entry sample(.param .u64 texture)
          {
            ret;
          }
          .visible .global .align 4 .u32 cell;
          """;

  private static final List<String> KINDS =
      List.of("plain", "typed", "pooled", "pinned", "managed", "virtual");

  record Pointer(CudaMemory target) {}

  private final CudaModule module = load(CudaImage.of(PTX));
  private final CudaFunction through = module.getFunction("through");
  private final CudaFunction bare = kernel("bare");
  private final CudaStream user = nonBlocking();
  private final CudaStream stranger = nonBlocking();
  private final Blocker usersKernel = blockerFor(user);
  private final Blocker strangersKernel = blockerFor(stranger);

  /** The first four bytes of some memory, and what closes that. */
  private record Subject(CudaMemory memory, AutoCloseable owner) {}

  private Subject subject(String kind) {
    AutoCloseable owner =
        switch (kind) {
          case "plain" -> CudaBuffer.allocate(gpu, 4);
          case "typed" -> CudaInts.allocate(gpu, 1);
          case "pooled" -> keep(CudaMemoryPool.create(gpu)).allocate(4, stranger);
          case "pinned" -> CudaPinnedBuffer.allocate(gpu, 4);
          case "managed" -> CudaManagedBuffer.allocate(gpu, 4);
          default -> CudaVirtualBuffer.reserve(gpu, 4);
        };
    keep(owner);
    if (owner instanceof CudaVirtualBuffer virtual) {
      virtual.resize(4);
    }
    CudaMemory memory =
        owner instanceof CudaVirtualBuffer it ? it.getMemory() : ((CudaRange) owner).asBytes();
    memory.copyFrom(new int[1]);
    return new Subject(memory, owner);
  }

  private CudaRecords<Pointer> pointerTo(CudaRange target) {
    return keep(CudaRecords.of(gpu, new Pointer[] {new Pointer(target.asBytes())}));
  }

  private CudaExecutableGraph graphOf(CudaRange start, int hops) {
    try (CudaGraph graph = CudaGraph.capture(gpu, capture -> through.launch(ONE, start, hops, 7))) {
      return keep(graph.instantiate());
    }
  }

  /** Work that writes 7 to the memory, on the user's stream. */
  private Runnable writer(String way, CudaMemory memory) {
    CudaGrid grid = ONE.on(user);
    return switch (way) {
      case "launch" -> () -> through.launch(grid, memory, 0, 7);
      case "struct" -> () -> through.launch(grid, new Pointer(memory), 0, 7);
      case "graph" -> {
        CudaExecutableGraph graph = graphOf(memory, 0);
        yield () -> graph.launch(user);
      }
      case "closed graph" -> {
        CudaExecutableGraph graph = graphOf(memory, 0);
        yield () -> {
          graph.launch(user);
          graph.close();
        };
      }
      case "record in a record in a graph" -> {
        CudaExecutableGraph graph = graphOf(pointerTo(pointerTo(memory)), 2);
        yield () -> graph.launch(user);
      }
      case "closed record" -> {
        CudaRecords<Pointer> table = pointerTo(memory);
        yield () -> {
          through.launch(grid, table, 1, 7);
          table.close();
        };
      }
      default ->
          () ->
              CudaScope.run(
                  user,
                  scope ->
                      Foreign.call(
                          "cuMemsetD32Async", scope.addressOf(memory), 7, 1, scope.getRawStream()));
    };
  }

  static Stream<Arguments> matrix() {
    List<String> ways =
        List.of(
            "launch",
            "struct",
            "graph",
            "closed graph",
            "record in a record in a graph",
            "closed record",
            "scope");
    return KINDS.stream().flatMap(kind -> ways.stream().map(way -> Arguments.of(kind, way)));
  }

  /** The fake driver runs all callbacks in turn, so the stranger's must come second. */
  private void startBoth() {
    usersKernel.start();
    strangersKernel.start();
  }

  private void assertWaitsForUserAlone(Task.Work call) throws Exception {
    Task task = Task.start(call).awaitParked();
    usersKernel.assertStillRunning();
    task.join();
    assertFalse(strangersKernel.hasEnded(), "It has waited for the stranger");
  }

  private static void assertWritten(int value) {
    if (!FakeDriver.isInUse()) {
      assertEquals(7, value);
    }
  }

  @ParameterizedTest
  @OnBoth
  @MethodSource("matrix")
  void aReadWaitsForEveryUseAndNoStranger(String kind, String way) throws Exception {
    Subject subject = subject(kind);
    Runnable writer = writer(way, subject.memory);
    startBoth();
    writer.run();
    assertWaitsForUserAlone(() -> assertWritten(ints(subject.memory)[0]));
    subject.owner.close();
    strangersKernel.assertStillRunning();
  }

  @ParameterizedTest
  @OnBoth
  @MethodSource("matrix")
  void closeDoesNotWaitAndTheMemoryOutlastsItsWork(String kind, String way) throws Exception {
    Subject subject = subject(kind);
    Runnable writer = writer(way, subject.memory);
    usersKernel.start();
    writer.run();
    subject.owner.close();
    Subject next = subject(kind);
    usersKernel.assertStillRunning();
    user.synchronize();
    assertArrayEquals(new int[1], ints(next.memory));
  }

  @Test
  @OnBoth
  void anUploadWaitsForAKernelThatReadsThroughATexture() throws Exception {
    CudaInts buffer = keep(CudaInts.zeros(gpu, 1));
    CudaTexture texture = keep(CudaTexture.ofLinear(buffer, CudaSampler.defaults()));
    startBoth();
    module.getFunction("sample").launch(ONE.on(user), texture);
    texture.close();
    assertWaitsForUserAlone(() -> buffer.set(0, 1));
  }

  @Test
  @OnBoth
  void anArrayKnowsItsUsesToo() throws Exception {
    CudaArray array =
        keep(
            CudaArray.allocate(
                gpu, CudaArrayDescriptor.of(CudaFormat.of(CudaFormat.Type.INT32, 1), 1)));
    CudaInts seven = keep(CudaInts.of(gpu, new int[] {7}));
    int[] values = new int[1];
    // The first staged copy pins memory, which may wait for the device.
    array.copyFrom(values);
    startBoth();
    CudaCopy.of(CudaCopyEnd.of(seven), CudaCopyEnd.of(array)).queue(user);
    assertWaitsForUserAlone(() -> array.copyTo(values));
    assertWritten(values[0]);
  }

  @Test
  @OnBoth
  void aVariableIsUsedByItsModulesKernels() throws Exception {
    CudaGlobal cell = module.getGlobal("cell");
    CudaMemory other = subject("plain").memory;
    startBoth();
    through.launch(ONE.on(user), other, 0, 7);
    assertWaitsForUserAlone(() -> ints(cell));
  }

  @ParameterizedTest
  @OnBoth
  @ValueSource(strings = {"address", "struct's bytes", "record's address", "foreign"})
  void memoryWhoseAddressWasGivenOutWaitsForTheDevice(String way) throws Exception {
    CudaMemory memory = subject("typed").memory;
    CudaMemory read =
        way.equals("foreign") ? CudaMemory.wrap(gpu, Region.of(memory).address(), 4) : memory;
    switch (way) {
      case "address" -> memory.getAddress();
      case "struct's bytes" -> CudaStruct.of(memory).toByteArray();
      case "record's address" -> pointerTo(memory).getAddress();
      default -> {}
    }
    strangersKernel.start();
    Task reader = Task.start(() -> ints(read)).awaitParked();
    strangersKernel.assertStillRunning();
    reader.join();
  }

  @ParameterizedTest
  @OnBoth
  @ValueSource(strings = {"upload", "kernel and a wait", "kernel and a pause"})
  void oldWeightsDoNotWaitForTheirStreamsLaterWork(String madeBy) throws Exception {
    CudaInts weights =
        keep(
            madeBy.equals("upload")
                ? CudaInts.of(stranger, new int[] {7})
                : CudaInts.allocate(stranger, 1));
    CudaInts copy = keep(CudaInts.zeros(user, 1));
    if (!madeBy.equals("upload")) {
      through.launch(ONE.on(stranger), weights, 0, 7);
      if (madeBy.endsWith("wait")) {
        stranger.synchronize();
      } else {
        Thread.sleep(20);
        // On the fake driver the long work is a callback, and only a launch ends an old epoch.
        bare.launch(ONE.on(stranger));
      }
    }
    strangersKernel.start();
    copy.on(user).copyFrom(weights);
    assertWritten(copy.get(0));
    assertWritten(weights.get(0));
    assertWritten(weights.toArrayAsync().join()[0]);
    strangersKernel.assertStillRunning();
  }

  @Test
  @OnGpu
  void streamsThatAreMadeBehindAKernelDoNotWaitForIt() throws Exception {
    assertEquals("", new ChildJvm().run(ManyStreams.class));
  }

  /** It needs a process whose driver has never had many streams. */
  static final class ManyStreams {
    public static void main(String[] args) {
      CudaDevice gpu = CudaDevice.get(0);
      try (CudaArena arena = CudaArena.create(gpu)) {
        Blocker blocker = arena.keep(new Blocker(arena.keep(CudaStream.createNonBlocking(gpu))));
        blocker.start();
        IntStream.range(0, 70).forEach(i -> arena.keep(CudaStream.createNonBlocking(gpu)));
        arena.ints(new int[16 << 20]).toArray();
        blocker.assertStillRunning();
      }
    }
  }

  @Test
  @OnBoth
  void whatNamesNoStreamDoesNotWaitForTheDefaultOne() {
    CudaInts former = CudaInts.allocate(gpu, 1);
    Blocker blocker = blockerFor(gpu.getDefaultStream()).start();
    // These are not piling up behind the kernel, so they are no reason to take the former's memory.
    IntStream.range(2, 26).forEach(length -> CudaInts.allocate(gpu, length).close());
    former.fill(1);
    former.close();
    try (CudaInts ones = CudaInts.of(gpu, new int[] {1});
        CudaInts zeros = CudaInts.zeros(gpu, 1)) {
      through.launch(ONE.on(user), zeros, 0, 7);
      assertEquals(1, ones.get(0));
      assertWritten(zeros.get(0));
    }
    blocker.assertStillRunning();
  }

  @Test
  @OnGpu
  void aPointerThatOneKernelStoresForTheNextIsFollowedOnTheDefaultStream() {
    CudaInts buffer = keep(CudaInts.zeros(gpu, 1));
    CudaLongs stored = keep(CudaLongs.allocate(gpu, 1));
    kernel("putLater").launch(ONE, buffer, 1, 0);
    kernel("putLong").launch(ONE, stored, Region.of(buffer).address());
    gpu.synchronize();
    kernel("putLater").launch(ONE, allocate(4), 0, 50);
    through.launch(ONE, stored, 1, 7);
    assertEquals(7, buffer.get(0));
  }

  @Test
  @OnBoth
  void aGraphComesAfterAnUploadThatHasNotArrived() throws Exception {
    CudaInts input = keep(CudaInts.zeros(gpu, 1));
    CudaInts output = keep(CudaInts.zeros(gpu, 1));
    CudaStream server = nonBlocking();
    CudaExecutableGraph graph;
    try (CudaGraph copy = CudaGraph.capture(gpu, capture -> output.copyFrom(input))) {
      graph = keep(copy.instantiate());
    }
    graph.launch(server);
    server.synchronize();
    startBoth();
    input.on(user).set(0, 7);
    graph.launch(server);
    assertWaitsForUserAlone(() -> assertWritten(output.get(0)));
  }

  @Test
  @OnBoth
  void aLaunchThatRepeatsComesAfterAnUploadBetween() throws Exception {
    CudaInts buffer = keep(CudaInts.zeros(gpu, 1));
    CudaStream server = nonBlocking();
    CudaLaunch launch = through.prepare(ONE.on(server), buffer, 0, 7);
    launch.launch();
    startBoth();
    buffer.on(user).set(0, 1);
    launch.launch();
    assertWaitsForUserAlone(server::synchronize);
    assertWritten(buffer.get(0));
  }

  @Test
  @OnBoth
  void memoryThatMeetsManyStreamsForgetsNone() throws Exception {
    CudaInts buffer = keep(CudaInts.zeros(gpu, 1));
    List<CudaStream> others = Stream.generate(this::nonBlocking).limit(100).toList();
    usersKernel.start();
    through.launch(ONE.on(user), buffer, 0, 7);
    for (CudaStream other : others) {
      through.launch(ONE.on(other), buffer, 0, 7);
      other.close();
    }
    assertWaitsForUserAlone(() -> assertWritten(buffer.get(0)));
  }

  @ParameterizedTest
  @OnGpu
  @CsvSource({"16000, 1", "160, 100"})
  void aLargeBoxArrivesWholeAndLetsASmallDownloadPass(int height, int depth) {
    int width = 8190;
    CudaFormat ints = CudaFormat.of(CudaFormat.Type.INT32, 1);
    CudaArrayDescriptor shape =
        depth == 1
            ? CudaArrayDescriptor.of(ints, width, height)
            : CudaArrayDescriptor.of(ints, width, height, depth);
    CudaCopyEnd array = CudaCopyEnd.of(keep(CudaArray.allocate(gpu, shape)));
    int[] padded = IntStream.range(0, (width + 2) * (height + 1) * depth).toArray();
    CudaPinnedBuffer source = keep(CudaPinnedBuffer.allocate(gpu, 4L * padded.length));
    CudaPinnedBuffer target = keep(CudaPinnedBuffer.allocate(gpu, 4L * width * height * depth));
    CudaInts small = keep(CudaInts.zeros(gpu, 12_000));
    source.copyFrom(padded);
    CudaDim extent = shape.getExtent();
    CudaCopy.of(CudaCopyEnd.of(source).withPitch(width + 2, height + 1), array, extent).run();
    for (int i = 0; i < 8; i++) {
      CudaCopy.of(array, CudaCopyEnd.of(target), extent).queue(stranger);
    }
    assertArrayEquals(new int[12_000], small.toArray());
    assertFalse(stranger.isDone());
    int[] expected = new int[width * height * depth];
    for (int row = 0; row < height * depth; row++) {
      System.arraycopy(padded, (row + row / height) * (width + 2), expected, row * width, width);
    }
    assertArrayEquals(expected, ints(target));
  }

  @Test
  @OnGpu
  void aSmallDownloadPassesALargeOne() {
    CudaInts small = keep(CudaInts.zeros(gpu, 12_000));
    CudaBuffer large = allocate(1 << 30);
    CudaPinnedBuffer host = keep(CudaPinnedBuffer.allocate(gpu, 1 << 30));
    large.fillInt(5);
    gpu.synchronize();
    for (int i = 0; i < 4; i++) {
      large.on(stranger).queueCopyTo(host);
    }
    assertArrayEquals(new int[12_000], small.toArray());
    assertFalse(stranger.isDone());
    stranger.synchronize();
    for (long at = 0; at < host.getSize(); at += 1 << 20) {
      assertEquals(List.of(5, 5), List.of(host.getInt(at), host.getInt(at + (1 << 20) - 4)));
    }
  }
}
