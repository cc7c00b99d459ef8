package cudajvm.compile;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.LongBuffer;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Keeps a cache's folder within its size.
 *
 * <p>Listing a large folder for each new entry would be slow, so such a folder has a ledger: a file
 * of each entry's size as 8 bytes, to which writers append. It is only an estimate, and is written
 * afresh whenever it is missing or says that the folder is full.
 */
final class CacheTrimmer {
  private static final String LEDGER = "sizes";
  private static final int FEWEST_WITH_LEDGER = 256;
  private static final Pattern OWN_FILE = Pattern.compile("[0-9a-f]{64}(\\.entry|\\d*\\.tmp)");

  /** No writer takes this long, so such a temporary file is a killed one's. */
  private static final Duration ABANDONED = Duration.ofMinutes(10);

  private record Stored(Path file, long size, Instant used) {}

  private CacheTrimmer() {}

  /** Takes account of an entry that was just written. */
  static void add(Path folder, long size, long maxSize) throws IOException {
    Path ledger = folder.resolve(LEDGER);
    try {
      Files.write(
          ledger, ByteBuffer.allocate(Long.BYTES).putLong(size).array(), StandardOpenOption.APPEND);
      if (fits(ByteBuffer.wrap(Files.readAllBytes(ledger)).asLongBuffer(), maxSize)) {
        return;
      }
    } catch (NoSuchFileException e) {
      // The folder is small, or was filled by a release that kept no ledger.
    }
    List<Stored> kept = trim(folder, maxSize);
    if (kept.size() < FEWEST_WITH_LEDGER) {
      Files.deleteIfExists(ledger);
    } else {
      ByteBuffer sizes = ByteBuffer.allocate(Long.BYTES * kept.size());
      kept.forEach(entry -> sizes.putLong(entry.size()));
      Files.write(ledger, sizes.array());
    }
  }

  /** A damaged ledger does not fit. */
  private static boolean fits(LongBuffer sizes, long maxSize) {
    long left = maxSize;
    while (sizes.hasRemaining()) {
      long size = sizes.get();
      if (size < 0 || size > left) {
        return false;
      }
      left -= size;
    }
    return true;
  }

  /** Deletes the entries that were used longest ago, and returns the rest. */
  private static List<Stored> trim(Path folder, long maxSize) throws IOException {
    List<Stored> entries = list(folder);
    // A large folder gets a tenth of room, or each new entry would have it listed again.
    long left = entries.size() < FEWEST_WITH_LEDGER ? maxSize : maxSize - maxSize / 10;
    Instant abandoned = Instant.now().minus(ABANDONED);
    List<Stored> kept = new ArrayList<>();
    for (Stored entry : entries) {
      boolean isPartial = entry.file().toString().endsWith(".tmp");
      if (isPartial ? entry.used().isBefore(abandoned) : entry.size() > left) {
        Files.deleteIfExists(entry.file());
      } else if (!isPartial) {
        left -= entry.size();
        kept.add(entry);
      }
    }
    return kept;
  }

  /** The newest first. */
  private static List<Stored> list(Path folder) throws IOException {
    try (Stream<Path> files = Files.list(folder)) {
      // Other processes delete files meanwhile, for which File gives zeros instead of throwing.
      return files
          .filter(file -> OWN_FILE.matcher(file.getFileName().toString()).matches())
          .map(Path::toFile)
          .map(it -> new Stored(it.toPath(), it.length(), Instant.ofEpochMilli(it.lastModified())))
          .sorted(Comparator.comparing(Stored::used).reversed())
          .toList();
    }
  }
}
