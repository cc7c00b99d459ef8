package cudajvm.bench;

import cudajvm.CudaBuffer;
import cudajvm.CudaDevice;
import cudajvm.CudaFloats;
import cudajvm.CudaFunction;
import cudajvm.CudaGrid;
import cudajvm.CudaHalf;
import cudajvm.CudaLaunch;
import cudajvm.CudaModule;
import cudajvm.CudaVectors;
import cudajvm.generated.Axpy;
import cudajvm.generated.Dim3;
import cudajvm.generated.Int1;
import cudajvm.generated.Types;
import cudajvm.graph.CudaExecutableGraph;
import cudajvm.graph.CudaGraph;
import cudajvm.testing.Foreign;
import cudajvm.testing.Kernels;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.profile.GCProfiler;
import org.openjdk.jmh.results.RunResult;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.Options;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.TimeValue;
import org.openjdk.jmh.runner.options.VerboseMode;

/** Lookups and heap allocation, by JMH. It runs in this process, like every other contender. */
@State(Scope.Benchmark)
public class Micro {
  private static final int NATIVE_LOOKUPS = 1000;
  private static final CudaGrid GRID = CudaGrid.of(1, 32);

  private String name = "idle";
  private CudaModule module;
  private CudaBuffer buffer;
  private RawLaunch raw;
  private Foreign.Call lookup;
  private final ByteBuffer cells =
      Foreign.memory(16).put(8, "idle".getBytes(StandardCharsets.UTF_8));
  private CudaLaunch prepared;
  private Types generated;
  private CudaFloats floats;
  private final CudaVectors.Float2 pair = new CudaVectors.Float2(1, 2);
  private final CudaVectors.Half2 halves = new CudaVectors.Half2(CudaHalf.of(1), CudaHalf.of(2));
  private final Int1 one = new Int1(1000);
  private final Dim3 extent = new Dim3(1, 2, 3);
  private Axpy axpy;
  private float factor;
  private CudaExecutableGraph executable;

  static void run() throws RunnerException {
    Options options =
        new OptionsBuilder()
            .include(Micro.class.getName())
            .forks(0)
            .mode(Mode.AverageTime)
            .timeUnit(TimeUnit.NANOSECONDS)
            .warmupIterations(2)
            .warmupTime(TimeValue.milliseconds(150))
            .measurementIterations(3)
            .measurementTime(TimeValue.milliseconds(150))
            .addProfiler(GCProfiler.class)
            .verbosity(VerboseMode.SILENT)
            .shouldFailOnError(true)
            .build();
    Map<String, RunResult> results = new TreeMap<>();
    new Runner(options).run().forEach(it -> results.put(it.getPrimaryResult().getLabel(), it));
    double ours = results.get("cachedLookup").getPrimaryResult().getScore();
    double floor = results.remove("driversLookup").getPrimaryResult().getScore();
    Table.header("lookup", "ns", "driver", "of driver");
    Table.row("cached", ours, floor, ours / floor);
    Table.header("heap allocation", "bytes a call");
    results.forEach(
        (label, it) ->
            Table.row(
                label, Math.round(it.getSecondaryResults().get("gc.alloc.rate.norm").getScore())));
  }

  @Setup
  public void open() {
    CudaDevice gpu = CudaDevice.get(0);
    module = CudaModule.load(gpu, Kernels.image("kernels.ptx"));
    buffer = CudaBuffer.allocate(gpu, 4);
    generated = Types.load(gpu);
    axpy = Axpy.load(gpu);
    floats = CudaFloats.allocate(gpu, 1);
    raw = new RawLaunch(buffer, buffer, buffer);
    lookup =
        Foreign.bind(
            "cuModuleGetFunction",
            Foreign.address(cells),
            raw.module(),
            Foreign.address(cells) + 8);
    prepared = module.getFunction(name).prepare(GRID, buffer, buffer, buffer, 1);
    try (CudaGraph graph = CudaGraph.capture(gpu, capture -> prepared.launch())) {
      executable = graph.instantiate();
    }
  }

  @TearDown
  public void close() {
    executable.close();
    generated.close();
    axpy.close();
    floats.close();
    buffer.close();
    raw.close();
    module.close();
  }

  @Benchmark
  public CudaFunction cachedLookup() {
    return module.getFunction(name);
  }

  @Benchmark
  @OperationsPerInvocation(NATIVE_LOOKUPS)
  public void driversLookup() {
    lookup.run(NATIVE_LOOKUPS);
  }

  @Benchmark
  public void preparedLaunch() {
    prepared.set(0, buffer).set(3, 1000).launch();
  }

  @Benchmark
  public void varargsLaunch() {
    module.getFunction(name).launch(GRID, buffer, buffer, buffer, 1);
  }

  @Benchmark
  public void generatedMethod() {
    axpy.axpy(GRID, -1000, factor++, floats, floats);
  }

  @Benchmark
  public void generatedMethodWithRecords() {
    generated.vectors(GRID, pair, halves, one, extent, floats);
  }

  @Benchmark
  public void graphReplay() {
    executable.launch();
  }
}
