package com.ibm.cuda;

import static com.ibm.cuda.DropInTest.assertCode;
import static com.ibm.cuda.DropInTest.assertRefused;
import static cudajvm.testing.Checks.assertMentions;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertThrowsExactly;

import cudajvm.testing.ChildJvm;
import java.nio.IntBuffer;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class WithoutCudaTest {
  private static final CudaDevice DEVICE = new CudaDevice(0);

  @Test
  void everythingThatNeedsADeviceGivesCode38AndTheReason() throws CudaException {
    assertEquals(0, Cuda.getDeviceCount());
    assertEquals(0, CudaDevice.getCount());
    List<Executable> calls =
        List.of(
            Cuda::getDriverVersion,
            Cuda::getRuntimeVersion,
            () -> Cuda.allocatePinnedHostBuffer(1),
            DEVICE::getName,
            DEVICE::getFreeMemory,
            DEVICE::synchronize,
            () -> DEVICE.addCallback(() -> {}),
            () -> new CudaDevice(-1).getAttribute(1),
            () -> new CudaBuffer(DEVICE, -1),
            () -> new CudaModule(DEVICE, new byte[1]),
            () -> new CudaLinker(DEVICE),
            () -> new CudaStream(DEVICE),
            () -> new CudaEvent(DEVICE));
    for (Executable call : calls) {
      assertCode(38, call, "no CUDA-capable device is detected", "No NVIDIA driver");
    }
  }

  static final class Probe {
    public static void main(String[] args) throws CudaException {
      assertEquals(0, Cuda.getDeviceCount());
      System.out.print(assertCode(38, DEVICE::getName).getMessage());
    }
  }

  @Test
  void otherReasonsKeepTheCodeAndAreToldApart() throws Exception {
    assertMentions(
        new ChildJvm()
            .driver("fakeDriver")
            .environment("FAKE_DRIVER_VERSION", "11080")
            .run(Probe.class),
        "too old");
    assertMentions(
        new ChildJvm()
            .driver("fakeDriver")
            .environment("FAKE_DRIVER_DEVICES", "0")
            .run(Probe.class),
        "sees no CUDA device");
    assertMentions(new ChildJvm().flags("-Dos.arch=sparc").run(Probe.class), "-sparc");
  }

  @Test
  void argumentsAreCheckedBeforeCuda() {
    assertRefused(IllegalArgumentException.class, "-1", () -> Cuda.allocatePinnedHostBuffer(-1));
    assertRefused(
        IllegalArgumentException.class,
        "2147483648",
        () -> Cuda.allocatePinnedHostBuffer(1L << 31));
    for (int attribute : new int[] {-2, 0, 15, 44, 79}) {
      assertCode(11, () -> DEVICE.getAttribute(attribute));
    }
    assertThrows(NullPointerException.class, () -> new CudaModule(DEVICE, (byte[]) null));
    assertThrows(NullPointerException.class, () -> new CudaModule(null, new byte[1]));
    assertThrows(NullPointerException.class, () -> DEVICE.addCallback(null));
    assertThrows(NullPointerException.class, () -> DEVICE.setLimit(null, 0));
    assertThrows(NullPointerException.class, () -> new CudaJitOptions().setTarget(null));
  }

  @ParameterizedTest
  @CsvSource({
    "0, no error",
    "38, no CUDA-capable device is detected",
    "11, CUDA runtime error 11",
    "-500, CUDA runtime error -500"
  })
  void onlyTwoCodesHaveAText(int code, String text) {
    assertEquals(text, new CudaException(code).getMessage());
  }

  @Test
  void devicesAreEqualByNumber() {
    assertEquals(new CudaDevice(-7), new CudaDevice(-7));
    assertNotEquals(DEVICE, new CudaDevice(1));
    assertEquals(-7, new CudaDevice(-7).hashCode());
  }

  @Test
  void aGridCopiesItsSizesUnchecked() {
    Dim3 blocks = new Dim3(-2, 3);
    CudaGrid grid = new CudaGrid(blocks, new Dim3(4, 5, 0), -6);
    blocks.x = 9;
    assertEquals(List.of(-2, 3, 1, 4, 5, 0, -6), numbers(grid));
    assertEquals(List.of(7, 1, 1, 8, 1, 1, 0), numbers(new CudaGrid(7, 8, null)));
    assertEquals(List.of(7, 1, 1, 8, 1, 1, 9), numbers(new CudaGrid(7, 8, 9)));
    assertNull(grid.stream);
  }

  private static List<Integer> numbers(CudaGrid it) {
    return List.of(
        it.gridDimX,
        it.gridDimY,
        it.gridDimZ,
        it.blockDimX,
        it.blockDimY,
        it.blockDimZ,
        it.sharedMemBytes);
  }

  @Test
  void parametersHaveAFixedNumberOfSlots() {
    assertRefused(IllegalArgumentException.class, null, () -> new CudaKernel.Parameters(65));
    assertRefused(IllegalArgumentException.class, null, () -> new CudaKernel.Parameters(-1));
    assertRefused(
        IndexOutOfBoundsException.class, "2", () -> new CudaKernel.Parameters(2).set(2, 0));
    assertRefused(
        IndexOutOfBoundsException.class, "-1", () -> new CudaKernel.Parameters(2).set(-1, 0));
    assertThrowsExactly(IndexOutOfBoundsException.class, () -> new CudaKernel.Parameters(0).add(1));
    CudaKernel.Parameters full = new CudaKernel.Parameters(64);
    for (int i = 0; i < 64; i++) {
      assertSame(full, full.add(i));
    }
    assertThrowsExactly(IndexOutOfBoundsException.class, () -> full.add(0));
    assertThrowsExactly(
        IndexOutOfBoundsException.class,
        () -> new CudaKernel.Parameters(new Object[100]).set(99, 1).add(0));
    for (Object other :
        List.of("1", new int[1], IntBuffer.allocate(1), full, new AtomicInteger())) {
      assertRefused(
          IllegalArgumentException.class, null, () -> new CudaKernel.Parameters(1L, other));
    }
  }

  @ParameterizedTest
  @CsvSource({
    "1,11,11",
    "2,2,2",
    "5,55,55",
    "100,38,38",
    "101,10,10",
    "200,47,47",
    "206,15,15",
    "209,48,48",
    "214,39,39",
    "215,42,42",
    "217,64,64",
    "302,40,40",
    "303,41,41",
    "304,63,63",
    "400,33,33",
    "600,34,34",
    "701,7,7",
    "702,6,6",
    "704,50,50",
    "705,51,51",
    "710,59,59",
    "711,60,60",
    "712,61,61",
    "713,62,62",
    "719,4,4",
    "800,70,70",
    "801,71,71",
    "999,30,30",
    "4,29,-4",
    "52,1,-52",
    "98,8,-98",
    "205,14,-205",
    "216,54,-216",
    "708,36,-708",
    "3,3,-3",
    "218,218,-218",
    "700,700,-700",
    "5000,5000,-5000"
  })
  void statusesBecomeTheOldNumbers(int status, int fromRuntime, int fromDriver) {
    assertEquals(fromRuntime, ErrorCodes.of(status, false));
    assertEquals(fromDriver, ErrorCodes.of(status, true));
  }
}
