package cudajvm.internal;

import java.lang.invoke.MethodHandles;
import java.nio.ByteBuffer;

/**
 * Initializes the classes behind copies, waits and closes before their first use. That use might
 * come with no stack or heap left, and a class whose initializer has failed is unusable for good.
 */
public final class EarlyInitialization {
  private EarlyInitialization() {}

  public static void run() {
    Class<?>[] classes = {
      Callback.class,
      Completions.class,
      CopyThreads.class,
      Direction.class,
      Flight.class,
      HandleKind.class,
      HostMemory.class,
      LaunchFrame.class,
      LeakWatch.class,
      Recorder.class,
      Scratch.class,
      Seam.class,
      StagingPool.class,
      Waits.class,
      Opening.class,
      Ordering.class,
      Transfer.class
    };
    try {
      for (Class<?> type : classes) {
        MethodHandles.lookup().ensureInitialized(type);
      }
    } catch (IllegalAccessException e) {
      throw new AssertionError("They are in this package", e);
    }
    // The compiler puts the table of a switch on an enum into a class of its own.
    Element.BYTE.touch(ByteBuffer.allocate(1), 0);
  }
}
