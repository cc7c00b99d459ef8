package cudajvm.interop;

import cudajvm.CudaException;
import cudajvm.CudaRange;
import cudajvm.CudaStream;
import cudajvm.internal.Internals;
import cudajvm.internal.bridge.Native;
import cudajvm.internal.memory.Region;
import cudajvm.internal.queue.ForeignWork;
import cudajvm.internal.queue.WorkQueue;
import cudajvm.internal.runtime.Handle;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The time in which another CUDA library queues work on a stream. That work is then as safe as a
 * kernel that cudajvm launches: it is ordered with the allocation, the copies and the release of
 * its memory, and it can be captured.
 *
 * <pre>{@code
 * CudaScope.run(stream, scope -> System.out.printf(
 *     "Give the library the stream %x and the pointer %x%n",
 *     scope.getRawStream(), scope.addressOf(data)));
 * }</pre>
 *
 * @since 0.2.0
 */
public final class CudaScope {
  /**
   * The calls of the other library.
   *
   * @param <X> what they may throw
   */
  @FunctionalInterface
  public interface Body<X extends Throwable> {
    /** Makes the calls. The scope is valid until this returns, and only on this thread. */
    void run(CudaScope scope) throws X;
  }

  private final Handle stream;
  private final long graph;
  private final long rawStream;
  private final Collection<Handle> owners;

  /**
   * A handle for the use of each owner, which lasts until the body has ended. 0 stands for none.
   */
  private final List<long[]> shares = new ArrayList<>();

  /** Null once the body has ended. */
  private volatile @Nullable Thread thread = Thread.currentThread();

  private CudaScope(Handle stream, long graph, Collection<Handle> owners) {
    this.stream = stream;
    this.graph = graph;
    this.owners = owners;
    rawStream = Native.streamRawHandle(stream.id());
  }

  /**
   * Runs the body on this thread, with the primary context of the stream's device current. Any
   * other context is put back afterwards. It does not wait for the GPU. A virtual thread keeps its
   * carrier meanwhile.
   *
   * <p>If this thread is capturing the stream, the library's work goes into the graph, which keeps
   * all the memory that the body has named.
   *
   * @throws X whatever the body throws
   * @throws IllegalStateException if the stream is closed, or this thread is capturing another one
   * @throws CudaException if this thread is running a stream's callback
   */
  public static <X extends Throwable> void run(CudaStream stream, Body<X> body) throws X {
    Objects.requireNonNull(body, "body");
    WorkQueue.current().submit(Internals.handleOf(stream), new Calls(body, new ArrayList<>()));
  }

  private record Calls(Body<?> body, Collection<Handle> owners) implements ForeignWork {
    @Override
    public void enqueue(Handle stream, long graph) {
      Native.requireSpareStack();
      CudaScope scope = new CudaScope(stream, graph, owners);
      try {
        Native.scopeRun(stream.id(), graph, () -> scope.<RuntimeException>runUnchecked(body));
      } finally {
        scope.end();
      }
    }
  }

  /** What the body throws passes through the native frame, and {@link #run} declares it. */
  @SuppressWarnings("unchecked")
  private <X extends Throwable> void runUnchecked(Body<?> body) throws X {
    ((Body<X>) body).run(this);
  }

  /** It needs no heap and cannot fail. */
  @SuppressWarnings("ForEachIterable")
  private void end() {
    thread = null;
    for (int i = 0; i < shares.size(); i++) {
      Native.discard(shares.get(i)[0]);
    }
  }

  /**
   * The {@code CUstream}, or {@code cudaStream_t}, on which the library must queue all its work. In
   * a capture it is not the stream's own handle, so set it anew in each scope.
   *
   * @throws IllegalStateException if the body has ended, or on another thread than the body's
   */
  public long getRawStream() {
    requireRunning();
    return rawStream;
  }

  /**
   * The {@code CUdeviceptr} of memory that the library will use in this scope. The work comes after
   * the memory's allocation and uploads, and its downloads and its release come after the work. It
   * does not wait for the GPU.
   *
   * @throws IllegalArgumentException if the memory is on another device than the stream
   * @throws IllegalStateException if it is closed, if the body has ended, or on another thread than
   *     the body's
   */
  public long addressOf(CudaRange memory) {
    Region region = Region.of(memory);
    requireRunning();
    Handle owner = region.owner();
    if (!owners.contains(owner)) {
      owner.requireDeviceOf(stream);
      // The list grows before the handle is opened, so that an OutOfMemoryError cannot lose it.
      long[] share = new long[1];
      shares.add(share);
      share[0] = Native.scopeHold(stream.id(), graph, owner.id());
      owners.add(owner);
    }
    return region.address();
  }

  private void requireRunning() {
    if (!Thread.currentThread().equals(thread)) {
      throw new IllegalStateException("A scope can be used only inside its body, on its thread");
    }
  }
}
