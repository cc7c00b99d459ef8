package cudajvm.bench;

import cudajvm.CudaBytes;
import cudajvm.CudaDevice;
import cudajvm.CudaDoubles;
import cudajvm.CudaFloats;
import cudajvm.CudaInts;
import cudajvm.CudaLongs;
import cudajvm.CudaNumbers;
import cudajvm.algorithms.CudaAlgorithms;
import cudajvm.examples.search.VectorSearch;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.function.LongFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** cudajvm-algorithms beside CuPy. Both wait after each call, and leave the input as it was. */
final class Algorithms {
  private static final int LENGTH = 1 << 24;

  /** In the order of algorithms.py. */
  private static final List<String> NAMES =
      List.of(
          "sum",
          "max",
          "argmax",
          "inclusive scan",
          "sort",
          "argsort",
          "top 10 of 256 rows",
          "compact half");

  private Algorithms() {}

  static void run(CudaDevice gpu) throws Exception {
    List<Double> cupy = Cupy.run("algorithms.py", List.of());
    List<double[]> types = new ArrayList<>();
    Random random = new Random(1);
    try (CudaAlgorithms algorithms = CudaAlgorithms.load(gpu)) {
      float[] floats = new float[LENGTH];
      IntStream.range(0, LENGTH).forEach(i -> floats[i] = random.nextFloat());
      warmUp(algorithms, gpu);
      types.add(
          time(
              algorithms,
              CudaInts.of(gpu, random.ints(LENGTH).toArray()),
              n -> CudaInts.allocate(gpu, n)));
      types.add(
          time(
              algorithms,
              CudaLongs.of(gpu, random.longs(LENGTH).toArray()),
              n -> CudaLongs.allocate(gpu, n)));
      types.add(time(algorithms, CudaFloats.of(gpu, floats), n -> CudaFloats.allocate(gpu, n)));
      types.add(
          time(
              algorithms,
              CudaDoubles.of(gpu, random.doubles(LENGTH).toArray()),
              n -> CudaDoubles.allocate(gpu, n)));
    }
    Table.header("2^24 elements: us (times CuPy's rate)", "int", "long", "float", "double");
    for (int row = 0; row < NAMES.size(); row++) {
      List<Object> cells = new ArrayList<>(List.of(NAMES.get(row)));
      for (int type = 0; type < types.size(); type++) {
        double micros = types.get(type)[row] / 1e3;
        String rate =
            cupy.isEmpty()
                ? ""
                : String.format(
                    Locale.ROOT, " (%.2f)", cupy.get(type * NAMES.size() + row) / micros);
        cells.add(Math.round(micros) + rate);
      }
      Table.row(cells.toArray());
    }
  }

  private static <B extends CudaNumbers<?, ?, B>> double[] time(
      CudaAlgorithms algorithms, B values, LongFunction<B> allocate) {
    CudaDevice gpu = values.getDevice();
    byte[] set = new byte[LENGTH];
    Random random = new Random(2);
    IntStream.range(0, LENGTH).forEach(i -> set[i] = (byte) random.nextInt(2));
    try (values;
        B results = allocate.apply(LENGTH);
        CudaLongs indices = CudaLongs.allocate(gpu, LENGTH);
        CudaInts columns = CudaInts.allocate(gpu, 2560);
        CudaBytes flags = CudaBytes.of(gpu, set)) {
      Stream<Runnable> calls =
          Stream.of(
              () -> algorithms.sum(values, results.slice(0, 1)),
              () -> algorithms.max(values, results.slice(0, 1)),
              () -> algorithms.argmax(values, indices.slice(0, 1)),
              () -> algorithms.inclusiveScan(values, results),
              () -> {
                results.copyFrom(values);
                algorithms.sort(results);
              },
              () -> algorithms.argsort(values, indices),
              () -> algorithms.topK(values, LENGTH / 256, 10, results.slice(0, 2560), columns),
              () -> algorithms.compact(values, flags, results));
      return calls
          .mapToDouble(
              call ->
                  Race.run(
                      15,
                      20,
                      Race.repeating(
                          () -> {
                            call.run();
                            gpu.getDefaultStream().synchronize();
                          }))[0])
          .toArray();
    }
  }

  /** Has the JIT compile the short calls, with all four types. */
  private static void warmUp(CudaAlgorithms algorithms, CudaDevice gpu) {
    try (CudaInts ints = CudaInts.allocate(gpu, 9000);
        CudaLongs longs = CudaLongs.allocate(gpu, 9000);
        CudaFloats floats = CudaFloats.allocate(gpu, 9000);
        CudaDoubles doubles = CudaDoubles.allocate(gpu, 9000)) {
      for (int i = 0; i < 3000; i++) {
        reduce(algorithms, ints);
        reduce(algorithms, longs);
        reduce(algorithms, floats);
        reduce(algorithms, doubles);
      }
    }
  }

  private static <B extends CudaNumbers<?, ?, B>> void reduce(CudaAlgorithms algorithms, B values) {
    algorithms.sum(values.slice(1), values.slice(0, 1));
    algorithms.max(values.slice(1), values.slice(0, 1));
    values.getDevice().getDefaultStream().synchronize();
  }

  /** The example's service. */
  static void search(CudaDevice gpu) throws Exception {
    Path file = VectorSearch.makeUp(500_000);
    List<Double> cupy = Cupy.run("search.py", List.of(file.toString()));
    double ours = VectorSearch.measure(gpu, file);
    Table.header("vector search", "queries a second", "times CuPy's");
    Table.row("cudajvm", ours, cupy.isEmpty() ? "" : ours / cupy.get(0));
    cupy.forEach(rate -> Table.row("CuPy", rate, 1.0));
  }
}
