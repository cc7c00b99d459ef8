package cudajvm.compute.internal.run;

import cudajvm.CudaDevice;
import cudajvm.CudaFunction;
import cudajvm.CudaImage;
import cudajvm.CudaJitOptions;
import cudajvm.CudaModule;
import cudajvm.CudaModuleCache;
import cudajvm.compute.internal.bytecode.ClassFiles;
import cudajvm.compute.internal.translate.Kernel;
import java.lang.ref.Cleaner;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;

/**
 * A kernel, and its module on each device that has run it. Those are closed when this is collected.
 */
public final class Program {
  private static final Cleaner CLEANER = Cleaner.create();

  public final Kernel kernel;

  private final CudaModuleCache<String> modules = CudaModuleCache.create();

  /**
   * JShell changes a method's code in place, so the files of its classes are compared at each call.
   */
  private final Map<Class<?>, byte[]> shellClasses = new HashMap<>();

  Program(Kernel kernel) {
    this.kernel = kernel;
    CLEANER.register(this, modules::close);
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
    return modules.get(device, kernel.name(), this::load).getFunction(kernel.name());
  }

  private CudaModule load(CudaDevice device) {
    return CudaModule.load(
        device, CudaImage.of(kernel.ptx()), CudaJitOptions.defaults().withLineInfo(true));
  }
}
