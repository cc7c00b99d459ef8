package cudajvm;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.TRUNCATE_EXISTING;
import static java.nio.file.StandardOpenOption.WRITE;

import cudajvm.internal.memory.Direction;
import cudajvm.internal.memory.FileData;
import cudajvm.internal.memory.Region;
import cudajvm.internal.queue.HostCopyWork;
import java.io.EOFException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.OpenOption;
import java.nio.file.Path;
import java.util.Set;

/**
 * Copies between files of any size and memory that a device can reach, past Java's heap. The bytes
 * go unchanged, so a file's numbers are little-endian, as NumPy's {@code tofile} writes them.
 *
 * <pre>{@code
 * java.nio.file.Path file = java.nio.file.Path.of("vectors.bin");
 * try (CudaFloats vectors = CudaFloats.allocate(gpu, java.nio.file.Files.size(file) / Float.BYTES)) {
 *   CudaFiles.read(file, vectors);
 * }
 * }</pre>
 *
 * @since 0.2.0
 */
public final class CudaFiles {
  /** After so many bytes a slow disk's copy lets others have its staging memory. */
  private static final long PART = 256 << 20;

  private CudaFiles() {}

  /**
   * Copies a whole file to the start of some memory. It blocks until the data has arrived, after
   * all earlier work on the memory on any stream.
   *
   * <p>CUDA function: {@code cuMemcpyHtoDAsync}.
   *
   * @return the number of elements of a typed buffer, and else of bytes
   * @throws IOException if it is no regular file or cannot be read, or this thread is interrupted
   * @throws IndexOutOfBoundsException if the file is larger than the memory
   * @throws IllegalArgumentException if it holds no whole number of a typed buffer's elements
   * @throws IllegalStateException if the memory or its stream is closed, or this thread is
   *     capturing a graph
   */
  public static long read(Path file, CudaRange target) throws IOException {
    return readAll(file, target.region(), target.elementSize());
  }

  /**
   * Fills all of some memory from a part of a file. It blocks until the data has arrived, after all
   * earlier work on the memory on any stream.
   *
   * <p>CUDA function: {@code cuMemcpyHtoDAsync}.
   *
   * @param position in bytes from the start of the file
   * @throws EOFException if the file is too short
   * @throws IOException if it is no regular file or cannot be read, or this thread is interrupted
   * @throws IllegalArgumentException if the position is negative
   * @throws IllegalStateException if the memory or its stream is closed, or this thread is
   *     capturing a graph
   */
  public static void read(Path file, long position, CudaRange target) throws IOException {
    readPart(file, position, target.region());
  }

  /**
   * Writes all of some memory to a file, which is created or else emptied first. It blocks until
   * the operating system has the data, after all earlier work on the memory on any stream.
   *
   * <p>CUDA function: {@code cuMemcpyDtoHAsync}.
   *
   * @throws IOException if it is no regular file or cannot be written, or this thread is
   *     interrupted
   * @throws IllegalStateException if the memory or its stream is closed, or this thread is
   *     capturing a graph
   */
  public static void write(CudaRange source, Path file) throws IOException {
    writePart(source.region(), file, 0, Set.of(CREATE, WRITE, TRUNCATE_EXISTING));
  }

  /**
   * Writes all of some memory to a part of a file, which is created or grows as needed, and keeps
   * its other bytes. It blocks until the operating system has the data, after all earlier work on
   * the memory on any stream.
   *
   * <p>CUDA function: {@code cuMemcpyDtoHAsync}.
   *
   * @param position in bytes from the start of the file
   * @throws IOException if it is no regular file or cannot be written, or this thread is
   *     interrupted
   * @throws IllegalArgumentException if the position is negative
   * @throws IllegalStateException if the memory or its stream is closed, or this thread is
   *     capturing a graph
   */
  public static void write(CudaRange source, Path file, long position) throws IOException {
    writePart(source.region(), file, position, Set.of(CREATE, WRITE));
  }

  private static long readAll(Path file, Region target, int width) throws IOException {
    try (FileChannel channel = open(file, 0, target, Set.of(READ))) {
      long size = channel.size();
      if (size > target.size()) {
        throw new IndexOutOfBoundsException(
            "%s has %s bytes, which do not fit in the target's %s"
                .formatted(file, size, target.size()));
      } else if (size % width != 0) {
        throw new IllegalArgumentException(
            "%s has %s bytes, which is no multiple of an element's %s"
                .formatted(file, size, width));
      }
      copy(target.slice(0, size), Direction.TO_DEVICE, file, channel, 0);
      return size / width;
    }
  }

  private static void readPart(Path file, long position, Region target) throws IOException {
    try (FileChannel channel = open(file, position, target, Set.of(READ))) {
      if (channel.size() - position < target.size()) {
        throw new EOFException(
            "%s has %s bytes, too few to read %s from byte %s on"
                .formatted(file, channel.size(), target.size(), position));
      }
      copy(target, Direction.TO_DEVICE, file, channel, position);
    }
  }

  private static void writePart(Region source, Path file, long position, Set<OpenOption> options)
      throws IOException {
    try (FileChannel channel = open(file, position, source, options)) {
      copy(source, Direction.TO_HOST, file, channel, position);
    }
  }

  /** Whatever the device's side would refuse is refused here, before a file is emptied. */
  private static FileChannel open(Path file, long position, Region region, Set<OpenOption> options)
      throws IOException {
    if (position < 0 || position > Long.MAX_VALUE - region.size()) {
      throw new IllegalArgumentException("The position must not be negative, but is " + position);
    } else if (Files.exists(file) && !Files.isRegularFile(file)) {
      throw new IOException(file + " is not a regular file");
    }
    region.requireUsable(0);
    HostCopyWork.awaitAllUses(region);
    return FileChannel.open(file, options);
  }

  private static void copy(
      Region region, Direction direction, Path file, FileChannel channel, long position)
      throws IOException {
    try {
      for (long done = 0; done < region.size(); done += PART) {
        Region part = region.slice(done, Math.min(done + PART, region.size()));
        HostCopyWork.submit(
            part, direction, new FileData(file, channel, position + done, part.size()));
      }
    } catch (UncheckedIOException e) {
      throw e.getCause();
    }
  }
}
