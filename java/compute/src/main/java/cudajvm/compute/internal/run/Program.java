package cudajvm.compute.internal.run;

import cudajvm.CudaDevice;
import cudajvm.CudaFunction;
import cudajvm.CudaImage;
import cudajvm.CudaJitOptions;
import cudajvm.CudaModule;
import cudajvm.compute.internal.bytecode.ClassFiles;
import cudajvm.compute.internal.translate.Kernel;
import java.lang.ref.Cleaner;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReentrantLock;

/**
 * A kernel, and its module on each device that has run it. Those are closed when this is collected.
 */
public final class Program {
  private static final Cleaner CLEANER = Cleaner.create();

  public final Kernel kernel;

  /** By the device's ordinal. */
  private final Map<Integer, CudaFunction> functions = new ConcurrentHashMap<>();

  /** Only callers who need this very module wait for its loading. */
  private final Map<Integer, ReentrantLock> loading = new ConcurrentHashMap<>();

  /**
   * JShell changes a method's code in place, so the files of its classes are compared at each call.
   */
  private final Map<Class<?>, byte[]> shellClasses = new HashMap<>();

  Program(Kernel kernel) {
    this.kernel = kernel;
    for (Class<?> type : kernel.classes()) {
      if (type.getName().startsWith("REPL.$JShell$") && !type.isHidden()) {
        shellClasses.put(type, ClassFiles.bytesOf(type));
      }
    }
  }

  boolean hasPresentCode() {
    for (Map.Entry<Class<?>, byte[]> file : shellClasses.entrySet()) {
      if (!Arrays.equals(file.getValue(), ClassFiles.bytesOf(file.getKey()))) {
        return false;
      }
    }
    return true;
  }

  /** The caller keeps this program reachable until the launch is queued. */
  CudaFunction functionOn(CudaDevice device) {
    CudaFunction known = functions.get(device.getOrdinal());
    return known != null ? known : load(device);
  }

  private CudaFunction load(CudaDevice device) {
    ReentrantLock lock = loading.computeIfAbsent(device.getOrdinal(), key -> new ReentrantLock());
    lock.lock();
    try {
      CudaFunction function = functions.get(device.getOrdinal());
      if (function == null) {
        CudaModule module =
            CudaModule.load(
                device, CudaImage.of(kernel.ptx()), CudaJitOptions.defaults().withLineInfo(true));
        CLEANER.register(this, module::close);
        function = module.getFunction(kernel.name());
        functions.put(device.getOrdinal(), function);
      }
      return function;
    } finally {
      lock.unlock();
    }
  }
}
