package cudajvm.compute;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** The instruction that an atomic operation becomes. */
class AtomicsTest {
  private final float[] floats = new float[1];
  private final long[] longs = new long[1];

  @TempDir Path folder;

  @Test
  @EnabledOnOs(value = OS.LINUX, architectures = "amd64")
  void onlyAResultThatIsUsedIsAskedFor() throws Exception {
    String unused =
        CudaCompute.toPtx(
            (CudaCompute.Body)
                i -> {
                  CudaAtomics.add(floats, 0, i);
                  CudaAtomics.add(longs, 0, i);
                  CudaAtomics.min(longs, 0, i);
                  CudaAtomics.xor(longs, 0, i);
                });
    assertEquals(4, unused.lines().filter(it -> it.contains("red.global")).count());
    Oracles.assertAssembles(unused, folder);
    String used =
        CudaCompute.toPtx(
            (CudaCompute.Body)
                i -> {
                  floats[i] = CudaAtomics.add(floats, 0, i);
                  longs[(int) CudaAtomics.add(longs, 0, i)] = 1;
                  if (i < 0) {
                    throw new IllegalStateException("It was " + CudaAtomics.min(longs, 0, i));
                  }
                });
    assertFalse(used.contains("red.global"), used);
  }
}
