package cudajvm.compile;

import cudajvm.internal.runtime.SingleFlight;
import cudajvm.internal.support.Platform;
import cudajvm.internal.support.Ranges;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Where compiled code is kept, so that no JVM compiles the same thing twice. Immutable.
 *
 * <p>The key covers the source, every header of the user's, the options, the target and the
 * compiler. Any number of processes may share a cache, and may be killed at any time. A damaged
 * entry is compiled again. A cache that cannot be read or written, or that another user could write
 * to, is passed over: it never fails a compilation.
 *
 * <pre>{@code
 * program.withCache(CudaCompileCache.at(Path.of("cache")).withMaxSize(64 << 20)).compileFor(gpu);
 * }</pre>
 */
public final class CudaCompileCache {
  private static final long DEFAULT_SIZE = 256 << 20;
  private static final CudaCompileCache NONE = new CudaCompileCache(null, 0);
  private static final SingleFlight<String, CacheEntry> COMPILING = new SingleFlight<>();

  private final @Nullable Path folder;
  private final long maxSize;

  private CudaCompileCache(@Nullable Path folder, long maxSize) {
    this.folder = folder;
    this.maxSize = maxSize;
  }

  /**
   * The folder that the system property {@code cudajvm.cache} names, or no cache if that is "off".
   * Without the property it is {@code cudajvm} in {@code XDG_CACHE_HOME}, or else in {@code
   * ~/.cache}, or on Windows in {@code LOCALAPPDATA}.
   */
  public static CudaCompileCache standard() {
    String chosen = System.getProperty("cudajvm.cache", "");
    if (!chosen.isEmpty()) {
      return chosen.equals("off") ? NONE : at(Path.of(chosen));
    }
    Path caches = Platform.cacheFolder();
    // A user with no home, as in many containers, has "?" there.
    return caches.isAbsolute() ? at(caches) : NONE;
  }

  /** A cache of at most 256 MiB in a private subfolder of this folder, both made on first need. */
  public static CudaCompileCache at(Path folder) {
    return new CudaCompileCache(folder.resolve("compiled-v" + CacheEntry.VERSION), DEFAULT_SIZE);
  }

  /** A cache that keeps nothing, so that every program is compiled anew. */
  public static CudaCompileCache none() {
    return NONE;
  }

  /**
   * A copy of this cache with another limit on its size. The entries that were used longest ago go
   * first.
   *
   * @param bytes for all entries together
   * @throws IllegalArgumentException if that is negative
   */
  public CudaCompileCache withMaxSize(long bytes) {
    return new CudaCompileCache(folder, Ranges.byteCount("A cache's size", bytes));
  }

  /** The entry for a key. Of the threads that miss it together, only one compiles. */
  CacheEntry get(String key, Supplier<CacheEntry> compile) {
    return COMPILING.get(
        key + " in " + this,
        () -> {
          CacheEntry result = read(key);
          if (result == null || !result.isCurrent()) {
            result = compile.get();
            write(key, result);
          }
          return result;
        });
  }

  void remove(String key) {
    if (folder != null) {
      folder.resolve(key + ".entry").toFile().delete();
    }
  }

  boolean isOn() {
    return folder != null;
  }

  private @Nullable CacheEntry read(String key) {
    if (folder == null) {
      return null;
    }
    Path file = folder.resolve(key + ".entry");
    try {
      // An entry is code that will run, so no one else may have been able to write it.
      if (!Files.exists(file) || !Platform.isPrivate(folder, key) || Files.size(file) > maxSize) {
        return null;
      }
      file.toFile().setLastModified(System.currentTimeMillis());
      return CacheEntry.decode(key, Files.readAllBytes(file));
    } catch (IOException | UnsupportedOperationException | SecurityException e) {
      return passOver(e);
    }
  }

  void write(String key, CacheEntry result) {
    if (folder == null) {
      return;
    }
    try {
      create(folder);
      if (Platform.isPrivate(folder, key)) {
        // A reader sees the old entry or the whole new one. After a power cut the checksum tells.
        byte[] entry = result.encode(key);
        Path partial = Files.createTempFile(folder, key, ".tmp");
        try {
          Files.write(partial, entry);
          Files.move(partial, folder.resolve(key + ".entry"), StandardCopyOption.ATOMIC_MOVE);
        } finally {
          Files.deleteIfExists(partial);
        }
        CacheTrimmer.add(folder, entry.length, maxSize);
      }
    } catch (IOException
        | UncheckedIOException
        | UnsupportedOperationException
        | SecurityException e) {
      passOver(e);
    }
  }

  private @Nullable CacheEntry passOver(Exception cause) {
    System.getLogger("cudajvm").log(System.Logger.Level.DEBUG, "Passed over " + this, cause);
    return null;
  }

  private static void create(Path folder) throws IOException {
    Files.createDirectories(folder.toAbsolutePath().resolveSibling(""));
    try {
      Platform.createPrivateFolder(folder);
    } catch (FileAlreadyExistsException e) {
      // Another process may have made the folder, so it is checked before use either way.
    }
  }

  @Override
  public String toString() {
    return "CudaCompileCache[" + (folder == null ? "none" : folder) + "]";
  }
}
