package cudajvm.compute.internal.run;

import cudajvm.CudaDevice;
import cudajvm.CudaFunction;
import cudajvm.CudaImage;
import cudajvm.CudaJitOptions;
import cudajvm.CudaModule;
import cudajvm.CudaModuleCache;
import cudajvm.compute.internal.bytecode.ClassFiles;
import cudajvm.compute.internal.translate.Input;
import cudajvm.compute.internal.translate.Kernel;
import cudajvm.internal.runtime.FailureSource;
import cudajvm.internal.runtime.FailureTable;
import java.lang.ref.Cleaner;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * A kernel, and its module on each device that has run it. Those are closed when this is collected.
 */
public final class Program {
  private static final Cleaner CLEANER = Cleaner.create();

  public final Kernel kernel;

  /** Whether it uses arrays that must travel. */
  final boolean hasArrays;

  private final CudaModuleCache<String> modules = CudaModuleCache.create();

  /**
   * JShell changes a method's code in place, so the files of its classes are compared at each call.
   */
  private final Map<Class<?>, byte[]> shellClasses = new HashMap<>();

  private final Map<CudaDevice, Loaded> loaded = new ConcurrentHashMap<>();

  /** The source serves the calls that need none of their own. */
  record Loaded(CudaFunction function, FailureTable table, FailureSource source) {}

  Program(Kernel kernel) {
    this.kernel = kernel;
    boolean found = false;
    for (Input input : kernel.inputs()) {
      found |= input.role() == Input.Role.ARRAY;
    }
    hasArrays = found;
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
  Loaded on(CudaDevice device) {
    Loaded known = loaded.get(device);
    if (known != null) {
      return known;
    }
    CudaFunction function =
        modules.get(device, kernel.name(), this::load).getFunction(kernel.name());
    loaded.putIfAbsent(
        device,
        new Loaded(
            function, FailureTable.of(device.getOrdinal()), newSource(device, new Object[0])));
    return on(device);
  }

  /** It keeps this program, and the values that exceptions are made of. */
  FailureSource newSource(CudaDevice device, @Nullable Object[] inputs) {
    return FailureSource.of(device.getOrdinal(), record -> kernel.exceptionOf(record, inputs));
  }

  private CudaModule load(CudaDevice device) {
    return CudaModule.load(
        device, CudaImage.of(kernel.ptx()), CudaJitOptions.defaults().withLineInfo(true));
  }
}
