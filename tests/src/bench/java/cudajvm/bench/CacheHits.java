package cudajvm.bench;

import cudajvm.CudaTarget;
import cudajvm.compile.CudaCompileCache;
import cudajvm.compile.CudaProgram;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.stream.Stream;

/** A hit in the disk cache beside compiling the same small kernel, in a warm JVM. */
final class CacheHits {
  private static final String SOURCE =
      """
      #include "factor.h"
      extern "C" __global__ void scale(float* values) { values[threadIdx.x] *= FACTOR; }
      """;

  private CacheHits() {}

  static void run() throws IOException {
    Path folder = Files.createTempDirectory(Path.of(""), "cache");
    Files.writeString(folder.resolve("factor.h"), "#define FACTOR 3\n");
    CudaProgram program = CudaProgram.of(SOURCE).withIncludeFolder(folder);
    CudaProgram cached = program.withCache(CudaCompileCache.at(folder));
    CudaProgram uncached = program.withCache(CudaCompileCache.none());
    CudaTarget target = CudaTarget.of(9, 0);
    Race.Call compile = () -> uncached.compileToCubin(target);
    Race.repeating(() -> cached.compileToCubin(target)).accept(2000);
    double[] nanos =
        Race.run(
            21, 4, Race.repeating(() -> cached.compileToCubin(target)), Race.repeating(compile));
    try (Stream<Path> files = Files.walk(folder)) {
      files.sorted(Comparator.reverseOrder()).forEach(file -> file.toFile().delete());
    }
    Table.header("small kernel", "hit, ms", "compiling, ms", "times faster");
    Table.row("cubin", nanos[0] / 1e6, nanos[1] / 1e6, nanos[1] / nanos[0]);
  }
}
