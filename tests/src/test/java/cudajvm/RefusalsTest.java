package cudajvm;

import static cudajvm.testing.Checks.assertFails;
import static org.junit.jupiter.api.Assertions.assertEquals;

import cudajvm.graph.CudaGraph;
import cudajvm.testing.ChildJvm;
import cudajvm.testing.DeviceTest;
import cudajvm.testing.FakeDriver;
import cudajvm.testing.OnBoth;
import cudajvm.testing.OnFakeDriver;
import cudajvm.texture.CudaArray;
import cudajvm.texture.CudaArrayDescriptor;
import cudajvm.texture.CudaCopy;
import cudajvm.texture.CudaCopyEnd;
import cudajvm.texture.CudaFormat;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;

/** A call that throws has changed nothing, and throws what its Javadoc says. */
class RefusalsTest extends DeviceTest {
  private record Cell(double value, CudaFloats next) {}

  @Test
  @OnBoth
  void aBadRecordFarIntoAnArrayLeavesTheBuffersStartAlone() {
    Cell[] cells = new Cell[3_000_000];
    Arrays.fill(cells, new Cell(1, null));
    CudaRecords<Cell> buffer = keep(CudaRecords.allocate(gpu, Cell.class, cells.length));
    buffer.copyFrom(new Cell[] {new Cell(7, null)});
    cells[cells.length - 1] = null;
    assertFails(NullPointerException.class, () -> buffer.copyFrom(cells), "Element 2999999");
    CudaFloats closed = CudaFloats.allocate(gpu, 1);
    closed.close();
    cells[cells.length - 1] = new Cell(1, closed);
    assertFails(IllegalStateException.class, () -> buffer.copyFrom(cells), "closed");
    assertEquals(new Cell(7, null), buffer.slice(0, 1).toArray()[0]);
  }

  @Test
  @OnBoth
  void ofLeavesNoNodeInACapture() {
    CudaGraph graph =
        keep(
            CudaGraph.capture(
                gpu,
                capture -> {
                  assertFails(
                      IllegalStateException.class,
                      () -> CudaFloats.of(gpu, new float[4]),
                      "cannot be captured");
                  assertFails(
                      IllegalStateException.class,
                      () -> CudaRecords.of(gpu, new Cell[] {new Cell(1, null)}),
                      "cannot be captured");
                }));
    assertEquals(List.of(), graph.getNodes());
  }

  @Test
  @OnBoth
  void aStridedCopyRefusesEndsThatShareAByte() {
    CudaFormat ints = CudaFormat.of(CudaFormat.Type.INT32, 1);
    CudaArray array = keep(CudaArray.allocate(gpu, CudaArrayDescriptor.of(ints, 8, 8)));
    CudaCopyEnd linear = CudaCopyEnd.of(allocate(256)).withFormat(ints).withPitch(8);
    CudaDim box = CudaDim.of(4, 4);
    for (CudaCopyEnd end : List.of(CudaCopyEnd.of(array), linear)) {
      assertFails(
          IllegalArgumentException.class, () -> CudaCopy.of(end, end.at(3, 3, 0), box), "overlap");
      assertFails(
          IllegalArgumentException.class,
          () -> CudaCopy.of(end.at(3, 0, 0), end.at(0, 3, 0), box),
          "overlap");
      assertEquals(box, CudaCopy.of(end, end.at(4, 1, 0), box).getExtent());
      assertEquals(box, CudaCopy.of(end.at(0, 4, 0), end, box).getExtent());
    }
  }

  static final class NoPool {
    public static void main(String[] args) {
      CudaDevice gpu = CudaDevice.get(0);
      CudaGraph.capture(
              gpu,
              capture -> {
                FakeDriver.fail("cuMemPoolCreate", 0, 801);
                assertEquals(
                    801,
                    assertFails(CudaException.class, () -> CudaFloats.allocate(gpu, 1)).getCode());
              })
          .close();
    }
  }

  static final class NoAddressesForPool {
    public static void main(String[] args) {
      CudaDevice gpu = CudaDevice.get(0);
      FakeDriver.fail("cuMemPoolCreate", 0, 2);
      try (CudaInts plain = CudaInts.of(gpu, new int[] {7})) {
        assertEquals(7, plain.get(0));
        assertEquals(0, FakeDriver.calls("cuMemAllocFromPoolAsync"));
      }
      CudaInts.allocate(gpu, 1).close();
      assertEquals(1, FakeDriver.calls("cuMemAllocFromPoolAsync"));
    }
  }

  @Test
  @OnFakeDriver
  void plainMemoryServesUntilThePoolCanBeMade() throws Exception {
    assertEquals("", new ChildJvm().run(NoAddressesForPool.class));
  }

  @Test
  @OnFakeDriver
  void aPoolThatCannotBeMadeInACaptureThrowsCudasError() throws Exception {
    assertEquals("", new ChildJvm().run(NoPool.class));
  }
}
