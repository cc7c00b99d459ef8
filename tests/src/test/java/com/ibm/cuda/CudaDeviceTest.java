package com.ibm.cuda;

import static cudajvm.testing.Checks.onAnotherThread;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import cudajvm.CudaDeviceAttribute;
import cudajvm.testing.ChildJvm;
import cudajvm.testing.FakeDriver;
import cudajvm.testing.Kernels;
import cudajvm.testing.OnBoth;
import cudajvm.testing.OnFakeDriver;
import cudajvm.testing.OnGpu;
import java.lang.reflect.Field;
import java.nio.ByteBuffer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class CudaDeviceTest extends DropInTest {
  @Test
  @OnBoth
  void describesTheSameDeviceAsTheCore() throws Exception {
    assertEquals(cudajvm.Cuda.getDevices().size(), Cuda.getDeviceCount());
    assertEquals(cudajvm.Cuda.getDriverVersion(), Cuda.getDriverVersion());
    assertEquals(Cuda.getDriverVersion(), Cuda.getRuntimeVersion());
    assertEquals(gpu.getName(), DEVICE.getName());
    assertEquals(gpu.getTotalMemory(), DEVICE.getTotalMemory());
    assertTrue(DEVICE.getFreeMemory() <= DEVICE.getTotalMemory());
    assertEquals(gpu.getGreatestStreamPriority(), DEVICE.getGreatestStreamPriority());
    assertEquals(0, DEVICE.getLeastStreamPriority());
    assertEquals(
        gpu.getComputeCapability().toString(),
        "sm_" + DEVICE.getAttribute(CudaDevice.ATTRIBUTE_COMPUTE_CAPABILITY));
    for (Field field : CudaDevice.class.getFields()) {
      if (field.getName().startsWith("ATTRIBUTE_") && field.getInt(null) > 0) {
        CudaDeviceAttribute same = CudaDeviceAttribute.valueOf(field.getName().substring(10));
        assertEquals(gpu.getAttribute(same), DEVICE.getAttribute(field.getInt(null)));
      }
    }
  }

  @ParameterizedTest
  @OnBoth
  @ValueSource(ints = {-1, 99})
  void aWrongNumberShowsOnFirstUse(int id) {
    CudaDevice absent = new CudaDevice(id);
    assertCode(10, absent::getName, "invalid device ordinal");
    assertCode(10, () -> new CudaBuffer(absent, 1));
    assertCode(10, () -> new CudaStream(absent, 9, 0));
    assertCode(10, () -> new CudaModule(absent, new byte[1]));
    assertCode(10, () -> DEVICE.canAccessPeer(absent));
    assertCode(10, () -> keep(new CudaEvent(DEVICE)).record(absent));
  }

  @ParameterizedTest
  @OnBoth
  @ValueSource(strings = {"PREFER_EQUAL", "PREFER_L1", "PREFER_SHARED", "PREFER_NONE"})
  void theCacheConfigurationIsTheRealOne(CudaDevice.CacheConfig config) throws CudaException {
    DEVICE.setCacheConfig(config);
    assertEquals(config.name(), gpu.getCacheConfig().name());
    assertEquals(config, DEVICE.getCacheConfig());
  }

  @Test
  @OnBoth
  void limitsAndBanksGoByTheDriversNumbers() throws CudaException {
    DEVICE.setLimit(CudaDevice.Limit.STACK_SIZE, 2048);
    assertEquals(2048, gpu.getLimit(cudajvm.CudaDevice.Limit.STACK_SIZE));
    DEVICE.setLimit(CudaDevice.Limit.STACK_SIZE, 1024);
    assertEquals(1024, DEVICE.getLimit(CudaDevice.Limit.STACK_SIZE));
    DEVICE.setSharedMemConfig(CudaDevice.SharedMemConfig.EIGHT_BYTE_BANK_SIZE);
    assertEquals(CudaDevice.SharedMemConfig.FOUR_BYTE_BANK_SIZE, DEVICE.getSharedMemConfig());
    assertCode(64, () -> DEVICE.enablePeerAccess(DEVICE));
  }

  @Test
  @OnGpu
  void whatCurrentGpusDroppedStaysDropped() {
    assertCode(42, () -> DEVICE.getLimit(CudaDevice.Limit.DEV_RUNTIME_SYNC_DEPTH));
    assertCode(42, () -> DEVICE.setLimit(CudaDevice.Limit.DEV_RUNTIME_SYNC_DEPTH, 2));
  }

  @Test
  @OnFakeDriver
  void peerAccessIsNotRepeatableAndNeedlessForCopies() throws CudaException {
    CudaDevice other = new CudaDevice(1);
    CudaBuffer far = keep(new CudaBuffer(other, 2));
    far.copyFrom(new byte[] {1, 2});
    CudaBuffer near = buffer(2);
    near.copyFrom(far, 1, 2);
    assertEquals("0200", hex(near));
    named("put").launch(SINGLE, far, 1);

    assertTrue(DEVICE.canAccessPeer(other));
    assertCode(51, () -> DEVICE.disablePeerAccess(other));
    DEVICE.enablePeerAccess(other);
    assertCode(50, () -> DEVICE.enablePeerAccess(other));
    DEVICE.disablePeerAccess(other);

    CudaModule remote = new CudaModule(other, Kernels.bytes("callee.ptx"));
    keep(remote::unload);
    assertThrows(
        IllegalArgumentException.class, () -> new CudaKernel(remote, module().getFunction("put")));
  }

  @ParameterizedTest
  @OnBoth
  @CsvSource({
    "11, invalid argument",
    "2, out of memory",
    "10, invalid device ordinal",
    "30, unknown error",
    "9, invalid configuration argument",
    "8, invalid device function",
    "700, an illegal memory access was encountered",
    "-700, an illegal memory access was encountered",
    "-500, named symbol not found",
    "12345, unrecognized error code",
    "-12345, CUDA runtime error -12345"
  })
  void aProgramsOwnExceptionHasCudasText(int code, String text) {
    assertEquals(text, new CudaException(code).getMessage());
  }

  @Test
  @OnGpu
  void everyConstantHasAText() throws IllegalAccessException {
    for (Field field : CudaError.class.getFields()) {
      assertNotEquals(
          "unrecognized error code",
          new CudaException(field.getInt(null)).getMessage(),
          field.getName());
    }
  }

  @Test
  @OnBoth
  void oneFaultHasTwoCodesAndItsName() throws Exception {
    assertEquals("", new ChildJvm().run(Fault.class));
  }

  static final class Fault {
    public static void main(String[] args) throws Exception {
      CudaModule module = new CudaModule(DEVICE, Kernels.bytes("kernels.ptx"));
      CudaKernel put = new CudaKernel(module, "put");
      CudaBuffer buffer = new CudaBuffer(DEVICE, 4);
      CudaStream stream = new CudaStream(DEVICE);
      put.launch(SINGLE, null, 1);
      if (FakeDriver.isInUse()) {
        FakeDriver.fault(0, 700);
      }
      assertCode(700, DEVICE::synchronize, "CUDA_ERROR_ILLEGAL_ADDRESS");
      assertEquals(700, stream.query());
      assertCode(700, () -> buffer.copyTo(new int[1]));
      assertCode(700, () -> buffer.copyTo(ByteBuffer.allocate(4).asReadOnlyBuffer()));
      assertCode(-700, () -> put.launch(SINGLE, buffer, 1), "CUDA_ERROR_ILLEGAL_ADDRESS");
      assertCode(-700, () -> buffer.fillInt(0, 1));
      onAnotherThread(() -> assertCode(700, () -> buffer.fillInt(0, 1)));
      assertCode(700, buffer::close);
      buffer.close();
      assertClosed(() -> buffer.fillInt(0, 1));
    }
  }
}
