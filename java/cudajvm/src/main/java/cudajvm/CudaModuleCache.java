package cudajvm;

import cudajvm.internal.Internals;
import cudajvm.internal.runtime.SingleFlight;
import cudajvm.internal.support.Closing;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Modules by device and key, each loaded once however many threads ask. The cache owns them, and
 * closes them when it is closed.
 *
 * <pre>{@code
 * CudaModule module = cache.get(gpu, "blur", device -> CudaModule.load(device, image));
 * }</pre>
 *
 * @param <K> the keys, compared by {@code equals}
 */
public final class CudaModuleCache<K> implements AutoCloseable {
  private final Map<Place, CudaModule> modules = new ConcurrentHashMap<>();
  private final SingleFlight<Place, CudaModule> loads = new SingleFlight<>();
  private volatile boolean closed;

  private record Place(CudaDevice device, Object key) {
    // A record's own methods take 10 ms to link in a cold JVM.
    @Override
    public boolean equals(@Nullable Object other) {
      return other instanceof Place that && device.equals(that.device) && key.equals(that.key);
    }

    @Override
    public int hashCode() {
      return device.hashCode() + key.hashCode();
    }
  }

  private CudaModuleCache() {}

  /** An empty cache, for the caller to close. */
  public static <K> CudaModuleCache<K> create() {
    return new CudaModuleCache<>();
  }

  /**
   * The module for a device and a key. If there is none, or someone closed it, one caller runs the
   * loader and the others block. What the loader throws reaches its caller and is not remembered.
   *
   * @param loader loads the module on the device that it is given
   * @return a module that the cache owns and closes
   * @throws IllegalArgumentException if the loader's module is on another device; it is closed
   * @throws IllegalStateException if the cache is closed, even while the loader runs
   */
  public CudaModule get(CudaDevice device, K key, Function<CudaDevice, CudaModule> loader) {
    Place place =
        new Place(Objects.requireNonNull(device, "device"), Objects.requireNonNull(key, "key"));
    Objects.requireNonNull(loader, "loader");
    requireOpen();
    CudaModule module = openModule(place);
    return module != null ? module : loads.get(place, () -> load(place, loader));
  }

  private @Nullable CudaModule openModule(Place place) {
    CudaModule held = modules.get(place);
    return held == null || held.isClosed() ? null : held;
  }

  private CudaModule load(Place place, Function<CudaDevice, CudaModule> loader) {
    requireOpen();
    CudaModule known = openModule(place);
    if (known != null) {
      return known;
    }
    CudaModule module =
        Objects.requireNonNull(loader.apply(place.device), "The loader returned null");
    try {
      if (!module.getDevice().equals(place.device)) {
        throw new IllegalArgumentException(
            "The loader was asked for " + place.device + ", but used " + module.getDevice());
      }
      // If close() races this, either it finds the module in the map, or this thread sees that it
      // has begun.
      modules.put(place, module);
      Internals.handleOf(module).outliveDebugPeriod();
      requireOpen();
      return module;
    } catch (RuntimeException | Error e) {
      try (module) {
        throw e;
      }
    }
  }

  private void requireOpen() {
    if (closed) {
      throw new IllegalStateException("The module cache is closed");
    }
  }

  /**
   * Closes every module, even if one fails, and does not wait for their kernels. It does not wait
   * for a loader that is running: that module is closed when the loader returns.
   */
  @Override
  public void close() {
    closed = true;
    try {
      Closing.all(modules.values(), CudaModule::close);
    } finally {
      modules.clear();
    }
  }
}
