package cudajvm.internal.runtime;

import cudajvm.CudaDevice;
import cudajvm.CudaFaultException;
import cudajvm.internal.support.DaemonThreads;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The futures that wait for a device's fault. Nothing polls, since a query from a thread of ours
 * could ruin another library's capture: they are looked at whenever a call has met a fault.
 */
public final class FaultWatch {
  private static final Map<CudaDevice, CompletableFuture<CudaFaultException>> FUTURES =
      new ConcurrentHashMap<>();

  private static final ThreadLocal<Boolean> IS_ASKING = ThreadLocal.withInitial(() -> false);

  private FaultWatch() {}

  public static CompletableFuture<CudaFaultException> of(CudaDevice device) {
    CompletableFuture<CudaFaultException> shared =
        FUTURES.computeIfAbsent(device, unused -> new CompletableFuture<>());
    askAll();
    return shared.copy();
  }

  public static void askAll() {
    FUTURES.forEach(
        (device, future) -> {
          // Asking a faulted device makes another exception, whose constructor would call this
          // again.
          if (!future.isDone() && !IS_ASKING.get()) {
            DaemonThreads.COMPLETION.execute(() -> ask(device).ifPresent(future::complete));
          }
        });
  }

  private static Optional<CudaFaultException> ask(CudaDevice device) {
    IS_ASKING.set(true);
    try {
      return device.getFault();
    } finally {
      IS_ASKING.remove();
    }
  }
}
