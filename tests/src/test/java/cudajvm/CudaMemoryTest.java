package cudajvm;

import static cudajvm.testing.Checks.assertFails;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import cudajvm.testing.DeviceTest;
import cudajvm.testing.OnBoth;
import java.nio.ByteBuffer;
import java.nio.IntBuffer;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;

@OnBoth
class CudaMemoryTest extends DeviceTest {
  @Test
  void theDeviceIsLittleEndianForEveryType() {
    assertHolds("0100", CudaBuffer.of(gpu, new boolean[] {true, false}));
    assertHolds("01ff", CudaBuffer.of(gpu, new byte[] {1, -1}));
    assertHolds("3412", CudaBuffer.of(gpu, new char[] {0x1234}));
    assertHolds("feff", CudaBuffer.of(gpu, new short[] {-2}));
    assertHolds("04030201", CudaBuffer.of(gpu, new int[] {0x01020304}));
    assertHolds("0100000000010000", CudaBuffer.of(gpu, new long[] {(1L << 40) + 1}));
    assertHolds("0000803f", CudaBuffer.of(gpu, new float[] {1}));
    assertHolds("000000000000f03f", CudaBuffer.of(gpu, new double[] {1}));
  }

  private void assertHolds(String hex, CudaBuffer buffer) {
    assertEquals(hex, HexFormat.of().formatHex(bytes(keep(buffer))));
  }

  @Test
  void anyByteButZeroIsTrue() {
    boolean[] flags = new boolean[3];
    keep(CudaBuffer.of(gpu, new byte[] {0, 2, -128})).copyTo(flags);
    assertArrayEquals(new boolean[] {false, true, true}, flags);
  }

  @Test
  void slicesNestAndShareTheBytes() {
    CudaBuffer buffer = keep(CudaBuffer.of(gpu, new int[] {0, 1, 2, 3, 4}));
    CudaMemory inner = buffer.slice(4).slice(4, 12);
    inner.copyFrom(new int[] {7, 8, 9}, 1, 3);
    assertEquals(buffer.getAddress() + 8, inner.getAddress());
    assertArrayEquals(new int[] {0, 1, 8, 9, 4}, ints(buffer));
    assertFails(
        IndexOutOfBoundsException.class,
        () -> inner.copyFrom(new int[3]),
        "12 bytes do not fit in 8");
    assertFails(IndexOutOfBoundsException.class, () -> inner.copyTo(IntBuffer.allocate(3)));
    assertFails(
        IndexOutOfBoundsException.class, () -> inner.copyFrom(ByteBuffer.allocateDirect(9)));
  }

  @Test
  void aRangeIsAcceptedExactlyWhenItLiesInside() {
    long[] edges = {
      Long.MIN_VALUE, Integer.MIN_VALUE, -1, 0, 1, 7, 8, 9, Integer.MAX_VALUE, Long.MAX_VALUE
    };
    CudaBuffer buffer = allocate(8);
    for (long from : edges) {
      for (long to : edges) {
        if (0 <= from && from <= to && to <= 8) {
          assertEquals(to - from, buffer.slice(from, to).getSize());
          buffer.copyTo(new byte[8], (int) from, (int) to);
        } else {
          assertFails(IndexOutOfBoundsException.class, () -> buffer.slice(from, to));
          if (from == (int) from && to == (int) to) {
            assertFails(
                IndexOutOfBoundsException.class,
                () -> buffer.copyTo(new byte[8], (int) from, (int) to));
          }
        }
      }
    }
  }

  @Test
  void anEmptyBufferIsUsable() {
    CudaBuffer empty = keep(CudaBuffer.of(gpu, new float[0]));
    empty.fillLong(1);
    empty.copyFrom(empty);
    empty.copyTo(ByteBuffer.allocateDirect(0));
    empty.copyTo(ByteBuffer.allocateDirect(0).asIntBuffer());
    assertArrayEquals(new int[0], ints(empty.slice(0)));
  }

  @Test
  void fillsCoverTheMemoryAndNoMore() {
    assertFills("07", memory -> memory.fillByte((byte) 7));
    assertFills("3412", memory -> memory.fillChar((char) 0x1234));
    assertFills("feff", memory -> memory.fillShort((short) -2));
    assertFills("04030201", memory -> memory.fillInt(0x01020304));
    assertFills("000080bf", memory -> memory.fillFloat(-1));
    assertFills("0807060504030201", memory -> memory.fillLong(0x0102030405060708L));
    assertFills("ffffffffffffffff", memory -> memory.fillLong(-1));
    assertFills("000000000000f03f", memory -> memory.fillDouble(1));
    assertFails(IllegalArgumentException.class, () -> allocate(6).fillInt(0), "4 bytes");
    assertFails(IllegalArgumentException.class, () -> allocate(12).slice(4).fillLong(0), "aligned");
  }

  private void assertFills(String element, Consumer<CudaMemory> fill) {
    CudaBuffer buffer = keep(CudaBuffer.of(gpu, new byte[40]));
    fill.accept(buffer.slice(8, 32));
    assertHolds("00".repeat(8) + element.repeat(48 / element.length()) + "00".repeat(8), buffer);
  }

  @Test
  void aLongFillHasNoLimitOnItsRows() {
    CudaBuffer buffer = allocate(8 * 3_000_001);
    buffer.fillLong(0x1_0000_0002L);
    assertArrayEquals(
        new long[] {0x1_0000_0002L}, Arrays.stream(longs(buffer)).distinct().toArray());
  }

  @Test
  void deviceCopiesTakeTheWholeSourceAndRefuseOverlap() {
    CudaBuffer buffer = keep(CudaBuffer.of(gpu, new int[] {0, 1, 2, 3}));
    buffer.copyFrom(buffer.slice(8));
    assertArrayEquals(new int[] {2, 3, 2, 3}, ints(buffer));
    assertFails(IllegalArgumentException.class, () -> buffer.copyFrom(buffer.slice(4)), "overlap");
    assertFails(
        IllegalArgumentException.class,
        () -> buffer.slice(4).copyFrom(buffer.slice(0, 8)),
        "overlap");
    assertFails(IndexOutOfBoundsException.class, () -> allocate(4).copyFrom(buffer));
  }

  @Test
  void runningOutOfMemoryIsRecoverable() {
    assertEquals(
        2,
        assertFails(
                CudaException.class,
                () -> allocate(1L << 50),
                "allocate 1125899906842624 bytes on device 0",
                "CUDA_ERROR_OUT_OF_MEMORY")
            .getCode());
    assertFails(IllegalArgumentException.class, () -> allocate(-1), "-1 bytes");
    assertEquals(4, allocate(4).getSize());
  }

  @Test
  void markersSurviveEitherSideOf2And4Gib() {
    CudaBuffer buffer = allocate(5L << 30);
    long[] places = {0, (1L << 31) - 8, 1L << 31, (1L << 32) - 8, 1L << 32, (5L << 30) - 8};
    for (long place : places) {
      buffer.slice(place).copyFrom(new long[] {~place});
    }
    for (long place : places) {
      assertArrayEquals(new long[] {~place}, longs(buffer.slice(place, place + 8)));
    }
  }

  @Test
  @OnBoth
  void aCopyThatDoesNotFitNamesBothEndsAndTheirSizes() {
    CudaBuffer small = allocate(64);
    CudaBuffer big = allocate(128);
    assertFails(
        IndexOutOfBoundsException.class,
        () -> small.copyTo(big),
        "target has 128 bytes",
        "source's 64");
    assertFails(
        IndexOutOfBoundsException.class,
        () -> small.copyFrom(big),
        "source has 128 bytes",
        "target's 64");
  }
}
