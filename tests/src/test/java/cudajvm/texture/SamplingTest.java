package cudajvm.texture;

import static cudajvm.testing.Checks.assertFails;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import cudajvm.CudaBuffer;
import cudajvm.CudaDim;
import cudajvm.CudaFunction;
import cudajvm.CudaGrid;
import cudajvm.CudaModule;
import cudajvm.CudaStream;
import cudajvm.compile.CudaProgram;
import cudajvm.testing.DeviceTest;
import cudajvm.testing.Foreign;
import cudajvm.testing.Kernels;
import cudajvm.testing.OnBoth;
import cudajvm.testing.OnGpu;
import cudajvm.texture.CudaSampler.AddressMode;
import cudajvm.texture.CudaSampler.Filter;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What kernels read and write, beside a reference on the CPU. */
@OnGpu
class SamplingTest extends DeviceTest {
  private static final CudaFormat FLOAT = CudaFormat.of(CudaFormat.Type.FLOAT, 1);
  private static final CudaSampler PLAIN = CudaSampler.defaults();
  private static final CudaSampler AS_FLOAT =
      PLAIN.withReadMode(CudaSampler.ReadMode.NORMALIZED_FLOAT);
  private static final float BORDER = 0.75f;

  /**
   * Evaluates an expression of the texture t at each point p, whose three coordinates follow on.
   */
  private float[] sample(String expression, CudaTexture texture, float... points) {
    String source =
        "extern \"C\" __global__ void k(float* out, cudaTextureObject_t t, const float3* points) {"
            + " float3 p = points[blockIdx.x]; out[blockIdx.x] = "
            + expression
            + "; }";
    float[] seen = new float[points.length / 3];
    CudaBuffer out = allocate(4L * seen.length);
    keep(CudaProgram.of(source).load(gpu))
        .getFunction("k")
        .launch(CudaGrid.of(seen.length, 1), out, keep(texture), keep(CudaBuffer.of(gpu, points)));
    out.copyTo(seen);
    return seen;
  }

  private CudaArray filled(CudaArrayDescriptor shape, float... values) {
    CudaArray array = keep(CudaArray.allocate(gpu, shape));
    array.copyFrom(values);
    return array;
  }

  /** The element that an index stands for, or -1 for the border. */
  private static int address(AddressMode mode, int index, int size) {
    int folded = Math.floorMod(index, 2 * size);
    return switch (mode) {
      case WRAP -> Math.floorMod(index, size);
      case CLAMP -> Math.max(0, Math.min(size - 1, index));
      case MIRROR -> folded < size ? folded : 2 * size - 1 - folded;
      case BORDER -> index < 0 || index >= size ? -1 : index;
    };
  }

  private static double reference(
      float[] values, int[] size, AddressMode[] modes, Filter filter, double[] at) {
    double sum = 0;
    for (int corner = 0; corner < 1 << size.length; corner++) {
      double weight = 1;
      int index = 0;
      boolean outside = false;
      for (int axis = size.length - 1; axis >= 0; axis--) {
        double position = filter == Filter.LINEAR ? at[axis] - 0.5 : Math.floor(at[axis]);
        int cell = (int) Math.floor(position) + (corner >> axis & 1);
        weight *= 1 - Math.abs(position - cell);
        int found = address(modes[axis], cell, size[axis]);
        outside |= found < 0;
        index = index * size[axis] + found;
      }
      sum += weight * (outside ? BORDER : values[index]);
    }
    return sum;
  }

  @ParameterizedTest
  @EnumSource(AddressMode.class)
  void eachAddressModeAndFilterAgreesWithTheCpuInEachDimension(AddressMode mode) {
    Random random = new Random(mode.ordinal());
    List<CudaArrayDescriptor> shapes =
        List.of(
            CudaArrayDescriptor.of(FLOAT, 7),
            CudaArrayDescriptor.of(FLOAT, 7, 5),
            CudaArrayDescriptor.of(FLOAT, 7, 5, 3));
    List<String> calls =
        List.of(
            "tex1D<float>(t, p.x)", "tex2D<float>(t, p.x, p.y)", "tex3D<float>(t, p.x, p.y, p.z)");
    for (int dimensions = 1; dimensions <= 3; dimensions++) {
      int[] size = Arrays.copyOf(new int[] {7, 5, 3}, dimensions);
      float[] values = new float[Arrays.stream(size).reduce(1, (a, b) -> a * b)];
      for (int i = 0; i < values.length; i++) {
        values[i] = random.nextFloat();
      }
      CudaArray array = filled(shapes.get(dimensions - 1), values);
      for (Filter filter : Filter.values()) {
        for (boolean normalized :
            List.of(true, mode == AddressMode.WRAP || mode == AddressMode.MIRROR)) {
          // The second axis has a mode of its own.
          AddressMode[] modes = {
            mode,
            dimensions > 1 && normalized ? AddressMode.values()[(mode.ordinal() + 1) % 4] : mode,
            mode
          };
          CudaSampler sampler =
              PLAIN
                  .withAddressModes(modes[0], modes[1], modes[2])
                  .withFilter(filter)
                  .withNormalizedCoordinates(normalized)
                  .withBorderColor(BORDER, 0, 0, 0);
          double[][] at = new double[300][dimensions];
          float[] points = new float[3 * at.length];
          for (int i = 0; i < at.length; i++) {
            for (int axis = 0; axis < dimensions; axis++) {
              at[i][axis] =
                  random.nextInt(-size[axis], 2 * size[axis]) + random.nextDouble(0.02, 0.98);
              points[3 * i + axis] = (float) (at[i][axis] / (normalized ? size[axis] : 1));
            }
          }
          float[] seen = sample(calls.get(dimensions - 1), CudaTexture.of(array, sampler), points);
          for (int i = 0; i < at.length; i++) {
            double tolerance = filter == Filter.LINEAR ? dimensions / 256.0 + 1e-3 : 0;
            assertEquals(
                reference(values, size, modes, filter, at[i]),
                seen[i],
                tolerance,
                filter + " at " + Arrays.toString(at[i]) + " " + normalized);
          }
        }
      }
    }
  }

  @Test
  void layersAndFacesAreChosenAndNotBlended() {
    CudaSampler linear = PLAIN.withFilter(Filter.LINEAR);
    CudaArray rows = filled(CudaArrayDescriptor.of(FLOAT, 2).withLayers(2), 0, 2, 10, 12);
    assertArrayEquals(
        new float[] {1, 11},
        sample(
            "tex1DLayered<float>(t, p.x, (int) p.z)",
            CudaTexture.of(rows, linear),
            1,
            0,
            0,
            1,
            0,
            1));
    CudaArray images = filled(CudaArrayDescriptor.of(FLOAT, 1, 2).withLayers(2), 0, 2, 10, 12);
    assertArrayEquals(
        new float[] {1, 11},
        sample(
            "tex2DLayered<float>(t, p.x, p.y, (int) p.z)",
            CudaTexture.of(images, linear),
            0.5f,
            1,
            0,
            0.5f,
            1,
            1));
    float[] directions = {1, 0, 0, -1, 0, 0, 0, 1, 0, 0, -1, 0, 0, 0, 1, 0, 0, -1};
    CudaSampler normalized = PLAIN.withNormalizedCoordinates(true);
    CudaArray cube = filled(CudaArrayDescriptor.cubemap(FLOAT, 1), 1, 2, 3, 4, 5, 6);
    assertArrayEquals(
        new float[] {1, 2, 3, 4, 5, 6},
        sample(
            "texCubemap<float>(t, p.x, p.y, p.z)", CudaTexture.of(cube, normalized), directions));
    CudaArray cubes =
        filled(
            CudaArrayDescriptor.cubemap(FLOAT, 1).withLayers(2),
            1,
            2,
            3,
            4,
            5,
            6,
            7,
            8,
            9,
            10,
            11,
            12);
    assertArrayEquals(
        new float[] {7, 8, 9, 10, 11, 12},
        sample(
            "texCubemapLayered<float>(t, p.x, p.y, p.z, 1)",
            CudaTexture.of(cubes, normalized),
            directions));
  }

  @Test
  void mipmapLevelsAreChosenOrBlended() {
    CudaMipmappedArray mipmap =
        keep(CudaMipmappedArray.allocate(gpu, CudaArrayDescriptor.of(FLOAT, 4, 4), 3));
    for (int level = 0; level < 3; level++) {
      float[] values = new float[16 >> 2 * level];
      Arrays.fill(values, 1 << level);
      mipmap.getLevel(level).copyFrom(values);
    }
    assertFails(IllegalArgumentException.class, () -> CudaTexture.of(mipmap, PLAIN), "normalized");
    CudaSampler sampler = PLAIN.withNormalizedCoordinates(true);
    float[] levels = {0, 0, 0, 0, 0, 0.25f, 0, 0, 1, 0, 0, 1.75f, 0, 0, 9};
    String call = "tex2DLod<float>(t, 0.4f, 0.4f, p.z)";
    assertArrayEquals(
        new float[] {1, 1, 2, 4, 4}, sample(call, CudaTexture.of(mipmap, sampler), levels));
    assertArrayEquals(
        new float[] {1, 1.25f, 2, 3.5f, 4},
        sample(call, CudaTexture.of(mipmap, sampler.withMipmapFilter(Filter.LINEAR)), levels),
        2 / 256f);
  }

  @Test
  void integersAreReadAsTheyAreOrNormalizedOrAsSrgb() {
    CudaArray unsigned =
        keep(
            CudaArray.allocate(
                gpu, CudaArrayDescriptor.of(CudaFormat.of(CudaFormat.Type.UINT8, 4), 1, 1)));
    unsigned.copyFrom(new byte[] {(byte) 128, 0, 0, (byte) 255});
    CudaSampler bordered = PLAIN.withAddressMode(AddressMode.BORDER).withBorderColor(77, 0, 0, 0);
    assertArrayEquals(
        new float[] {128, 77},
        sample(
            "tex2D<uchar4>(t, p.x, p.y).x", CudaTexture.of(unsigned, bordered), 0, 0, 0, 5, 0, 0));
    String first = "tex2D<float4>(t, p.x, p.y).x";
    assertEquals(128 / 255f, sample(first, CudaTexture.of(unsigned, AS_FLOAT), 0, 0, 0)[0], 1e-6);
    assertEquals(
        Math.pow((128 / 255.0 + 0.055) / 1.055, 2.4),
        sample(first, CudaTexture.of(unsigned, AS_FLOAT.withSrgb(true)), 0, 0, 0)[0],
        2e-3);

    CudaArray signed =
        keep(
            CudaArray.allocate(
                gpu, CudaArrayDescriptor.of(CudaFormat.of(CudaFormat.Type.INT16, 2), 1)));
    signed.copyFrom(new short[] {0, -32767});
    assertEquals(
        -32767, sample("tex1D<short2>(t, p.x).y", CudaTexture.of(signed, PLAIN), 0, 0, 0)[0]);
    assertEquals(
        -1, sample("tex1D<float2>(t, p.x).y", CudaTexture.of(signed, AS_FLOAT), 0, 0, 0)[0]);
    CudaArray half =
        keep(
            CudaArray.allocate(
                gpu, CudaArrayDescriptor.of(CudaFormat.of(CudaFormat.Type.HALF, 1), 2)));
    half.copyFrom(new char[] {0x3C00, 0x4000});
    assertEquals(
        1.5f,
        sample(
            "tex1D<float>(t, p.x)", CudaTexture.of(half, PLAIN.withFilter(Filter.LINEAR)), 1, 0, 0)[
            0]);
  }

  @Test
  void linearAndPitchedMemoryAreSampledAndOutliveTheirClosing() {
    CudaBuffer linear = keep(CudaBuffer.of(gpu, new float[] {5, 6, 7}));
    CudaTexture fetched = CudaTexture.ofLinear(linear, FLOAT, PLAIN);
    assertFails(
        IllegalArgumentException.class,
        () -> CudaTexture.ofLinear(linear.slice(4), FLOAT, PLAIN),
        "address is misaligned");
    assertFails(
        IllegalArgumentException.class,
        () -> CudaTexture.ofLinear(linear, FLOAT, PLAIN.withFilter(Filter.LINEAR)),
        "no filter");
    linear.close();
    keep(CudaBuffer.of(gpu, new float[3]));
    assertArrayEquals(
        new float[] {7, 5}, sample("tex1Dfetch<float>(t, (int) p.x)", fetched, 2, 0, 0, 0, 0, 0));

    CudaPitchedBuffer image = keep(CudaPitchedBuffer.allocate(gpu, FLOAT, CudaDim.of(2, 2)));
    CudaCopy.of(CudaCopyEnd.of(new float[] {1, 2, 3, 4}), CudaCopyEnd.of(image)).run();
    kernel("put").launch(ONE, image, Float.floatToIntBits(9));
    assertArrayEquals(
        new float[] {4.5f, 3},
        sample(
            "tex2D<float>(t, p.x, p.y)",
            CudaTexture.of(image, PLAIN.withFilter(Filter.LINEAR)),
            1,
            1,
            0,
            0.5f,
            1.5f,
            0));
    assertFails(
        IllegalArgumentException.class,
        () -> CudaTexture.ofPitched(image.getMemory(), FLOAT, CudaDim.of(2, 2), 12, PLAIN),
        "pitch is misaligned",
        "multiple of 32");
    assertFails(
        IndexOutOfBoundsException.class,
        () -> CudaTexture.ofPitched(image.getMemory(), FLOAT, CudaDim.of(2, 9), 512, PLAIN),
        "does not fit");
  }

  @Test
  void aSurfaceWriteIsReadThroughATextureAfterAllElseIsClosed() {
    CudaArray array =
        filled(CudaArrayDescriptor.of(FLOAT, 3, 2).withSurfaceAccess(true), new float[6]);
    CudaSurface surface = keep(CudaSurface.of(array));
    CudaTexture texture = keep(CudaTexture.of(array, PLAIN));
    array.close();
    CudaFunction write =
        keep(CudaProgram.of(
                    "extern \"C\" __global__ void k(cudaSurfaceObject_t s) { surf2Dwrite(8.5f, s, 2"
                        + " * 4, 1); }")
                .load(gpu))
            .getFunction("k");
    CudaStream stream = keep(CudaStream.createNonBlocking(gpu));
    kernel("putLater").launch(ONE.on(stream), allocate(4), 0, 200);
    write.launch(ONE.on(stream), surface);
    surface.close();
    stream.synchronize();
    assertFails(IllegalStateException.class, () -> write.launch(ONE, surface), "Argument 0");
    assertArrayEquals(
        new float[] {8.5f, 0}, sample("tex2D<float>(t, p.x, p.y)", texture, 2, 1, 0, 1, 1, 0));
    assertFails(
        IllegalArgumentException.class,
        () -> CudaSurface.of(filled(CudaArrayDescriptor.of(FLOAT, 1), 0)),
        "withSurfaceAccess");
  }

  @Test
  void referencesAreBoundConfiguredAndBoundAgain() {
    CudaModule module = load(Kernels.image("references.ptx"));
    CudaFunction transfer = module.getFunction("transfer");
    CudaArray source = filled(CudaArrayDescriptor.of(FLOAT, 2, 1), 2, 4);
    CudaArrayDescriptor writable = CudaArrayDescriptor.of(FLOAT, 1, 1).withSurfaceAccess(true);
    CudaArray middle = filled(writable, 0);
    CudaTexture.bind(
        module.getTextureReference("source"),
        source,
        PLAIN
            .withFilter(Filter.LINEAR)
            .withNormalizedCoordinates(true)
            .withAddressMode(AddressMode.WRAP));
    CudaSurface.bind(module.getSurfaceReference("target"), middle);
    source.close();
    transfer.launch(ONE, 1.5f, 0.5f);

    // What the surface wrote is now read through the texture reference.
    CudaArray last = filled(writable, 0);
    CudaTexture.bind(
        module.getTextureReference("source"),
        middle,
        PLAIN.withAddressMode(AddressMode.BORDER).withBorderColor(BORDER, 0, 0, 0));
    CudaSurface.bind(module.getSurfaceReference("target"), last);
    middle.close();
    float[] seen = new float[1];
    for (float[] caseOf : new float[][] {{0.5f, 3}, {7, BORDER}}) {
      transfer.launch(ONE, caseOf[0], 0.5f);
      last.copyTo(seen);
      assertEquals(caseOf[1], seen[0]);
    }
  }

  @Test
  @OnBoth
  void theWidestLinearTextureIsWhatTheDriverSaysForItsFormat() {
    long widest = Foreign.get("cuDeviceGetTexture1DLinearMaxWidth", Foreign.OUT, 1, 1, 0);
    CudaFormat bytes = CudaFormat.of(CudaFormat.Type.UINT8, 1);
    CudaBuffer memory = allocate(widest + 1);
    keep(CudaTexture.ofLinear(memory.slice(0, widest), bytes, CudaSampler.defaults()));
    assertFails(
        IllegalArgumentException.class,
        () -> keep(CudaTexture.ofLinear(memory, bytes, CudaSampler.defaults())),
        "limit of " + widest);
  }
}
