package cudajvm.bench;

import cudajvm.CudaDevice;
import java.util.List;

/** Prints cudajvm's speed beside the driver's own, as Markdown. Arguments choose the tables. */
public final class Benchmark {
  private Benchmark() {}

  public static void main(String[] args) throws Exception {
    CudaDevice gpu = CudaDevice.get(0);
    for (String table : args.length == 0 ? List.of("launches", "copies", "cache") : List.of(args)) {
      switch (table) {
        case "launches" -> Launches.run(gpu);
        case "copies" -> Copies.run(gpu);
        case "cache" -> CacheHits.run();
        default -> throw new IllegalArgumentException("There is no table " + table);
      }
    }
  }
}
