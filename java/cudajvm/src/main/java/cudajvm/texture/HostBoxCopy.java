package cudajvm.texture;

import cudajvm.CudaDim;
import cudajvm.internal.bridge.BoxEnd;
import cudajvm.internal.bridge.BoxParameters;
import cudajvm.internal.bridge.Native;
import cudajvm.internal.memory.ArenaData;
import cudajvm.internal.memory.Box;
import cudajvm.internal.memory.BufferData;
import cudajvm.internal.memory.Direction;
import cudajvm.internal.memory.HostBuffers;
import cudajvm.internal.memory.HostData;
import cudajvm.internal.memory.PinnedHeap;
import cudajvm.internal.queue.HostCopyWork;
import cudajvm.internal.runtime.Handle;
import cudajvm.internal.runtime.Waits;
import java.lang.ref.Reference;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.jspecify.annotations.Nullable;

/** A strided copy with Java's memory at one end. Unless that is pinned, it goes in parts. */
record HostBoxCopy(Placement from, Placement to, CudaDim extent, Box box, boolean blocks)
    implements HostCopyWork {
  @Override
  public void enqueue(Handle stream) {
    Direction direction = from.owner() == null ? Direction.TO_DEVICE : Direction.TO_HOST;
    Buffer buffer = (Buffer) (direction == Direction.TO_DEVICE ? from : to).end().memory;
    try {
      HostData data = BufferData.remainingOf(buffer, direction);
      ByteBuffer direct = HostBuffers.bytesOf(buffer);
      // The GPU would not notice if an Arena were closed, so its memory must be staged.
      if (data instanceof ArenaData && !blocks) {
        throw new IllegalArgumentException(
            "A copy of an Arena's memory cannot be queued, since the Arena could be closed first."
                + " Use run(stream), or a CudaPinnedBuffer as the end");
      } else if (direct != null
          && !(data instanceof ArenaData)
          && HostBuffers.isPinned(stream.device(), direct)) {
        Waits.await(Native.boxCopy(stream.id(), box.toParameters(), direct, blocks));
      } else if (!blocks) {
        throw new IllegalArgumentException(
            "Only pinned host memory can be queued; use run(stream)");
      } else {
        Waits.await(Native.memoryAllUses(stream.id(), box.owner().id()));
        BufferData array = PinnedHeap.arrayOf(data, stream.device());
        if (array == null || !PinnedHeap.tryCopy(stream.device(), box.toParameters(), array)) {
          HostBuffers.withPinned(stream.device(), pinned -> stage(stream, direction, data, pinned));
        }
      }
    } finally {
      Reference.reachabilityFence(buffer);
    }
  }

  @Override
  public @Nullable Handle readsAtOnce() {
    return blocks ? from.owner() : null;
  }

  /** Cuts the box into parts that fit the pinned memory. */
  private void stage(Handle stream, Direction direction, HostData data, ByteBuffer pinned) {
    int room = HostBuffers.PINNED_SIZE / from.elementSize();
    int width = Math.min(extent.x(), room);
    int height = Math.min(extent.y(), room / width);
    int depth = Math.min(extent.z(), room / width / height);
    for (long z = 0; z < extent.z(); z += depth) {
      for (long y = 0; y < extent.y(); y += height) {
        for (long x = 0; x < extent.x(); x += width) {
          CudaDim at = CudaDim.of((int) x, (int) y, (int) z);
          CudaDim part =
              CudaDim.of(
                  Math.min(width, extent.x() - at.x()),
                  Math.min(height, extent.y() - at.y()),
                  Math.min(depth, extent.z() - at.z()));
          Box.End packed =
              new Box.End(null, new BoxEnd.Host(0, (long) part.x() * from.elementSize(), part.y()));
          if (direction == Direction.TO_DEVICE) {
            moveRows(from, direction, data, at, part, pinned);
            copyPart(stream, packed, to.toNative(at.x(), at.y(), at.z()), part, pinned);
          } else {
            copyPart(stream, from.toNative(at.x(), at.y(), at.z()), packed, part, pinned);
            moveRows(to, direction, data, at, part, pinned);
          }
        }
      }
    }
  }

  private static void moveRows(
      Placement host,
      Direction direction,
      HostData data,
      CudaDim at,
      CudaDim part,
      ByteBuffer pinned) {
    int rowBytes = part.x() * host.elementSize();
    int rowsAtOnce = host.pitch() == rowBytes ? part.y() : 1;
    int bytes = rowBytes * rowsAtOnce;
    for (int z = 0; z < part.z(); z++) {
      for (int y = 0; y < part.y(); y += rowsAtOnce) {
        ByteBuffer chunk =
            pinned.slice((z * part.y() + y) * rowBytes, bytes).order(ByteOrder.LITTLE_ENDIAN);
        data.move(direction, host.offsetOf(at.x(), at.y() + y, at.z() + z), chunk, bytes);
      }
    }
  }

  private void copyPart(
      Handle stream, Box.End source, Box.End target, CudaDim part, ByteBuffer pinned) {
    BoxParameters copy = from.boxOf(box.owner(), source, target, part).toParameters();
    Waits.await(Native.boxCopy(stream.id(), copy, pinned, /* wait= */ true));
  }
}
