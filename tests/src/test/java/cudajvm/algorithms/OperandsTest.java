package cudajvm.algorithms;

import static cudajvm.testing.Checks.assertFails;
import static org.junit.jupiter.api.Assertions.assertEquals;

import cudajvm.CudaBytes;
import cudajvm.CudaFloats;
import cudajvm.CudaInts;
import cudajvm.CudaLongs;
import cudajvm.CudaShorts;
import cudajvm.blas.CudaMatrix;
import cudajvm.junit.CudaTest;
import cudajvm.testing.DeviceTest;
import cudajvm.testing.OnGpu;
import java.util.Collections;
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
    CudaFloats reals = keep(CudaFloats.allocate(gpu, 12));
    CudaLongs two = keep(CudaLongs.allocate(gpu, 2));
    assertRefused(() -> algorithms.gather(x, reals, y), "indices must be integers");
    assertRefused(() -> algorithms.gather(x, x.slice(1), y), "results must be 11");
    assertRefused(() -> algorithms.scatter(x, y, x), "results must not overlap the values");
    assertRefused(() -> algorithms.unique(x, y, two), "counts must be 12");
    assertRefused(() -> algorithms.groupBy(x, -1), "must not be negative");
    assertRefused(() -> algorithms.groupBy(x, 2).sum(reals, two), "do not fit a CudaLongs");
    assertRefused(() -> algorithms.groupBy(x, 2).mean(y, two), "do not fit a CudaLongs");
    assertRefused(() -> algorithms.groupBy(x, 2).min(y.slice(1)), "values must be 12");
    assertRefused(() -> algorithms.groupBy(x, 3).count(two), "results must be 3");
    assertRefused(() -> algorithms.histogram(x, 1, 1, 4), "from 1.0 to 1.0");
    assertRefused(() -> algorithms.histogram(x, 0, Double.NaN, 4), "from 0.0 to NaN");
    assertRefused(() -> algorithms.histogram(x, 0, 1, 0), "and not 0");
    assertRefused(() -> algorithms.quantiles(x, 0.5, 50), "at position 1 is 50.0");
    assertRefused(() -> algorithms.rows(CudaMatrix.of(reals, 2, 3)).sum(two), "do not fit");
    assertRefused(
        () -> algorithms.columns(CudaMatrix.of(reals, 2, 3)).max(reals.slice(5, 8)), "overlap");
    assertFails(
        NoSuchElementException.class, () -> algorithms.quantiles(x.slice(12), 1), "no quantiles");
    assertFails(NoSuchElementException.class, () -> algorithms.argmin(x.slice(12)), "no smallest");
  }

  @Test
  void codeIsLoadedOnlyWhenItIsFirstUsed() {
    int before = Collections.frequency(openHandles(), "module");
    CudaAlgorithms fresh = keep(CudaAlgorithms.load(gpu));
    assertEquals(before, Collections.frequency(openHandles(), "module"));
    fresh.sort(x);
    fresh.sort(y);
    assertEquals(before + 1, Collections.frequency(openHandles(), "module"));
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
