package cudajvm.spark;

import cudajvm.CudaArena;
import cudajvm.CudaDevice;
import cudajvm.CudaException;
import cudajvm.CudaFaultException;
import cudajvm.CudaImage;
import cudajvm.CudaModule;
import cudajvm.CudaStream;
import cudajvm.compute.CudaCompute;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.resource.ResourceInformation;
import org.apache.spark.util.TaskCompletionListener;

/**
 * The GPU side of one running Spark task: its device, a stream of its own, and what is to be closed
 * when it ends, fails or is killed. It needs no closing.
 *
 * <p>If the device has faulted by then, the executor logs the fault and exits with status 86, so
 * that Spark tries the task again on a healthy one. In local mode nothing exits.
 *
 * @since 0.2.0
 */
public final class CudaTask {
  static final int EXIT_STATUS_OF_FAULT = 86;

  /** By the id of the task's attempt. */
  private static final Map<Long, CudaTask> RUNNING = new ConcurrentHashMap<>();

  /** What was loaded stays for as long as the executor. */
  private static final Map<Code, Object> LOADED = new ConcurrentHashMap<>();

  private record Code(CudaDevice device, Object key) {}

  private final CudaDevice device;
  private final CudaArena kept;
  private final CudaStream stream;

  private CudaTask(TaskContext context) {
    device = deviceOf(context);
    kept = CudaArena.create(device);
    // This comes first, since creating the stream may be what finds a fault.
    context.addTaskCompletionListener((TaskCompletionListener) this::end);
    stream = keep(CudaStream.createNonBlocking(device));
  }

  /**
   * The GPU and stream of the task that this thread runs. In local mode the partitions take the
   * devices in turn.
   *
   * @throws IllegalStateException outside a task; or if Spark has assigned it no GPU that the
   *     executor can see, in which case it names the settings
   */
  public static CudaTask current() {
    TaskContext context = TaskContext.get();
    if (context == null || context.isCompleted()) {
      throw new IllegalStateException("This thread is running no Spark task");
    }
    return RUNNING.computeIfAbsent(context.taskAttemptId(), unused -> new CudaTask(context));
  }

  private static boolean isLocalMode() {
    return SparkEnv.get().executorId().equals("driver");
  }

  private static CudaDevice deviceOf(TaskContext context) {
    ResourceInformation assigned = context.resourcesJMap().get(CudaDiscovery.RESOURCE);
    if (assigned != null && assigned.addresses().length > 0) {
      return CudaDevice.get(
          Addresses.ordinalOf(
              assigned.addresses()[0], System.getenv("CUDA_VISIBLE_DEVICES"), Addresses.visible()));
    } else if (isLocalMode()) {
      return CudaDevice.get(context.partitionId() % Addresses.visible().size());
    }
    throw new IllegalStateException(
        "Spark has assigned this task no GPU. Set spark.executor.resource.gpu.amount,"
            + " spark.task.resource.gpu.amount and "
            + CudaDiscovery.SETTING);
  }

  /** The GPU that Spark has assigned, or the first of several. Other tasks may share it. */
  public CudaDevice getDevice() {
    return device;
  }

  /** A non-blocking stream that only this task uses. It is closed when the task ends. */
  public CudaStream getStream() {
    return stream;
  }

  /**
   * Runs Java on the task's GPU, in the order of its stream. A lambda is translated and compiled
   * once for each executor.
   *
   * @throws IllegalStateException if the task has ended
   * @since 0.3.0
   */
  public CudaCompute getCompute() {
    return CudaCompute.on(stream);
  }

  /**
   * Has an object closed when the task ends, and returns it. The last one is closed first.
   *
   * @throws IllegalStateException if the task has ended. The object is then closed
   */
  public <T extends AutoCloseable> T keep(T object) {
    try {
      return kept.keep(object);
    } catch (IllegalStateException e) {
      throw new IllegalStateException("The Spark task has ended", e);
    }
  }

  /**
   * The one instance of a generated class on this executor and device, as in {@code
   * getKernels(Axpy.class, Axpy::load)}. The first call blocks while it loads. Do not close it.
   */
  public <T> T getKernels(Class<T> type, Function<CudaDevice, T> load) {
    return type.cast(loadOnce(type, load));
  }

  /**
   * The one module of an image on this executor and device. The first call blocks while it loads.
   * Do not close it.
   *
   * @throws CudaException if the device cannot run the image
   */
  public CudaModule getModule(CudaImage image) {
    return (CudaModule) loadOnce(image, it -> CudaModule.load(it, image));
  }

  private Object loadOnce(Object key, Function<CudaDevice, ?> load) {
    Code code = new Code(device, Objects.requireNonNull(key, "key"));
    Object known = LOADED.get(code);
    if (known != null) {
      return known;
    }
    // Unlike computeIfAbsent, this lets one loader ask for other code.
    synchronized (LOADED) {
      if (!LOADED.containsKey(code)) {
        LOADED.put(code, Objects.requireNonNull(load.apply(device), "what was loaded"));
      }
      return Objects.requireNonNull(LOADED.get(code));
    }
  }

  private void end(TaskContext context) {
    RUNNING.remove(context.taskAttemptId());
    try {
      kept.close();
    } finally {
      if (!isLocalMode()) {
        device.getFault().ifPresent(CudaTask::retireExecutor);
      }
    }
  }

  /**
   * Ends the process before the task's failure is reported, or Spark would send the retry to this
   * executor.
   */
  private static void retireExecutor(CudaFaultException fault) {
    System.getLogger("cudajvm")
        .log(System.Logger.Level.ERROR, "This executor exits, because its GPU has faulted", fault);
    System.exit(EXIT_STATUS_OF_FAULT);
  }
}
