package com.ibm.cuda;

import static cudajvm.testing.Checks.assertMentions;
import static cudajvm.testing.Checks.inParallel;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import cudajvm.testing.FakeDriver;
import cudajvm.testing.Kernels;
import cudajvm.testing.OnBoth;
import cudajvm.testing.OnFakeDriver;
import cudajvm.testing.OnGpu;
import java.io.ByteArrayInputStream;
import java.io.InputStream;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class CudaModuleTest extends DropInTest {
  private static final String PTX = Kernels.text("kernels.ptx");

  @Test
  @OnBoth
  void lookupsAreCachedUntilTheModuleIsUnloaded() throws Exception {
    CudaModule module = module();
    CudaModule references = module(Kernels.bytes("references.ptx"), null);
    List<List<Object>> found =
        inParallel(
            8,
            index ->
                List.of(
                    module.getFunction("_Z9decoratedPi"),
                    module.getGlobal("tally"),
                    references.getTexture("source"),
                    references.getSurface("target")));
    assertEquals(1, Set.copyOf(found).size());
    assertCode(
        -500, () -> module.getFunction("decorated"), "named symbol not found", "_Z9decoratedPi");
    assertCode(-500, () -> module.getGlobal("absent"), "absent");
    assertCode(-500, () -> module.getTexture("absent"));
    assertCode(-500, () -> module.getSurface("a\0b"));
    assertCode(11, () -> module.getFunction(""));
    assertThrows(NullPointerException.class, () -> module.getFunction(null));
    module.unload();
    module.unload();
    assertClosed(() -> module.getGlobal("tally"));
  }

  @Test
  @OnBoth
  void ptxLoadsUnterminatedAndAsPeopleSaveIt() throws CudaException {
    for (String text :
        List.of(PTX, PTX + "\0\0", PTX + "\0left over", "\uFEFF" + PTX, "// é\n" + PTX)) {
      assertNotNull(module(utf8(text), null).getFunction("axpy"));
    }
  }

  @Test
  @OnBoth
  void whatIsNoWholeImageGivesCode47() {
    byte[] cubin = Kernels.bytes("kernels.sm_90.cubin");
    byte[] misdirected = cubin.clone();
    misdirected[0x28 + 4] = 1;
    for (byte[] image :
        List.of(
            new byte[0],
            utf8("prose"),
            Arrays.copyOf(cubin, 5000),
            misdirected,
            Arrays.copyOf(Kernels.bytes("kernels.fatbin"), 5000),
            Kernels.bytes("callee.o"))) {
      assertCode(47, () -> module(image, null));
    }
    assertCode(
        47,
        () -> linker(null).add(CudaJitInputType.CUBIN, Arrays.copyOf(cubin, 5000), null),
        "truncated");
  }

  @Test
  @OnBoth
  void streamsAreClosedWhateverHappens() throws Exception {
    AtomicInteger closed = new AtomicInteger();
    Function<String, InputStream> stream =
        text ->
            new ByteArrayInputStream(utf8(text)) {
              @Override
              public void close() {
                closed.incrementAndGet();
              }
            };
    new CudaModule(DEVICE, stream.apply(PTX)).unload();
    assertCode(47, () -> new CudaModule(DEVICE, stream.apply("prose")));
    assertThrows(NullPointerException.class, () -> new CudaModule(null, stream.apply(PTX)));
    assertThrows(NullPointerException.class, () -> linker(null).add(null, stream.apply(PTX), "a"));
    assertEquals(4, closed.get());
  }

  @Test
  @OnBoth
  void theCacheIsAPlainMap() throws CudaException {
    CudaModule.Cache cache = new CudaModule.Cache();
    assertNull(cache.put(DEVICE, "k", module()));
    assertNull(cache.put(null, null, module()));
    module().unload();
    assertSame(module(), cache.get(new CudaDevice(0), new String("k")));
    assertNull(cache.get(new CudaDevice(1), "k"));
    assertSame(module(), cache.put(null, null, null));
    assertNull(cache.get(null, null));
  }

  @Test
  @OnBoth
  void outputsAreRefreshedByFailureAndBySuccess() throws CudaException {
    CudaJitOptions options =
        new CudaJitOptions().setErrorLogBufferSize(4096).setInfoLogBufferSize(0);
    assertEquals(List.of("", "", 0, 0f), outputs(options));
    assertCode(
        -218,
        () -> module(utf8(Kernels.BROKEN), options),
        "a PTX JIT compilation failed",
        "line 12");
    assertMentions(options.setMaxRegisters(32).getErrorLogBuffer(), "line 12");
    assertEquals(options.getErrorLogBuffer(), options.clone().getErrorLogBuffer());
    module(utf8(PTX), options);
    assertEquals(List.of("", "", 0, 0f), outputs(options));
    assertCode(-218, () -> module(utf8(Kernels.BROKEN), options.setErrorLogBufferSize(5)));
    assertTrue(options.getErrorLogBuffer().length() <= 4);
    assertCode(-218, () -> module(utf8(Kernels.BROKEN), options.setErrorLogBufferSize(0)));
    assertEquals("", options.getErrorLogBuffer());
  }

  private static List<Object> outputs(CudaJitOptions it) {
    return List.of(
        it.getErrorLogBuffer(), it.getInfoLogBuffer(), it.getThreadsPerBlock(), it.getWallTime());
  }

  @Test
  @OnBoth
  void threadsAndTimeGoByValueAndAreReadBack() throws CudaException {
    CudaJitOptions options = new CudaJitOptions().setThreadsPerBlock(64).recordWallTime();
    module(utf8(Kernels.uncached("kernels.ptx")), options);
    assertTrue(options.getThreadsPerBlock() >= 64 && options.getThreadsPerBlock() <= 1024);
    assertTrue(options.getWallTime() > 0);
  }

  @Test
  @OnBoth
  void valuesAreCheckedWhenUsed() {
    assertCode(11, () -> module(utf8(PTX), new CudaJitOptions().setOptimizationLevel(5)));
    assertCode(11, () -> linker(new CudaJitOptions().setThreadsPerBlock(0)));
    assertCode(2, () -> module(utf8(PTX), new CudaJitOptions().setInfoLogBufferSize(-1)));
  }

  @Test
  @OnFakeDriver
  void onlyWhatWasSetIsSent() throws CudaException {
    CudaJitOptions options = new CudaJitOptions().setMaxRegisters(9).setMaxRegisters(0);
    module(utf8(PTX), options);
    assertEquals("", FakeDriver.lastOptions());
    options
        .setMaxRegisters(20)
        .setThreadsPerBlock(64)
        .setOptimizationLevel(0)
        .setTargetFromCuContext()
        .setTarget(CudaJitTarget.Compute35)
        .setJitFallbackStrategy(CudaJitOptions.Fallback.PreferBinary)
        .setGenerateDebugInfo(false)
        .setLogVerbose(true)
        .setGenerateLineInfo(true)
        .setCacheMode(CudaJitOptions.CacheMode.L1_ENABLED);
    module(utf8(PTX), options);
    assertEquals("0=20 1=64 7=0 8=0 9=35 10=1 11=0 12=1 13=1 14=2", FakeDriver.lastOptions());
    module(utf8(PTX), options.setJitFallbackStrategy(null).setCacheMode(null));
    assertMentions(FakeDriver.lastOptions(), "10=0", "14=0");
  }

  @ParameterizedTest
  @OnGpu
  @EnumSource(CudaJitTarget.class)
  void noTargetIsUsable(CudaJitTarget target) {
    assertThrows(
        CudaException.class, () -> module(utf8(PTX), new CudaJitOptions().setTarget(target)));
  }

  @Test
  @OnBoth
  void threadsMayShareOneOptionsObject() throws Exception {
    CudaJitOptions shared = new CudaJitOptions().setErrorLogBufferSize(4096);
    inParallel(
        8,
        index -> {
          for (int i = 0; i < 5; i++) {
            shared.setInfoLogBufferSize(100 * i);
            assertCode(-218, () -> module(utf8(Kernels.BROKEN), shared), "line 12");
          }
          return null;
        });
    assertMentions(shared.getErrorLogBuffer(), "line 12");
  }
}
