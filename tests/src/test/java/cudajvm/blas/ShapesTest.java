package cudajvm.blas;

import static cudajvm.testing.Checks.assertFails;
import static cudajvm.testing.Checks.assertMentions;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import cudajvm.CudaDevice;
import cudajvm.CudaDoubles;
import cudajvm.CudaException;
import cudajvm.CudaFloats;
import cudajvm.CudaInts;
import cudajvm.testing.ChildJvm;
import cudajvm.testing.DeviceTest;
import cudajvm.testing.OnBoth;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;

/** What is refused before cuBLAS is needed. */
@OnBoth
class ShapesTest extends DeviceTest {
  private final CudaBlas blas = CudaBlas.on(gpu);
  private final CudaFloats x = keep(CudaFloats.allocate(gpu, 24));
  private final CudaFloats y = keep(CudaFloats.allocate(gpu, 24));
  private final CudaMatrix<CudaFloats> a = CudaMatrix.of(x, 2, 3);

  private static void assertRefused(Runnable call, String... phrases) {
    assertFails(IllegalArgumentException.class, call::run, phrases);
  }

  @Test
  void aViewKnowsItsShape() {
    CudaMatrix<CudaFloats> view = CudaMatrix.of(x, 3, 4).batch(2).sliceColumns(1, 3).transpose();
    assertEquals(
        List.of(2L, 2L, 3L), List.of(view.getBatchCount(), view.getRows(), view.getColumns()));
    assertEquals("CudaMatrix[2 x (2 x 3) of float, column-major, stride 4]", view.toString());
  }

  @Test
  void aViewStaysInsideItsBuffer() {
    assertFails(
        IndexOutOfBoundsException.class, () -> CudaMatrix.of(x, 5, 5), "5 x 5 needs 25", "only 24");
    assertFails(IndexOutOfBoundsException.class, () -> CudaMatrix.of(x, 2, 3, 22), "needs 25");
    assertFails(
        IndexOutOfBoundsException.class, () -> CudaMatrix.of(x, 1L << 40, 1L << 40), "over 2^63");
    assertFails(IndexOutOfBoundsException.class, () -> a.batch(5), "5 x (2 x 3) needs 30");
    assertFails(IndexOutOfBoundsException.class, () -> a.sliceColumns(2, 4));
    assertFails(IllegalStateException.class, () -> a.batch(2).batch(2), "a batch already");
    assertRefused(() -> CudaMatrix.of(x, 2, 3, 2), "2 elements apart");
    assertRefused(() -> CudaMatrix.of(x, -1, 3), "-1 rows");
    assertRefused(() -> a.batch(2, -6), "-6 elements");
    assertRefused(() -> CudaMatrix.of(keep(CudaInts.allocate(gpu, 1)), 1, 1), "CudaInts");
  }

  @Test
  void aProductThatDoesNotFitPrintsTheShapes() {
    CudaMatrix<CudaFloats> c = CudaMatrix.of(y, 2, 2);
    assertRefused(() -> blas.gemm(a, a, c), "2 x 3 by 2 x 3 into 2 x 2", "as many columns");
    assertRefused(() -> blas.gemm(a.transpose(), a, c), "must be 3 x 3");
    assertRefused(
        () -> blas.gemm(a.batch(2), a.transpose(), c.batch(3)), "2 x (2 x 3)", "3 x (2 x 2)");
    assertRefused(() -> blas.gemm(a, a.transpose(), c.batch(2, 3)), "overlap each other");
    assertRefused(() -> blas.gemm(a, a.transpose(), a.sliceColumns(1, 3)), "overlaps the first");
    assertRefused(
        () -> blas.gemm(a, a.transpose(), CudaMatrix.of(keep(CudaDoubles.allocate(gpu, 4)), 2, 2)),
        "float, float and double");
    assertRefused(() -> blas.gemv(a, x.slice(20), y.slice(22)), "2 x 3 by 4 x 1 into 2 x 1");
  }

  @Test
  void soDoVectors() {
    assertRefused(() -> blas.axpy(1, x, y.slice(1)), "x has 24 of float", "y has 23");
    assertRefused(() -> blas.axpy(1, x.slice(1), x.slice(0, 23)), "overlaps");
    assertRefused(() -> blas.scale(1, a), "one row or one column", "2 x 3");
    assertRefused(() -> blas.dot(x, x, y), "must be 1 element");
    assertRefused(() -> blas.dot(x, y, y.slice(23)), "overlaps");
    assertRefused(() -> blas.norm(x, x.slice(23)), "overlaps");
  }

  @Test
  void evenAnEmptyCallNeedsOpenOperands() {
    CudaFloats none = x.slice(24);
    blas.scale(2, none);
    assertEquals(0, blas.norm(none));
    x.close();
    assertFails(IllegalStateException.class, () -> blas.scale(2, none), "is closed");
  }

  @Test
  void aMissingCublasFailsAloneAndNamesTheCommand() throws Exception {
    assertMentions(
        new ChildJvm().flags("-Dcudajvm.toolkit=off").run(WithoutCublas.class),
        "cuBLAS was not found",
        "toolkit install --cublas",
        "[1.0]");
  }

  static final class WithoutCublas {
    public static void main(String[] args) {
      CudaDevice gpu = CudaDevice.get(0);
      try (CudaFloats one = CudaFloats.of(gpu, new float[] {1})) {
        System.out.println(
            assertThrows(CudaException.class, () -> CudaBlas.on(gpu).scale(2, one)).getMessage());
        System.out.println(Arrays.toString(one.toArray()));
      }
    }
  }
}
