package cudajvm.internal.memory;

import cudajvm.CudaException;
import cudajvm.internal.bridge.BoxParameters;
import cudajvm.internal.bridge.Native;
import cudajvm.internal.support.Log;
import cudajvm.internal.support.Privileged;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** The route on which the GPU reads and writes Java's arrays in place. */
public final class PinnedHeap {
  public static final String PROPERTY = "cudajvm.pinHeap";
  public static final boolean IS_WANTED = Privileged.get(() -> Boolean.getBoolean(PROPERTY));

  /** One call keeps a virtual thread's carrier, and an array in place, for a few milliseconds. */
  private static final long LARGEST_PART = 256 << 20;

  /** The one attempt to pin the heap. Its result is the reason for a failure, or empty. */
  private static final AtomicReference<@Nullable CompletableFuture<Optional<String>>> ATTEMPT =
      new AtomicReference<>();

  private static volatile boolean isOn;

  private PinnedHeap() {}

  /** What would keep {@link #pin} from even trying. */
  public static Optional<String> obstacle() {
    try {
      Privileged.get(PinnableHeap::find);
      return Optional.empty();
    } catch (UnsupportedOperationException e) {
      return Optional.of(String.valueOf(e.getMessage()));
    }
  }

  /** Tries once for the whole process, and returns why the heap is not pinned. */
  public static Optional<String> pin(int device) {
    return attempt(device).join();
  }

  private static CompletableFuture<Optional<String>> attempt(int device) {
    // A thread that may not call the driver must neither use up the attempt nor wait for it.
    Native.deviceCheckContext(device);
    Native.requireSpareStack();
    CompletableFuture<Optional<String>> own = new CompletableFuture<>();
    CompletableFuture<Optional<String>> first = ATTEMPT.compareAndExchange(null, own);
    if (first != null) {
      return first;
    }
    try {
      own.complete(register(device));
      return own;
    } catch (RuntimeException | Error e) {
      ATTEMPT.set(null);
      own.complete(Optional.of(e.toString()));
      throw e;
    }
  }

  private static Optional<String> register(int device) {
    try {
      PinnableHeap heap = Privileged.get(PinnableHeap::find);
      Native.heapPin(device, heap.start(), heap.size());
      isOn = true;
      return Optional.empty();
    } catch (RuntimeException e) {
      if (!(e instanceof UnsupportedOperationException || e instanceof CudaException)) {
        throw e;
      }
      Log.warn("The heap is not pinned, so arrays are staged. " + e.getMessage(), null);
      return Optional.of(String.valueOf(e.getMessage()));
    }
  }

  static boolean isOn() {
    return isOn;
  }

  /**
   * The data, if it is part of an array that can go this way. While one thread pins, the others
   * stage.
   */
  @SuppressWarnings("FutureReturnValueIgnored") // isOn tells the outcome.
  public static @Nullable BufferData arrayOf(HostData data, int device) {
    if (!(isOn || IS_WANTED) || !(data instanceof BufferData range) || !range.values().hasArray()) {
      return null;
    }
    if (!isOn && ATTEMPT.get() == null) {
      attempt(device);
    }
    return isOn ? range : null;
  }

  /**
   * The caller has waited for the earlier work. Returns false if the copy must be staged after all.
   */
  @SuppressWarnings("ThreadPriorityCheck") // Yielding lets other virtual threads have the carrier.
  static boolean tryCopy(Region region, Direction direction, HostData data) {
    int device = region.stream().device();
    BufferData range = arrayOf(data, device);
    for (long done = 0; range != null && done < data.size(); done += LARGEST_PART) {
      if (done > 0) {
        Thread.yield();
      }
      if (!Native.heapCopy(
          device,
          region.owner().id(),
          region.address() + done,
          range.values().array(),
          offsetOf(range) + done,
          Math.min(LARGEST_PART, data.size() - done),
          direction == Direction.TO_DEVICE)) {
        return false;
      }
    }
    return range != null;
  }

  /**
   * Copies a box whose host end is what {@link #arrayOf} gave. Returns false if it must be staged.
   */
  public static boolean tryCopy(int device, BoxParameters box, BufferData range) {
    return Native.heapBoxCopy(device, box, range.values().array(), offsetOf(range), range.size());
  }

  private static long offsetOf(BufferData range) {
    return ((long) range.values().arrayOffset() + range.first()) * range.element().width();
  }
}
