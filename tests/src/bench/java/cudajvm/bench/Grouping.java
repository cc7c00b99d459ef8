package cudajvm.bench;

import cudajvm.CudaArena;
import cudajvm.CudaDevice;
import cudajvm.CudaDoubles;
import cudajvm.CudaFloats;
import cudajvm.CudaInts;
import cudajvm.CudaLongs;
import cudajvm.algorithms.CudaAlgorithms;
import cudajvm.algorithms.CudaGroups;
import cudajvm.blas.CudaMatrix;
import cudajvm.compute.CudaCompute;
import cudajvm.compute.CudaIntPipeline;
import cudajvm.compute.CudaRandom;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Indexing, groups, histograms, quantiles and lines, beside CuPy. Both wait after each call. */
final class Grouping {
  private static final int LENGTH = 1 << 24;
  private static final int MANY = 100_000;

  private Grouping() {}

  static void run(CudaDevice gpu) throws Exception {
    Iterator<Double> cupy = Cupy.run("grouping.py", List.of()).iterator();
    try (CudaArena arena = CudaArena.create(gpu)) {
      warmUp(gpu, arena);
      Table.header("2^24 elements", "us", "times CuPy's rate");
      calls(gpu, arena)
          .forEach(
              (name, call) -> {
                Race.Call waited =
                    () -> {
                      call.run();
                      gpu.getDefaultStream().synchronize();
                    };
                double micros = Race.run(9, 10, Race.repeating(waited))[0] / 1e3;
                Table.row(name, micros, cupy.hasNext() ? cupy.next() / micros : "");
              });
    }
    List<Double> millis = Child.numbersOf(Grouping.class, Map.of());
    Table.header("in a new JVM, ms: CudaAlgorithms.load", "the first sum", "sort", "histogram");
    Table.row(millis.toArray());
  }

  /** Has the JIT compile the short calls. */
  private static void warmUp(CudaDevice gpu, CudaArena arena) {
    CudaAlgorithms algorithms = arena.keep(CudaAlgorithms.load(gpu));
    CudaFloats values = arena.keep(CudaFloats.zeros(gpu, 64));
    CudaInts indices = arena.keep(CudaInts.zeros(gpu, 8));
    CudaFloats results = arena.floats(8);
    for (int i = 0; i < 20_000; i++) {
      algorithms.gather(values, indices, results);
      algorithms.rows(CudaMatrix.of(values, 8, 8)).sum(results.slice(0, 8));
      gpu.getDefaultStream().synchronize();
    }
  }

  /** In the order of grouping.py. */
  private static Map<String, Runnable> calls(CudaDevice gpu, CudaArena arena) {
    CudaAlgorithms algorithms = arena.keep(CudaAlgorithms.load(gpu));
    CudaRandom random = CudaRandom.of(1);
    CudaIntPipeline rows = CudaCompute.on(gpu).range(LENGTH);
    CudaFloats floats = arena.keep(rows.mapToFloat(random::uniformFloat).toBuffer());
    CudaDoubles doubles = arena.keep(rows.mapToDouble(random::uniformDouble).toBuffer());
    CudaFloats results = arena.floats(LENGTH);
    CudaInts shuffled = arena.ints(LENGTH);
    algorithms.argsort(doubles, shuffled);
    CudaRandom other = random.withSequence(1);
    CudaInts repeating = arena.keep(rows.map(i -> other.uniformInt(i, LENGTH)).toBuffer());
    CudaInts few = arena.keep(rows.map(i -> other.uniformInt(i, 8)).toBuffer());
    CudaInts many = arena.keep(rows.map(i -> other.uniformInt(i, MANY)).toBuffer());
    CudaInts skewed =
        arena.keep(
            rows.map(i -> random.withSequence(2).uniformFloat(i) < 0.9f ? 7 : many.get(i))
                .toBuffer());
    CudaDoubles perGroup = arena.doubles(MANY);
    CudaLongs counts = arena.longs(MANY);
    CudaInts distinct = arena.ints(MANY);

    Map<String, Runnable> calls = new LinkedHashMap<>();
    calls.put("gather floats at random", () -> algorithms.gather(floats, shuffled, results));
    calls.put("scatter them", () -> algorithms.scatter(floats, shuffled, results));
    calls.put(
        "the same, where indices repeat", () -> algorithms.scatter(floats, repeating, results));
    calls.put("unique ints with counts", () -> algorithms.unique(many, distinct, counts));
    calls.put(
        "sums of doubles by 8 keys",
        () -> algorithms.groupBy(few, 8).sum(doubles, perGroup.slice(0, 8)));
    calls.put("by 100,000", () -> algorithms.groupBy(many, MANY).sum(doubles, perGroup));
    calls.put(
        "by 100,000, of which one has 90 %",
        () -> algorithms.groupBy(skewed, MANY).sum(doubles, perGroup));
    calls.put(
        "by 100,000 that are not known",
        () -> {
          try (CudaGroups<CudaInts> groups = algorithms.groupBy(many)) {
            groups.sum(doubles, perGroup);
          }
        });
    calls.put("counts by 100,000", () -> algorithms.groupBy(many, MANY).count(counts));
    calls.put("means by 100,000", () -> algorithms.groupBy(many, MANY).mean(doubles, perGroup));
    calls.put("maxima by 100,000", () -> algorithms.groupBy(many, MANY).max(doubles, perGroup));
    calls.put(
        "histogram of 256 bins", () -> algorithms.histogram(floats, 0, 1, counts.slice(0, 256)));
    calls.put("three quantiles of floats", () -> algorithms.quantiles(floats, 0.01, 0.5, 0.99));
    for (int columns : new int[] {4096, 16}) {
      int lines = LENGTH / columns;
      CudaMatrix<CudaFloats> matrix = CudaMatrix.of(floats, lines, columns);
      calls.put(
          "sums of %d rows of %d".formatted(lines, columns),
          () -> algorithms.rows(matrix).sum(results.slice(0, lines)));
      calls.put(
          "of their %d columns".formatted(columns),
          () -> algorithms.columns(matrix).sum(results.slice(0, columns)));
    }
    return calls;
  }

  /** Prints the milliseconds of loading and of some first calls, once the device is open. */
  public static void main(String[] args) {
    CudaDevice gpu = CudaDevice.get(0);
    try (CudaFloats values = CudaFloats.of(gpu, new float[9])) {
      long began = System.nanoTime();
      try (CudaAlgorithms algorithms = CudaAlgorithms.load(gpu)) {
        began = lap(began);
        algorithms.sum(values);
        began = lap(began);
        algorithms.sort(values);
        began = lap(began);
        algorithms.histogram(values, 0, 1, 2);
        lap(began);
      }
    }
  }

  private static long lap(long began) {
    System.out.println((System.nanoTime() - began) / 1e6);
    return System.nanoTime();
  }
}
