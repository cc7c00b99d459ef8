package cudajvm.internal.memory;

import cudajvm.internal.bridge.Native;
import cudajvm.internal.runtime.Handle;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Java's memory, for copies that are not one run of bytes. */
public final class HostBuffers {
  /** The size of the memory that {@link #withPinned} lends. */
  public static final int PINNED_SIZE = StagingSlot.CAPACITY;

  private HostBuffers() {}

  /**
   * The remaining bytes if the driver can use them as they lie, or null. The caller keeps the
   * buffer reachable.
   */
  public static @Nullable ByteBuffer bytesOf(Buffer buffer) {
    NioKind element = NioKind.of(buffer);
    if (!buffer.isDirect() || !element.isInDeviceOrder(buffer) || !buffer.hasRemaining()) {
      return null;
    }
    int width = element.width();
    return Native.hostBytes(buffer, width)
        .slice(buffer.position() * width, buffer.remaining() * width);
  }

  public static boolean isPinned(int device, ByteBuffer bytes) {
    return Native.hostPinnedAddress(device, bytes, 0, bytes.capacity()) != 0;
  }

  /** Waits for the stream's earlier work, and then lends pinned memory of the staging pool. */
  public static void withPinned(Handle stream, Handle owner, Consumer<ByteBuffer> work) {
    Native.requireSpareStack();
    Ordering.awaitEarlierWork(stream, owner);
    StagingPool pool = StagingPool.of(stream.device());
    StagingPool.Lane lane = pool.take();
    try {
      work.accept(lane.first().memory());
    } finally {
      pool.giveBack(lane);
    }
  }
}
