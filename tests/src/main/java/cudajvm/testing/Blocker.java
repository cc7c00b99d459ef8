package cudajvm.testing;

import static org.junit.jupiter.api.Assertions.assertFalse;

import cudajvm.CudaGrid;
import cudajvm.CudaLaunch;
import cudajvm.CudaModule;
import cudajvm.CudaPinnedBuffer;
import cudajvm.CudaStream;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/**
 * Work that lasts until it is released: a kernel, or on the fake driver a callback. With it a test
 * can tell that something happened during a long kernel, without timing anything. It gives up after
 * a while, only so that a failure does not hang.
 */
public final class Blocker implements AutoCloseable {
  private static final int RELEASED = 0;
  private static final int ENDED = 4;
  private static final long PATIENCE = TimeUnit.SECONDS.toNanos(10);

  private final CudaStream stream;
  private final CudaModule module;
  private final CudaPinnedBuffer flags;
  private final CudaLaunch hold;

  /** A callback may outlast the flags, so it has these. */
  private volatile boolean isReleased;

  private volatile boolean hasCallbackEnded;

  /** Only prepares, since loading code waits for the device. */
  public Blocker(CudaStream stream) {
    this.stream = stream;
    module = CudaModule.load(stream.getDevice(), Kernels.image("busy.ptx"));
    flags = CudaPinnedBuffer.allocate(stream.getDevice(), 8);
    flags.putLong(0, 0);
    hold = module.getFunction("hold").prepare(CudaGrid.of(1, 1).on(stream), flags, PATIENCE);
  }

  public Blocker start() {
    if (FakeDriver.isInUse()) {
      stream.addCallback(
          () -> {
            long began = System.nanoTime();
            while (!isReleased && System.nanoTime() - began < PATIENCE) {
              LockSupport.parkNanos(1_000_000);
            }
            hasCallbackEnded = true;
          });
    } else {
      hold.launch();
    }
    return this;
  }

  public boolean hasEnded() {
    return hasCallbackEnded || flags.getInt(ENDED) != 0;
  }

  /** Asserts that nothing so far had to wait for this, and releases it. */
  public void assertStillRunning() {
    assertFalse(hasEnded(), "The test has waited for the long kernel");
    release();
  }

  public void release() {
    isReleased = true;
    flags.putInt(RELEASED, 1);
  }

  @Override
  public void close() {
    release();
    module.close();
    flags.close();
  }
}
