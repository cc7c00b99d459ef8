package cudajvm.examples.data;

import cudajvm.Cuda;
import cudajvm.CudaDevice;
import cudajvm.CudaDoubles;
import cudajvm.CudaInts;
import cudajvm.algorithms.CudaAlgorithms;
import cudajvm.arrow.CudaColumn;
import cudajvm.arrow.CudaRecordBatch;
import cudajvm.compute.CudaCompute;
import cudajvm.compute.CudaIntPipeline;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.Float8Vector;
import org.apache.arrow.vector.IntVector;
import org.apache.arrow.vector.VectorSchemaRoot;

/**
 * Takes an Arrow batch of sales that has nulls and returns. Of the true sales it works out each
 * shop's revenue, and a histogram of their amounts. The CPU checks both.
 */
public final class ArrowSales {
  private static final int SHOPS = 100_000;
  private static final int BINS = 128;
  private static final double LARGEST = 1024;

  /** The revenue of each shop, and the number of sales in each bin of amounts. */
  public record Report(double[] revenues, long[] histogram) {}

  private ArrowSales() {}

  /** Blocks until the GPU has the report. */
  public static Report onGpu(CudaDevice gpu, CudaAlgorithms algorithms, VectorSchemaRoot root) {
    try (CudaRecordBatch batch = CudaRecordBatch.of(gpu, root)) {
      CudaColumn price = batch.getColumn("price");
      CudaColumn count = batch.getColumn("count");
      CudaIntPipeline rows = CudaCompute.on(gpu).range(batch.getRowCount());
      CudaIntPipeline sales =
          rows.filter(i -> !price.isNull(i) && !count.isNull(i) && count.getInt(i) > 0);
      try (CudaInts shops = sales.map(batch.getColumn("shop")::getInt).toBuffer();
          CudaDoubles amounts =
              sales.mapToDouble(i -> price.getDouble(i) * count.getInt(i)).toBuffer()) {
        double[] revenues = algorithms.groupBy(shops, SHOPS).sum(amounts);
        return new Report(revenues, algorithms.histogram(amounts, 0, LARGEST, BINS));
      }
    }
  }

  /** The same with a parallel stream. */
  public static Report onCpu(VectorSchemaRoot root) {
    IntVector shop = (IntVector) root.getVector("shop");
    Float8Vector price = (Float8Vector) root.getVector("price");
    IntVector count = (IntVector) root.getVector("count");
    return IntStream.range(0, root.getRowCount())
        .parallel()
        .filter(i -> !price.isNull(i) && !count.isNull(i) && count.get(i) > 0)
        .collect(
            () -> new Report(new double[SHOPS], new long[BINS]),
            (report, i) -> {
              double amount = price.get(i) * count.get(i);
              report.revenues[shop.get(i)] += amount;
              report.histogram[(int) (amount / (LARGEST / BINS))]++;
            },
            (all, part) -> {
              Arrays.setAll(all.revenues, i -> all.revenues[i] + part.revenues[i]);
              Arrays.setAll(all.histogram, i -> all.histogram[i] + part.histogram[i]);
            });
  }

  /** A batch of random sales, which the caller closes. One price and one count in 20 are null. */
  public static VectorSchemaRoot makeUp(BufferAllocator allocator, int rows) {
    IntVector shop = new IntVector("shop", allocator);
    Float8Vector price = new Float8Vector("price", allocator);
    IntVector count = new IntVector("count", allocator);
    SplittableRandom random = new SplittableRandom(1);
    shop.allocateNew(rows);
    price.allocateNew(rows);
    count.allocateNew(rows);
    for (int i = 0; i < rows; i++) {
      shop.set(i, random.nextInt(SHOPS));
      if (random.nextInt(20) > 0) {
        price.set(i, random.nextDouble(100));
      }
      if (random.nextInt(20) > 0) {
        count.set(i, random.nextInt(-1, 10));
      }
    }
    VectorSchemaRoot root = VectorSchemaRoot.of(shop, price, count);
    root.setRowCount(rows);
    return root;
  }

  /** Takes the number of rows, which is otherwise 2^22. */
  public static void main(String[] args) {
    if (!Cuda.isAvailable()) {
      System.out.println("This needs a GPU. " + Cuda.getUnavailableReason().orElseThrow());
      return;
    }
    CudaDevice gpu = CudaDevice.get(0);
    int rows = args.length == 0 ? 1 << 22 : Integer.parseInt(args[0]);
    try (BufferAllocator allocator = new RootAllocator();
        VectorSchemaRoot root = makeUp(allocator, rows);
        CudaAlgorithms algorithms = CudaAlgorithms.load(gpu)) {
      Report found = onGpu(gpu, algorithms, root);
      Report expected = onCpu(root);
      if (!Arrays.equals(found.histogram, expected.histogram)
          || !IntStream.range(0, SHOPS)
              .allMatch(
                  i ->
                      Math.abs(found.revenues[i] - expected.revenues[i])
                          <= 1e-12 * expected.revenues[i])) {
        throw new IllegalStateException("The reports of the GPU and the CPU differ");
      }
      System.out.printf(
          "%d rows have %d sales, for %.2f in all%n",
          rows, LongStream.of(found.histogram).sum(), DoubleStream.of(found.revenues).sum());
    }
  }
}
