package cudajvm.internal.runtime;

import cudajvm.internal.bridge.Native;
import cudajvm.internal.support.Flight;
import java.util.function.Function;
import java.util.function.LongSupplier;

/**
 * Makes a native object and the Java object around it, or neither. Whatever is thrown in between,
 * even for lack of stack or heap, leaves nothing open.
 */
public final class Opening {
  private Opening() {}

  /** {@code entry} returns the new handle's number, and {@code wrap} all that the caller gets. */
  public static <T> T open(
      int device, HandleKind kind, LongSupplier entry, Function<Handle, T> wrap) {
    return open(device, kind, Flight.NOTHING, entry, wrap);
  }

  /**
   * Opens an object that takes memory, and tries again if there is none. It ends the span. The
   * caller holds no lock.
   */
  public static <T> T allocate(
      int device, HandleKind kind, Flight.Span span, LongSupplier entry, Function<Handle, T> wrap) {
    return open(device, kind, span, () -> Shortage.retryingForId(entry), wrap);
  }

  /** As {@link #open(int, HandleKind, LongSupplier, Function)}, and it ends the span. */
  public static <T> T open(
      int device, HandleKind kind, Flight.Span span, LongSupplier entry, Function<Handle, T> wrap) {
    Native.requireSpareStack();
    long id = 0;
    Handle handle = null;
    try {
      try (span) {
        id = entry.getAsLong();
      }
      handle = Handle.of(id, device, kind);
      return wrap.apply(handle);
    } catch (Throwable e) {
      if (handle == null) {
        Native.discard(id);
      } else {
        handle.discard();
      }
      throw e;
    }
  }
}
