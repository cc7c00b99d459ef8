package cudajvm.graph;

import static cudajvm.testing.Checks.assertFails;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import cudajvm.CudaDoubles;
import cudajvm.CudaLongs;
import cudajvm.CudaMemory;
import cudajvm.testing.OnGpu;
import org.junit.jupiter.api.Test;

/** A graph's allocations seen from outside it, and fills of 8 bytes. */
@OnGpu
class CudaGraphMemoryTest extends GraphTest {
  private static final long SIZE = 256 << 20;

  @Test
  void anAllocationIsFreedOutsideAfterItsUseAndThenTrimmed() {
    CudaGraphMemory memory = CudaGraphMemory.of(gpu);
    var allocation = graph.addAllocation(SIZE);
    graph.add(putLater(allocation.getOperation().getMemory(), 5, 30), allocation);
    CudaExecutableGraph executable = keep(graph.instantiate());
    memory.trim();
    memory.resetPeaks();
    for (int round = 0; round < 2; round++) {
      executable.launch(stream);
      CudaMemory result = executable.getMemory(allocation).slice(0, 4).on(stream);
      assertTrue(memory.getUsedBytes() >= SIZE && memory.getReservedBytes() >= SIZE);
      cell.on(stream).queueCopyFrom(result);
      executable.free(allocation);
      executable.free(allocation);
      assertEquals(5, take());
      assertFails(IllegalStateException.class, () -> result.fillInt(0), "closed");
      assertFails(IllegalStateException.class, () -> executable.getMemory(allocation), "freed");
    }
    memory.trim();
    assertTrue(memory.getReservedBytes() < SIZE && memory.getUsedBytes() < SIZE);
    assertTrue(memory.getPeakReservedBytes() >= SIZE && memory.getPeakUsedBytes() >= SIZE);
    memory.resetPeaks();
    assertTrue(memory.getPeakReservedBytes() < SIZE);
  }

  @Test
  void aFillOfEightBytesRunsAndCanBeChanged() {
    CudaLongs longs = keep(CudaLongs.of(gpu, new long[5]));
    CudaDoubles doubles = keep(CudaDoubles.of(gpu, new double[2]));
    var node = graph.add(CudaOperation.fill(longs.slice(1, 4), 0x1_0000_0002L));
    graph.add(CudaOperation.fill(doubles, Math.PI));
    CudaExecutableGraph executable = keep(graph.instantiate());
    run(executable);
    executable.set(node, CudaOperation.fill(longs.slice(0, 3), -7));
    run(executable);
    assertArrayEquals(new long[] {-7, -7, -7, 0x1_0000_0002L, 0}, longs.toArray());
    assertArrayEquals(new double[] {Math.PI, Math.PI}, doubles.toArray());
    assertFails(IllegalArgumentException.class, () -> CudaOperation.fillLong(cell, 1), "8");
  }
}
