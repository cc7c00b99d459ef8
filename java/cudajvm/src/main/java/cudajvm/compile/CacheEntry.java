package cudajvm.compile;

import cudajvm.internal.jni.ToolOutput;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.stream.Stream;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * The format of a cache file, version 1. All numbers are 32-bit and big-endian: the magic, the
 * version, the number of parts, each part's length and bytes, and the CRC-32C of the key followed
 * by all of that. The parts are the image, the log and the mangled names.
 */
final class CacheEntry {
  static final int VERSION = 1;

  private static final int MAGIC = 0x434A564D;

  private CacheEntry() {}

  /** A SHA-256 in hex. The lengths keep different inputs from running together as the same. */
  static String key(String[]... groups) {
    MessageDigest digest;
    try {
      digest = MessageDigest.getInstance("SHA-256");
    } catch (NoSuchAlgorithmException e) {
      throw new AssertionError("Every JVM has SHA-256", e);
    }
    for (String[] group : groups) {
      digest.update(ByteBuffer.allocate(Integer.BYTES).putInt(group.length).flip());
      for (String text : group) {
        byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
        digest.update(ByteBuffer.allocate(Integer.BYTES).putInt(bytes.length).flip());
        digest.update(bytes);
      }
    }
    return HexFormat.of().formatHex(digest.digest());
  }

  static byte[] encode(String key, ToolOutput output) {
    Stream<String> texts = Stream.concat(Stream.of(output.log()), Stream.of(output.linkNames()));
    byte[][] parts =
        Stream.concat(
                Stream.of(output.image()), texts.map(text -> text.getBytes(StandardCharsets.UTF_8)))
            .toArray(byte[][]::new);
    int size = Arrays.stream(parts).mapToInt(part -> Integer.BYTES + part.length).sum();
    ByteBuffer file = ByteBuffer.allocate(4 * Integer.BYTES + size);
    file.putInt(MAGIC).putInt(VERSION).putInt(parts.length);
    for (byte[] part : parts) {
      file.putInt(part.length).put(part);
    }
    return file.putInt(checksum(key, file.array())).array();
  }

  /** Returns null if the file is damaged, or is of another key or version. */
  static @Nullable ToolOutput decode(String key, byte[] bytes) {
    ByteBuffer file = ByteBuffer.wrap(bytes);
    if (bytes.length < 4 * Integer.BYTES
        || file.getInt() != MAGIC
        || file.getInt() != VERSION
        || file.getInt(bytes.length - Integer.BYTES) != checksum(key, bytes)) {
      return null;
    }
    byte[][] parts = new byte[file.getInt()][];
    for (int i = 0; i < parts.length; i++) {
      parts[i] = new byte[file.getInt()];
      file.get(parts[i]);
    }
    String[] texts =
        Arrays.stream(parts)
            .skip(1)
            .map(part -> new String(part, StandardCharsets.UTF_8))
            .toArray(String[]::new);
    return new ToolOutput(parts[0], texts[0], Arrays.copyOfRange(texts, 1, texts.length));
  }

  private static int checksum(String key, byte[] file) {
    CRC32C sum = new CRC32C();
    sum.update(key.getBytes(StandardCharsets.UTF_8));
    sum.update(file, 0, file.length - Integer.BYTES);
    return (int) sum.getValue();
  }
}
