package cudajvm;

import cudajvm.internal.Closing;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Modules by device and key, each loaded once however many threads ask. The cache owns them, and
 * closes them when it is closed.
 *
 * @param <K> the keys, compared by {@code equals}
 */
public final class CudaModuleCache<K> implements AutoCloseable {
  private final Map<Place, Entry> entries = new ConcurrentHashMap<>();
  private volatile boolean closed;

  private record Place(CudaDevice device, Object key) {}

  /** Each has its own lock, so a slow load holds up only the threads that want the same module. */
  private static final class Entry {
    final Lock lock = new ReentrantLock();
    volatile @Nullable CudaModule module;

    void close() {
      lock.lock();
      try {
        CudaModule held = module;
        if (held != null) {
          held.close();
        }
      } finally {
        lock.unlock();
      }
    }

    @Nullable CudaModule openModule() {
      CudaModule held = module;
      return held == null || held.isClosed() ? null : held;
    }
  }

  private CudaModuleCache() {}

  /** An empty cache, for the caller to close. */
  public static <K> CudaModuleCache<K> create() {
    return new CudaModuleCache<>();
  }

  /**
   * The module for this device and key. If there is none, or someone closed it, one caller runs
   * {@code loader} and the others block. What the loader throws reaches its caller and is not
   * remembered.
   *
   * @throws IllegalArgumentException if the loader's module is on another device; it is closed
   */
  public CudaModule get(CudaDevice device, K key, Function<CudaDevice, CudaModule> loader) {
    Place place =
        new Place(Objects.requireNonNull(device, "device"), Objects.requireNonNull(key, "key"));
    Objects.requireNonNull(loader, "loader");
    requireOpen();
    Entry entry = entries.computeIfAbsent(place, unused -> new Entry());
    CudaModule module = entry.openModule();
    return module != null ? module : load(entry, device, loader);
  }

  private CudaModule load(Entry entry, CudaDevice device, Function<CudaDevice, CudaModule> loader) {
    entry.lock.lock();
    try {
      // Either close() finds this entry and waits for its lock, or the flag is seen here.
      requireOpen();
      CudaModule module = entry.openModule();
      if (module == null) {
        module = Objects.requireNonNull(loader.apply(device), "The loader returned null");
        if (!module.getDevice().equals(device)) {
          module.close();
          throw new IllegalArgumentException(
              "The loader was asked for " + device + ", but used " + module.getDevice());
        }
        entry.module = module;
      }
      return module;
    } finally {
      entry.lock.unlock();
    }
  }

  private void requireOpen() {
    if (closed) {
      throw new IllegalStateException("The module cache is closed");
    }
  }

  /** Closes every module, even if one fails. Blocks as {@link CudaModule#close} does. */
  @Override
  public void close() {
    closed = true;
    try {
      Closing.all(entries.values(), Entry::close);
    } finally {
      entries.clear();
    }
  }
}
