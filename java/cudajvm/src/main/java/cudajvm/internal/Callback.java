package cudajvm.internal;

import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.IntConsumer;

/** Java code that the driver's thread runs once a stream's earlier work has ended or failed. */
public final class Callback {
  /** Where CUDA may be called again. It is unbounded, since one dependent may wait for another. */
  private static final Executor AFTERWARDS =
      new DaemonThreads("cudajvm-completion").pool(Integer.MAX_VALUE);

  private final IntConsumer action;

  private Callback(IntConsumer action) {
    this.action = action;
  }

  /** Runs {@code action} on the driver's thread, and reports a failure of the stream. */
  public static void add(Handle stream, Runnable action) {
    Objects.requireNonNull(action, "action");
    Recorder recorder = Recorder.of(stream);
    if (recorder != null) {
      recorder.callback(stream, action);
      return;
    }
    int device = stream.device();
    queue(
        stream,
        status -> {
          if (status != 0) {
            AFTERWARDS.execute(() -> Native.deviceRaise(device, status, "reach a callback"));
          }
          action.run();
        });
  }

  /** Code for a graph's host nodes, which hold it once the result is closed. */
  public static Handle hostFunction(int device, Runnable action) {
    long id = Native.hostFunctionCreate(device, new Callback(status -> action.run()));
    return Handle.of(id, device, "host function");
  }

  /** A future that is completed away from the driver's thread. */
  public static CompletableFuture<Void> whenDone(Handle stream) {
    CompletableFuture<Void> done = new CompletableFuture<>();
    int device = stream.device();
    queue(stream, status -> AFTERWARDS.execute(() -> complete(done, device, status)));
    return done;
  }

  private static void complete(CompletableFuture<Void> done, int device, int status) {
    try {
      if (status != 0) {
        Native.deviceRaise(device, status, "finish a stream's work");
      }
      done.complete(null);
    } catch (RuntimeException | Error e) {
      done.completeExceptionally(e);
    }
  }

  private static void queue(Handle stream, IntConsumer action) {
    Native.streamAddCallback(stream.id(), new Callback(action));
  }

  /** Called by the bridge with the stream's status. */
  void fire(int status) {
    try {
      action.accept(status);
    } catch (Throwable e) {
      Thread thread = Thread.currentThread();
      thread.getUncaughtExceptionHandler().uncaughtException(thread, e);
    }
  }
}
