package cudajvm.bench;

import cudajvm.CudaBuffer;
import cudajvm.CudaDevice;
import cudajvm.CudaFiles;
import cudajvm.CudaPinnedBuffer;
import cudajvm.ffm.CudaSegments;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.IntConsumer;
import java.util.stream.Stream;

/** Copies of segments and files, beside those of an array. */
public final class NativeMemory {
  private static final int SIZE = 1 << 30;

  private NativeMemory() {}

  public static void run(CudaDevice gpu) throws IOException {
    Path file = Files.createTempFile("bench", ".bin");
    try (Arena confined = Arena.ofConfined();
        Arena shared = Arena.ofShared();
        CudaBuffer buffer = CudaBuffer.allocate(gpu, SIZE);
        CudaPinnedBuffer pinned = CudaPinnedBuffer.allocate(gpu, SIZE)) {
      byte[] array = new byte[SIZE];
      Map<String, Race.Call[]> ways = new LinkedHashMap<>();
      ways.put(
          "byte[]", new Race.Call[] {() -> buffer.copyFrom(array), () -> buffer.copyTo(array)});
      MemorySegment ofShared = shared.allocate(SIZE);
      ways.put("segment, confined arena", both(buffer, confined.allocate(SIZE)));
      ways.put("segment, shared arena", both(buffer, ofShared));
      ways.put(
          "its NIO view",
          new Race.Call[] {
            () -> buffer.copyFrom(ofShared.asByteBuffer()),
            () -> buffer.copyTo(ofShared.asByteBuffer())
          });
      ways.put("segment of a pinned buffer", both(buffer, CudaSegments.view(pinned)));
      CudaFiles.write(buffer, file);
      ways.put(
          "file in the page cache",
          new Race.Call[] {
            () -> CudaFiles.read(file, buffer), () -> CudaFiles.write(buffer, file, 0)
          });
      double[] nanos =
          Race.run(
              3,
              1,
              ways.values().stream()
                  .flatMap(Stream::of)
                  .map(Race::repeating)
                  .toArray(IntConsumer[]::new));
      Table.header("1 GiB", "up, GB/s", "down", "up, of byte[]", "down");
      int at = 0;
      for (String name : ways.keySet()) {
        Table.row(
            name,
            SIZE / nanos[at],
            SIZE / nanos[at + 1],
            nanos[0] / nanos[at],
            nanos[1] / nanos[at + 1]);
        at += 2;
      }
    } finally {
      Files.delete(file);
    }
  }

  private static Race.Call[] both(CudaBuffer buffer, MemorySegment segment) {
    return new Race.Call[] {
      () -> CudaSegments.copy(segment, buffer), () -> CudaSegments.copy(buffer, segment)
    };
  }
}
