package cudajvm;

import cudajvm.internal.Internals;
import cudajvm.internal.bridge.GlobalSymbol;
import cudajvm.internal.bridge.JitOutput;
import cudajvm.internal.bridge.JitSetting;
import cudajvm.internal.bridge.Native;
import cudajvm.internal.launch.Kernel;
import cudajvm.internal.launch.LoadedModule;
import cudajvm.internal.memory.Region;
import cudajvm.internal.runtime.Handle;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Code loaded on a device. The caller closes it, which ends all its functions, globals and
 * references.
 *
 * <p>Lookups take the name in the compiled code, so a C++ name is mangled unless it was declared
 * {@code extern "C"}. Code from {@code cudajvm.compile} also knows the expressions given to its
 * program, wherever it has been stored or linked since. The same name gives the same object, from
 * then on at the cost of a map lookup. A missing name throws a {@link CudaException} that lists the
 * names that exist.
 *
 * <pre>{@code
 * try (CudaModule module = CudaModule.load(gpu, image)) {
 *   module.getGlobal("factor").copyFrom(new float[] {2.5f});
 *   module.getFunction("scale").launch(grid, data);
 * }
 * }</pre>
 */
public final class CudaModule extends CudaObject implements AutoCloseable {
  private final Handle handle;

  private final Map<String, CudaFunction> functions = new ConcurrentHashMap<>();
  private final Map<String, CudaGlobal> globals = new ConcurrentHashMap<>();
  private final Map<String, CudaTextureReference> textures = new ConcurrentHashMap<>();
  private final Map<String, CudaSurfaceReference> surfaces = new ConcurrentHashMap<>();

  CudaModule(LoadedModule loaded) {
    super(loaded);
    handle = loaded.owner();
  }

  /**
   * Loads PTX, a cubin or a fatbin on a device. The caller closes the result. It blocks until the
   * device's queued work is done, and while the driver compiles. If another thread starts a kernel
   * meanwhile, the driver holds up every thread until that has ended, so a server should load its
   * modules first.
   *
   * <p>CUDA function: {@code cuModuleLoadDataEx}.
   *
   * @throws CudaException with the log, if the code does not compile or does not suit the device
   * @throws IllegalArgumentException if the image is of a kind that must be linked first
   */
  public static CudaModule load(CudaDevice device, CudaImage image) {
    return load(device, image, CudaJitOptions.defaults());
  }

  /**
   * Loads PTX, a cubin or a fatbin on a device. The caller closes the result. It blocks until the
   * device's queued work is done, and while the driver compiles. If another thread starts a kernel
   * meanwhile, the driver holds up every thread until that has ended, so a server should load its
   * modules first.
   *
   * <p>CUDA function: {@code cuModuleLoadDataEx}.
   *
   * @throws CudaException with the log, if the code does not compile or does not suit the device
   * @throws IllegalArgumentException if the image is of a kind that must be linked first
   */
  public static CudaModule load(CudaDevice device, CudaImage image, CudaJitOptions options) {
    JitSetting[] settings = options.forModule();
    return LoadedModule.load(
        device.getOrdinal(),
        image.checked,
        image.getSize(),
        settings,
        new JitOutput(),
        CudaModule::new);
  }

  /** What the driver's compiler reported while loading: its logs and its time. */
  public CudaJitReport getJitReport() {
    return new CudaJitReport(((LoadedModule) Internals.backingOf(this)).output());
  }

  /**
   * The names of the module's kernels in the compiled code, sorted.
   *
   * <p>CUDA function: {@code cuModuleEnumerateFunctions}.
   *
   * @throws CudaException if the driver is older than CUDA 12.4
   * @throws IllegalStateException if this object is closed
   */
  public List<String> getFunctionNames() {
    return List.of(Native.moduleFunctionNames(handle.id()));
  }

  /**
   * Looks up a kernel, that is, a {@code __global__} function. The same name gives the same object,
   * which is valid until the module is closed.
   *
   * <p>CUDA function: {@code cuModuleGetFunction}.
   *
   * @param name as in the compiled code, which is mangled unless it is {@code extern "C"}; or an
   *     expression that was given to {@code CudaProgram.withName}
   * @throws CudaException if there is none; the message lists the names that exist
   * @throws IllegalStateException if this object is closed
   */
  public CudaFunction getFunction(String name) {
    handle.requireOpen();
    CudaFunction known = functions.get(name);
    if (known != null) {
      return known;
    }
    String linkName = Native.moduleLinkName(handle.id(), name);
    CudaFunction found = functions.get(linkName);
    if (found == null) {
      found = keep(functions, linkName, new Kernel(handle, linkName).function());
    }
    return keep(functions, name, found);
  }

  /**
   * Looks up a {@code __device__} or {@code __constant__} variable, as memory that can be copied
   * and passed to kernels. It is valid until the module is closed.
   *
   * <p>CUDA function: {@code cuModuleGetGlobal}.
   *
   * @param name as in the compiled code, or an expression that was given to {@code
   *     CudaProgram.withName}
   * @throws CudaException if there is none; the message lists the names that exist
   * @throws IllegalStateException if this object is closed
   */
  public CudaGlobal getGlobal(String name) {
    long id = handle.id();
    CudaGlobal known = globals.get(name);
    if (known != null) {
      return known;
    }
    String linkName = Native.moduleLinkName(id, name);
    GlobalSymbol symbol = Native.moduleGlobal(id, linkName);
    CudaGlobal found =
        new CudaGlobal(linkName, new Region(handle, symbol.address(), symbol.size()));
    return keep(globals, name, keep(globals, linkName, found));
  }

  /**
   * Looks up a texture that PTX declares as a {@code .texref}. It is valid until the module is
   * closed.
   *
   * <p>CUDA function: {@code cuModuleGetTexRef}.
   *
   * @throws CudaException if there is none of this name
   * @throws IllegalStateException if this object is closed
   */
  public CudaTextureReference getTextureReference(String name) {
    long id = handle.id();
    CudaTextureReference known = textures.get(name);
    return known != null
        ? known
        : keep(
            textures, name, new CudaTextureReference(handle, name, Native.moduleTexture(id, name)));
  }

  /**
   * Looks up a surface that PTX declares as a {@code .surfref}. It is valid until the module is
   * closed.
   *
   * <p>CUDA function: {@code cuModuleGetSurfRef}.
   *
   * @throws CudaException if there is none of this name
   * @throws IllegalStateException if this object is closed
   */
  public CudaSurfaceReference getSurfaceReference(String name) {
    long id = handle.id();
    CudaSurfaceReference known = surfaces.get(name);
    return known != null
        ? known
        : keep(
            surfaces, name, new CudaSurfaceReference(handle, name, Native.moduleSurface(id, name)));
  }

  /** Racing threads all get the first one's object. The driver is never called inside the map. */
  private static <T> T keep(Map<String, T> cache, String name, T found) {
    return Objects.requireNonNullElse(cache.putIfAbsent(name, found), found);
  }

  boolean isClosed() {
    return handle.isClosed();
  }

  /**
   * Unloads the code, which ends the use of its functions, globals and references. It does not
   * wait, and queued kernels still run. A graph that uses the module keeps it alive. Closing again
   * does nothing.
   *
   * <p>CUDA function: {@code cuModuleUnload}.
   */
  @Override
  public void close() {
    handle.close();
  }
}
