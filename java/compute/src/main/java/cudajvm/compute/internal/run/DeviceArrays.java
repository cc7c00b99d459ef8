package cudajvm.compute.internal.run;

import cudajvm.CudaBytes;
import cudajvm.CudaMemory;
import cudajvm.CudaStream;
import cudajvm.compute.internal.translate.Kernel;
import cudajvm.compute.internal.translate.Words;
import java.lang.reflect.Array;
import java.util.IdentityHashMap;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The copies of one call's arrays, in one buffer. An array has one copy, however often it is added.
 */
final class DeviceArrays implements AutoCloseable {
  /** That of a line of the GPU's cache. */
  private static final int ALIGNMENT = 128;

  private final IdentityHashMap<Object, Part> parts = new IdentityHashMap<>();
  private final CudaStream stream;
  private long size;
  private @Nullable CudaBytes buffer;

  private static final class Part {
    final long offset;

    /** Of an array of arrays, as they were when it was added. */
    final @Nullable Object @Nullable [] rows;

    boolean isWritten;

    Part(long offset, Object array) {
      this.offset = offset;
      rows =
          array instanceof Object[] all && array.getClass().componentType().isArray()
              ? all.clone()
              : null;
    }
  }

  DeviceArrays(CudaStream stream) {
    this.stream = stream;
  }

  /** Adds an array, with all its rows if it is one of arrays. */
  void add(@Nullable Object array, boolean isWritten) {
    if (array == null) {
      return;
    }
    Part part = parts.get(array);
    if (part == null) {
      part = new Part(size, array);
      parts.put(array, part);
      long bytes =
          (long) Array.getLength(array) * Kernel.strideOf(array.getClass().componentType());
      size += (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    }
    part.isWritten |= isWritten;
    if (part.rows != null) {
      for (Object row : part.rows) {
        add(row, isWritten);
      }
    }
  }

  CudaMemory memoryOf(Object array) {
    return Objects.requireNonNull(buffer).on(stream).asBytes().slice(offsetOf(array));
  }

  private long offsetOf(Object array) {
    return Objects.requireNonNull(parts.get(array)).offset;
  }

  void upload() {
    if (!parts.isEmpty()) {
      buffer = CudaBytes.allocate(stream, size);
    }
    parts.forEach(
        (array, part) ->
            copy(
                part.rows == null ? array : tableOf(part.rows, part.offset),
                memoryOf(array),
                true));
  }

  /** For each row, its distance from the table and its length, which is -1 for null. */
  private long[] tableOf(@Nullable Object[] rows, long offset) {
    long[] table = new long[2 * rows.length];
    for (int i = 0; i < rows.length; i++) {
      Object row = rows[i];
      table[2 * i] = row == null ? 0 : offsetOf(row) - offset;
      table[2 * i + 1] = row == null ? -1 : Array.getLength(row);
    }
    return table;
  }

  void download() {
    parts.forEach(
        (array, part) -> {
          if (part.isWritten && part.rows == null) {
            copy(array, memoryOf(array), false);
          }
        });
  }

  private static void copy(Object array, CudaMemory memory, boolean isUpload) {
    if (array instanceof float[] it) {
      copy(it, isUpload ? memory::copyFrom : memory::copyTo);
    } else if (array instanceof double[] it) {
      copy(it, isUpload ? memory::copyFrom : memory::copyTo);
    } else if (array instanceof int[] it) {
      copy(it, isUpload ? memory::copyFrom : memory::copyTo);
    } else if (array instanceof long[] it) {
      copy(it, isUpload ? memory::copyFrom : memory::copyTo);
    } else if (array instanceof short[] it) {
      copy(it, isUpload ? memory::copyFrom : memory::copyTo);
    } else if (array instanceof char[] it) {
      copy(it, isUpload ? memory::copyFrom : memory::copyTo);
    } else if (array instanceof byte[] it) {
      copy(it, isUpload ? memory::copyFrom : memory::copyTo);
    } else if (array instanceof Object[] it) {
      Words words = Words.of(it.getClass().componentType()).orElseThrow();
      long[] packed = isUpload ? words.pack(it) : new long[it.length * words.count];
      copy(packed, memory, isUpload);
      words.unpack(packed, it);
    } else {
      copy((boolean[]) array, isUpload ? memory::copyFrom : memory::copyTo);
    }
  }

  private static <A> void copy(A array, Consumer<A> way) {
    way.accept(array);
  }

  @Override
  public void close() {
    if (buffer != null) {
      buffer.close();
    }
  }
}
