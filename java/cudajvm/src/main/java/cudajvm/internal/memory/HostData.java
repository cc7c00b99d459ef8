package cudajvm.internal.memory;

import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.util.Objects;

/**
 * Java's side of a copy. Unless the heap is pinned, Java code moves its bytes, so that the
 * collector never waits for the GPU. Threads may move different parts at once.
 */
public interface HostData {
  /** The elements from {@code from} up to {@code to} of any primitive array. */
  static HostData of(Object array, int from, int to) {
    Objects.requireNonNull(array, "array");
    if (array instanceof boolean[] flags) {
      return new BooleanData(flags, from, checkedCount(from, to, flags.length));
    }
    Buffer values = NioKind.wrap(array);
    return new BufferData(
        NioKind.of(values), values, from, checkedCount(from, to, values.capacity()));
  }

  private static int checkedCount(int from, int to, int length) {
    return to - Objects.checkFromToIndex(from, to, length);
  }

  /** In bytes. */
  long size();

  /** Whether other threads than the caller's may move parts. */
  default boolean allowsHelpers() {
    return true;
  }

  /** Moves whole elements between byte {@code offset} here and the start of {@code chunk}. */
  void move(Direction direction, long offset, ByteBuffer chunk, int bytes);
}
