package cudajvm.testing;

import static org.junit.jupiter.api.Assertions.assertEquals;

import cudajvm.CudaBuffer;
import cudajvm.CudaDevice;
import cudajvm.CudaFunction;
import cudajvm.CudaGrid;
import cudajvm.CudaImage;
import cudajvm.CudaMemory;
import cudajvm.CudaModule;
import cudajvm.internal.Native;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.ConcurrentLinkedDeque;
import org.junit.jupiter.api.AfterEach;

/** A test that has a device, and must end with nothing open and no misuse of the driver. */
public abstract class DeviceTest {
  protected static final CudaGrid ONE = CudaGrid.of(1, 1);

  protected final CudaDevice gpu = CudaDevice.get(0);

  private final Deque<AutoCloseable> kept = new ConcurrentLinkedDeque<>();
  private CudaModule kernels;

  /** Closes the object when the test ends. */
  protected <T extends AutoCloseable> T keep(T object) {
    kept.push(object);
    return object;
  }

  protected CudaBuffer allocate(long size) {
    return keep(CudaBuffer.allocate(gpu, size));
  }

  protected CudaModule load(CudaImage image) {
    return keep(CudaModule.load(gpu, image));
  }

  /** The module of kernels.cu. */
  protected synchronized CudaModule kernels() {
    if (kernels == null) {
      kernels = load(Kernels.image("kernels.ptx"));
    }
    return kernels;
  }

  protected CudaFunction kernel(String name) {
    return kernels().getFunction(name);
  }

  protected static int[] ints(CudaMemory memory) {
    int[] values = new int[(int) (memory.getSize() / Integer.BYTES)];
    memory.copyTo(values);
    return values;
  }

  protected static long[] longs(CudaMemory memory) {
    long[] values = new long[(int) (memory.getSize() / Long.BYTES)];
    memory.copyTo(values);
    return values;
  }

  protected static byte[] bytes(CudaMemory memory) {
    byte[] values = new byte[(int) memory.getSize()];
    memory.copyTo(values);
    return values;
  }

  @AfterEach
  final void nothingIsLeft() throws Exception {
    while (!kept.isEmpty()) {
      kept.pop().close();
    }
    List<String> open = new ArrayList<>(List.of(Native.openKinds()));
    int all = open.size();
    // The staging pool stays for good, with one stream for each slot.
    open.removeIf("staging slot"::equals);
    assertEquals(List.of(), open, "open handles");
    if (StandIn.isInUse()) {
      Checks.eventually("all is released", () -> StandIn.liveObjects() == all);
      assertEquals("", StandIn.takeViolations());
    }
  }
}
