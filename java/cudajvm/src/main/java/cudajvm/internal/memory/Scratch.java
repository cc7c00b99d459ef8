package cudajvm.internal.memory;

import cudajvm.internal.bridge.Native;
import cudajvm.internal.runtime.Handle;
import cudajvm.internal.runtime.Waits;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The route of a small copy: one driver call in its stream's order, through a part of the device's
 * pinned scratch memory.
 */
final class Scratch {
  /** From this size on, several threads stage faster than one. */
  private static final int TOO_LARGE = 1 << 20;

  /**
   * Above these sizes, the transfer from a pinned heap is over sooner than the copy of the array.
   */
  private static final int LARGEST_UPLOAD_OF_PINNED_HEAP = 64 << 10;

  private static final int LARGEST_DOWNLOAD_OF_PINNED_HEAP = 16 << 10;

  private static final Map<Integer, ByteBuffer> MEMORIES = new ConcurrentHashMap<>();

  private Scratch() {}

  /**
   * Returns false, with nothing done, if the data is too large or there is no room. An upload may
   * return before its data has arrived, unless Java can see the target. The caller has spare stack.
   */
  static boolean tryCopy(Region region, Direction direction, HostData data) {
    Handle stream = region.stream();
    int device = stream.device();
    boolean isUpload = direction == Direction.TO_DEVICE;
    int largestOfHeap = isUpload ? LARGEST_UPLOAD_OF_PINNED_HEAP : LARGEST_DOWNLOAD_OF_PINNED_HEAP;
    if (data.size() >= TOO_LARGE
        || (data.size() > largestOfHeap && PinnedHeap.arrayOf(data, device) != null)) {
      return false;
    }
    int bytes = (int) data.size();
    int offset = Native.scratchTake(device, bytes);
    if (offset < 0) {
      return false;
    }
    try {
      ByteBuffer part = memoryOf(device).slice(offset, bytes).order(ByteOrder.LITTLE_ENDIAN);
      if (isUpload) {
        data.move(direction, 0, part, bytes);
      }
      long owner = region.owner().id();
      Waits.await(
          isUpload && region.host() == null
              ? Native.scratchUpload(stream.id(), owner, region.address(), offset, bytes)
              : Native.scratchTransfer(
                  stream.id(), owner, region.address(), offset, bytes, isUpload));
      if (!isUpload) {
        data.move(direction, 0, part, bytes);
      }
      return true;
    } finally {
      Native.scratchGiveBack(device, offset, bytes);
    }
  }

  private static ByteBuffer memoryOf(int device) {
    ByteBuffer known = MEMORIES.get(device);
    return known != null ? known : MEMORIES.computeIfAbsent(device, Native::scratchMemory);
  }
}
