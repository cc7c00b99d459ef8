package com.ibm.cuda;

import static cudajvm.testing.Checks.assertFails;
import static cudajvm.testing.Checks.assertMentions;
import static cudajvm.testing.Checks.inParallel;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.CudaKernel.Parameters;
import cudajvm.CudaDim;
import cudajvm.testing.FakeDriver;
import cudajvm.testing.Kernels;
import cudajvm.testing.OnBoth;
import cudajvm.testing.OnFakeDriver;
import cudajvm.testing.OnGpu;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CudaKernelTest extends DropInTest {
  private static long[] longs(CudaBuffer buffer) throws CudaException {
    return longs(buffer.unwrap());
  }

  @Test
  @OnGpu
  void eachArgumentFillsA64BitSlot() throws CudaException {
    Object[] values = {
      (byte) -2, (short) -3, -4, 1L << 40, (char) 65000, -1.5f, -2.25, null, true, false
    };
    long[] expected = {
      -2,
      -3,
      -4,
      1L << 40,
      65000,
      Float.floatToIntBits(-1.5f),
      Double.doubleToLongBits(-2.25),
      0,
      1,
      0
    };
    CudaBuffer out = buffer(8 * values.length);
    CudaKernel put = named("putLong");
    for (int i = 0; i < values.length; i++) {
      put.launch(SINGLE, out.atOffset(8 * i), values[i], "surplus".length());
    }
    assertArrayEquals(expected, longs(out));

    out.fillInt(0, 2 * values.length);
    List<UnaryOperator<Parameters>> adders =
        List.of(
            it -> it.add((byte) -2),
            it -> it.add((short) -3),
            it -> it.add(-4),
            it -> it.add(1L << 40),
            it -> it.add((char) 65000),
            it -> it.add(-1.5f),
            it -> it.add(-2.25),
            it -> it.add(null));
    for (int i = 0; i < adders.size(); i++) {
      put.launch(SINGLE, adders.get(i).apply(new Parameters(2).add(out.atOffset(8 * i))));
    }
    assertArrayEquals(Arrays.copyOf(expected, 8), longs(out.slice(0, 64)));
  }

  @Test
  @OnGpu
  void aKernelReadsAsManyBytesAsItDeclares() throws CudaException {
    CudaBuffer data = buffer(8);
    data.copyFrom(new int[] {3, 4});
    CudaBuffer out = buffer(8);
    named("put").launch(SINGLE, out, (1L << 32) + 9);
    named("sumSpan").launch(SINGLE, out.atOffset(4), 2, data);
    assertEquals("0900000007000000", hex(out));
  }

  @Test
  @OnGpu
  void theGridArrivesAndAPlainCopySeesAStreamsWork() throws CudaException {
    CudaBuffer out = buffer(28);
    CudaStream stream = keep(new CudaStream(DEVICE));
    CudaKernel geometry = named("geometry");
    named("putLater").launch(new CudaGrid(1, 1, stream), out, 0, 100);
    geometry.launch(new CudaGrid(new Dim3(2, 3, 4), new Dim3(5, 6, 7), 64, stream), out);
    int[] seen = new int[7];
    out.copyTo(seen);
    assertArrayEquals(new int[] {2, 3, 4, 5, 6, 7, 64}, seen);
  }

  @Test
  @OnFakeDriver
  void parametersFollowEachChangeWhicheverKernelAndGridTakeThem() throws Exception {
    var module = new CudaModule(new CudaDevice(0), Kernels.bytes("kernels.ptx"));
    keep(module::unload);
    CudaKernel put = new CudaKernel(module, "put");
    CudaGrid first = new CudaGrid(1, 1);
    CudaKernel.Parameters parameters = new CudaKernel.Parameters(null, 1);
    put.launch(first, parameters);
    put.launch(first, parameters.set(1, 2));
    assertEquals(
        "put [1, 1, 1, 1, 1, 1, 0] stream=0 0000000000000000 02000000", FakeDriver.lastLaunch());
    put.launch(new CudaGrid(3, 1), parameters.set(1, 3));
    assertEquals(
        "put [3, 1, 1, 1, 1, 1, 0] stream=0 0000000000000000 03000000", FakeDriver.lastLaunch());
    new CudaKernel(module, "putLong").launch(first, parameters);
    assertMentions(FakeDriver.lastLaunch(), "putLong");
    put.launch(first, parameters.clone().set(1, 4));
    put.launch(first, parameters);
    assertEquals(
        "put [1, 1, 1, 1, 1, 1, 0] stream=0 0000000000000000 03000000", FakeDriver.lastLaunch());
    try (CudaBuffer buffer = new CudaBuffer(new CudaDevice(0), 4)) {
      put.launch(first, parameters.set(0, buffer));
    }
    assertThrows(IllegalStateException.class, () -> put.launch(first, parameters));
  }

  @Test
  @OnFakeDriver
  void addFillsTheLowestUnsetSlotAndCopiesAreIndependent() throws CudaException {
    Parameters original = new Parameters(4).set(0, 1).set(2, 3L);
    Parameters clone = original.clone().add(2).add(4L);
    Parameters copy = new Parameters(clone).set(0, 9);
    named("axpy").launch(SINGLE, clone);
    assertMentions(FakeDriver.lastLaunch(), " 01000000 02000000 0300000000000000 0400000000000000");
    named("axpy").launch(SINGLE, copy);
    assertMentions(FakeDriver.lastLaunch(), " 09000000 02000000 ");
    assertRefused(
        IllegalArgumentException.class, null, () -> named("axpy").launch(SINGLE, original));
  }

  @Test
  @OnFakeDriver
  void aLaunchInheritsNothingFromTheThreadsLastOneHoweverLongItIs() throws CudaException {
    CudaKernel put = named("put");
    kernel("bare")
        .launch(
            ONE.withCluster(CudaDim.of(1))
                .withCooperative(true)
                .on(keep(cudajvm.CudaStream.create(gpu))));
    for (int count : new int[] {2, 17, 37, 38, 300}) {
      put.launch(SINGLE, IntStream.range(count, 2 * count).boxed().toArray());
      String second = HexFormat.of().toHexDigits(Integer.reverseBytes(count + 1));
      assertTrue(
          FakeDriver.lastLaunch().matches("put .* stream=0 [0-9a-f]{16} " + second),
          FakeDriver.lastLaunch());
    }
  }

  @Test
  @OnBoth
  void checksComeInTheirOrder() throws CudaException {
    CudaKernel put = named("put");
    CudaBuffer closed = buffer(4);
    closed.close();
    CudaStream stream = new CudaStream(DEVICE);
    stream.close();
    assertThrows(NullPointerException.class, () -> put.launch(SINGLE, (Object[]) null));
    assertThrows(NullPointerException.class, () -> put.launch(SINGLE, (Parameters) null));
    assertClosed(() -> put.launch(null, closed, "x"));
    assertRefused(IllegalArgumentException.class, null, () -> put.launch(null, "x", closed));
    assertRefused(
        IllegalArgumentException.class,
        null,
        () -> put.launch(null, module().getGlobal("tally"), 1));
    assertRefused(IllegalArgumentException.class, null, () -> put.launch(null, new Parameters(1)));
    assertThrows(NullPointerException.class, () -> put.launch(null, 0L, 1));
    assertClosed(() -> put.launch(new CudaGrid(0, 0, stream), 0L));
    assertClosed(() -> new Parameters(0).add(closed));
    assertFails(
        IllegalArgumentException.class,
        () -> put.launch(SINGLE, 0L),
        "put takes 2 arguments, but 1");
  }

  @Test
  @OnBoth
  void theDriverJudgesTheGridAndSharedMemoryIsNotRaised() throws CudaException {
    CudaKernel bare = named("bare");
    for (CudaGrid grid :
        List.of(
            new CudaGrid(0, 1),
            new CudaGrid(1, 2048),
            new CudaGrid(1, -1),
            new CudaGrid(1, 1, 49 << 10))) {
      assertCode(11, () -> bare.launch(grid), "invalid argument");
    }
    bare.launch(new CudaGrid(1, 1024, 48 << 10));
  }

  @Test
  @OnBoth
  void nothingDeadReachesTheDriver() throws CudaException {
    CudaFunction function = module().getFunction("put");
    CudaKernel put = new CudaKernel(module(Kernels.bytes("callee.ptx"), null), function) {};
    assertEquals(1024, put.getAttribute(CudaFunction.ATTRIBUTE_MAX_THREADS_PER_BLOCK));
    assertCode(11, () -> put.getAttribute(7));
    put.setCacheConfig(CudaDevice.CacheConfig.PREFER_L1);
    put.setSharedMemConfig(CudaDevice.SharedMemConfig.FOUR_BYTE_BANK_SIZE);
    CudaBuffer out = buffer(4);
    Parameters parameters = new Parameters(out, 1);
    put.launch(SINGLE, parameters);
    out.close();
    assertThrows(IllegalStateException.class, () -> put.launch(SINGLE, parameters));
    module().unload();
    assertClosed(() -> put.launch(SINGLE, null, 1));
    assertClosed(() -> function.getAttribute(0));
    assertClosed(() -> put.setCacheConfig(CudaDevice.CacheConfig.PREFER_L1));
  }

  @ParameterizedTest
  @OnBoth
  @ValueSource(ints = {0, 1, 2})
  void aReleaseNeverOvertakesALaunch(int victim) throws Exception {
    CudaBuffer out = buffer(4);
    CudaStream stream = keep(new CudaStream(DEVICE));
    CudaKernel put = named("put");
    AutoCloseable closing = List.<AutoCloseable>of(out, stream, module()::unload).get(victim);
    CountDownLatch launched = new CountDownLatch(100);
    inParallel(
        6,
        index -> {
          if (index < 2) {
            assertTrue(launched.await(30, TimeUnit.SECONDS));
            closing.close();
            return null;
          }
          return assertThrows(
              IllegalStateException.class,
              () -> {
                while (true) {
                  put.launch(new CudaGrid(1, 1, stream), out, 1);
                  launched.countDown();
                }
              });
        });
    DEVICE.synchronize();
  }
}
