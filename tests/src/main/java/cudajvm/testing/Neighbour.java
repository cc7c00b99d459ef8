package cudajvm.testing;

import cudajvm.CudaDevice;
import cudajvm.CudaEvent;
import cudajvm.CudaGrid;
import cudajvm.CudaLaunch;
import cudajvm.CudaModule;
import cudajvm.CudaStream;
import java.util.concurrent.TimeUnit;

/** A thread that runs kernels on a stream of its own, so that the device is never idle. */
public final class Neighbour implements AutoCloseable {
  private final Thread thread;
  private volatile boolean stopped;
  private volatile int launched;

  public Neighbour(CudaDevice gpu, int millis) throws InterruptedException {
    thread = new Thread(() -> run(gpu, TimeUnit.MILLISECONDS.toNanos(millis)));
    thread.setDaemon(true);
    thread.start();
    Checks.eventually("the neighbour starts", () -> launched > 0);
  }

  /** The next kernel is always queued before the last has ended. */
  private void run(CudaDevice gpu, long nanos) {
    try (CudaModule module = CudaModule.load(gpu, Kernels.image("busy.ptx"));
        CudaStream stream = CudaStream.createNonBlocking(gpu);
        CudaEvent last = CudaEvent.createWithoutTiming(gpu)) {
      CudaLaunch spin = module.getFunction("spin").prepare(CudaGrid.of(1, 1).on(stream), nanos);
      while (!stopped) {
        last.record(stream);
        spin.launch();
        launched++;
        last.synchronize();
      }
    }
  }

  /** A clock that runs with the device's work. */
  public int kernelsSoFar() {
    return launched;
  }

  @Override
  public void close() throws InterruptedException {
    stopped = true;
    thread.join();
  }
}
