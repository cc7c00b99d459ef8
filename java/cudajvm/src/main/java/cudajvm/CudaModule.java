package cudajvm;

import cudajvm.internal.Handle;
import cudajvm.internal.JitOutput;
import cudajvm.internal.Kernel;
import cudajvm.internal.LoadedModule;
import cudajvm.internal.Native;
import cudajvm.internal.Region;
import cudajvm.internal.Seam;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Code loaded on a device. The caller closes it, which ends all its functions, globals and
 * references.
 *
 * <p>Lookups take the name in the compiled code, so a C++ name is mangled unless it was declared
 * {@code extern "C"}. A module that {@code cudajvm.compile} loaded also knows the expressions given
 * to its program. The same name gives the same object, from then on at the cost of a map lookup. A
 * missing name throws a {@link CudaException} that lists the names that exist.
 */
public final class CudaModule extends CudaObject implements AutoCloseable {
  static {
    Seam.register(CudaModule.class, LoadedModule.class, CudaModule::new);
  }

  private final Handle handle;
  private final Map<String, String> linkNames;
  private final Map<String, CudaFunction> functions = new ConcurrentHashMap<>();
  private final Map<String, CudaGlobal> globals = new ConcurrentHashMap<>();
  private final Map<String, CudaTextureReference> textures = new ConcurrentHashMap<>();
  private final Map<String, CudaSurfaceReference> surfaces = new ConcurrentHashMap<>();

  private CudaModule(LoadedModule loaded) {
    super(loaded);
    handle = loaded.owner();
    linkNames = loaded.linkNames();
  }

  /** Loads with the default options. */
  public static CudaModule load(CudaDevice device, CudaImage image) {
    return load(device, image, CudaJitOptions.defaults());
  }

  /**
   * Loads PTX, a cubin or a fatbin. Blocks until the device's queued work is done, and while the
   * driver compiles. If another thread starts a kernel meanwhile, the driver holds up every thread
   * until that has ended, so a server should load its modules first.
   *
   * @throws CudaException with the log, if the code does not compile or does not suit the device
   * @throws IllegalArgumentException if the image is of a kind that must be linked first
   */
  public static CudaModule load(CudaDevice device, CudaImage image, CudaJitOptions options) {
    int[] pairs = options.forModule();
    return LoadedModule.load(
        device.getOrdinal(), image.bytes(), pairs, new JitOutput(), CudaModule::new);
  }

  /** The logs and the time of loading. */
  public CudaJitReport getJitReport() {
    return new CudaJitReport(((LoadedModule) Seam.coreOf(this)).output());
  }

  /**
   * The names of the kernels, sorted.
   *
   * @throws CudaException if the driver is older than CUDA 12.4
   */
  public List<String> getFunctionNames() {
    return List.of(Native.moduleFunctionNames(handle.id()));
  }

  /** Looks up a {@code __global__} function. */
  public CudaFunction getFunction(String name) {
    handle.requireOpen();
    CudaFunction known = functions.get(name);
    if (known != null) {
      return known;
    }
    String linkName = linkNames.getOrDefault(name, name);
    CudaFunction found =
        linkName.equals(name) ? new CudaFunction(new Kernel(handle, name)) : getFunction(linkName);
    return keep(functions, name, found);
  }

  /** Looks up a {@code __device__} or {@code __constant__} variable. */
  public CudaGlobal getGlobal(String name) {
    long id = handle.id();
    String linkName = linkNames.getOrDefault(name, name);
    CudaGlobal known = globals.get(linkName);
    if (known != null) {
      return known;
    }
    long[] place = Native.moduleGlobal(id, linkName);
    return keep(
        globals, linkName, new CudaGlobal(linkName, new Region(handle, place[0], place[1])));
  }

  /** Looks up a {@code .texref} of PTX. */
  public CudaTextureReference getTextureReference(String name) {
    long id = handle.id();
    CudaTextureReference known = textures.get(name);
    return known != null
        ? known
        : keep(
            textures, name, new CudaTextureReference(handle, name, Native.moduleTexture(id, name)));
  }

  /** Looks up a {@code .surfref} of PTX. */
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

  /** Unloads the code. Blocks until the device's queued work is done. */
  @Override
  public void close() {
    handle.close();
  }
}
