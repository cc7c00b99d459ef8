package cudajvm.texture;

import static cudajvm.testing.Checks.assertFails;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;

import cudajvm.CudaBuffer;
import cudajvm.CudaDeviceAttribute;
import cudajvm.CudaDim;
import cudajvm.CudaStream;
import cudajvm.testing.DeviceTest;
import cudajvm.testing.Foreign;
import cudajvm.testing.OnGpu;
import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.IntBuffer;
import java.nio.ReadOnlyBufferException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

@OnGpu
class CudaArrayTest extends DeviceTest {
  private static final CudaFormat INT = CudaFormat.of(CudaFormat.Type.INT32, 1);

  private CudaArray array(CudaArrayDescriptor descriptor) {
    return keep(CudaArray.allocate(gpu, descriptor));
  }

  private static int[] contents(CudaArray array) {
    int[] values = new int[(int) array.getElementCount()];
    array.copyTo(values);
    return values;
  }

  @ParameterizedTest
  @EnumSource(CudaFormat.Type.class)
  void everyFormatAndShapeMakesTheRoundTripAtOddSizes(CudaFormat.Type type) throws Exception {
    Class<?> carrier =
        type == CudaFormat.Type.FLOAT
            ? float.class
            : Map.of(1, byte.class, 2, short.class, 4, int.class)
                .get(CudaFormat.of(type, 1).elementSize());
    for (int channels : new int[] {1, 2, 4}) {
      CudaFormat format = CudaFormat.of(type, channels);
      CudaArrayDescriptor row = CudaArrayDescriptor.of(format, 37);
      CudaArrayDescriptor image = CudaArrayDescriptor.of(format, 37, 11);
      CudaArrayDescriptor cube = CudaArrayDescriptor.cubemap(format, 7);
      for (CudaArrayDescriptor shape :
          List.of(
              row,
              image,
              CudaArrayDescriptor.of(format, 13, 7, 5),
              row.withLayers(3),
              image.withLayers(3).withSurfaceAccess(true),
              cube,
              cube.withLayers(3))) {
        CudaArray array = array(shape);
        assertEquals(shape, array.getDescriptor());
        byte[] sent = new byte[(int) array.getSize()];
        new Random(channels).nextBytes(sent);
        array.copyFrom(sent);
        Object typed = Array.newInstance(carrier, (int) array.getElementCount() * channels);
        CudaArray.class.getMethod("copyTo", carrier.arrayType()).invoke(array, typed);
        CudaArray second = array(shape);
        CudaArray.class.getMethod("copyFrom", carrier.arrayType()).invoke(second, typed);
        CudaArray third = array(shape);
        third.copyFrom(second);
        CudaBuffer linear = allocate(sent.length);
        third.copyTo(linear);
        assertArrayEquals(sent, bytes(linear), shape.toString());
      }
    }
  }

  @Test
  void aBoxGoesThroughEveryKindOfEndAndTouchesNothingElse() {
    int[] volume = IntStream.range(1, 1 + 7 * 6 * 5).toArray();
    int[] expected = new int[9 * 8 * 4];
    for (int i = 0; i < 3 * 2 * 2; i++) {
      int x = i % 3;
      int y = i / 3 % 2;
      int z = i / 6;
      expected[((z + 1) * 8 + y + 5) * 9 + x + 4] = volume[((z + 3) * 6 + y + 2) * 7 + x + 1];
    }
    CudaDim box = CudaDim.of(3, 2, 2);
    CudaArray array = array(CudaArrayDescriptor.of(INT, 5, 5, 5));
    CudaPitchedBuffer pitched = keep(CudaPitchedBuffer.allocate(gpu, INT, CudaDim.of(6, 3, 3)));
    List<CudaCopyEnd> sources =
        List.of(
            CudaCopyEnd.of(volume),
            CudaCopyEnd.of(keep(CudaBuffer.of(gpu, volume))),
            CudaCopyEnd.of(Foreign.memory(1000).asIntBuffer().put(-1).put(volume).position(1)),
            CudaCopyEnd.of(ByteBuffer.allocateDirect(840).asIntBuffer().put(0, volume)));
    for (CudaCopyEnd source : sources) {
      for (IntBuffer target :
          List.of(
              IntBuffer.allocate(expected.length),
              Foreign.memory(4 * expected.length).asIntBuffer())) {
        array.copyFrom(new int[125]);
        CudaCopy.of(source.withPitch(7, 6).at(1, 2, 3), CudaCopyEnd.of(array).at(2, 1, 3), box)
            .run();
        CudaCopy.of(CudaCopyEnd.of(array).at(2, 1, 3), CudaCopyEnd.of(pitched).at(3, 1, 1), box)
            .run();
        CudaCopy.of(
                CudaCopyEnd.of(pitched).at(3, 1, 1),
                CudaCopyEnd.of(target).withPitch(9, 8).at(4, 5, 1))
            .run();
        assertEquals(IntBuffer.wrap(expected), target);
        assertEquals(12, Arrays.stream(contents(array)).filter(it -> it != 0).count());
      }
    }
  }

  @Test
  void heapDataLargerThanTheStagingMemoryIsCutAlongEachAxis() {
    for (CudaDim size :
        List.of(CudaDim.of(1_200_001, 2), CudaDim.of(1501, 1703), CudaDim.of(101, 103, 307))) {
      int[] sent = IntStream.range(0, size.x() * size.y() * size.z()).toArray();
      CudaPitchedBuffer pitched = keep(CudaPitchedBuffer.allocate(gpu, INT, size));
      assertEquals(0, pitched.getPitchBytes() % 512);
      CudaCopy.of(CudaCopyEnd.of(sent), CudaCopyEnd.of(pitched)).run();
      CudaBuffer packed = allocate(4L * sent.length);
      CudaCopy.of(CudaCopyEnd.of(pitched), CudaCopyEnd.of(packed)).run();
      assertArrayEquals(sent, ints(packed));
      int[] back = new int[sent.length];
      CudaCopy.of(CudaCopyEnd.of(packed).withFormat(INT), CudaCopyEnd.of(back), size).run();
      assertArrayEquals(sent, back);
    }
  }

  @Test
  void deviceAndPinnedEndsAreQueuedBehindAStreamsWork() {
    CudaStream stream = keep(CudaStream.createNonBlocking(gpu));
    CudaBuffer buffer = keep(CudaBuffer.of(gpu, new int[] {1, 2}));
    CudaCopyEnd array = CudaCopyEnd.of(array(CudaArrayDescriptor.of(INT, 1, 2)));
    long address = Foreign.get("cuMemHostAlloc", Foreign.OUT, 8, 0);
    IntBuffer pinned = Foreign.view(address, 8).order(ByteOrder.LITTLE_ENDIAN).asIntBuffer();
    kernel("putLater").launch(ONE.on(stream), buffer, 9, 500);
    CudaCopy.of(CudaCopyEnd.of(buffer), array).queue(stream);
    CudaCopy.of(array, CudaCopyEnd.of(pinned)).queue(stream);
    assertFalse(stream.isDone());
    int[] heap = new int[2];
    CudaCopy.of(array, CudaCopyEnd.of(heap)).run(stream);
    assertArrayEquals(new int[] {9, 2}, heap);
    assertEquals(IntBuffer.wrap(heap), pinned);
    Foreign.call("cuMemFreeHost", address);
    assertFails(
        IllegalArgumentException.class,
        () -> CudaCopy.of(array, CudaCopyEnd.of(heap)).queue(stream),
        "pinned");
    assertFails(
        IllegalArgumentException.class,
        () -> CudaCopy.of(array, CudaCopyEnd.of(Foreign.memory(8))).queue(stream),
        "pinned");
  }

  @Test
  void badCopiesAreNamed() {
    CudaArray array = array(CudaArrayDescriptor.of(INT, 4, 3));
    CudaCopyEnd end = CudaCopyEnd.of(array);
    assertFails(
        IllegalArgumentException.class, () -> array.copyFrom(new float[12]), "float", "INT32");
    assertFails(
        IndexOutOfBoundsException.class,
        () -> array.copyFrom(new int[11]),
        "takes 12 values",
        "source has 11");
    assertFails(IndexOutOfBoundsException.class, () -> array.copyTo(new int[13]), "target has 13");
    assertFails(
        IndexOutOfBoundsException.class,
        () -> CudaCopy.of(CudaCopyEnd.of(new int[4]), end.at(3, 0, 0), CudaDim.of(2, 2)),
        "at (3, 0, 0)",
        "outside the target of 4 x 3");
    assertFails(
        IndexOutOfBoundsException.class,
        () -> CudaCopy.of(CudaCopyEnd.of(new int[99]).withPitch(3), end),
        "pitch of 3");
    assertFails(
        IllegalArgumentException.class,
        () ->
            array.copyFrom(
                array(CudaArrayDescriptor.of(CudaFormat.of(CudaFormat.Type.FLOAT, 1), 1))),
        "FLOAT",
        "INT32");
    assertThrows(
        ReadOnlyBufferException.class, () -> array.copyTo(Foreign.memory(48).asReadOnlyBuffer()));
    array.close();
    assertFails(IllegalStateException.class, () -> contents(array), "array is closed");
  }

  @Test
  void eachLimitIsStatedAndIsExact() {
    CudaFormat small = CudaFormat.of(CudaFormat.Type.UINT8, 1);
    Map<CudaDeviceAttribute, IntFunction<CudaArrayDescriptor>> shapes =
        Map.of(
            CudaDeviceAttribute.MAXIMUM_TEXTURE1D_WIDTH, n -> CudaArrayDescriptor.of(small, n),
            CudaDeviceAttribute.MAXIMUM_TEXTURE2D_HEIGHT, n -> CudaArrayDescriptor.of(small, 1, n),
            CudaDeviceAttribute.MAXIMUM_TEXTURE3D_WIDTH,
                n -> CudaArrayDescriptor.of(small, n, 1, 1),
            CudaDeviceAttribute.MAXIMUM_TEXTURE2D_LAYERED_LAYERS,
                n -> CudaArrayDescriptor.of(small, 1, 1).withLayers(n),
            CudaDeviceAttribute.MAXIMUM_SURFACE1D_WIDTH,
                n -> CudaArrayDescriptor.of(small, n).withSurfaceAccess(true));
    shapes.forEach(
        (attribute, shape) -> {
          int limit = gpu.getAttribute(attribute);
          assertEquals(shape.apply(limit), array(shape.apply(limit)).getDescriptor());
          assertFails(
              IllegalArgumentException.class,
              () -> array(shape.apply(limit + 1)),
              "limit of " + limit);
        });
    int cubes = gpu.getAttribute(CudaDeviceAttribute.MAXIMUM_TEXTURECUBEMAP_LAYERED_LAYERS) / 6;
    assertEquals(
        cubes,
        array(CudaArrayDescriptor.cubemap(small, 1).withLayers(cubes)).getDescriptor().getLayers());
    assertFails(
        IllegalArgumentException.class,
        () -> array(CudaArrayDescriptor.cubemap(small, 1).withLayers(cubes + 1)),
        "faces");
  }

  @Test
  void levelsAndWrappedArraysAreViews() {
    CudaArrayDescriptor shape = CudaArrayDescriptor.of(INT, 9, 5);
    assertFails(
        IllegalArgumentException.class,
        () -> CudaMipmappedArray.allocate(gpu, shape, 5),
        "1 to 4 levels");
    CudaMipmappedArray mipmap = keep(CudaMipmappedArray.allocate(gpu, shape, 4));
    CudaArray level = mipmap.getLevel(2);
    assertEquals(CudaDim.of(2, 1), level.getExtent());
    try (CudaArray wrapped = CudaArray.wrap(gpu, level.getRawHandle())) {
      wrapped.copyFrom(new int[] {3, 4});
    }
    level.close();
    assertArrayEquals(new int[] {3, 4}, contents(level));
    assertThrows(IndexOutOfBoundsException.class, () -> mipmap.getLevel(4));
    mipmap.close();
    assertFails(IllegalStateException.class, () -> contents(level));
  }
}
