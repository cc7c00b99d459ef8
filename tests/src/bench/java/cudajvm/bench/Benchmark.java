package cudajvm.bench;

import cudajvm.CudaDevice;
import java.util.Collections;
import java.util.List;

/** Prints cudajvm's speed beside the driver's own, as Markdown. Arguments choose the tables. */
public final class Benchmark {
  private Benchmark() {}

  public static void main(String[] args) throws Exception {
    CudaDevice gpu = CudaDevice.get(0);
    // The rivals use the context that this leaves current.
    gpu.synchronize();

    List<String> all =
        List.of(
            "copies",
            "launches",
            "pools",
            "graphs",
            "serving",
            "waits",
            "tenants",
            "staged",
            "micro",
            "start-up",
            "cache",
            "compiling",
            "records",
            "job",
            "blas",
            "libraries",
            "library-jobs",
            "algorithms",
            "search",
            "native-memory",
            "bodies",
            "kernels",
            "pipelines",
            "grouping",
            "data-jobs",
            // It pins the heap and keeps the process to four cores, for good.
            "heap");
    List<String> tables = args.length == 0 ? all : List.of(args);
    List<Rival> rivals =
        Collections.disjoint(tables, all.subList(0, 3)) ? List.of() : Rival.available();
    for (String table : tables) {
      switch (table) {
        case "launches" -> Launches.run(gpu, rivals);
        case "copies" -> Copies.run(gpu, rivals);
        case "staged" -> Staged.run(gpu);
        case "pools" -> Pools.run(gpu, rivals);
        case "micro" -> Micro.run();
        case "start-up" -> StartUp.run();
        case "waits" -> Waiting.run(gpu);
        case "tenants" -> Tenants.run(gpu);

        case "graphs" -> Graphs.run(gpu);
        case "serving" -> Serving.run(gpu);
        case "job" -> Jobs.run(gpu, "staged", /* withCupy= */ true);
        case "heap" -> HeapCopies.run(gpu);
        case "blas" -> Blas.run(gpu);
        case "libraries" -> Libraries.run(gpu);
        case "library-jobs" -> Libraries.examples(gpu);
        case "algorithms" -> Algorithms.run(gpu);
        case "bodies" -> Bodies.run(gpu);
        case "kernels" -> Cooperating.run(gpu);
        case "pipelines" -> Pipelines.run(gpu);
        case "grouping" -> Grouping.run(gpu);
        case "data-jobs" -> DataJobs.run(gpu);
        case "search" -> Algorithms.search(gpu);
        case "native-memory" -> {
          if (Runtime.version().feature() >= 22) {
            Class.forName("cudajvm.bench.NativeMemory")
                .getMethod("run", CudaDevice.class)
                .invoke(null, gpu);
          }
        }
        case "cache" -> CacheHits.run();
        case "records" -> Records.run(gpu);
        case "compiling" -> Compiles.run();
        default -> throw new IllegalArgumentException("There is no table " + table);
      }
    }
  }
}
