package cudajvm;

import static cudajvm.testing.Checks.assertFails;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;

import cudajvm.testing.DeviceTest;
import cudajvm.testing.Foreign;
import cudajvm.testing.OnBoth;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@OnBoth
class CudaDeviceTest extends DeviceTest {
  @Test
  void describesItself() {
    assertTrue(Cuda.getDriverVersion() >= 12_000);
    assertSame(gpu, Cuda.getDevices().get(0));
    assertTrue(gpu.getName().matches("[ -~]+"), gpu.getName());
    assertEquals(32, gpu.getAttribute(CudaDeviceAttribute.WARP_SIZE));
    assertEquals(gpu.getAttribute(75), gpu.getComputeCapability().getMajor());
    assertEquals(gpu.getAttribute(76), gpu.getComputeCapability().getMinor());
    assertTrue(gpu.getGreatestStreamPriority() < gpu.getLeastStreamPriority());
  }

  @Test
  void theUuidIsInTheDriversByteOrder() {
    ByteBuffer raw = Foreign.memory(16).order(ByteOrder.BIG_ENDIAN);
    Foreign.call("cuDeviceGetUuid_v2", Foreign.address(raw), 0);
    assertEquals(new UUID(raw.getLong(0), raw.getLong(8)), gpu.getUuid());
  }

  @Test
  void anAllocationShowsInTheFreeMemory() {
    allocate(1 << 30);
    assertTrue(gpu.getFreeMemory() > 0);
    assertTrue(gpu.getFreeMemory() <= gpu.getTotalMemory() - (1 << 30));
  }

  @Test
  void everyAttributeHasItsNumberInCudaHAndOthersAreRefused() throws IOException {
    Matcher constant =
        Pattern.compile("CU_DEVICE_ATTRIBUTE_(\\w+)\\s*=\\s*(\\d+)")
            .matcher(Files.readString(header()));
    Map<String, Integer> numbers =
        constant
            .results()
            .collect(Collectors.toMap(it -> it.group(1), it -> Integer.valueOf(it.group(2))));
    for (CudaDeviceAttribute attribute : CudaDeviceAttribute.values()) {
      int number = numbers.get(attribute.name());
      assertEquals(number, attribute.code, attribute.name());
      assertEquals(
          (int) Foreign.get("cuDeviceGetAttribute", Foreign.OUT, number, 0),
          gpu.getAttribute(attribute),
          attribute.name());
    }
    assertEquals(1, assertFails(CudaException.class, () -> gpu.getAttribute(99_999)).getCode());
  }

  @ParameterizedTest
  @ValueSource(ints = {-1, 99})
  void aMissingDeviceIsNamed(int ordinal) {
    assertEquals(
        101,
        assertFails(CudaException.class, () -> CudaDevice.get(ordinal), "no device " + ordinal)
            .getCode());
  }

  @Test
  void limitsAreReadBack() {
    long before = gpu.getLimit(CudaDevice.Limit.STACK_SIZE);
    gpu.setLimit(CudaDevice.Limit.STACK_SIZE, 2048);
    assertEquals(2048, gpu.getLimit(CudaDevice.Limit.STACK_SIZE));
    gpu.setLimit(CudaDevice.Limit.STACK_SIZE, before);
    for (CudaDevice.Limit limit : CudaDevice.Limit.values()) {
      assertTrue(gpu.getLimit(limit) >= 0);
    }
    assertFails(
        IllegalArgumentException.class, () -> gpu.setLimit(CudaDevice.Limit.STACK_SIZE, -1));
  }

  @ParameterizedTest
  @CsvSource({"PREFER_SHARED, 1", "PREFER_L1, 2", "PREFER_EQUAL, 3", "PREFER_NONE, 0"})
  void theCacheConfigurationIsReadBack(CudaCacheConfig config, int number) {
    gpu.setCacheConfig(config);
    assertEquals(config, gpu.getCacheConfig());
    assertEquals(number, Foreign.get("cuCtxGetCacheConfig", Foreign.OUT));
  }

  @Test
  void aDeviceIsNotItsOwnPeer() {
    assertFalse(gpu.canAccessPeer(gpu));
    assertFails(
        CudaException.class, () -> gpu.enablePeerAccess(gpu), "give device 0 access to device 0");
  }

  /** In a toolkit, or among pip's wheels. */
  private static Path header() {
    Path toolkit = Path.of(System.getProperty("cudajvm.toolkit", System.getenv("CUDA_HOME")));
    return Stream.of("include/cuda.h", "nvidia/cu13/include/cuda.h")
        .map(toolkit::resolve)
        .filter(Files::exists)
        .findFirst()
        .orElseThrow();
  }
}
