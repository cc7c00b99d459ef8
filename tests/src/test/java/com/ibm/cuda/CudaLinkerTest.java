package com.ibm.cuda;

import static com.ibm.cuda.CudaJitInputType.CUBIN;
import static com.ibm.cuda.CudaJitInputType.PTX;
import static cudajvm.testing.Checks.assertFails;
import static cudajvm.testing.Checks.assertMentions;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import cudajvm.testing.FakeDriver;
import cudajvm.testing.Kernels;
import cudajvm.testing.OnBoth;
import cudajvm.testing.OnFakeDriver;
import cudajvm.testing.OnGpu;
import java.io.ByteArrayInputStream;
import java.nio.charset.StandardCharsets;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CudaLinkerTest extends DropInTest {
  private static final byte[] CALLER = Kernels.bytes("caller.ptx");

  @ParameterizedTest
  @OnGpu
  @CsvSource({
    "PTX, callee.ptx",
    "PTX, callee.fatbin",
    "FATBINARY, callee.ptx",
    "CUBIN, callee.cubin",
    "FATBINARY, callee.fatbin",
    "OBJECT, callee.o",
    "LIBRARY, callee.a"
  })
  void everyTypeLinksFromAStream(CudaJitInputType type, String file) throws Exception {
    CudaLinker linker = linker(null).add(PTX, CALLER, null);
    assertSame(linker, linker.add(type, new ByteArrayInputStream(Kernels.bytes(file)), file));
    byte[] cubin = linker.complete();
    linker.destroy();
    CudaBuffer out = buffer(4);
    new CudaKernel(module(cubin, null), "callTriple").launch(SINGLE, out, 5);
    assertEquals("0f000000", hex(out));
  }

  @Test
  @OnBoth
  void completingAgainGivesTheSameCubinWithoutTheDriver() throws CudaException {
    CudaLinker linker = linker(null).add(PTX, Kernels.bytes("kernels.ptx"), null);
    byte[] cubin = linker.complete();
    long calls = FakeDriver.isInUse() ? FakeDriver.calls("cuLinkComplete") : 0;
    for (int i = 0; i < 100; i++) {
      assertArrayEquals(cubin, linker.complete());
    }
    if (FakeDriver.isInUse()) {
      assertEquals(calls, FakeDriver.calls("cuLinkComplete"));
    }
  }

  @Test
  @OnGpu
  void aFailedLinkLeavesItsLog() throws CudaException {
    CudaLinker linker =
        linker(new CudaJitOptions().setErrorLogBufferSize(4096)).add(PTX, CALLER, "a");
    assertCode(30, linker::complete, "triple");
    linker.destroy();
    assertMentions(linker.getErrorLogBuffer(), "triple");
  }

  @Test
  @OnBoth
  void aLinkerKeepsWorkingWhateverHappensToItsOptions() throws CudaException {
    CudaJitOptions options = new CudaJitOptions().setErrorLogBufferSize(4096).recordWallTime();
    CudaLinker linker = linker(options);
    linker(options).destroy();
    module(Kernels.bytes("callee.ptx"), options.setErrorLogBufferSize(0));
    linker.add(PTX, utf8(Kernels.uncached("callee.ptx")), "good");
    assertTrue(linker.getWallTime() > 0);
    assertCode(-218, () -> linker.add(PTX, utf8(Kernels.BROKEN), "bad"));
    assertMentions(options.getErrorLogBuffer(), "line 12");
    assertEquals(options.getErrorLogBuffer(), linker.getErrorLogBuffer());
  }

  @Test
  @OnBoth
  void checksComeInTheirOrder() throws CudaException {
    CudaJitOptions invalid = new CudaJitOptions().setOptimizationLevel(9);
    CudaLinker linker = linker(null);
    assertCode(11, () -> linker.add(CUBIN, CALLER, "a", invalid));
    assertCode(47, () -> linker.add(CUBIN, CALLER, "a"));
    assertCode(47, () -> linker.add(PTX, utf8("prose"), "a"));
    assertCode(47, () -> linker.add(CudaJitInputType.LIBRARY, CALLER, "a"));
    linker.destroy();
    linker.destroy();
    assertThrows(NullPointerException.class, () -> linker.add(null, CALLER, "a"));
    assertThrows(NullPointerException.class, () -> linker.add(PTX, (byte[]) null, "a"));
    assertClosed(() -> linker.add(PTX, CALLER, "a", invalid));
    assertClosed(linker::complete);
    assertEquals(
        List.of("", "", 0f),
        List.of(linker.getErrorLogBuffer(), linker.getInfoLogBuffer(), linker.getWallTime()));
  }

  @Test
  @OnFakeDriver
  void aFailedConstructorLeavesNothing() {
    FakeDriver.fail("cuLinkCreate_v2", 0, 3);
    assertCode(-3, () -> linker(new CudaJitOptions().setErrorLogBufferSize(4096)));
  }

  @Test
  @OnGpu
  void aFunctionThatIsAddedTwiceGivesCode30FromWhicheverStepFindsIt() throws CudaException {
    CudaLinker twice = linker(null);
    byte[] ptx = Kernels.bytes("callee.ptx");
    twice.add(CudaJitInputType.PTX, ptx, "first");
    CudaException e =
        assertThrows(
            CudaException.class, () -> twice.add(CudaJitInputType.PTX, ptx, "second").complete());
    assertEquals(30, e.code);
  }

  @Test
  @OnGpu
  void badPtxHasItsLogInTheMessageThoughNoneWasAskedFor() throws CudaException {
    byte[] ptx = Kernels.BROKEN.getBytes(StandardCharsets.UTF_8);
    CudaJitOptions options = new CudaJitOptions();
    CudaLinker unlogged = linker(null);
    assertFails(CudaException.class, () -> module(ptx, null), "line 12", "nonsense");
    assertFails(CudaException.class, () -> module(ptx, options), "line 12");
    assertFails(
        CudaException.class, () -> unlogged.add(CudaJitInputType.PTX, ptx, "bad"), "line 12");
    assertEquals("", options.getErrorLogBuffer() + unlogged.getErrorLogBuffer());
  }
}
