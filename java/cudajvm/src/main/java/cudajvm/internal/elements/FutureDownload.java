package cudajvm.internal.elements;

import cudajvm.CudaBytes;
import cudajvm.internal.Internals;
import cudajvm.internal.bridge.Native;
import cudajvm.internal.memory.Direction;
import cudajvm.internal.memory.Pointees;
import cudajvm.internal.memory.Region;
import cudajvm.internal.memory.Routes;
import cudajvm.internal.queue.HostCopyWork;
import cudajvm.internal.runtime.Completion;
import cudajvm.internal.runtime.Completions;
import cudajvm.internal.runtime.FailureScope;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * A download that no caller waits for. No array can be held while a kernel runs, and the buffer may
 * be written or closed meanwhile. So the stream copies the elements to a snapshot on the device,
 * and a completion thread fetches that.
 */
public final class FutureDownload<A> extends Completion<A> {
  private static final ElementCodec.Route AT_ONCE = Routes::copyAtOnce;
  private static final long SLOW_BYTES = 1 << 20;

  private final ElementCodec<A> codec;
  private final CudaBytes snapshot;

  private FutureDownload(ElementCodec<A> codec, Region source, CudaBytes snapshot) {
    super(FailureScope.ofRead(source.stream(), List.of(source.owner())));
    this.codec = codec;
    this.snapshot = snapshot;
  }

  public static <A> CompletableFuture<A> start(Region source, ElementCodec<A> codec) {
    source.requireUsable(0);
    HostCopyWork.refuseInCapture();
    CudaBytes snapshot =
        CudaBytes.allocate(Internals.api().newStream(source.stream()), source.size());
    try {
      Region target = Region.of(snapshot);
      // The snapshot is closed here, perhaps after the caller's check for leaks.
      target.owner().outliveDebugPeriod();
      return Completions.after(
          () -> takeSnapshot(source, target), new FutureDownload<>(codec, source, snapshot));
    } catch (RuntimeException | Error e) {
      try (snapshot) {
        throw e;
      }
    }
  }

  /** Returns the copy's ticket. */
  private static long takeSnapshot(Region source, Region target) {
    long[] ticket = new long[1];
    Pointees.carry(
        source,
        target,
        () ->
            ticket[0] =
                Native.memorySnapshot(
                    source.stream().id(),
                    target.owner().id(),
                    target.address(),
                    source.owner().id(),
                    source.address(),
                    source.size()));
    return ticket[0];
  }

  @Override
  protected A fetch() {
    int length = (int) (snapshot.getLength() / codec.width());
    A values = codec.newArray.apply(length);
    if (length > 0) {
      codec.copy(AT_ONCE, Region.of(snapshot), Direction.TO_HOST, values, 0, length);
    }
    return values;
  }

  @Override
  protected boolean isSlow() {
    return snapshot.getLength() >= SLOW_BYTES;
  }

  @Override
  protected void release() {
    snapshot.close();
  }
}
