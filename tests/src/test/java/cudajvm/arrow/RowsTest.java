package cudajvm.arrow;

import static cudajvm.testing.Checks.assertFails;
import static org.junit.jupiter.api.Assertions.assertEquals;

import cudajvm.CudaArena;
import cudajvm.CudaDevice;
import cudajvm.CudaStream;
import cudajvm.compute.CudaCompute;
import cudajvm.testing.OnGpu;
import cudajvm.testing.Replay;
import java.util.stream.IntStream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.BitVector;
import org.apache.arrow.vector.Float8Vector;
import org.apache.arrow.vector.IntVector;
import org.apache.arrow.vector.types.Types.MinorType;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Columns in Java on the GPU. */
@OnGpu
class RowsTest {
  private final CudaDevice gpu = CudaDevice.get(0);
  @AutoClose private final CudaArena arena = CudaArena.create(gpu);
  private final BufferAllocator allocator = arena.keep(new RootAllocator());

  @Test
  void javaOnTheGpuReadsAndWritesRows() {
    int length = 50_001;
    Float8Vector prices =
        (Float8Vector)
            arena.keep(
                Vectors.random(allocator, Vectors.fieldOf("price", MinorType.FLOAT8), length));
    IntVector counts =
        (IntVector)
            arena.keep(Vectors.random(allocator, Vectors.fieldOf("count", MinorType.INT), length));
    CudaStream stream = arena.keep(CudaStream.createNonBlocking(gpu));
    CudaColumn price = arena.keep(CudaColumn.of(stream, prices));
    CudaColumn count = arena.keep(CudaColumn.of(stream, counts));
    CudaColumn total =
        arena.keep(CudaColumn.allocate(stream, Vectors.fieldOf("total", MinorType.FLOAT8), length));
    CudaColumn isOdd =
        arena.keep(CudaColumn.allocate(stream, Vectors.fieldOf("odd", MinorType.BIT), length));
    Runnable work =
        () ->
            CudaCompute.on(stream)
                .forEach(
                    length,
                    i -> {
                      if (!price.isNull(i) && !count.isNull(i)) {
                        total.set(i, price.getDouble(i) * count.getInt(i));
                        isOdd.set(i, count.getInt(i) % 2 != 0);
                      }
                    });
    Float8Vector totals = arena.keep(new Float8Vector("total", allocator));
    Runnable check =
        () -> {
          total.copyTo(totals);
          BitVector odd = (BitVector) arena.keep(isOdd.toVector(allocator));
          for (int i = 0; i < length; i++) {
            boolean isNull = prices.isNull(i) || counts.isNull(i);
            assertEquals(isNull ? null : prices.get(i) * counts.get(i), totals.getObject(i));
            assertEquals(isNull ? null : counts.get(i) % 2 != 0, odd.getObject(i));
          }
        };
    Replay.directlyAndFromGraph(
        stream, () -> CudaCompute.on(stream).forEach(length, total::setNull), work, check);

    int firstNull = IntStream.range(0, length).filter(counts::isNull).findFirst().orElseThrow();
    assertFails(
        NullPointerException.class,
        () -> CudaCompute.on(gpu).range(length).map(count::getInt).sum(),
        "\"count\" of Int(32, true) is null in row " + firstNull);
  }
}
