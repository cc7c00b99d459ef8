package cudajvm.internal.memory;

import java.nio.ByteBuffer;

/** A range of a boolean[], for which NIO has no buffer. Any byte but 0 is true. */
final class BooleanData implements HostData {
  private final boolean[] flags;
  private final int first;
  private final int count;

  BooleanData(boolean[] flags, int first, int count) {
    this.flags = flags;
    this.first = first;
    this.count = count;
  }

  @Override
  public long size() {
    return count;
  }

  @Override
  public void move(Direction direction, long offset, ByteBuffer chunk, int bytes) {
    int start = first + (int) offset;
    for (int i = 0; i < bytes; i++) {
      if (direction == Direction.TO_DEVICE) {
        chunk.put(i, (byte) (flags[start + i] ? 1 : 0));
      } else {
        flags[start + i] = chunk.get(i) != 0;
      }
    }
  }
}
