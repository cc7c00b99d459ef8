package cudajvm.ffm;

import static cudajvm.testing.Checks.assertFails;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import cudajvm.CudaBuffer;
import cudajvm.CudaBytes;
import cudajvm.CudaInts;
import cudajvm.CudaManagedBuffer;
import cudajvm.CudaPinnedBuffer;
import cudajvm.CudaStream;
import cudajvm.testing.Checks;
import cudajvm.testing.DeviceTest;
import cudajvm.testing.OnBoth;
import cudajvm.testing.OnGpu;
import cudajvm.testing.Task;
import cudajvm.texture.CudaArray;
import cudajvm.texture.CudaArrayDescriptor;
import cudajvm.texture.CudaCopy;
import cudajvm.texture.CudaCopyEnd;
import cudajvm.texture.CudaFormat;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CudaSegmentsTest extends DeviceTest {
  private static MemorySegment filled(MemorySegment segment) {
    byte[] bytes = new byte[(int) segment.byteSize()];
    new Random(bytes.length).nextBytes(bytes);
    return segment.copyFrom(MemorySegment.ofArray(bytes));
  }

  private List<MemorySegment> everyKind(int size, Path file) throws IOException {
    Arena confined = keep(Arena.ofConfined());
    try (FileChannel channel =
        FileChannel.open(
            file, StandardOpenOption.CREATE, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
      return List.of(
          confined.allocate(size),
          keep(Arena.ofShared()).allocate(size + 1).asSlice(1),
          Arena.ofAuto().allocate(size),
          channel.map(FileChannel.MapMode.READ_WRITE, 0, size, confined),
          MemorySegment.ofArray(new long[size / 8 + 2]).asSlice(8, size),
          CudaSegments.view(keep(CudaPinnedBuffer.allocate(gpu, size + 3))).asSlice(3),
          CudaSegments.view(keep(CudaManagedBuffer.allocate(gpu, size + 1))).asSlice(1));
    }
  }

  @ParameterizedTest
  @OnBoth
  @ValueSource(ints = {0, 1, 40_000, 5_000_001})
  void everyKindOfSegmentGoesUpAndDown(int size, @TempDir Path folder) throws IOException {
    CudaBytes typed = keep(CudaBytes.allocate(gpu, size + 5));
    for (MemorySegment segment : everyKind(size, folder.resolve("mapped"))) {
      byte[] expected = filled(segment).toArray(ValueLayout.JAVA_BYTE);
      typed.fill((byte) 0);
      CudaSegments.copy(segment.asReadOnly(), typed);
      assertArrayEquals(expected, typed.slice(0, size).toArray(), segment::toString);
      CudaSegments.copy(typed.asBytes(), segment.fill((byte) 0));
      assertArrayEquals(expected, segment.toArray(ValueLayout.JAVA_BYTE), segment::toString);
    }
  }

  @Test
  @OnGpu
  void aSegmentMayBeLargerThanAnIntCanCount() {
    long length = (1L << 29) + 3;
    CudaStream slow = nonBlocking();
    CudaInts buffer = keep(CudaInts.allocate(gpu, length));
    MemorySegment segment = keep(Arena.ofConfined()).allocate(4 * length);
    segment.setAtIndex(ValueLayout.JAVA_INT, length - 1, 5);
    CudaSegments.copy(segment, buffer);
    assertArrayEquals(new int[] {0, 5}, buffer.slice(length - 2).toArray());
    kernel("putLater").launch(ONE.on(slow), buffer.slice(length - 1), 6, 100);
    CudaSegments.copy(buffer, segment);
    assertEquals(6, segment.getAtIndex(ValueLayout.JAVA_INT, length - 1));
  }

  @Test
  @OnBoth
  void whatCannotWorkIsRefused() throws Exception {
    CudaInts buffer = keep(CudaInts.allocate(gpu, 2));
    Arena arena = Arena.ofConfined();
    MemorySegment segment = arena.allocate(12);
    MemorySegment fitting = segment.asSlice(4);
    assertFails(
        IndexOutOfBoundsException.class, () -> CudaSegments.copy(segment, buffer), "12 bytes");
    assertFails(
        IllegalArgumentException.class,
        () -> CudaSegments.copy(segment.asSlice(5), buffer),
        "no multiple");
    assertFails(
        IllegalArgumentException.class,
        () -> CudaSegments.copy(buffer, fitting.asReadOnly()),
        "read-only");
    Checks.onAnotherThread(
        () -> assertFails(WrongThreadException.class, () -> CudaSegments.copy(fitting, buffer)));
    arena.close();
    assertFails(IllegalStateException.class, () -> CudaSegments.copy(fitting, buffer), "is closed");
  }

  /** The allocator unmaps so large a block at once, so a stray access would end the JVM. */
  @ParameterizedTest
  @OnBoth
  @ValueSource(
      strings = {
        "segment up",
        "segment down",
        "bytes up",
        "ints down",
        "swapped up",
        "dropIn down"
      })
  void closingAnArenaDuringACopyThrows(String way) throws Exception {
    int size = 48 << 20;
    CudaBuffer buffer = allocate(size);
    var dropIn = keep(new com.ibm.cuda.CudaBuffer(new com.ibm.cuda.CudaDevice(0), size));
    for (int round = 0; round < 4; round++) {
      Arena arena = Arena.ofShared();
      MemorySegment segment = arena.allocate(size);
      ByteBuffer bytes = segment.asByteBuffer();
      AtomicInteger copies = new AtomicInteger();
      Task copier =
          Task.start(
              () ->
                  assertThrows(
                      IllegalStateException.class,
                      () -> {
                        while (true) {
                          switch (way) {
                            case "segment up" -> CudaSegments.copy(segment, buffer);
                            case "segment down" -> CudaSegments.copy(buffer, segment);
                            case "bytes up" -> buffer.copyFrom(bytes.clear());
                            case "ints down" ->
                                buffer.copyTo(bytes.order(ByteOrder.LITTLE_ENDIAN).asIntBuffer());
                            case "swapped up" -> buffer.copyFrom(bytes.asLongBuffer());
                            default -> dropIn.copyTo(bytes.asFloatBuffer());
                          }
                          copies.incrementAndGet();
                        }
                      }));
      Checks.eventually("a copy ends", () -> copies.get() > 0);
      arena.close();
      copier.join();
    }
  }

  @ParameterizedTest
  @OnBoth
  @ValueSource(booleans = {false, true})
  void anArenasNioViewKeepsItsByteOrderRules(boolean isShared) throws Exception {
    MemorySegment segment =
        filled(keep(isShared ? Arena.ofShared() : Arena.ofConfined()).allocate(6 << 20, 8));
    CudaBuffer buffer = allocate(segment.byteSize());
    buffer.copyFrom(segment.asByteBuffer().asIntBuffer());
    assertArrayEquals(
        segment.toArray(ValueLayout.JAVA_INT.withOrder(ByteOrder.BIG_ENDIAN)), ints(buffer));
    var dropIn =
        keep(new com.ibm.cuda.CudaBuffer(new com.ibm.cuda.CudaDevice(0), segment.byteSize()));
    dropIn.copyFrom(segment.asByteBuffer().asIntBuffer());
    int[] asTheyLie = new int[(int) segment.byteSize() / 4];
    dropIn.copyTo(asTheyLie);
    assertArrayEquals(segment.toArray(ValueLayout.JAVA_INT), asTheyLie);
  }

  @Test
  @OnBoth
  void aHostBuffersSegmentIsClosedWithIt() {
    CudaPinnedBuffer buffer = CudaPinnedBuffer.allocate(gpu, 8);
    MemorySegment segment = CudaSegments.view(buffer);
    segment.set(ValueLayout.JAVA_INT, 4, 42);
    assertEquals(42, buffer.getInt(4));
    assertEquals(segment, CudaSegments.view(buffer));
    buffer.close();
    assertFails(IllegalStateException.class, () -> segment.get(ValueLayout.JAVA_INT, 4));
    assertFails(IllegalStateException.class, () -> CudaSegments.view(buffer), "is closed");
  }

  @Test
  @OnBoth
  void orAfterTheChannelThatHasIt() throws Exception {
    CudaPinnedBuffer buffer = CudaPinnedBuffer.allocate(gpu, 1 << 20);
    MemorySegment segment = filled(CudaSegments.view(buffer));
    byte[] expected = segment.toArray(ValueLayout.JAVA_BYTE);
    var pipe = java.nio.channels.Pipe.open();
    keep(pipe.source());
    Task writer = Task.start(() -> keep(pipe.sink()).write(segment.asByteBuffer()));
    ByteBuffer received = ByteBuffer.allocate(expected.length);
    pipe.source().read(received);
    buffer.close();
    assertTrue(segment.scope().isAlive());
    while (received.hasRemaining()) {
      pipe.source().read(received);
    }
    writer.join();
    assertArrayEquals(expected, received.array());
    Checks.eventually("the memory is given back", () -> !openHandles().contains("pinned buffer"));
    assertFalse(segment.scope().isAlive());
  }

  @Test
  @OnBoth
  void aStridedCopyOfAnArenasViewCannotBeQueued() {
    CudaPinnedBuffer pinned = keep(CudaPinnedBuffer.allocate(gpu, 64));
    CudaArray array =
        keep(
            CudaArray.allocate(
                gpu, CudaArrayDescriptor.of(CudaFormat.of(CudaFormat.Type.UINT8, 1), 8, 8)));
    CudaCopy copy =
        CudaCopy.of(
            CudaCopyEnd.of(CudaSegments.view(pinned).asByteBuffer()), CudaCopyEnd.of(array));
    assertFails(
        IllegalArgumentException.class,
        () -> copy.queue(gpu.getDefaultStream()),
        "Arena",
        "run(stream)");
    copy.run();
  }
}
