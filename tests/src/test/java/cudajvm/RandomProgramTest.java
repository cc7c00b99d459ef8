package cudajvm;

import cudajvm.compile.CudaProgram;
import cudajvm.testing.Blocker;
import cudajvm.testing.Checks;
import cudajvm.testing.DeviceTest;
import cudajvm.testing.Neighbour;
import cudajvm.testing.OnGpu;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Runs {@link RandomProgram}s beside a stranger, whose kernel lasts until they have ended or else
 * keeps the device busy. No step may wait for that.
 */
@OnGpu
class RandomProgramTest extends DeviceTest {
  private static CudaImage image;

  @ParameterizedTest
  @CsvSource({
    "1, 1, 300000", "2, 1, 300000", "3, 1, 300000", "4, 1, 300000",
    "5, 3, 300000", "6, 3, 300000", "7, 3, 300000", "8, 3, 300000",
    "9, 1, 3000000", "10, 2, 3000000"
  })
  void theGpuAgreesWithTheModel(int seed, int threads, int length) throws Exception {
    if (image == null) {
      image = CudaProgram.of(RandomProgram.SOURCE).compileFor(gpu).getImage();
    }
    RandomProgram.Shared shared =
        new RandomProgram.Shared(
            load(image),
            gpu.getComputeCapability().getMajor() >= 9
                ? load(CudaTensorMapTest.imageFor(gpu)).getFunction("tile")
                : null,
            keep(CudaMemoryPool.create(gpu)),
            keep(CudaInts.of(gpu, IntStream.range(0, length).toArray())));
    Blocker stranger = blockerFor(nonBlocking());
    Neighbour neighbour = seed % 2 == 0 ? keep(new Neighbour(gpu, 2)) : null;
    // The neighbour has objects of its own for as long as it runs.
    List<String> before = openHandles();
    if (neighbour == null) {
      stranger.start();
    }
    Checks.inParallel(
        threads,
        index -> {
          new RandomProgram(shared, 100L * seed + index)
              .run(length > 1_000_000 ? 150 : 500 / threads + 100);
          return null;
        });
    stranger.assertStillRunning();
    Checks.eventually(
        "what was forgotten is freed",
        () -> {
          System.gc();
          return openHandles().equals(before);
        });
  }
}
