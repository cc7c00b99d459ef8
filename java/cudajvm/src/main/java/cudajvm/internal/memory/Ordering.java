package cudajvm.internal.memory;

import cudajvm.internal.bridge.Native;
import cudajvm.internal.runtime.Handle;
import cudajvm.internal.runtime.HandleKind;
import cudajvm.internal.runtime.Waits;
import org.jspecify.annotations.Nullable;

/**
 * What a copy or a fill comes after, whichever route its bytes take: all that a kernel launched on
 * its stream would come after, and the earlier work of any other stream that one of its ends names.
 * This class waits for the first, and WorkQueue.follow orders the second.
 */
public final class Ordering {
  private Ordering() {}

  /** For a route that does not queue on the stream. It covers a pooled owner's allocation too. */
  public static void awaitEarlierWork(Handle stream, Handle owner) {
    Waits.await(Native.memoryEarlierWork(stream.id(), owner.id()));
  }

  /**
   * Comes before queuing a copy between these owners, of which Java's pinned memory has none. It
   * waits here, parked, where the driver would wait inside: for a copy from host to host, which it
   * does on the caller's thread, and when the copies of very many waiting threads might fill the
   * queue.
   */
  public static void beforeCopy(
      Handle stream, @Nullable Handle from, @Nullable Handle to, boolean wait) {

    if ((isPinned(from) && isPinned(to)) || (wait && Waits.isCrowded())) {
      Waits.await(Native.memoryEarlierWork(stream.id(), 0));
    }
  }

  private static boolean isPinned(@Nullable Handle owner) {
    return owner == null || owner.kind() == HandleKind.PINNED_BUFFER;
  }

  /** Comes before storing a pointer on the device, through which any later kernel may reach it. */
  public static void useAnywhere(Handle owner) {
    if (owner.kind() == HandleKind.POOLED_BUFFER) {
      awaitAllocation(owner);
      Native.memoryUseAnywhere(owner.device(), owner.id());
    }
  }

  /** Comes before giving memory to a texture or a graph, which any stream may run at any time. */
  public static void awaitAllocation(Handle owner) {
    if (owner.kind() == HandleKind.POOLED_BUFFER) {
      Waits.await(Native.memoryAllocation(owner.id()));
    }
  }
}
