package cudajvm;

import static cudajvm.testing.Checks.assertFails;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import cudajvm.CudaTensorDescriptor.Interleave;
import cudajvm.CudaTensorDescriptor.L2Promotion;
import cudajvm.CudaTensorDescriptor.Swizzle;
import cudajvm.compile.CudaProgram;
import cudajvm.graph.CudaGraph;
import cudajvm.internal.launch.TensorRules;
import cudajvm.testing.Blocker;
import cudajvm.testing.DeviceTest;
import cudajvm.testing.OnBoth;
import cudajvm.testing.OnGpu;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class CudaTensorMapTest extends DeviceTest {
  /** Loads the box of 32 by 8 floats at a place, and writes it out as it lies in shared memory. */
  private static final String SOURCE =
      """
      #include <cuda.h>
      extern "C" __global__ void tile(const __grid_constant__ CUtensorMap map, int x, int y, float* out) {
        alignas(1024) __shared__ float box[256];
        __shared__ unsigned long long barrier;
        unsigned to = __cvta_generic_to_shared(box), bar = __cvta_generic_to_shared(&barrier);
        if (threadIdx.x == 0) {
          asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;" :: "r"(bar) : "memory");
          asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], 1024;" :: "r"(bar));
          asm volatile(
              "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
              " [%0], [%1, {%2, %3}], [%4];" :: "r"(to), "l"(&map), "r"(x), "r"(y), "r"(bar) : "memory");
        }
        __syncthreads();
        for (unsigned done = 0; !done;) {
          asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
              : "=r"(done) : "r"(bar) : "memory");
        }
        out[threadIdx.x] = box[threadIdx.x];
      }
      """;

  private static final int WIDTH = 100;
  private static final int HEIGHT = 20;
  private static final CudaGrid BOX = CudaGrid.of(1, 256);
  private static final CudaTensorDescriptor TILES = tensor(WIDTH, HEIGHT, 32, 8);

  private static CudaImage image;

  private final CudaFloats picture = keep(CudaFloats.of(gpu, pixels()));
  private final CudaFloats out = keep(CudaFloats.allocate(gpu, 256));

  @BeforeEach
  void needsHopper() {
    assumeTrue(gpu.getComputeCapability().getMajor() >= 9, "The card has no TMA");
  }

  private static CudaTensorDescriptor tensor(long width, long height, int... box) {
    return CudaTensorDescriptor.of(new long[] {width, height}, box);
  }

  private static float[] pixels() {
    float[] pixels = new float[WIDTH * HEIGHT];
    IntStream.range(0, pixels.length).forEach(i -> pixels[i] = i + 1);
    return pixels;
  }

  private static float[] boxAt(int left, int top, int width, float outside) {
    float[] box = new float[256];
    for (int i = 0; i < box.length; i++) {
      int x = left + i % 32;
      int y = top + i / 32;
      box[i] = x >= 0 && x < width && y >= 0 && y < HEIGHT ? y * WIDTH + x + 1 : outside;
    }
    return box;
  }

  private CudaFunction tile() {
    return load(imageFor(gpu)).getFunction("tile");
  }

  static CudaImage imageFor(CudaDevice gpu) {
    if (image == null) {
      image = CudaProgram.of(SOURCE).compileToPtx(gpu.getComputeCapability()).getImage();
    }
    return image;
  }

  private float[] loadBox(CudaTensorDescriptor descriptor, int x, int y) {
    tile().launch(BOX, keep(CudaTensorMap.of(picture, descriptor)), x, y, out);
    return out.toArray();
  }

  @Test
  @OnGpu
  void aTileIsLoadedAndWhatIsOutsideIsFilled() {
    assertArrayEquals(boxAt(32, 8, WIDTH, 0), loadBox(TILES, 32, 8));
    assertArrayEquals(boxAt(80, -3, WIDTH, 0), loadBox(TILES, 80, -3));
    assertArrayEquals(boxAt(96, 16, WIDTH, Float.NaN), loadBox(TILES.withNanFill(true), 96, 16));
    assertArrayEquals(
        boxAt(0, 1, 21, 0), loadBox(tensor(21, HEIGHT, 32, 8).withStrides(WIDTH), 0, 1));
  }

  @Test
  @OnGpu
  void aSwizzleShufflesEachRowsPiecesByTheRow() {
    float[] plain = boxAt(4, 2, WIDTH, 0);
    float[] swizzled = loadBox(TILES.withSwizzle(Swizzle.BYTES_128), 4, 2);
    IntStream.range(0, 256).forEach(i -> assertEquals(plain[i], swizzled[i ^ (i / 32 * 4)]));
  }

  @Test
  @OnGpu
  void theMapAndThenTheWorkKeepTheBufferAlive() {
    CudaFunction tile = tile();
    CudaStream stream = nonBlocking();
    CudaTensorMap map = keep(CudaTensorMap.of(picture, TILES));
    picture.close();
    Blocker blocker = blockerFor(stream).start();
    tile.launch(BOX.on(stream), map, 8, 4, out);
    map.close();
    keep(CudaFloats.of(gpu, new float[WIDTH * HEIGHT]));
    blocker.assertStillRunning();
    assertArrayEquals(boxAt(8, 4, WIDTH, 0), out.on(stream).toArray());
  }

  @Test
  @OnGpu
  void aGraphKeepsTheBufferAlive() {
    CudaFunction tile = tile();
    CudaTensorMap map = keep(CudaTensorMap.of(picture, TILES));
    CudaGraph graph = keep(CudaGraph.capture(gpu, capture -> tile.launch(BOX, map, 4, 0, out)));
    map.close();
    picture.close();
    keep(CudaFloats.of(gpu, new float[WIDTH * HEIGHT]));
    keep(graph.instantiate()).launch();
    assertArrayEquals(boxAt(4, 0, WIDTH, 0), out.toArray());
  }

  @Test
  @OnBoth
  void aClosedMapIsRefusedAndAClosedBufferIsNot() {
    CudaFunction tile = tile();
    CudaTensorMap map = keep(CudaTensorMap.of(picture, TILES));
    picture.close();
    tile.launch(BOX, map, 0, 0, out);
    map.close();
    assertFails(IllegalStateException.class, () -> tile.launch(BOX, map, 0, 0, out), "tensor map");
    assertFails(IllegalStateException.class, () -> CudaTensorMap.of(picture, TILES), "closed");
  }

  @Test
  @OnBoth
  void eachRuleHasItsMessage() {
    CudaTensorDescriptor cube = CudaTensorDescriptor.of(new long[] {8, 8, 8}, new int[] {8, 2, 2});
    CudaInts ints = keep(CudaInts.allocate(gpu, WIDTH * HEIGHT));
    refused(() -> CudaTensorDescriptor.of(new long[6], new int[6]), "1 to 5 dimensions, not 6");
    refused(() -> tensor(0, 1, 4, 1), "tensor's size must be from 1 to 4294967296");
    refused(() -> tensor(8, 8, 4), "box's size needs 2 numbers");
    refused(() -> tensor(8, 8, 260, 1), "box's size must be from 1 to 256");
    refused(() -> TILES.withElementStrides(1, 9), "element stride must be from 1 to 8");
    refused(() -> CudaTensorMap.of(picture.slice(1), TILES), "begin at a multiple of 16");
    refused(() -> CudaTensorMap.of(ints, TILES.withNanFill(true)), "cannot be filled with NaN");
    refused(tensor(99, 2, 4, 1), "dimension 1 must be a multiple of 16 bytes, but is 396");
    refused(tensor(8, 2, 4, 1).withStrides(1L << 38), "under 2^40 bytes");
    refused(tensor(8, 2, 3, 1), "innermost size must be a multiple of 16 bytes");
    refused(TILES.withSwizzle(Swizzle.BYTES_64), "fit the swizzle's 64 bytes");
    refused(TILES.withInterleave(Interleave.BYTES_16), "3 dimensions or more");
    refused(cube.withInterleave(Interleave.BYTES_32), "needs a swizzle of 32 bytes");
    refused(tensor(8, 2, 256, 256), "The box has 262144 bytes");
    assertFails(
        IndexOutOfBoundsException.class,
        () -> CudaTensorMap.of(picture, tensor(WIDTH, HEIGHT + 1, 4, 1)),
        "needs 2100 elements");
  }

  private void refused(CudaTensorDescriptor descriptor, String phrase) {
    refused(() -> CudaTensorMap.of(picture, descriptor), phrase);
  }

  private static void refused(Runnable call, String phrase) {
    assertFails(IllegalArgumentException.class, call::run, phrase);
  }

  @Test
  @OnGpu
  void theDriverTakesAllThatPassesTheRules() {
    CudaFloats large = keep(CudaFloats.allocate(gpu, 1 << 24));
    Random random = new Random(1);
    List<String> refusedByDriver = new ArrayList<>();
    int taken = 0;
    for (int trial = 0; trial < 4000; trial++) {
      int rank = 1 + random.nextInt(5);
      CudaTensorDescriptor descriptor =
          CudaTensorDescriptor.of(
                  random.longs(rank, 1, 7).map(it -> 4 * it).toArray(),
                  random.ints(rank, 0, 7).map(it -> (1 + random.nextInt(3)) << it).toArray())
              .withElementStrides(random.ints(rank, 1, 4).toArray())
              .withSwizzle(Swizzle.values()[random.nextInt(4)])
              .withInterleave(Interleave.values()[random.nextInt(3) * random.nextInt(2)])
              .withL2Promotion(L2Promotion.values()[random.nextInt(4)]);
      try (CudaTensorMap map = CudaTensorMap.of(large.slice(4L * random.nextInt(3)), descriptor)) {
        taken++;
      } catch (IllegalArgumentException expected) {
        // It breaks a rule, and the message names that.
      } catch (CudaException e) {
        TensorRules.Values it = descriptor.values();
        refusedByDriver.add(
            List.of(descriptor, Arrays.toString(it.elementStrides), it.swizzle, it.interleave)
                .toString());
      }
    }
    assertEquals(List.of(), refusedByDriver.stream().limit(12).toList());
    assertTrue(taken > 300, "Only " + taken);
  }
}
