package com.ibm.cuda;

import static cudajvm.testing.Checks.assertFails;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrowsExactly;

import cudajvm.testing.DeviceTest;
import cudajvm.testing.Kernels;
import java.nio.charset.StandardCharsets;
import java.util.HexFormat;
import org.junit.jupiter.api.function.Executable;

/** A test of the drop-in that has a device. */
abstract class DropInTest extends DeviceTest {
  static final CudaDevice DEVICE = new CudaDevice(0);
  static final CudaGrid SINGLE = new CudaGrid(1, 1);

  private CudaModule module;

  static CudaException assertCode(int code, Executable call, String... phrases) {
    CudaException e = assertFails(CudaException.class, call, phrases);
    assertEquals(code, e.code, e.getMessage());
    assertNull(e.getCause());
    return e;
  }

  static void assertRefused(Class<? extends Throwable> type, String message, Executable call) {
    assertEquals(message, assertThrowsExactly(type, call).getMessage());
  }

  static void assertClosed(Executable call) {
    assertRefused(IllegalStateException.class, null, call);
  }

  static byte[] utf8(String text) {
    return text.getBytes(StandardCharsets.UTF_8);
  }

  static byte[] contents(CudaBuffer buffer) throws CudaException {
    byte[] bytes = new byte[(int) buffer.getLength()];
    buffer.copyTo(bytes);
    return bytes;
  }

  static String hex(CudaBuffer buffer) throws CudaException {
    return HexFormat.of().formatHex(contents(buffer));
  }

  CudaBuffer buffer(long size) throws CudaException {
    CudaBuffer buffer = keep(new CudaBuffer(DEVICE, size));
    buffer.fillByte((byte) 0, size);
    return buffer;
  }

  CudaModule module(byte[] image, CudaJitOptions options) throws CudaException {
    CudaModule loaded = new CudaModule(DEVICE, image, options);
    keep(loaded::unload);
    return loaded;
  }

  CudaModule module() throws CudaException {
    if (module == null) {
      module = module(Kernels.bytes("kernels.ptx"), null);
    }
    return module;
  }

  CudaKernel named(String name) throws CudaException {
    return new CudaKernel(module(), name);
  }

  CudaLinker linker(CudaJitOptions options) throws CudaException {
    CudaLinker linker = new CudaLinker(DEVICE, options);
    keep(linker::destroy);
    return linker;
  }
}
