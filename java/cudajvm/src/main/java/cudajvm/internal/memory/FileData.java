package cudajvm.internal.memory;

import java.io.EOFException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;

/** A range of an open file. A failure to read or write it is an UncheckedIOException. */
public record FileData(Path file, FileChannel channel, long position, long size)
    implements HostData {
  @Override
  public void move(Direction direction, long offset, ByteBuffer chunk, int bytes) {
    try {
      for (ByteBuffer rest = chunk.slice(0, bytes); rest.hasRemaining(); ) {
        long at = position + offset + rest.position();
        if (direction == Direction.TO_HOST) {
          channel.write(rest, at);
        } else if (channel.read(rest, at) < 0) {
          throw new EOFException(file + " was cut short while it was being read");
        }
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
