package cudajvm.algorithms;

import static cudajvm.testing.Checks.assertFails;

import cudajvm.CudaBytes;
import cudajvm.CudaInts;
import cudajvm.CudaShorts;
import cudajvm.junit.CudaTest;
import cudajvm.testing.DeviceTest;
import cudajvm.testing.OnGpu;
import java.util.NoSuchElementException;
import org.junit.jupiter.api.Test;

@OnGpu
@CudaTest
class OperandsTest extends DeviceTest {
  private final CudaAlgorithms algorithms = keep(CudaAlgorithms.load(gpu));
  private final CudaInts x = keep(CudaInts.allocate(gpu, 12));
  private final CudaInts y = keep(CudaInts.allocate(gpu, 12));

  private static void assertRefused(Runnable call, String... phrases) {
    assertFails(IllegalArgumentException.class, call::run, phrases);
  }

  @Test
  void whatDoesNotFitIsNamed() {
    assertRefused(() -> algorithms.sort(keep(CudaShorts.allocate(gpu, 0))), "CudaShorts");
    assertRefused(() -> algorithms.sum(x, y), "result must be 1, but it is 12");
    assertRefused(() -> algorithms.max(x, x.slice(11)), "must not overlap");
    assertRefused(() -> algorithms.inclusiveScan(x.slice(1), x.slice(0, 11)), "only in part");
    assertRefused(() -> algorithms.sortPairs(x, y.slice(1)), "values must be 12");
    assertRefused(() -> algorithms.argsort(x, x), "indices must not overlap the keys");
    assertRefused(() -> algorithms.topK(x, 5, 1, y, y), "12 values make no whole rows of 5");
    assertRefused(() -> algorithms.topK(x, 4, 5, y, y), "but it is 5");
    assertRefused(() -> algorithms.topK(x, 4, 2, y.slice(6), y.slice(6)), "must not overlap");
    assertRefused(
        () -> algorithms.compact(x, keep(CudaBytes.allocate(gpu, 3)), y), "flags must be 12");
    assertFails(NoSuchElementException.class, () -> algorithms.argmin(x.slice(12)), "no smallest");
  }

  @Test
  void closingAViewDoesNothingAndClosingTheCodeEndsAllViews() {
    CudaAlgorithms view = algorithms.on(nonBlocking());
    view.close();
    view.sort(x);
    algorithms.close();
    algorithms.close();
    assertFails(IllegalStateException.class, () -> view.sort(x), "closed");
    assertFails(IllegalStateException.class, () -> view.sum(x), "closed");
  }
}
