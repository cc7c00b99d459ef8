package cudajvm.compile;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.nio.file.attribute.UserPrincipal;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Where compiled code is kept, so that no JVM compiles the same thing twice. Immutable.
 *
 * <p>The key covers the source, every header of the user's, the options, the target and the
 * compiler. Any number of processes may share a cache, and may be killed at any time. A damaged
 * entry is compiled again. A cache that cannot be read or written, or that another user could write
 * to, is passed over: it never fails a compilation.
 */
public final class CudaCompileCache {
  private static final long DEFAULT_SIZE = 256 << 20;
  private static final CudaCompileCache NONE = new CudaCompileCache(null, 0);
  private static final Set<PosixFilePermission> PRIVATE =
      PosixFilePermissions.fromString("rwx------");
  private static final Pattern OWN_FILE = Pattern.compile("[0-9a-f]{64}(\\.entry|\\d*\\.tmp)");

  /** No writer takes this long, so such a temporary file is a killed one's. */
  private static final Duration ABANDONED = Duration.ofMinutes(10);

  /** Who owns the files that this process makes. */
  private static volatile @Nullable UserPrincipal self;

  private final @Nullable Path folder;
  private final long maxSize;

  private record Stored(Path file, long size, Instant used) {}

  private CudaCompileCache(@Nullable Path folder, long maxSize) {
    this.folder = folder;
    this.maxSize = maxSize;
  }

  /**
   * The folder that the system property {@code cudajvm.cache} names, or no cache if that is "off".
   * Without the property it is {@code cudajvm} in {@code XDG_CACHE_HOME}, or else in {@code
   * ~/.cache}.
   */
  public static CudaCompileCache standard() {
    String chosen = System.getProperty("cudajvm.cache", "");
    String base = Objects.requireNonNullElse(System.getenv("XDG_CACHE_HOME"), "");
    if (!chosen.isEmpty()) {
      return chosen.equals("off") ? NONE : at(Path.of(chosen));
    }
    Path caches =
        base.isEmpty() ? Path.of(System.getProperty("user.home"), ".cache") : Path.of(base);
    // A user with no home, as in many containers, has "?" there.
    return caches.isAbsolute() ? at(caches.resolve("cudajvm")) : NONE;
  }

  /** A cache of at most 256 MiB in a private subfolder of this folder, both made on first need. */
  public static CudaCompileCache at(Path folder) {
    return new CudaCompileCache(folder.resolve("compiled-v" + CacheEntry.VERSION), DEFAULT_SIZE);
  }

  /** Keeps nothing. */
  public static CudaCompileCache none() {
    return NONE;
  }

  /**
   * Bounds the size in bytes. The entries that were used longest ago go first.
   *
   * @throws IllegalArgumentException if it is negative
   */
  public CudaCompileCache withMaxSize(long bytes) {
    if (bytes < 0) {
      throw new IllegalArgumentException("A cache cannot have " + bytes + " bytes");
    }
    return new CudaCompileCache(folder, bytes);
  }

  byte @Nullable [][] read(String key) {
    if (folder == null) {
      return null;
    }
    Path file = folder.resolve(key + ".entry");
    try {
      if (!Files.exists(file) || !isPrivate(folder, key) || Files.size(file) > maxSize) {
        return null;
      }
      file.toFile().setLastModified(System.currentTimeMillis());
      return CacheEntry.decode(key, Files.readAllBytes(file));
    } catch (IOException | UnsupportedOperationException | SecurityException e) {
      return passOver(e);
    }
  }

  void write(String key, byte[][] parts) {
    if (folder == null) {
      return;
    }
    try {
      Files.createDirectories(folder, PosixFilePermissions.asFileAttribute(PRIVATE));
      if (isPrivate(folder, key)) {
        // A reader sees the old entry or the whole new one. After a power cut the checksum tells.
        Path partial = Files.createTempFile(folder, key, ".tmp");
        try {
          Files.write(partial, CacheEntry.encode(key, parts));
          Files.move(partial, folder.resolve(key + ".entry"), StandardCopyOption.ATOMIC_MOVE);
        } finally {
          Files.deleteIfExists(partial);
        }
        trim(folder);
      }
    } catch (IOException
        | UncheckedIOException
        | UnsupportedOperationException
        | SecurityException e) {
      passOver(e);
    }
  }

  private byte @Nullable [][] passOver(Exception cause) {
    System.getLogger("cudajvm").log(System.Logger.Level.DEBUG, "Passed over " + this, cause);
    return null;
  }

  /** An entry is code that will run, so no one else may have been able to write it. */
  private static boolean isPrivate(Path folder, String key) throws IOException {
    PosixFileAttributes found =
        Files.readAttributes(folder, PosixFileAttributes.class, LinkOption.NOFOLLOW_LINKS);
    if (!PRIVATE.containsAll(found.permissions())) {
      return false;
    }
    if (self == null) {
      Path probe = Files.createTempFile(folder, key, ".tmp");
      self = Files.getOwner(probe);
      Files.delete(probe);
    }
    return found.owner().equals(self);
  }

  private void trim(Path folder) throws IOException {
    List<Stored> entries = new ArrayList<>();
    try (Stream<Path> files = Files.list(folder)) {
      // Other processes delete files meanwhile, for which File gives zeros instead of throwing.
      files
          .filter(file -> OWN_FILE.matcher(file.getFileName().toString()).matches())
          .map(Path::toFile)
          .forEach(
              it ->
                  entries.add(
                      new Stored(
                          it.toPath(), it.length(), Instant.ofEpochMilli(it.lastModified()))));
    }
    entries.sort(Comparator.comparing(Stored::used).reversed());
    Instant abandoned = Instant.now().minus(ABANDONED);
    long kept = 0;
    for (Stored entry : entries) {
      boolean isPartial = entry.file().toString().endsWith(".tmp");
      if (isPartial ? entry.used().isBefore(abandoned) : kept + entry.size() > maxSize) {
        Files.deleteIfExists(entry.file());
      } else if (!isPartial) {
        kept += entry.size();
      }
    }
  }

  @Override
  public String toString() {
    return "CudaCompileCache[" + (folder == null ? "none" : folder) + "]";
  }
}
