package cudajvm.internal.runtime;

import cudajvm.CudaObject;
import cudajvm.internal.bridge.Native;
import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.lang.ref.WeakReference;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Makes the exceptions of the records that have its id. Its user keeps it reachable. So does a
 * graph whose node has it as an argument, and that graph's executable tells it where it runs.
 */
public final class FailureSource extends CudaObject {
  private static final AtomicLong LAST_ID = new AtomicLong();
  private static final Map<Long, WeakReference<FailureSource>> BY_ID = new ConcurrentHashMap<>();
  private static final Cleaner CLEANER = Cleaner.create();

  public final long id;
  final Function<long[], Throwable> exceptionOf;

  /** Of its graph's latest launch. */
  volatile KernelFailures.@Nullable Place place;

  private FailureSource(int device, long id, Function<long[], Throwable> exceptionOf) {
    super(new RawObject(Handle.foreign(device), id));
    this.id = id;
    this.exceptionOf = exceptionOf;
  }

  public static FailureSource of(int device, Function<long[], Throwable> exceptionOf) {
    long id = LAST_ID.incrementAndGet();
    FailureSource source = new FailureSource(device, id, exceptionOf);
    CLEANER.register(source, () -> BY_ID.remove(id));
    BY_ID.put(id, new WeakReference<>(source));
    return source;
  }

  static @Nullable FailureSource withId(long id) {
    WeakReference<FailureSource> known = BY_ID.get(id);
    return known == null ? null : known.get();
  }

  /** Keeps this reachable until the stream's work so far is done, and its failures are read. */
  @SuppressWarnings("FutureReturnValueIgnored") // Only the user's own waits report anything.
  public void keepFor(Handle stream) {
    Completion<Void> keeper =
        new Completion<>(FailureScope.NOTHING) {
          @Override
          protected void release() {
            try {
              KernelFailures.collect();
            } finally {
              Reference.reachabilityFence(FailureSource.this);
            }
          }
        };
    Completions.after(() -> Native.streamWhenDone(stream.id()), keeper);
  }

  /** Comes before each launch of a graph that has these. */
  public static void noteLaunch(Set<FailureSource> sources, Handle stream) {
    KernelFailures.Place now = KernelFailures.takePlace(stream, Native.streamTimeline(stream.id()));
    for (FailureSource source : sources) {
      // A record does not tell which launch it is of, so the earliest on this stream stands for
      // all.
      KernelFailures.Place last = source.place;
      if (last != null && last.timeline() == now.timeline()) {
        source.place = new KernelFailures.Place(now.timeline(), last.epoch(), now.thread());
      } else {
        if (KernelFailures.mayHaveAny()) {
          KernelFailures.freeSlotsOf(source);
        }
        source.place = now;
      }
    }
  }
}
