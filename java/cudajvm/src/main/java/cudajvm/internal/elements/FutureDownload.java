package cudajvm.internal.elements;

import cudajvm.CudaBytes;
import cudajvm.internal.Internals;
import cudajvm.internal.bridge.Native;
import cudajvm.internal.memory.Direction;
import cudajvm.internal.memory.Region;
import cudajvm.internal.memory.Routes;
import cudajvm.internal.queue.CopyWork;
import cudajvm.internal.queue.HostCopyWork;
import cudajvm.internal.runtime.Completion;
import cudajvm.internal.runtime.Completions;
import cudajvm.internal.runtime.Handle;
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
  private final boolean isSlow;

  private FutureDownload(ElementCodec<A> codec, CudaBytes snapshot) {
    this.codec = codec;
    this.snapshot = snapshot;
    isSlow = snapshot.getLength() >= SLOW_BYTES;
  }

  public static <A> CompletableFuture<A> start(Region source, ElementCodec<A> codec) {
    source.requireUsable(0);
    Handle stream = source.stream();
    HostCopyWork.followOtherUses(source);
    CudaBytes snapshot = CudaBytes.allocate(Internals.api().newStream(stream), source.size());
    try {
      // The snapshot is closed here, perhaps after the caller's check for leaks.
      Region.of(snapshot).owner().outliveDebugPeriod();
      CopyWork.submit(source, Region.of(snapshot).on(stream), null, /* blocks= */ false);
      Native.memoryLeadOtherUses(stream.id(), source.owner().id());
      return Completions.whenDone(stream, new FutureDownload<>(codec, snapshot));
    } catch (RuntimeException | Error e) {
      try (snapshot) {
        throw e;
      }
    }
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
    return isSlow;
  }

  @Override
  protected void release() {
    snapshot.close();
  }
}
