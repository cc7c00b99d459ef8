package cudajvm;

import static cudajvm.testing.Checks.assertFails;
import static cudajvm.testing.Checks.inParallel;
import static org.junit.jupiter.api.Assertions.assertEquals;

import cudajvm.testing.DeviceTest;
import cudajvm.testing.Kernels;
import cudajvm.testing.OnBoth;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

@OnBoth
class CudaModuleCacheTest extends DeviceTest {
  private final CudaModuleCache<String> cache = keep(CudaModuleCache.create());
  private final AtomicInteger loads = new AtomicInteger();

  private CudaModule counted(CudaDevice device) {
    loads.incrementAndGet();
    return CudaModule.load(device, Kernels.image("references.ptx"));
  }

  @Test
  void manyThreadsLoadEachKeyOnce() throws Exception {
    List<CudaModule> modules =
        inParallel(16, index -> cache.get(gpu, "key " + index % 2, this::counted));
    assertEquals(2, loads.get());
    assertEquals(2, Set.copyOf(modules).size());
  }

  @Test
  void neitherAFailureNorAClosedModuleIsKept() {
    CudaImage broken = CudaImage.of(Kernels.BROKEN);
    assertFails(CudaException.class, () -> cache.get(gpu, "k", it -> CudaModule.load(it, broken)));
    cache.get(gpu, "k", this::counted).close();
    assertEquals(List.of("transfer"), cache.get(gpu, "k", this::counted).getFunctionNames());
    assertEquals(2, loads.get());
  }

  @Test
  void aSlowLoadDoesNotHoldUpAnotherKey() {
    cache.get(
        gpu,
        "slow",
        device -> {
          CompletableFuture.runAsync(() -> cache.get(gpu, "other", this::counted)).join();
          return counted(device);
        });
    assertEquals(2, loads.get());
  }

  @Test
  void closingClosesTheModules() {
    CudaModule module = cache.get(gpu, "k", this::counted);
    cache.close();
    assertFails(IllegalStateException.class, module::getFunctionNames, "module is closed");
    assertFails(
        IllegalStateException.class, () -> cache.get(gpu, "k", this::counted), "cache is closed");
  }
}
