package cudajvm.internal.memory;

import cudajvm.internal.bridge.Native;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.ReadOnlyBufferException;

/** A range of a NIO buffer that any thread may use. Its position plays no part. */
public record BufferData(NioKind element, Buffer values, int first, int count) implements HostData {
  /** The remaining elements. The caller keeps a direct buffer reachable while this is used. */
  public static HostData remainingOf(Buffer buffer, Direction direction) {
    return remainingOf(buffer, direction, /* asBytes= */ false);
  }

  /**
   * A buffer's remaining elements. With {@code asBytes} a direct buffer's bytes go as they lie,
   * whatever its order.
   */
  public static HostData remainingOf(Buffer buffer, Direction direction, boolean asBytes) {
    NioKind element = NioKind.of(buffer);
    int limit = buffer.limit();
    int position = usablePosition(buffer, limit, direction);
    int count = limit - position;
    if (!buffer.isDirect() || count == 0) {
      return new BufferData(element, buffer, position, count);
    }
    ByteOrder order = asBytes ? ByteOrder.LITTLE_ENDIAN : element.order(buffer);
    Buffer values = element.view(Native.hostBytes(buffer, element.width()).order(order));
    BufferData bare = new BufferData(element, values, position, count);
    return ArenaData.isOfArena(buffer)
        ? new ArenaData(buffer, position, count, bare, asBytes)
        : bare;
  }

  /** Checks that the copy may touch the buffer, and returns where it starts. */
  public static int usablePosition(Buffer buffer, int limit, Direction direction) {
    if (direction == Direction.TO_HOST && buffer.isReadOnly()) {
      throw new ReadOnlyBufferException();
    }
    int position = Math.min(buffer.position(), limit);
    if (position < limit) {
      // The JDK throws here if the buffer's Arena is closed or belongs to another thread.
      NioKind.of(buffer).touch(buffer, position);
    }
    return position;
  }

  @Override
  public long size() {
    return (long) count * element.width();
  }

  @Override
  public void move(Direction direction, long offset, ByteBuffer chunk, int bytes) {
    int start = first + (int) (offset / element.width());
    if (direction == Direction.TO_DEVICE) {
      element.copy(values, start, element.view(chunk), 0, bytes / element.width());
    } else {
      element.copy(element.view(chunk), 0, values, start, bytes / element.width());
    }
  }
}
