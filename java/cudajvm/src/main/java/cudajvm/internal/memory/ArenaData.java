package cudajvm.internal.memory;

import cudajvm.internal.bridge.Native;
import cudajvm.internal.support.Privileged;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * A range of a NIO buffer whose Arena could free it. The bytes move through the buffer itself, so
 * the JDK throws if another thread closes the Arena meanwhile. The buffer of a confined Arena
 * refuses helper threads. But only the caller can close that, so they may use the bare memory.
 */
public final class ArenaData implements HostData {
  static {
    // The first call looks a field up by reflection.
    Privileged.get(() -> Native.hostIsOfArena(ByteBuffer.allocate(0)));
  }

  private final BufferData checked;
  private final HostData bare;
  private final ByteOrder deviceOrder;
  private volatile boolean isConfined;

  /** With {@code asBytes} the elements go as they lie, and otherwise by value. */
  ArenaData(Buffer buffer, int first, int count, HostData bare, boolean asBytes) {
    NioKind element = NioKind.of(buffer);
    checked = new BufferData(element, buffer.duplicate(), first, count);
    this.bare = bare;
    deviceOrder = asBytes ? element.order(buffer) : ByteOrder.LITTLE_ENDIAN;
  }

  public static boolean isOfArena(Buffer buffer) {
    return Native.hostIsOfArena(buffer);
  }

  @Override
  public long size() {
    return bare.size();
  }

  /** Before JDK 19 a confined arena and a closed one throw the same exception. */
  @Override
  public boolean allowsHelpers() {
    return Runtime.version().feature() >= 19;
  }

  @Override
  public void move(Direction direction, long offset, ByteBuffer chunk, int bytes) {
    if (!isConfined) {
      try {
        checked.move(direction, offset, chunk.duplicate().order(deviceOrder), bytes);
        return;
      } catch (RuntimeException e) {
        // Any other exception says that the arena is closed. JDK 17 cannot name this class.
        if (!e.getClass().getName().equals("java.lang.WrongThreadException")) {
          throw e;
        }
        isConfined = true;
      }
    }
    bare.move(direction, offset, chunk, bytes);
  }
}
