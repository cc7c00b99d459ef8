package cudajvm.internal.memory;

import cudajvm.internal.bridge.Native;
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

  /** Lends pinned memory of the staging pool. The work must wait for no kernel. */
  public static void withPinned(int device, Consumer<ByteBuffer> work) {
    Native.requireSpareStack();
    StagingPool pool = StagingPool.of(device);
    StagingPool.Lane lane = pool.take();
    try {
      work.accept(lane.first().memory());
    } finally {
      pool.giveBack(lane);
    }
  }
}
