package cudajvm.ibm;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaEvent;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.CudaStream;
import cudajvm.CudaMemory;
import cudajvm.testing.DeviceTest;
import cudajvm.testing.Kernels;
import cudajvm.testing.OnBoth;
import org.junit.jupiter.api.Test;

@OnBoth
class Cuda4jTest extends DeviceTest {
  private static final CudaDevice DEVICE = new CudaDevice(0);

  @Test
  void aModulesSymbolsAreThoseOfTheModuleBehindIt() throws CudaException {
    CudaModule module = new CudaModule(DEVICE, Kernels.bytes("kernels.ptx"));
    CudaModule references = new CudaModule(DEVICE, Kernels.bytes("references.ptx"));
    cudajvm.CudaModule behind = keep(Cuda4j.unwrap(module));
    keep(references::unload);
    assertSame(gpu, Cuda4j.unwrap(DEVICE));
    assertSame(behind.getFunction("put"), Cuda4j.unwrap(module.getFunction("put")));
    assertSame(behind.getFunction("put"), Cuda4j.unwrap(new CudaKernel(module, "put") {}));
    assertSame(
        Cuda4j.unwrap(references).getTextureReference("source"),
        Cuda4j.unwrap(references.getTexture("source")));
    assertSame(
        Cuda4j.unwrap(references).getSurfaceReference("target"),
        Cuda4j.unwrap(references.getSurface("target")));
    Cuda4j.unwrap(module.getGlobal("tally")).copyFrom(new int[] {12});
    assertArrayEquals(new int[] {12}, ints(behind.getGlobal("tally")));
    behind.close();
    assertThrows(IllegalStateException.class, () -> module.getFunction("put"));
  }

  @Test
  void buffersStreamsAndEventsAreShared() throws CudaException {
    CudaBuffer buffer = new CudaBuffer(DEVICE, 8);
    CudaStream stream = keep(new CudaStream(DEVICE, CudaStream.FLAG_NON_BLOCKING, -1));
    CudaEvent event = keep(new CudaEvent(DEVICE));
    buffer.copyFrom(new int[] {1, 2});
    CudaMemory tail = Cuda4j.unwrap(buffer.atOffset(4));
    assertArrayEquals(new int[] {2}, ints(tail.on(Cuda4j.unwrap(stream))));
    assertEquals(-1, Cuda4j.unwrap(stream).getPriority());
    Cuda4j.unwrap(event).record(Cuda4j.unwrap(stream));
    event.synchronize();
    assertEquals(0, event.elapsedTimeSince(event));
    assertInstanceOf(cudajvm.CudaBuffer.class, Cuda4j.unwrap(buffer)).close();
    assertThrows(IllegalStateException.class, () -> buffer.copyTo(new int[1]));
    assertThrows(NullPointerException.class, () -> Cuda4j.unwrap((CudaBuffer) null));
    assertThrows(cudajvm.CudaException.class, () -> Cuda4j.unwrap(new CudaDevice(99)));
  }
}
