package cudajvm;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import cudajvm.graph.CudaExecutableGraph;
import cudajvm.graph.CudaGraph;
import cudajvm.texture.CudaSampler;
import cudajvm.texture.CudaTexture;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/**
 * One thread's random program, run on the GPU and, step by step, on the CPU. A model of the
 * documented order tells where it needs to synchronize, and it does so nowhere else: never before a
 * copy to or from Java, nor before a close. Any order that the library fails to keep then shows as
 * a wrong value, since many kernels are slow.
 */
final class RandomProgram {
  static final String SOURCE =
      """
      struct Pair { int* to; const int* from; };

      __device__ void pause(int micros) {
        unsigned long long start, now;
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
        do {
          asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
        } while (now - start < micros * 1000ull);
      }

      extern "C" __global__ void mix(int* to, const int* from, int count, int salt, int micros) {
        pause(micros);
        for (int i = threadIdx.x; i < count; i += blockDim.x) to[i] = 31u * to[i] + from[i] + salt;
      }

      extern "C" __global__ void mixPair(const Pair* pair, int count, int salt, int micros) {
        pause(micros);
        for (int i = threadIdx.x; i < count; i += blockDim.x) {
          pair->to[i] = 31u * pair->to[i] + pair->from[i] + salt;
        }
      }

      extern "C" __global__ void mixTexture(int* to, cudaTextureObject_t from, int count, int salt, int micros) {
        pause(micros);
        for (int i = threadIdx.x; i < count; i += blockDim.x) {
          to[i] = 31u * to[i] + tex1Dfetch<int>(from, i) + salt;
        }
      }
      """;

  /** Stream 0 is the default one, and the next two are blocking. */
  private static final int STREAMS = 5;

  private static final int LAST_BLOCKING = 2;

  /**
   * What the threads have in common.
   *
   * @param tile is null on a card without tensor maps
   * @param weights are only read, and each element is its index
   */
  record Shared(CudaModule module, CudaFunction tile, CudaMemoryPool pool, CudaInts weights) {}

  record Pair(CudaInts to, CudaInts from) {}

  /** Memory, what closes it, what it should hold, and the last step of each stream that used it. */
  private record Cell(CudaMemory memory, AutoCloseable owner, int[] model, int[] used) {
    boolean isOnHost() {
      return memory instanceof CudaHostBuffer;
    }

    CudaInts ints() {
      return CudaInts.view(memory);
    }
  }

  private final Shared shared;
  private final CudaDevice gpu;
  private final Random random;
  private final int cellLength;
  private final CudaEvent event;
  private final CudaRecords<Pair> pairs;
  private final CudaStream[] streams = new CudaStream[STREAMS];
  private final Cell[] cells = new Cell[6];
  private final List<String> log = new ArrayList<>();

  /** Each checks a future's value. */
  private final List<Runnable> futures = new ArrayList<>();

  /** Vector clocks: for each stream, how many steps of each stream its next step comes after. */
  private final int[][] clocks = new int[STREAMS][STREAMS];

  private final int[] hostClock = new int[STREAMS];

  RandomProgram(Shared shared, long seed) {
    this.shared = shared;
    gpu = shared.module.getDevice();
    random = new Random(seed);
    cellLength = (int) shared.weights.getLength();
    event = CudaEvent.createWithoutTiming(gpu);
    pairs = CudaRecords.zeros(gpu, Pair.class, 3);
    Arrays.setAll(streams, this::newStream);
    Arrays.setAll(cells, index -> newCell(random.nextInt(STREAMS)));
  }

  void run(int steps) throws Exception {
    try (CudaArena all = CudaArena.create(gpu)) {
      all.keep(event);
      all.keep(pairs);
      try {
        for (int step = 0; step < steps; step++) {
          step();
        }
        Stream.of(cells).forEach(cell -> read(random.nextInt(STREAMS), cell, cellLength));
        futures.forEach(Runnable::run);
      } finally {
        Stream.of(streams).forEach(all::keep);
        Stream.of(cells).forEach(cell -> all.keep(cell.owner));
      }
    }
  }

  private CudaStream newStream(int index) {
    return index == 0
        ? gpu.getDefaultStream()
        : index <= LAST_BLOCKING ? CudaStream.create(gpu) : CudaStream.createNonBlocking(gpu);
  }

  private Cell newCell(int stream) {
    long size = 4L * cellLength;
    CudaStream home = streams[random.nextInt(STREAMS)];
    int kind = random.nextInt(10);
    AutoCloseable owner =
        switch (kind) {
          case 0 -> CudaPinnedBuffer.allocate(gpu, size);
          case 1 -> CudaManagedBuffer.allocate(gpu, size);
          case 2, 3 -> CudaBuffer.allocate(gpu, size);
          case 4 -> CudaVirtualBuffer.reserve(gpu, 8 * size);
          case 5, 6 -> shared.pool.allocate(size, home);
          default -> CudaInts.zeros(home, cellLength);
        };
    Cell cell = new Cell(resized(owner), owner, new int[cellLength], new int[STREAMS]);
    if (!(owner instanceof CudaInts)) {
      fill(stream, cell, cellLength);
    }
    return cell;
  }

  /** A virtual buffer first grows, and then shrinks to a cell's size. */
  private CudaMemory resized(AutoCloseable owner) {
    if (owner instanceof CudaVirtualBuffer buffer) {
      buffer.resize(4L * cellLength * (1 + random.nextInt(8)));
      buffer.resize(4L * cellLength);
      return buffer.getMemory();
    }
    return owner instanceof CudaInts ints ? ints.asBytes() : (CudaMemory) owner;
  }

  private void step() throws Exception {
    int stream = random.nextInt(STREAMS);
    int index = random.nextInt(cells.length);
    Cell cell = cells[index];
    Cell other = cells[(index + 1 + random.nextInt(cells.length - 1)) % cells.length];
    int length = new int[] {1, 4096, 8193, 70_000, cellLength}[random.nextInt(5)];
    int kind = random.nextInt(26);
    log.add(
        "step %s on %s: %s ints of %s, with %s"
            .formatted(kind, stream, length, cell.memory, other.memory));
    switch (kind) {
      case 0, 1, 2, 3 -> {
        begin(stream, cell, other);
        launch(streams[stream], cell, other, length);
      }
      case 4 -> launchWithWeights(stream, cell, length);
      case 5 -> fill(stream, cell, length);
      case 6, 7 -> write(stream, cell, length);
      case 8, 9, 10 -> read(stream, cell, length);
      case 11, 12 -> copy(stream, cell, other, length);
      case 13 -> replay(stream, cell, other, length);
      case 14, 15 -> {
        cell.owner.close();
        cells[index] = newCell(stream);
      }
      case 16 -> cells[index] = new Cell(resized(cell.owner), cell.owner, cell.model, cell.used);
      case 17 -> loadTile(stream, cell, other);
      case 18, 19 -> launchThroughRecord(stream, cell, other, length);
      case 20 -> launchThroughTexture(stream, cell, other, length);
      case 21, 22 -> readLater(stream, cell, length);
      case 23 -> goThroughArena(stream, cell, length);
      case 24 -> forget(stream, index);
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

  /** A copy to or from Java lies between all earlier work on the cell and all later work. */
  private static void separate(Cell cell) {
    Arrays.fill(cell.used, 0);
  }

  private static CudaMemory part(Cell cell, int length) {
    return cell.memory.slice(0, 4L * length);
  }

  /** The memory arguments come first. */
  private void mix(
      String kernel, CudaStream stream, int[] to, int[] from, int length, Object... memory) {
    int salt = random.nextInt();
    Stream<Object> numbers = Stream.of(length, salt, random.nextInt(3) * 700);
    shared
        .module
        .getFunction(kernel)
        .launch(
            CudaGrid.of(1, 1024).on(stream), Stream.concat(Stream.of(memory), numbers).toArray());
    for (int i = 0; i < length; i++) {
      to[i] = 31 * to[i] + (from == null ? i : from[i]) + salt;
    }
  }

  private void launch(CudaStream stream, Cell to, Cell from, int length) {
    mix("mix", stream, to.model, from.model, length, to.memory, from.memory);
  }

  private void launchWithWeights(int stream, Cell to, int length) {
    begin(stream, to);
    mix("mix", streams[stream], to.model, null, length, to.memory, shared.weights);
    assertEquals(length - 1, shared.weights.get(length - 1));
  }

  /** The record outlasts the cells, which may be closed or forgotten while it points to them. */
  private void launchThroughRecord(int stream, Cell to, Cell from, int length) {
    int slot = random.nextInt((int) pairs.getLength());
    pairs.on(streams[random.nextInt(STREAMS)]).set(slot, new Pair(to.ints(), from.ints()));
    begin(stream, to, from);
    mix("mixPair", streams[stream], to.model, from.model, length, pairs.slice(slot));
  }

  /** The texture is closed while the launch is still queued. */
  private void launchThroughTexture(int stream, Cell to, Cell from, int length) {
    if (!from.isOnHost()) {
      begin(stream, to, from);
      try (CudaTexture texture = CudaTexture.ofLinear(from.ints(), CudaSampler.defaults())) {
        mix("mixTexture", streams[stream], to.model, from.model, length, to.memory, texture);
      }
    }
  }

  /** The arena is closed while the launches are still queued. */
  private void goThroughArena(int stream, Cell cell, int length) {
    try (CudaArena arena = CudaArena.create(streams[random.nextInt(STREAMS)])) {
      int[] model = random.ints(length).toArray();
      CudaInts between = arena.ints(model);
      begin(stream, cell);
      mix("mix", streams[stream], model, cell.model, length, between, cell.memory);
      mix("mix", streams[stream], cell.model, model, length, cell.memory, between);
    }
  }

  private void forget(int stream, int index) {
    // The driver frees host memory only on an idle device, so no more of that than can be put off.
    if (!cells[index].isOnHost()) {
      cells[index] = newCell(stream);
    }
    if (random.nextInt(8) == 0) {
      System.gc();
    }
  }

  /** The map is closed while the launch is still queued. */
  private void loadTile(int stream, Cell to, Cell from) {
    if (shared.tile == null || from.isOnHost()) {
      return;
    }
    begin(stream, to, from);
    CudaTensorDescriptor box = CudaTensorDescriptor.of(new long[] {32, 8}, new int[] {32, 8});
    try (CudaTensorMap map = CudaTensorMap.of(from.ints(), box)) {
      shared.tile.launch(CudaGrid.of(1, 256).on(streams[stream]), map, 0, 0, to.memory);
    }
    System.arraycopy(from.model, 0, to.model, 0, 256);
  }

  private void fill(int stream, Cell cell, int length) {
    if (cell.isOnHost()) {
      separate(cell);
    } else {
      begin(stream, cell);
    }
    int value = random.nextInt();
    part(cell, length).on(streams[stream]).fillInt(value);
    Arrays.fill(cell.model, 0, length, value);
  }

  private void write(int stream, Cell cell, int length) {
    int salt = random.nextInt();
    for (int i = 0; i < length; i++) {
      cell.model[i] = salt + i;
    }
    cell.memory.on(streams[stream]).copyFrom(cell.model, 0, length);
    separate(cell);
  }

  private void read(int stream, Cell cell, int length) {
    int[] values = new int[length];
    cell.memory.on(streams[stream]).copyTo(values);
    separate(cell);
    assertArrayEquals(Arrays.copyOf(cell.model, length), values, this::lastSteps);
  }

  private void readLater(int stream, Cell cell, int length) {
    int[] expected = Arrays.copyOf(cell.model, length);
    String steps = lastSteps();
    CompletableFuture<int[]> values =
        cell.ints().slice(0, length).on(streams[stream]).toArrayAsync();
    separate(cell);
    futures.add(() -> assertArrayEquals(expected, values.join(), steps));
  }

  private String lastSteps() {
    return String.join("\n", log.subList(Math.max(0, log.size() - 40), log.size()));
  }

  /** The source names a stream of its own, whose order the copy joins. */
  private void copy(int stream, Cell to, Cell from, int length) {
    if (to.isOnHost() && from.isOnHost()) {
      to.memory.copyFrom(part(from, length));
      System.arraycopy(from.model, 0, to.model, 0, length);
      Stream.of(to, from).forEach(RandomProgram::separate);
      return;
    }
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
