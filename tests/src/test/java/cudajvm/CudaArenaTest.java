package cudajvm;

import static cudajvm.testing.Checks.assertFails;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertSame;

import cudajvm.testing.Checks;
import cudajvm.testing.DeviceTest;
import cudajvm.testing.OnBoth;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.LongFunction;
import org.junit.jupiter.api.Test;

@OnBoth
class CudaArenaTest extends DeviceTest {
  record Body(int id, CudaFloats table) {}

  private final CudaArena arena = keep(CudaArena.create(gpu));

  @Test
  void eachKindOfBufferHoldsItsValuesAndIsClosedWithTheArena() {
    List<String> before = openHandles();
    assertArrayEquals(new byte[] {1, -2}, arena.bytes(new byte[] {1, -2}).toArray());
    assertArrayEquals(new short[] {1, -2}, arena.shorts(new short[] {1, -2}).toArray());
    assertArrayEquals(new int[] {1, -2}, arena.ints(new int[] {1, -2}).toArray());
    assertArrayEquals(new long[] {1, -2}, arena.longs(new long[] {1, -2}).toArray());
    assertArrayEquals(new double[] {1, -2}, arena.doubles(new double[] {1, -2}).toArray());
    float[] floats = {1, -2};
    assertArrayEquals(floats, arena.floats(floats).toArray());
    assertArrayEquals(floats, arena.halves(floats).toArray());
    assertArrayEquals(floats, arena.bfloat16s(floats).toArray());
    Body[] bodies = {new Body(3, null)};
    assertArrayEquals(bodies, arena.records(bodies).toArray());
    arena.close();
    assertEquals(before, openHandles());
  }

  @Test
  void aBufferOfALengthHasZerosEvenWhereItsMemoryWasUsed() {
    List<LongFunction<CudaTypedBuffer<?, ?>>> makers =
        List.of(
            arena::bytes,
            arena::shorts,
            arena::ints,
            arena::longs,
            arena::floats,
            arena::doubles,
            arena::halves,
            arena::bfloat16s,
            length -> arena.records(Body.class, length));
    for (var maker : makers) {
      try (CudaTypedBuffer<?, ?> used = maker.apply(1001)) {
        used.asBytes().fillByte((byte) -1);
      }
      CudaTypedBuffer<?, ?> fresh = maker.apply(1001);
      assertArrayEquals(
          new byte[(int) (1001 * fresh.getElementType().getSize())], bytes(fresh.asBytes()));
      assertEquals(0, maker.apply(0).getLength());
    }
    assertNull(arena.records(Body.class, 1).get(0).table());
  }

  @Test
  void allIsClosedNewestFirstWhateverFails() {
    List<Integer> closed = new ArrayList<>();
    IOException checked = new IOException("on purpose");
    RuntimeException unchecked = new ArithmeticException("on purpose");
    arena.keep(() -> closed.add(1));
    arena.keep(
        () -> {
          throw unchecked;
        });
    arena.keep(
        () -> {
          throw checked;
        });
    arena.keep(() -> closed.add(2));
    Throwable thrown = assertFails(IllegalStateException.class, arena::close, "Could not close");
    assertSame(checked, thrown.getCause());
    assertArrayEquals(new Throwable[] {unchecked}, thrown.getSuppressed());
    arena.close();
    assertEquals(List.of(2, 1), closed);
  }

  @Test
  void aClosedArenaMakesNothingAndClosesWhatItIsGiven() {
    arena.close();
    assertFails(IllegalStateException.class, () -> arena.floats(1), "arena is closed");
    CudaStream stream = CudaStream.create(gpu);
    assertFails(IllegalStateException.class, () -> arena.keep(stream), "arena is closed");
    assertFails(IllegalStateException.class, () -> CudaArena.create(stream), "stream is closed");
  }

  @Test
  void whatIsKeptDuringACloseIsClosedOnce() throws Exception {
    for (int round = 0; round < 50; round++) {
      CudaArena shared = CudaArena.create(gpu);
      AtomicInteger open = new AtomicInteger();
      Checks.inParallel(
          4,
          index -> {
            for (int i = 0; i < 100; i++) {
              open.incrementAndGet();
              try {
                shared.keep(open::decrementAndGet);
              } catch (IllegalStateException closed) {
                break;
              }
            }
            shared.close();
            return null;
          });
      assertEquals(0, open.get());
    }
  }
}
