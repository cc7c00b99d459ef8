package cudajvm.internal.memory;

import cudajvm.internal.bridge.Native;
import cudajvm.internal.runtime.Handle;
import cudajvm.internal.runtime.HandleKind;
import cudajvm.internal.runtime.Waits;
import cudajvm.internal.support.Flight;
import java.lang.ref.Reference;
import java.nio.Buffer;
import java.nio.ByteBuffer;

/** Chooses how a copy between the start of a region and Java's memory goes. */
public final class Routes {
  private Routes() {}

  /** A small upload returns once its data is taken, and all later work is sure to come after it. */
  public static void copy(Region region, Direction direction, HostData data) {
    region.requireUsable(data.size());
    if (data.size() == 0) {
      return;
    }
    Handle stream = region.stream();
    HostMemory host = region.host();
    try (Flight.Span span = Flight.copy(stream.device(), direction.words, data.size())) {
      if (host != null && region.owner().kind() == HandleKind.PINNED_BUFFER) {
        region.awaitAllUses();
        host.copy(direction, region.address(), data);
      } else {
        Transfer.run(region, direction, data);
      }
    }
  }

  /** As {@link #copy}, for device memory that no queued work touches. It waits for no stream. */
  public static void copyAtOnce(Region region, Direction direction, HostData data) {
    try (Flight.Span span = Flight.copy(region.stream().device(), direction.words, data.size())) {
      Native.requireSpareStack();
      Transfer.runAtOnce(region, direction, data);
    }
  }

  /** Copies a buffer's remaining elements by value, and moves its position to its limit. */
  public static void copyValues(Region region, Direction direction, Buffer buffer) {
    if (region.host() == null && buffer.isDirect() && NioKind.of(buffer).isInDeviceOrder(buffer)) {
      copyBytes(region, direction, buffer);
      return;
    }
    int limit = buffer.limit();
    try {
      copy(region, direction, BufferData.remainingOf(buffer, direction));
    } finally {
      // A direct buffer is read through a view that does not keep it alive.
      Reference.reachabilityFence(buffer);
    }
    buffer.position(limit);
  }

  /** As {@link #copyValues}, but takes a direct buffer's bytes as they lie, whatever its order. */
  public static void copyBytes(Region region, Direction direction, Buffer direct) {
    int width = NioKind.of(direct).width();
    int limit = direct.limit();
    int position = BufferData.usablePosition(direct, limit, direction);
    int offset = Math.multiplyExact(position, width);
    int bytes = Math.multiplyExact(limit - position, width);
    region.requireUsable(bytes);
    if (bytes > 0) {
      try (Flight.Span span = Flight.copy(region.stream().device(), direction.words, bytes)) {
        ByteBuffer memory =
            direct instanceof ByteBuffer plain ? plain : Native.hostBytes(direct, width);
        long pinned = Native.hostPinnedAddress(region.owner().device(), memory, offset, bytes);
        if (ArenaData.isOfArena(direct)) {
          // The GPU would not notice if the Arena were closed, so even pinned memory is staged.
          Transfer.run(
              region, direction, BufferData.remainingOf(direct, direction, /* asBytes= */ true));
        } else if (pinned != 0) {
          Waits.await(
              Native.memoryTransfer(
                  region.stream().id(),
                  region.owner().id(),
                  region.address(),
                  pinned,
                  bytes,
                  direction == Direction.TO_DEVICE));
        } else {
          ByteBuffer shared = Transfer.mayUseHelpers(bytes) ? Native.hostBytes(memory, 1) : memory;
          Transfer.run(region, direction, new BufferData(NioKind.BYTE, shared, offset, bytes));
        }
      } finally {
        Reference.reachabilityFence(direct);
      }
    }
    direct.position(limit);
  }
}
