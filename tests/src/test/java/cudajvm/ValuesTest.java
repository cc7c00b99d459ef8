package cudajvm;

import static cudajvm.testing.Checks.assertFails;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Targets, options and grids: immutable values that need no driver. */
class ValuesTest {
  @ParameterizedTest
  @CsvSource({
    "sm_75, 7, 5, 75",
    "sm_90a, 9, 0, 65626",
    "sm_100f, 10, 0, 131172",
    "sm_135, 13, 5, 135"
  })
  void targetsHaveTheNumbersOfCudaH(String name, int major, int minor, int code) {
    CudaTarget target = CudaTarget.of(name);
    assertEquals(
        List.of(name, major, minor, code),
        List.of(target.toString(), target.getMajor(), target.getMinor(), target.code()));
    assertEquals(name.matches(".*\\d"), target.equals(CudaTarget.of(major, minor)));
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "90", "sm_", "sm_9", "sm_090", "sm_90b", "sm_90 -G", "sm_99999"})
  void otherNamesAreNoTargets(String name) {
    assertFails(IllegalArgumentException.class, () -> CudaTarget.of(name), "\"" + name + "\"");
  }

  @Test
  void optionsAreValues() {
    CudaJitOptions defaults = CudaJitOptions.defaults();
    CudaJitOptions changed = defaults.withMaxRegisters(32).withLineInfo(true);
    assertEquals(changed, defaults.withLineInfo(true).withMaxRegisters(16).withMaxRegisters(32));
    assertNotEquals(defaults, changed);
    assertEquals("CudaJitOptions{}", defaults.toString());
  }

  @Test
  void impossibleOptionsAreRefusedByName() {
    CudaJitOptions options = CudaJitOptions.defaults();
    CudaTarget target = CudaTarget.of(9, 0);
    assertFails(
        IllegalArgumentException.class, () -> options.withOptimizationLevel(5), "from 0 to 4");
    assertFails(IllegalArgumentException.class, () -> options.withMaxRegisters(0), "register");
    assertFails(
        IllegalArgumentException.class,
        () -> options.withThreadsPerBlock(64).withTarget(target),
        "exclude");
    assertFails(
        IllegalArgumentException.class,
        () -> options.withTarget(target).withThreadsPerBlock(64),
        "exclude");
  }

  @Test
  void aCoveringGridHasNoBlockToSpare() {
    Random random = new Random(1);
    for (int i = 0; i < 10_000; i++) {
      int threads = 1 + random.nextInt(1024);
      long items = random.nextLong((long) Integer.MAX_VALUE * threads + 1) >> random.nextInt(41);
      long covered = (long) CudaGrid.covering(items, threads).getBlocks().x() * threads;
      assertTrue(covered >= items && covered - threads < items, items + " by " + threads);
    }
    assertEquals(
        CudaGrid.of(CudaDim.of(3, 1, 7), CudaDim.of(16, 8)),
        CudaGrid.covering(CudaDim.of(33, 8, 7), CudaDim.of(16, 8)));
  }

  @Test
  void impossibleGridsAreRefused() {
    assertFails(IllegalArgumentException.class, () -> CudaGrid.of(-1, 1), "negative");
    assertFails(IllegalArgumentException.class, () -> CudaGrid.covering(5, 0), "no threads");
    assertFails(
        IllegalArgumentException.class, () -> CudaGrid.covering(Long.MAX_VALUE, 256), "No grid");
    assertFails(IllegalArgumentException.class, () -> CudaGrid.of(1, 1).withSharedMemory(-1), "-1");
    assertFails(
        IllegalArgumentException.class,
        () -> CudaGrid.of(5, 1).withCluster(CudaDim.of(2)),
        "do not divide");
  }
}
