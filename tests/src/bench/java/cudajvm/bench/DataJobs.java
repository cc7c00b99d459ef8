package cudajvm.bench;

import cudajvm.CudaDevice;
import cudajvm.CudaDoubles;
import cudajvm.algorithms.CudaAlgorithms;
import cudajvm.arrow.CudaColumn;
import cudajvm.compute.CudaCompute;
import cudajvm.examples.data.ArrowSales;
import cudajvm.examples.data.AsianOption;
import java.nio.ByteBuffer;
import java.util.Iterator;
import java.util.List;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.VectorSchemaRoot;

/** The two data examples with their transfers, beside CuPy and parallel streams. */
final class DataJobs {
  private static final int PATHS = 1 << 22;
  private static final int ROWS = 50_000_000;

  private DataJobs() {}

  static void run(CudaDevice gpu) throws Exception {
    Iterator<Double> cupy = Cupy.run("data_jobs.py", List.of()).iterator();
    try (CudaAlgorithms algorithms = CudaAlgorithms.load(gpu);
        BufferAllocator allocator = new RootAllocator();
        VectorSchemaRoot root = ArrowSales.makeUp(allocator, ROWS)) {
      Table.header("job", "ms", "times CuPy's rate", "times that of parallel streams");
      row(
          "AsianOption, 2^22 paths",
          () -> AsianOption.onGpu(CudaCompute.on(gpu), algorithms, PATHS),
          cupy,
          () -> AsianOption.onCpu(PATHS));
      row(
          "ArrowSales, 50 million rows",
          () -> ArrowSales.onGpu(gpu, algorithms, root),
          cupy,
          () -> ArrowSales.onCpu(root));

      List<ByteBuffer> direct =
          List.of(
              ByteBuffer.allocateDirect(Double.BYTES * ROWS),
              ByteBuffer.allocateDirect(ROWS / Byte.SIZE));
      try (CudaColumn column = CudaColumn.of(gpu, root.getVector("price"));
          CudaDoubles plain = CudaDoubles.allocate(gpu, ROWS)) {
        double[] nanos =
            Race.run(
                5,
                1,
                Race.repeating(() -> CudaColumn.of(gpu, root.getVector("price")).close()),
                Race.repeating(() -> direct.forEach(it -> plain.asBytes().copyFrom(it.clear()))),
                Race.repeating(() -> column.copyTo(root.getVector("price"))),
                Race.repeating(() -> direct.forEach(it -> plain.asBytes().copyTo(it.clear()))));
        Table.header("a vector's rate, of that of direct buffers: up", "down");
        Table.row(nanos[1] / nanos[0], nanos[3] / nanos[2]);
      }
    }
  }

  private static void row(String name, Race.Call onGpu, Iterator<Double> cupy, Race.Call onCpu)
      throws Exception {
    double millis = Race.run(7, 1, Race.repeating(onGpu))[0] / 1e6;
    // It takes seconds, which leaves the JIT compiler time enough.
    long began = System.nanoTime();
    onCpu.run();
    double onCpuMillis = (System.nanoTime() - began) / 1e6;
    Table.row(name, millis, cupy.hasNext() ? cupy.next() / millis : "", onCpuMillis / millis);
  }
}
