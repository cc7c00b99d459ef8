package cudajvm;

import static cudajvm.testing.Checks.assertFails;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;

class CudaStructTest {
  private static String hex(CudaStruct struct) {
    return HexFormat.of().formatHex(struct.toByteArray());
  }

  @Test
  void fieldsAreAlignedAndTheEndIsPadded() {
    assertEquals(
        "01" + "00".repeat(7) + "000000000000f03f" + "02000000030000000400000000000000",
        hex(CudaStruct.of((byte) 1, 1.0, new int[] {2, 3, 4})));
    assertEquals("ff00feff4100" + "0100", hex(CudaStruct.of((byte) -1, (short) -2, 'A', true)));
    assertEquals("07000000" + "00".repeat(12), hex(CudaStruct.of(7, null)));
  }

  @Test
  void aNestedStructKeepsItsOwnPadding() {
    CudaStruct inner = CudaStruct.of((short) 2, (byte) 3);
    assertEquals(
        "0100" + "02000300" + "02000300" + "0400",
        hex(CudaStruct.of((byte) 1, new CudaStruct[] {inner, inner}, (byte) 4)));
  }

  @Test
  void vectorsAreAlignedAsInVectorTypesH() {
    assertLayout(2, 2, CudaStruct.vector((byte) 1, (byte) 2));
    assertLayout(8, 8, CudaStruct.vector(1, 2));
    assertLayout(12, 4, CudaStruct.vector(1f, 2f, 3f));
    assertLayout(16, 16, CudaStruct.vector(1f, 2f, 3f, 4f));
    assertLayout(32, 16, CudaStruct.vector(1d, 2d, 3d, 4d));
    assertLayout(32, 16, CudaStruct.of((byte) 1, CudaStruct.vector(1L, 2L)));
    assertLayout(64, 64, CudaStruct.of(1).alignedTo(64));
    assertLayout(8, 8, CudaStruct.of(1L).alignedTo(2));
  }

  private static void assertLayout(int size, int alignment, CudaStruct struct) {
    assertEquals(List.of(size, alignment), List.of(struct.getSize(), struct.getAlignment()));
  }

  @Test
  void everyFieldLiesAtTheNextMultipleOfItsSize() {
    Random random = new Random(2);
    for (int round = 0; round < 500; round++) {
      Object[] fields = new Object[1 + random.nextInt(60)];
      ByteBuffer expected = ByteBuffer.allocate(1024).order(ByteOrder.LITTLE_ENDIAN);
      int widest = 1;
      for (int i = 0; i < fields.length; i++) {
        int size = 1 << random.nextInt(4);
        long bits = random.nextLong();
        fields[i] = Map.of(1, (byte) bits, 2, (short) bits, 4, (int) bits, 8, bits).get(size);
        int offset = (expected.position() + size - 1) & -size;
        expected.putLong(offset, bits & (-1L >>> (64 - 8 * size))).position(offset + size);
        widest = Math.max(widest, size);
      }
      int size = (expected.position() + widest - 1) & -widest;
      assertArrayEquals(Arrays.copyOf(expected.array(), size), CudaStruct.of(fields).toByteArray());
    }
  }

  @Test
  void whatCannotBeAStructIsRefused() {
    assertFails(IllegalArgumentException.class, CudaStruct::of, "at least one field");
    assertFails(IllegalArgumentException.class, () -> CudaStruct.of(1, "two"), "String");
    assertFails(IllegalArgumentException.class, () -> CudaStruct.of(new int[8192]), "32764");
    assertFails(IllegalArgumentException.class, () -> CudaStruct.vector(1, 2f), "one type");
    assertFails(
        IllegalArgumentException.class, () -> CudaStruct.of(1).alignedTo(12), "power of two");
    assertFails(IllegalArgumentException.class, () -> CudaStruct.of(1).alignedTo(1 << 30), "32764");
  }
}
