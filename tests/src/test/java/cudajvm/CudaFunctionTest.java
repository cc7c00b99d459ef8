package cudajvm;

import static cudajvm.testing.Checks.assertFails;
import static cudajvm.testing.Checks.inParallel;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import cudajvm.compile.CudaProgram;
import cudajvm.testing.Blocker;
import cudajvm.testing.DeviceTest;
import cudajvm.testing.Kernels;
import cudajvm.testing.OnGpu;
import java.util.OptionalInt;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Kernels that really run. */
@OnGpu
class CudaFunctionTest extends DeviceTest {
  @Test
  void everyScalarArrives() {
    CudaBuffer out = allocate(9 * 8);
    kernel("scalars")
        .launch(
            ONE, out, true, (byte) -2, (short) -3, (char) 65000, -5, 1L << 40, 1.5f, -2.25, null);
    assertArrayEquals(
        new long[] {
          1,
          -2,
          -3,
          65000,
          -5,
          1L << 40,
          Float.floatToIntBits(1.5f),
          Double.doubleToLongBits(-2.25),
          0
        },
        longs(out));
  }

  @Test
  void structsArriveByValue() {
    CudaBuffer out = allocate(13 * 8);
    CudaStruct inner = CudaStruct.of((byte) 2, 3.5, new int[] {4, 5, 6});
    kernel("structs")
        .launch(
            ONE,
            out,
            (byte) 1,
            inner,
            CudaStruct.vector(7f, 8f, 9f),
            CudaStruct.vector(10f, 11f, 12f, 13f));
    double[] seen = new double[13];
    out.copyTo(seen);
    assertArrayEquals(new double[] {1, 2, 3.5, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13}, seen);
  }

  @Test
  void aStructMayHoldAPointerOrThousandsOfBytes() {
    CudaBuffer out = allocate(8);
    CudaBuffer data = keep(CudaBuffer.of(gpu, new int[] {1, 20, 300, 4000}));
    kernel("sumSpan").launch(ONE, out, CudaStruct.of(2, data.slice(4)));
    kernel("pick").launch(ONE, out.slice(4), CudaStruct.of(IntStream.range(5, 1005).toArray()));
    assertArrayEquals(new int[] {320, 1009}, ints(out));
  }

  @Test
  void theGridArrives() {
    CudaBuffer out = allocate(7 * 4);
    kernel("geometry")
        .launch(CudaGrid.of(CudaDim.of(2, 3, 4), CudaDim.of(5, 6, 7)).withSharedMemory(128), out);
    assertArrayEquals(new int[] {2, 3, 4, 5, 6, 7, 128}, ints(out));
  }

  @Test
  void sharedMemoryAbove48KibNeedsNoExtraCall() throws Exception {
    int most = gpu.getAttribute(CudaDeviceAttribute.MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    inParallel(
        8,
        index -> {
          int count = (most - index * 2048) / 4;
          CudaBuffer out = allocate(8);
          kernel("sumShared").launch(CudaGrid.of(1, 256).withSharedMemory(4 * count), out, count);
          assertArrayEquals(new long[] {(long) count * (count - 1) / 2}, longs(out));
          return null;
        });
  }

  @ParameterizedTest
  @CsvSource({"2, 1, 1", "2, 2, 2", "16, 1, 1"})
  void blocksRunInClusters(int x, int y, int z) {
    assumeClustersOf(x * y * z);
    CudaBuffer out = allocate(12);
    CudaGrid grid =
        CudaGrid.of(CudaDim.of(32, 2, 2), CudaDim.of(1)).withCluster(CudaDim.of(x, y, z));
    load(Kernels.image("cluster.ptx")).getFunction("clusterShape").launch(grid, out);
    assertArrayEquals(new int[] {x, y, z}, ints(out));
  }

  @Test
  void aCooperativeGridAsLargeAsTheOccupancyAllowsSynchronizes() {
    CudaFunction vote = kernel("vote");
    int blocks =
        vote.getActiveBlocksPerMultiprocessor(128, 0)
            * gpu.getAttribute(CudaDeviceAttribute.MULTIPROCESSOR_COUNT);
    CudaBuffer votes = keep(CudaBuffer.of(gpu, new int[1]));
    CudaBuffer seen = allocate(4L * blocks);
    vote.launch(CudaGrid.of(blocks, 128).withCooperative(true), votes, seen);
    assertArrayEquals(IntStream.generate(() -> blocks).limit(blocks).toArray(), ints(seen));
    assertEquals(
        720,
        assertFails(
                CudaException.class,
                () -> vote.launch(CudaGrid.of(blocks + 1, 128).withCooperative(true), votes, seen))
            .getCode());
  }

  @Test
  void occupancyFallsAsSharedMemoryGrows() {
    CudaFunction function = kernel("sumShared");
    int large = function.getActiveBlocksPerMultiprocessor(64, 60_000);
    assertTrue(large >= 1 && large < function.getActiveBlocksPerMultiprocessor(64, 0));
    for (int size : new int[] {function.suggestBlockSize(), function.suggestBlockSize(64_000)}) {
      assertTrue(size >= 32 && size <= 1024 && size % 32 == 0, "block size " + size);
    }
  }

  @Test
  void attributesAreReadAndSet() {
    CudaFunction function = kernel("axpy");
    for (CudaFunction.Attribute attribute : CudaFunction.Attribute.values()) {
      assertTrue(function.getAttribute(attribute) >= -1);
    }
    assertEquals(1024, function.getAttribute(CudaFunction.Attribute.MAX_THREADS_PER_BLOCK));
    assertEquals(75, function.getAttribute(CudaFunction.Attribute.PTX_VERSION));
    function.setCacheConfig(CudaCacheConfig.PREFER_L1);
    function.setSharedMemoryCarveout(50);
    assertEquals(
        50, function.getAttribute(CudaFunction.Attribute.PREFERRED_SHARED_MEMORY_CARVEOUT));
  }

  @Test
  void eachRepeatOfAPreparedLaunchKeepsItsOwnValues() {
    CudaBuffer out = allocate(4 * 100);
    CudaLaunch launch = kernel("put").prepare(ONE.on(keep(CudaStream.create(gpu))), out, 0);
    for (int i = 0; i < 100; i++) {
      launch.set(0, out.slice(4L * i)).set(1, i).launch();
    }
    assertArrayEquals(IntStream.range(0, 100).toArray(), ints(out));
  }

  @Test
  void aLargeArrayIsComputedOn() {
    int n = 64 << 20;
    float[] values = new float[n];
    for (int i = 0; i < n; i++) {
      values[i] = i % 9973;
    }
    CudaBuffer x = keep(CudaBuffer.of(gpu, values));
    CudaBuffer y = allocate(x.getSize());
    y.fillFloat(0.5f);
    kernel("axpy").launch(CudaGrid.covering(n, 256), n, 2f, x, y);
    y.copyTo(values);
    assertEquals(
        OptionalInt.empty(),
        IntStream.range(0, n).filter(i -> values[i] != 2f * (i % 9973) + 0.5f).findFirst());
  }

  @Test
  @OnGpu
  void aKernelThatDeclaresALargeClusterRuns() {
    String source =
        "extern \"C\" __global__ void __cluster_dims__(16, 1, 1) k(int* out) { atomicAdd(out, 1);"
            + " }";
    CudaBuffer count = keep(CudaBuffer.of(gpu, new int[1]));
    keep(CudaProgram.of(source).load(gpu)).getFunction("k").launch(CudaGrid.of(32, 1), count);
    assertArrayEquals(new int[] {32}, ints(count));
  }

  @Test
  @OnGpu
  void aFirstLookupStallsNoOtherStream() {
    CudaStream stream = nonBlocking();
    CudaMemory cell = allocate(4).on(stream);
    CudaModule module = kernels();
    Blocker blocker = blockerFor(nonBlocking()).start();
    module.getFunction("put").launch(ONE.on(stream), cell, 3);
    assertArrayEquals(new int[] {3}, ints(cell));
    blocker.assertStillRunning();
  }
}
