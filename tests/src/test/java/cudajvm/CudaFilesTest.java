package cudajvm;

import static cudajvm.testing.Checks.assertFails;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import cudajvm.graph.CudaGraph;
import cudajvm.testing.Blocker;
import cudajvm.testing.DeviceTest;
import cudajvm.testing.OnBoth;
import cudajvm.testing.OnGpu;
import cudajvm.testing.Task;
import java.io.EOFException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CudaFilesTest extends DeviceTest {
  @TempDir Path folder;

  private Path fileOf(byte[] bytes) throws IOException {
    return Files.write(folder.resolve("data 1.bin"), bytes);
  }

  private static byte[] randomBytes(int length) {
    byte[] bytes = new byte[length];
    new Random(length).nextBytes(bytes);
    return bytes;
  }

  @ParameterizedTest
  @OnBoth
  @ValueSource(ints = {0, 1, 16_385, 700_001, 9_000_003})
  void everyKindOfMemoryGoesToAFileAndBack(int size) throws IOException {
    byte[] bytes = randomBytes(size);
    Path copy = folder.resolve("copy");
    for (CudaMemory memory :
        List.of(
            allocate(size + 1),
            keep(CudaPinnedBuffer.allocate(gpu, size + 1)),
            keep(CudaManagedBuffer.allocate(gpu, size + 1)))) {
      assertEquals(size, CudaFiles.read(fileOf(bytes), memory));
      Files.write(copy, new byte[size + 9]);
      CudaFiles.write(memory.slice(0, size), copy);
      assertArrayEquals(bytes, Files.readAllBytes(copy));
    }
  }

  @Test
  @OnBoth
  void aPartIsReadAndWrittenBehindAHeader() throws IOException {
    Path file = fileOf(new byte[] {9, 9, 9, 1, 0, 0, 0, 2, 1, 0, 0, 8});
    CudaInts ints = keep(CudaInts.allocate(gpu, 3));
    CudaFiles.read(file, 3, ints.slice(1));
    assertArrayEquals(new int[] {1, 258}, ints.slice(1).toArray());
    CudaFiles.write(ints.slice(2), file, 1);
    assertArrayEquals(new byte[] {9, 2, 1, 0, 0, 0, 0, 2, 1, 0, 0, 8}, Files.readAllBytes(file));
    assertEquals(3, CudaFiles.read(file, ints));
  }

  @Test
  @OnBoth
  void aTypedBufferIsWrittenAfterItsWorkOnAnyStream() throws Exception {
    CudaStream slow = nonBlocking();
    CudaBytes buffer = keep(CudaBytes.of(gpu, new byte[2]));
    Blocker blocker = blockerFor(slow).start();
    buffer.on(slow).fill((byte) 7);
    Task write = Task.start(() -> CudaFiles.write(buffer, folder.resolve("late"))).awaitParked();
    blocker.assertStillRunning();
    write.join();
    assertArrayEquals(new byte[] {7, 7}, Files.readAllBytes(folder.resolve("late")));
  }

  @Test
  @OnBoth
  void whatIsRefusedChangesNeitherSide() throws IOException {
    Path file = fileOf(new byte[] {1, 2, 3, 4, 5, 6});
    CudaInts ints = keep(CudaInts.of(gpu, new int[2]));
    assertFails(
        IndexOutOfBoundsException.class,
        () -> CudaFiles.read(file, ints.slice(1)),
        "has 6 bytes",
        "4");
    assertFails(IllegalArgumentException.class, () -> CudaFiles.read(file, ints), "no multiple");
    assertFails(EOFException.class, () -> CudaFiles.read(file, 3, ints.slice(1)), "too few");
    assertFails(IllegalArgumentException.class, () -> CudaFiles.write(ints, file, -1), "-1");
    assertFails(NoSuchFileException.class, () -> CudaFiles.read(folder.resolve("none"), ints));
    assertFails(IOException.class, () -> CudaFiles.read(folder, ints), "not a regular file");
    assertArrayEquals(new int[2], ints.toArray());
    CudaMemory bytes = ints.asBytes();
    ints.close();
    assertFails(IllegalStateException.class, () -> CudaFiles.write(bytes, file), "is closed");
    assertEquals(6, Files.size(file));
  }

  @Test
  @OnGpu
  void aCaptureLeavesTheFileAlone() throws IOException {
    Path file = fileOf(new byte[6]);
    CudaBuffer buffer = allocate(4);
    keep(
        CudaGraph.capture(
            gpu,
            capture ->
                assertFails(
                    IllegalStateException.class,
                    () -> CudaFiles.write(buffer, file),
                    "cannot be captured")));
    assertEquals(6, Files.size(file));
  }

  @Test
  @OnGpu
  void aFileMayBeLargerThanAnIntCanCount() throws IOException {
    long size = (1L << 31) + 77;
    Path file = folder.resolve("large");
    CudaBuffer buffer = allocate(size);
    buffer.fillByte((byte) 3);
    long[] places =
        LongStream.concat(
                LongStream.of(size - 100), LongStream.range(1, 8).map(i -> (i << 28) - 50))
            .toArray();
    LongStream.of(places).forEach(at -> buffer.slice(at).copyFrom(randomBytes(100)));
    CudaFiles.write(buffer, file);
    buffer.fillByte((byte) 0);
    assertEquals(size, CudaFiles.read(file, buffer));
    LongStream.of(places)
        .forEach(at -> assertArrayEquals(randomBytes(100), bytes(buffer.slice(at, at + 100))));
  }
}
