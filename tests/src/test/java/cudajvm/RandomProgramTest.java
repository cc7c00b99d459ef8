package cudajvm;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;

import cudajvm.compile.CudaProgram;
import cudajvm.graph.CudaExecutableGraph;
import cudajvm.graph.CudaGraph;
import cudajvm.testing.DeviceTest;
import cudajvm.testing.Neighbour;
import cudajvm.testing.OnGpu;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Runs random programs on the GPU and, step by step, on the CPU. A model of the documented order
 * tells where a program needs to synchronize, and it does so nowhere else. Any order that the
 * library fails to keep then shows as a wrong value, since many kernels are slow.
 */
@OnGpu
class RandomProgramTest extends DeviceTest {
  private static final String SOURCE =
      """
      extern "C" __global__ void mix(int* to, const int* from, int count, int salt, int micros) {
        unsigned long long start, now;
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
        do {
          asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
        } while (now - start < micros * 1000ull);
        for (int i = threadIdx.x; i < count; i += blockDim.x) to[i] = 31u * to[i] + from[i] + salt;
      }
      """;

  private static final int LENGTH = 300_000;
  private static final int[] LENGTHS = {1, 4096, 4097, 70_000, LENGTH};

  /** Stream 0 is the default one, and the next two are blocking. */
  private static final int STREAMS = 5;

  private static final int LAST_BLOCKING = 2;
  private static CudaImage image;

  private final CudaMemoryPool pool = keep(CudaMemoryPool.create(gpu));
  private final CudaEvent event = keep(CudaEvent.createWithoutTiming(gpu));
  private final CudaStream[] streams = new CudaStream[STREAMS];
  private final Cell[] cells = new Cell[6];
  private final List<String> log = new ArrayList<>();

  /** Vector clocks: for each stream, how many steps of each stream its next step comes after. */
  private final int[][] clocks = new int[STREAMS][STREAMS];

  private final int[] hostClock = new int[STREAMS];
  private CudaFunction mix;

  /** Null on a card without tensor maps. */
  private CudaFunction tile;

  private Random random;

  /** Memory, what closes it, what it should hold, and the last step of each stream that used it. */
  private record Cell(CudaMemory memory, AutoCloseable owner, int[] model, int[] used) {
    boolean isOnHost() {
      return memory instanceof CudaHostBuffer;
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3, 4, 5, 6, 7, 8})
  void theGpuAgreesWithTheModel(int seed) throws Exception {
    if (image == null) {
      image = CudaProgram.of(SOURCE).compileFor(gpu).getImage();
    }
    mix = load(image).getFunction("mix");
    if (gpu.getComputeCapability().getMajor() >= 9) {
      tile = load(CudaTensorMapTest.imageFor(gpu)).getFunction("tile");
    }
    random = new Random(seed);
    if (seed % 2 == 0) {
      keep(new Neighbour(gpu, 2));
    }
    Arrays.setAll(streams, this::newStream);
    Arrays.setAll(cells, index -> newCell(random.nextInt(STREAMS)));
    for (int step = 0; step < 500; step++) {
      step();
    }
    Stream.of(cells).forEach(cell -> read(random.nextInt(STREAMS), cell, LENGTH));
  }

  private CudaStream newStream(int index) {
    return index == 0
        ? gpu.getDefaultStream()
        : index <= LAST_BLOCKING ? keep(CudaStream.create(gpu)) : nonBlocking();
  }

  private Cell newCell(int stream) {
    long size = 4L * LENGTH;
    AutoCloseable owner =
        switch (random.nextInt(9)) {
          case 0 -> keep(CudaPinnedBuffer.allocate(gpu, size));
          case 1 -> keep(CudaManagedBuffer.allocate(gpu, size));
          case 2, 3 -> allocate(size);
          case 4 -> keep(CudaVirtualBuffer.reserve(gpu, 8 * size));
          default -> keep(pool.allocate(size, streams[random.nextInt(STREAMS)]));
        };
    Cell cell = new Cell(resized(owner), owner, new int[LENGTH], new int[STREAMS]);
    fill(stream, cell, LENGTH);
    return cell;
  }

  /** A virtual buffer first grows, and then shrinks to a cell's size. */
  private CudaMemory resized(AutoCloseable owner) {
    if (owner instanceof CudaVirtualBuffer buffer) {
      buffer.resize(4L * LENGTH * (1 + random.nextInt(8)));
      buffer.resize(4L * LENGTH);
      return buffer.getMemory();
    }
    return (CudaMemory) owner;
  }

  private void step() throws Exception {
    int stream = random.nextInt(STREAMS);
    int index = random.nextInt(cells.length);
    Cell cell = cells[index];
    Cell other = cells[(index + 1 + random.nextInt(cells.length - 1)) % cells.length];
    int length = LENGTHS[random.nextInt(LENGTHS.length)];
    int kind = random.nextInt(18);
    log.add(
        "step %s on %s: %s ints of %s, with %s"
            .formatted(kind, stream, length, cell.memory, other.memory));
    switch (kind) {
      case 0, 1, 2, 3, 4 -> {
        begin(stream, cell, other);
        launch(streams[stream], cell, other, length);
      }
      case 5 -> fill(stream, cell, length);
      case 6 -> write(stream, cell, length);
      case 7, 8, 9 -> read(stream, cell, length);
      case 10, 11 -> copy(stream, cell, other, length);
      case 12 -> replay(stream, cell, other, length);
      case 13, 14 -> {
        cell.owner.close();
        cells[index] = newCell(stream);
      }
      case 15 -> cells[index] = new Cell(resized(cell.owner), cell.owner, cell.model, cell.used);
      case 16 -> loadTile(stream, cell, other);
      default -> replaceStream(stream);
    }
  }

  private static void join(int[] clock, int[] other) {
    Arrays.setAll(clock, i -> Math.max(clock[i], other[i]));
  }

  /** Gives the stream's next step all the order that it has without being asked. */
  private void arrive(int stream) {
    join(clocks[stream], hostClock);
    for (int other = 0; other <= LAST_BLOCKING && stream <= LAST_BLOCKING; other++) {
      if (stream == 0 || other == 0) {
        join(clocks[stream], clocks[other]);
      }
    }
  }

  /** Begins a step, after synchronizing with each use of the cells that it would not come after. */
  private void begin(int stream, Cell... used) {
    for (Cell cell : used) {
      for (int other = 0; other < STREAMS; other++) {
        arrive(stream);
        if (clocks[stream][other] < cell.used[other]) {
          synchronize(stream, other);
        }
      }
    }
    arrive(stream);
    clocks[stream][stream]++;
    Stream.of(used).forEach(cell -> cell.used[stream] = clocks[stream][stream]);
  }

  private void synchronize(int stream, int earlier) {
    int way = random.nextInt(12);
    log.add("wait " + way + " of " + stream + " for " + earlier);
    if (way >= 2) {
      // A record is a step like any other.
      arrive(earlier);
      event.record(streams[earlier]);
    }
    switch (way) {
      case 0 -> streams[earlier].synchronize();
      case 1 -> streams[earlier].whenDone().join();
      case 2 -> event.synchronize();
      default -> streams[stream].waitFor(event);
    }
    join(way <= 2 ? hostClock : clocks[stream], clocks[earlier]);
  }

  private CudaMemory part(Cell cell, int length) {
    return cell.memory.slice(0, 4L * length);
  }

  private void launch(CudaStream stream, Cell to, Cell from, int length) {
    int salt = random.nextInt();
    mix.launch(
        CudaGrid.of(1, 1024).on(stream),
        to.memory,
        from.memory,
        length,
        salt,
        random.nextInt(3) * 700);
    for (int i = 0; i < length; i++) {
      to.model[i] = 31 * to.model[i] + from.model[i] + salt;
    }
  }

  /** The map is closed while the launch is still queued. */
  private void loadTile(int stream, Cell to, Cell from) {
    if (tile == null || from.isOnHost()) {
      return;
    }
    begin(stream, to, from);
    CudaTensorDescriptor box = CudaTensorDescriptor.of(new long[] {32, 8}, new int[] {32, 8});
    try (CudaTensorMap map = CudaTensorMap.of(CudaInts.view(from.memory), box)) {
      tile.launch(CudaGrid.of(1, 256).on(streams[stream]), map, 0, 0, to.memory);
    }
    System.arraycopy(from.model, 0, to.model, 0, 256);
  }

  private void fill(int stream, Cell cell, int length) {
    begin(stream, cell);
    int value = random.nextInt();
    part(cell, length).on(streams[stream]).fillInt(value);
    Arrays.fill(cell.model, 0, length, value);
    if (cell.isOnHost()) {
      join(hostClock, clocks[stream]);
    }
  }

  private void write(int stream, Cell cell, int length) {
    int salt = random.nextInt();
    for (int i = 0; i < length; i++) {
      cell.model[i] = salt + i;
    }
    begin(stream, cell);
    cell.memory.on(streams[stream]).copyFrom(cell.model, 0, length);
    join(hostClock, clocks[stream]);
  }

  private void read(int stream, Cell cell, int length) {
    begin(stream, cell);
    assertArrayEquals(
        Arrays.copyOf(cell.model, length),
        ints(part(cell, length).on(streams[stream])),
        () -> String.join("\n", log.subList(Math.max(0, log.size() - 40), log.size())));
    join(hostClock, clocks[stream]);
  }

  /** The source names a stream of its own, whose order the copy joins. */
  private void copy(int stream, Cell to, Cell from, int length) {
    int second = random.nextInt(STREAMS);
    arrive(second);
    join(clocks[stream], clocks[second]);

    begin(stream, to, from);
    to.memory.on(streams[stream]).queueCopyFrom(part(from, length).on(streams[second]));
    System.arraycopy(from.model, 0, to.model, 0, length);
    join(clocks[second], clocks[stream]);
  }

  /** The graph and its executable are closed while the launch is still queued. */
  private void replay(int stream, Cell to, Cell from, int length) {
    try (CudaGraph graph =
            CudaGraph.capture(
                streams[stream],
                capture -> {
                  launch(streams[stream], to, from, length);
                  launch(capture.fork(), from, to, length);
                });
        CudaExecutableGraph executable = graph.instantiate()) {
      begin(stream, to, from);
      executable.launch(streams[stream]);
    }
  }

  /** The new stream takes over the order of the old one, whose work still runs. */
  private void replaceStream(int stream) {
    if (stream != 0) {
      arrive(stream);
      event.record(streams[stream]);
      streams[stream].close();
      streams[stream] = newStream(stream);
      streams[stream].waitFor(event);
    }
  }
}
