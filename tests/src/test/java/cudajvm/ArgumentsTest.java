package cudajvm;

import static cudajvm.testing.Checks.assertFails;
import static cudajvm.testing.Checks.assertMentions;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;

import cudajvm.testing.ChildJvm;
import cudajvm.testing.DeviceTest;
import cudajvm.testing.FakeDriver;
import cudajvm.testing.Kernels;
import cudajvm.testing.OnBoth;
import cudajvm.testing.OnFakeDriver;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.StringJoiner;
import org.junit.jupiter.api.Test;

/** What a launch checks, and the bytes that it hands to the driver. */
class ArgumentsTest extends DeviceTest {
  static String hex(CudaMemory memory) {
    return HexFormat.of().toHexDigits(Long.reverseBytes(memory.getAddress()));
  }

  @Test
  @OnBoth
  void aWrongCountOrSizeNamesTheKernelTheIndexAndBothSizes() {
    CudaFunction axpy = kernel("axpy");
    CudaBuffer x = allocate(4);
    assertEquals(Optional.of(List.of(4, 4, 8, 8)), axpy.getParameterSizes());
    assertFails(
        IllegalArgumentException.class,
        () -> axpy.launch(ONE, 1, 2f, x),
        "axpy takes 4 arguments, but 3");
    assertFails(
        IllegalArgumentException.class,
        () -> axpy.launch(ONE, 1, 2f, x, x, x),
        "axpy takes 4 arguments, but 5");
    assertFails(
        IllegalArgumentException.class,
        () -> axpy.launch(ONE, 1, 2.0, x, x),
        "Argument 1 of axpy must have 4 bytes, but the Double given has 8");
    assertFails(
        IllegalArgumentException.class,
        () -> axpy.prepare(ONE, null, 2f, x, x),
        "Argument 0",
        "null");
    assertFails(
        IllegalArgumentException.class,
        () -> axpy.launch(ONE, 1, 2f, new float[1], x),
        "Argument 2",
        "float[]",
        "CudaFloats.of");
    assertFails(
        IllegalArgumentException.class,
        () -> axpy.launch(ONE, 1, 2f, new CudaArgument() {}, x),
        "cannot take");
    assertFails(
        IllegalArgumentException.class,
        () -> axpy.launch(ONE, 1, 2f, x, gpu.getDefaultStream()),
        "CudaStream");
    assertFails(
        IllegalArgumentException.class,
        () -> kernel("sumSpan").launch(ONE, x, CudaStruct.of(new byte[15])),
        "must have 16 bytes",
        "has 15");
    axpy.launch(ONE, 1, 2f, x, x);
    gpu.synchronize();
  }

  @Test
  @OnBoth
  void aClosedArgumentIsNamedEvenInsideAStruct() {
    CudaBuffer out = allocate(4);
    CudaBuffer data = allocate(8);
    CudaStruct span = CudaStruct.of(CudaStruct.of(1, data.slice(4)));
    CudaLaunch prepared = kernel("sumSpan").prepare(ONE, out, span);
    data.close();
    String phrase = "Argument 1 of sumSpan is closed";
    assertFails(IllegalStateException.class, prepared::launch, phrase);
    assertFails(
        IllegalStateException.class, () -> kernel("sumSpan").launch(ONE, out, span), phrase);
    prepared.set(1, CudaStruct.of(0, null)).launch();
  }

  @Test
  @OnBoth
  void anExceededLimitIsNamed() {
    CudaFunction bare = kernel("bare");
    assertFails(
        CudaException.class,
        () -> bare.launch(CudaGrid.of(1, 2048)),
        "launch bare",
        "at most 1024 threads");
    assertFails(
        CudaException.class,
        () -> bare.launch(CudaGrid.of(CudaDim.of(1, 70_000), CudaDim.of(1))),
        "at most 65535 blocks along y");
    int most = gpu.getAttribute(CudaDeviceAttribute.MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    assertFails(
        CudaException.class, () -> bare.launch(ONE.withSharedMemory(most + 1)), "at most " + most);
  }

  @Test
  @OnBoth
  void aRefusedChangeSaysWhy() {
    CudaLaunch launch = kernel("put").prepare(ONE, allocate(4), 1);
    assertFails(
        IllegalArgumentException.class,
        () -> launch.set(1, 2L),
        "Argument 1 of put must have 4 bytes, but the long given has 8");
    assertFails(IllegalArgumentException.class, () -> launch.set(1, null), "Argument 1");
    assertFails(IndexOutOfBoundsException.class, () -> launch.set(2, 0));
    assertFails(IndexOutOfBoundsException.class, () -> launch.set(-1, allocate(4)));
  }

  @Test
  @OnBoth
  void aPreparedLaunchAllocatesNothing() {
    CudaBuffer buffer = allocate(4);
    CudaLaunch launch = kernel("idle").prepare(ONE, buffer, null, null, 0);
    var threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
    long least = Long.MAX_VALUE;
    // Linking and compiling allocate on this thread now and then; one clean round is the proof.
    for (int round = 0; round < 5; round++) {
      long before = threads.getCurrentThreadAllocatedBytes();
      for (int i = 0; i < 200; i++) {
        launch.set(1, buffer).set(3, 1000 + i).setGrid(ONE).launch();
      }
      least = Math.min(least, threads.getCurrentThreadAllocatedBytes() - before);
    }
    assertEquals(0, least);
  }

  @Test
  @OnFakeDriver
  void scalarsArriveBitForBitWhetherGivenOrChanged() {
    CudaBuffer out = allocate(16);
    float nan = Float.intBitsToFloat(0x7fc12345);
    String expected =
        "scalars [1, 1, 1, 1, 1, 1, 0] stream=0 "
            + hex(out.slice(8))
            + " 01 fe fdff e8fd 04030201 0807060504030201 4523c17f 00000000000002c0"
            + " 0000000000000000";
    kernel("scalars")
        .launch(
            ONE,
            out.slice(8),
            true,
            (byte) -2,
            (short) -3,
            (char) 65000,
            0x01020304,
            0x0102030405060708L,
            nan,
            -2.25,
            null);
    assertEquals(expected, FakeDriver.lastLaunch());

    CudaLaunch launch =
        kernel("scalars").prepare(ONE, null, false, (byte) 0, (short) 0, 'a', 0, 0L, 0f, 0d, out);
    launch.launch();
    assertNotEquals(expected, FakeDriver.lastLaunch());
    launch
        .set(0, out.slice(8))
        .set(1, true)
        .set(2, (byte) -2)
        .set(3, (short) -3)
        .set(4, (char) 65000);
    launch
        .set(5, 0x01020304)
        .set(6, 0x0102030405060708L)
        .set(7, nan)
        .set(8, -2.25)
        .set(9, null)
        .launch();
    assertEquals(expected, FakeDriver.lastLaunch());
  }

  @Test
  @OnFakeDriver
  void theWholeGridArrivesAndCanBeReplaced() {
    CudaStream stream = keep(CudaStream.create(gpu));
    CudaGrid grid =
        CudaGrid.of(CudaDim.of(2, 4, 6), CudaDim.of(7, 8, 9))
            .withSharedMemory(100_000)
            .withCluster(CudaDim.of(1, 2, 3))
            .withCooperative(true)
            .on(stream);
    CudaLaunch launch = kernel("bare").prepare(grid);
    launch.launch();
    assertEquals(
        "bare [2, 4, 6, 7, 8, 9, 100000] stream="
            + stream.getRawHandle()
            + " attribute4=[1, 2, 3] attribute2=[1, 0, 0]",
        FakeDriver.lastLaunch());
    launch.setGrid(ONE).launch();
    assertEquals("bare [1, 1, 1, 1, 1, 1, 0] stream=0", FakeDriver.lastLaunch());
  }

  @Test
  @OnFakeDriver
  void aGridOfNoBlocksLaunchesNothing() {
    long before = FakeDriver.calls("cuLaunchKernelEx");
    kernel("put").launch(CudaGrid.covering(0, 256), allocate(0), 1);
    assertEquals(before, FakeDriver.calls("cuLaunchKernelEx"));
  }

  @Test
  @OnFakeDriver
  void anyListOfArgumentsArrivesByteForByte() {
    Random random = new Random(8);
    for (int round = 0; round < 200; round++) {
      StringJoiner parameters = new StringJoiner(", ", Kernels.HEADER + ".entry k(", ") { ret; }");
      StringBuilder expected = new StringBuilder();
      Object[] values = new Object[random.nextInt(50)];
      for (int i = 0; i < values.length; i++) {
        byte[] bytes =
            new byte[random.nextBoolean() ? 1 << random.nextInt(4) : 1 + random.nextInt(70)];
        random.nextBytes(bytes);
        // With the top bits clear, the fake driver takes no value for one of its pointers.
        bytes[bytes.length - 1] &= 0x3F;
        long bits =
            ByteBuffer.wrap(Arrays.copyOf(bytes, 8)).order(ByteOrder.LITTLE_ENDIAN).getLong();
        values[i] =
            Map.<Integer, Object>of(1, (byte) bits, 2, (short) bits, 4, (int) bits, 8, bits)
                .getOrDefault(bytes.length, CudaStruct.of((Object) bytes));
        parameters.add(".param .b8 p" + i + "[" + bytes.length + "]");
        expected.append(' ').append(HexFormat.of().formatHex(bytes));
      }
      try (CudaModule module = CudaModule.load(gpu, CudaImage.of(parameters.toString()))) {
        module.getFunction("k").launch(ONE, values);
        assertEquals("stream=0" + expected, FakeDriver.lastLaunch().split("] ", 2)[1]);
        assertEquals(
            Arrays.asList(values), module.getFunction("k").prepare(ONE, values).getArguments());
      }
    }
  }

  @Test
  @OnFakeDriver
  void onADriverOfCuda120TheSignatureGivesTheCountAndTheSizes() throws Exception {
    assertEquals("", new ChildJvm().driver("oldFakeDriver").run(OnCuda120.class));
  }

  static final class OnCuda120 {
    public static void main(String[] args) {
      try (CudaModule module = CudaModule.load(CudaDevice.get(0), Kernels.image("kernels.ptx"))) {
        assertEquals(
            36, assertFails(CudaException.class, module::getFunctionNames, "CUDA 12.4").getCode());
        assertFails(
            CudaException.class, () -> module.getFunction("decorated"), "axpy, bare", "mangling");
        CudaFunction axpy = module.getFunction("axpy");
        assertEquals(Optional.of(List.of(4, 4, 8, 8)), axpy.getParameterSizes());
        axpy.launch(ONE, 1, 2f, 3L, 4L);
        assertMentions(
            FakeDriver.lastLaunch(), " 01000000 00000040 0300000000000000 0400000000000000");
        assertFails(IllegalArgumentException.class, () -> axpy.launch(ONE, 5), "takes 4 arguments");
        assertFails(
            IllegalArgumentException.class,
            () -> axpy.launch(ONE, 1L, 2f, 3L, 4L),
            "must have 4 bytes");
      }
      // An image does not tell the size of a parameter like the last.
      String untyped =
          Kernels.HEADER + ".entry k(.param .u32 a, .param .b8 b[4000], .param .texref c) { ret; }";
      try (CudaModule module = CudaModule.load(CudaDevice.get(0), CudaImage.of(untyped))) {
        CudaFunction kernel = module.getFunction("k");
        assertEquals(Optional.empty(), kernel.getParameterSizes());
        assertFails(
            IllegalStateException.class,
            () -> kernel.launch(ONE, 5, (byte) 1),
            "cannot be checked",
            "CUDA 12.4");
      }
    }
  }
}
