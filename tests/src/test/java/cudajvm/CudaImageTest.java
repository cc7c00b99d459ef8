package cudajvm;

import static cudajvm.testing.Checks.assertFails;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import cudajvm.testing.Host;
import cudajvm.testing.Kernels;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InvalidObjectException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.RandomAccessFile;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HexFormat;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CudaImageTest {
  private static final String PTX = Kernels.text("callee.ptx");

  @TempDir Path folder;

  @ParameterizedTest
  @CsvSource({
    "kernels.ptx, PTX",
    "kernels.sm_90.cubin, CUBIN",
    "kernels.fatbin, FATBIN",
    "callee.o, OBJECT",
    "callee.a, LIBRARY"
  })
  void everySourceGivesTheSameImageAndItIsWrittenBackWhole(String name, CudaImage.Kind kind)
      throws IOException {
    byte[] bytes = Kernels.bytes(name);
    CudaImage image = Kernels.image(name);
    Path file = folder.resolve("a name with spaces");
    image.write(file);
    assertEquals(kind, image.getKind());
    assertEquals(bytes.length, image.getSize());
    assertArrayEquals(bytes, Files.readAllBytes(file));
    assertEquals(image, CudaImage.read(file));
    assertEquals(image, CudaImage.read(new ByteArrayInputStream(bytes)));
    assertEquals(image.hashCode(), CudaImage.of(bytes).hashCode());
  }

  @Test
  void ltoIrIsKnownByItsFirstBytes() {
    assertEquals(
        CudaImage.Kind.LTO_IR, CudaImage.of(HexFormat.of().parseHex("ed434e7f00")).getKind());
  }

  @Test
  void noArrayIsShared() {
    byte[] bytes = Kernels.bytes("callee.ptx");
    CudaImage image = CudaImage.of(bytes);
    bytes[0] = 0;
    image.toByteArray()[1] = 0;
    assertEquals(CudaImage.of(PTX), image);
  }

  @Test
  void aStreamOfAnyLengthIsReadToItsEnd() throws IOException {
    for (int size : new int[] {(256 << 10) - 1, 256 << 10, (512 << 10) + 1}) {
      byte[] bytes = (PTX + " ".repeat(size - PTX.length())).getBytes(StandardCharsets.UTF_8);
      assertArrayEquals(bytes, CudaImage.read(new ByteArrayInputStream(bytes)).toByteArray());
    }
  }

  @Test
  void otherFilesAreRefusedByNameAndCause() throws IOException {
    assertRefused(new byte[0], "is empty");
    assertRefused(PTX.getBytes(StandardCharsets.UTF_16), "UTF-16");
    assertRefused(PTX.getBytes(StandardCharsets.UTF_16LE), "UTF-16");
    assertRefused("__global__ void k() {}".getBytes(StandardCharsets.UTF_8), "CUDA C++ source");
    assertRefused(HexFormat.of().parseHex("cafebabe0000"), "a Java class file");
    assertRefused(
        Arrays.copyOf(Kernels.bytes("kernels.sm_90.cubin"), 9000), "truncated or damaged cubin");
    assertRefused(
        Arrays.copyOf(Kernels.bytes("kernels.fatbin"), 9000), "truncated or damaged fatbin");
  }

  private void assertRefused(byte[] content, String cause) throws IOException {
    Path file = Files.write(folder.resolve("input"), content);
    assertFails(IllegalArgumentException.class, () -> CudaImage.read(file), file.toString(), cause);
  }

  @Test
  void whatCannotBeReadIsNamed() {
    assertFails(
        NoSuchFileException.class, () -> CudaImage.read(folder.resolve("absent")), "absent");
    assertFails(IOException.class, () -> CudaImage.read(folder), "is a directory");
    assertFails(
        IllegalArgumentException.class,
        () -> Kernels.image("absent.ptx"),
        "no resource /kernels/absent.ptx");
  }

  @Test
  void theSizeLimitEndsAnEndlessStreamAndRefusesAHugeFileUnread() throws IOException {
    if (!Host.IS_WINDOWS) {
      assertFails(
          IllegalArgumentException.class, () -> CudaImage.read(Path.of("/dev/zero")), "512 MiB");
    }
    Path sparse = folder.resolve("huge");
    try (RandomAccessFile file = new RandomAccessFile(sparse.toFile(), "rw")) {
      // Windows would give the file all its room.
      file.setLength(Host.IS_WINDOWS ? 513 << 20 : 100L << 30);
    }
    assertFails(IllegalArgumentException.class, () -> CudaImage.read(sparse), "512 MiB");
  }

  /** The serial form of an image of ".version 8.0". Every later release must read it. */
  private static final String STORED =
      "aced000573720011637564616a766d2e43756461496d616765"
          + "00000000000000010200015b000562797465737400025b427870757200025b42acf317f8060854e0"
          + "02000078700000000c2e76657273696f6e20382e30";

  @Test
  void theSerialFormStaysAndIsCheckedWhenRead() throws Exception {
    CudaImage image = CudaImage.of(".version 8.0");
    ByteArrayOutputStream written = new ByteArrayOutputStream();
    try (ObjectOutputStream out = new ObjectOutputStream(written)) {
      out.writeObject(image);
    }
    assertEquals(STORED, HexFormat.of().formatHex(written.toByteArray()));
    assertEquals(image, deserialize(STORED));
    assertEquals(CudaImage.Kind.PTX, deserialize(STORED).getKind());
    assertFails(
        InvalidObjectException.class,
        () -> deserialize(STORED.replace("2e766572", "7f454c46")),
        "ELF");
  }

  private static CudaImage deserialize(String hex) throws Exception {
    try (ObjectInputStream in =
        new ObjectInputStream(new ByteArrayInputStream(HexFormat.of().parseHex(hex)))) {
      return (CudaImage) in.readObject();
    }
  }
}
