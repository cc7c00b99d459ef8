package cudajvm.bench;

import cudajvm.CudaArena;
import cudajvm.CudaDevice;
import cudajvm.CudaDoubles;
import cudajvm.CudaFloats;
import cudajvm.CudaLongs;
import cudajvm.CudaStream;
import cudajvm.compute.CudaCompute;
import cudajvm.compute.CudaDoublePipeline;
import cudajvm.compute.CudaFloatPipeline;
import cudajvm.compute.CudaRandom;
import java.util.Iterator;
import java.util.List;

/**
 * Pipelines beside CuPy, and beside the bandwidth of a copy within the device. Each call is waited
 * for.
 */
final class Pipelines {
  private static final int LENGTH = 1 << 26;

  /** The bandwidth is in bytes a microsecond. CuPy has times for the first rows only. */
  private record Rows(double bandwidth, Iterator<Double> cupy) {
    void add(String name, double micros, int bytesOfElement) {
      add(name, micros, bytesOfElement, LENGTH);
    }

    void add(String name, double micros, int bytesOfElement, long length) {
      double rate = (double) bytesOfElement * length / micros;
      Table.row(name, micros, rate / bandwidth, cupy.hasNext() ? cupy.next() / micros : "");
    }
  }

  private Pipelines() {}

  private static double microsOf(Race.Call call) {
    return Race.run(15, 10, Race.repeating(call))[0] / 1e3;
  }

  private static CudaFloatPipeline fused(CudaFloatPipeline values) {
    return values.map(x -> x * x + 1).filter(x -> x < 1.25f);
  }

  private static CudaDoublePipeline fused(CudaDoublePipeline values) {
    return values.map(x -> x * x + 1).filter(x -> x < 1.25);
  }

  static void run(CudaDevice gpu) throws Exception {
    Iterator<Double> cupy = Cupy.run("pipelines.py", List.of()).iterator();
    CudaCompute compute = CudaCompute.on(gpu);
    CudaStream stream = gpu.getDefaultStream();
    CudaCompute queued = CudaCompute.on(stream);
    try (CudaArena arena = CudaArena.create(gpu)) {
      CudaFloats floats = arena.floats(LENGTH);
      CudaDoubles doubles = arena.doubles(LENGTH);
      CudaDoubles copy = arena.doubles(LENGTH);
      CudaFloats results = arena.floats(LENGTH);
      CudaLongs count = arena.longs(1);
      CudaRandom.of(1).fillUniform(floats);
      CudaRandom.of(1).fillUniform(doubles);
      double bandwidth =
          2.0
              * Double.BYTES
              * LENGTH
              / (Race.run(9, 10, Race.waitingFor(() -> copy.copyFrom(doubles), stream))[0] / 1e3);
      // This has the JIT compile the way of a call that has several blocks.
      for (int i = 0; i < 20_000; i++) {
        fused(compute.stream(floats.slice(0, 4096))).sum();
        fused(compute.stream(doubles.slice(0, 4096))).sum();
        fused(queued.stream(floats.slice(0, 4096))).sumInto(results.slice(0, 1));
      }
      Table.header(
          "2^26 elements",
          "us",
          "of a copy's %.0f GB/s".formatted(bandwidth / 1e3),
          "times CuPy's rate");
      Rows rows = new Rows(bandwidth, cupy);
      rows.add(
          "map, filter and sum of doubles",
          microsOf(() -> fused(compute.stream(doubles)).sum()),
          8);
      rows.add("the same of floats", microsOf(() -> fused(compute.stream(floats)).sum()), 4);
      Runnable ofDoubles = () -> fused(queued.stream(doubles)).sumInto(copy.slice(0, 1));
      rows.add(
          "of doubles, ten queued for each wait",
          Race.run(15, 10, Race.waitingFor(ofDoubles, stream))[0] / 1e3,
          8);
      Runnable sumInto = () -> fused(queued.stream(floats)).sumInto(results.slice(0, 1));
      rows.add(
          "of floats, likewise", Race.run(15, 10, Race.waitingFor(sumInto, stream))[0] / 1e3, 4);
      rows.add(
          "map and filter, into a buffer",
          microsOf(() -> fused(compute.stream(floats)).into(results, count)),
          6);
      rows.add("reduce by Math.max", microsOf(() -> compute.stream(floats).reduce(Math::max)), 4);
      rows.add(
          "scan by Float.sum",
          microsOf(() -> compute.stream(floats).scan(Float::sum).into(results)),
          8);
      rows.add(
          "summary statistics of doubles",
          microsOf(() -> compute.stream(doubles).summaryStatistics()),
          8);

      double ofCopy =
          microsOf(
              () -> {
                results.slice(0, LENGTH / 2).copyFrom(floats.slice(0, LENGTH / 2));
                stream.synchronize();
              });
      rows.add("a copy that moves the floats' bytes", ofCopy, 4);
      shorterSums(doubles.slice(0, LENGTH / 4), floats.slice(0, LENGTH / 4), copy, results, rows);
      longerSums(gpu, rows);
      double[] array = doubles.toArray();
      double[] nanos =
          Race.run(
              5,
              1,
              Race.repeating(() -> compute.stream(array).map(x -> heavy(x)).sum()),
              Race.repeating(() -> doubles.copyFrom(array)),
              Race.repeating(() -> compute.stream(doubles).map(x -> heavy(x)).sum()));
      Table.header("a double[] of 512 MiB in pieces, ms", "its upload alone", "its work alone");
      Table.row(nanos[0] / 1e6, nanos[1] / 1e6, nanos[2] / 1e6);
    }
  }

  /** A call's launches weigh more here, even though ten are queued for each wait. */
  private static void shorterSums(
      CudaDoubles doubles, CudaFloats floats, CudaDoubles spare, CudaFloats results, Rows rows) {
    CudaStream stream = doubles.getDevice().getDefaultStream();
    CudaCompute queued = CudaCompute.on(stream);
    long length = floats.getLength();
    CudaFloats half = results.slice(0, length / 2);
    double[] nanos =
        Race.run(
            15,
            10,
            Race.waitingFor(() -> fused(queued.stream(doubles)).sumInto(spare.slice(0, 1)), stream),
            Race.waitingFor(() -> fused(queued.stream(floats)).sumInto(half.slice(0, 1)), stream),
            Race.waitingFor(() -> half.copyFrom(floats.slice(0, length / 2)), stream));
    rows.add("of 2^24 doubles, queued", nanos[0] / 1e3, 8, length);
    rows.add("of 2^24 floats, queued", nanos[1] / 1e3, 4, length);
    rows.add("a copy like that", nanos[2] / 1e3, 4, length);
  }

  /** A call's launch and wait weigh less here. */
  private static void longerSums(CudaDevice gpu, Rows rows) {
    CudaCompute compute = CudaCompute.on(gpu);
    long length = 8L * LENGTH;
    try (CudaDoubles doubles = CudaDoubles.allocate(gpu, length);
        CudaFloats floats = CudaFloats.allocate(gpu, length)) {
      CudaRandom.of(1).fillUniform(floats);
      CudaRandom.of(1).fillUniform(doubles);
      double ofDoubles = microsOf(() -> fused(compute.stream(doubles)).sum());
      rows.add("map, filter and sum of 2^29 doubles", ofDoubles, 8, length);
      double ofFloats = microsOf(() -> fused(compute.stream(floats)).sum());
      rows.add("of 2^29 floats", ofFloats, 4, length);
    }
  }

  /** It takes about as long as the element's upload. */
  private static double heavy(double start) {
    double x = start;
    for (int i = 0; i < 1000; i++) {
      x = x * x * 0.5 + 0.25;
    }
    return x;
  }
}
